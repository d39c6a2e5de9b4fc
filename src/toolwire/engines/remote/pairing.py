"""Whether a model's files are those of the model that a server runs.

The evidence is token ids, since those are what we send: in a prompt, in a grammar, and to stop at. Names, templates and
sizes may all differ in a right pairing, as between a hub id and a GGUF made from it. So may the places where a text is
cut into tokens. But the same id must mean the same text. With no evidence either way, the pairing stands.
"""

from difflib import SequenceMatcher

from toolwire.engines.remote.engine import RemoteEngine
from toolwire.engines.remote.tokenizing import ServerTokenizer
from toolwire.errors import ModelError
from toolwire.format.tokens import is_markup, marker_text
from toolwire.model.model import Model

_SAMPLE = "The weather in Paris was quite good today and nobody wanted to debug functions or read documentation"
_ALIKE = 0.9  # A tokenizer may add a token of its own at an edge. Another vocabulary leaves hardly a word standing.


class WrongModel(ModelError):
    """The files belong to another model than the server's."""


async def check_pairing(engine: RemoteEngine, model: Model, url: str) -> None:
    server = engine.server_tokenizer
    if server is None:
        return
    if not model.added_tokens and model.tokenizer is None:  # A bare template has no ids to get wrong.
        return
    ids = await server.encode(_SAMPLE) or []
    if len(set(ids)) < len(_SAMPLE.split()) // 2:  # Whatever that is, it is not these words as tokens.
        return
    if evidence := _other_words(ids, model) or await _other_marker(server, model):
        raise WrongModel(
            f"{model.name} is not the model that the upstream at {url} serves as {engine.served_name}: {evidence}. "
            "Name the files of the model that it runs, or name none."
        )


def _other_words(ids: list[int], model: Model) -> str | None:
    if model.tokenizer is None:
        return None
    text = model.tokenizer.decode([id for id in ids if id < model.tokenizer.size])
    letters = ["".join(each.lower().split()) for each in (text, _SAMPLE)]
    if SequenceMatcher(None, letters[0], letters[1]).ratio() >= _ALIKE:
        return None
    return "the ids that the server gives to plain English are other words in its tokenizer"


async def _other_marker(server: ServerTokenizer, model: Model) -> str | None:
    """Only the markers count. Models that are tuned from one another rename the tokens that they do not use."""
    markers = marker_text(model.format)
    for text, token in model.added_tokens.items():
        if not is_markup(text) or text not in markers:
            continue
        ids = await server.encode(text)
        # Some converters leave a marker in the vocabulary as an ordinary token, which no text is cut into.
        if ids and token.id not in ids and (await server.decode(token.id)).strip() != text.strip():
            there = f"the token {ids[0]}" if len(ids) == 1 else "ordinary text"
            return f"{text} is the token {token.id} in its files, and {there} on the server"
    return None
