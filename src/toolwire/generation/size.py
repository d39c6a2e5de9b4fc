"""Whether a request is far too long for the context, found before any time is spent on its prompt."""

import msgspec

from toolwire.engines.errors import ContextOverflow
from toolwire.generation.request import GenerationRequest
from toolwire.messages.message import Message
from toolwire.messages.parts import Media, PastCall

# Tokenizing takes about a second and 100 MB for each million characters, so text that cannot fit is not tokenized.
MAX_CHARACTERS_A_TOKEN = 16
ALWAYS_TOKENIZED = 4_000_000  # Characters. An engine may run with a longer context than the model's files say.
_BYTES_A_TOKEN = 4
_CHARACTERS_A_MEDIUM = 50  # Of its placeholder or its note. Its data is no part of the text.


def check_size(request: GenerationRequest, context_length: int | None) -> None:
    """Raises a `ContextOverflow` with an estimated count."""
    if context_length is None or request.sent_bytes < ALWAYS_TOKENIZED // 2:
        return
    characters = _characters(request)
    if characters > max(ALWAYS_TOKENIZED, context_length * MAX_CHARACTERS_A_TOKEN):
        raise ContextOverflow(estimated_tokens(characters), context_length)


def estimated_tokens(size: int) -> int:
    return size // _BYTES_A_TOKEN + 1


def _characters(request: GenerationRequest) -> int:
    """Of all that a template is given."""
    definitions = [tool.to_openai() for tool in request.tools.values()]
    settings = _data_characters([definitions, request.response_schema, request.template_options])
    return settings + sum(map(_message_characters, request.messages))


def _message_characters(message: Message) -> int:
    characters = len(message.call_id) + (_data_characters(message.extra) if message.extra else 0)
    for part in message.parts:
        if isinstance(part, PastCall):
            characters += len(part.id) + len(part.name) + _data_characters(part.arguments)
        else:
            characters += _CHARACTERS_A_MEDIUM if isinstance(part, Media) else len(part.text)
    return characters


def _data_characters(data: object) -> int:
    return len(data) if isinstance(data, str) else len(msgspec.json.encode(data, enc_hook=dict))
