"""What follows a turn that was really sampled, up to where the model begins its next.

It is cut from a render of the whole conversation, so it is right for a template that counts calls or carries a flag.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

from toolwire.errors import InputError
from toolwire.format.ids import id_pattern
from toolwire.format.markers import stripped
from toolwire.messages.message import Message, Note, Role
from toolwire.model.prompt.conversation import changed
from toolwire.model.prompt.prompt import Prompt
from toolwire.model.template import traced
from toolwire.model.template.capabilities import FILLER
from toolwire.model.template.traced import Field
from toolwire.model.token_patterns import any_of
from toolwire.model.training.encoder import ConversationEncoder
from toolwire.model.training.ends import TurnEnd, end_of_earlier_input, find_end

_LAST_IDS = 32  # Enough to spell a stop marker that is no token.
_WORD = re.compile(r"\w+")
_MADE_ID = re.compile("[0-9]+|[0-9a-f]{9}")  # A template's count, or one of ours in place of an unfit id.


def continuation(
    encoder: ConversationEncoder, ids: Sequence[int], messages: list[Message], index: int, notes: list[Note]
) -> list[int] | None:
    """`ids` end with the turn of `messages[index]`. None if it is not certain where or how that ends."""
    turn = messages[index]
    if turn.role is not Role.ASSISTANT:
        raise InputError("messages must end with the assistant's turn that the ids end with.")
    if len(turn.calls) > 1 and encoder.calls_one_at_a_time():
        return None
    if not turn.calls:  # Only its place is needed, and the text of a turn that was cut may not be printed at all.
        messages = [*messages[:index], changed(turn, text=FILLER), *messages[index + 1 :]]
    prompt = encoder.prompt(messages, with_ids=False)
    notes += prompt.notes
    text = prompt.traced
    end = find_end(text, index, encoder.stop_markers) or find_end(text, index, stripped(encoder.format.message.close))
    if end is None or not _has_text_before(text, index, end):
        return None
    if turn.calls and not _answers_sampled_calls(encoder, ids, turn, text, index, end):
        return None

    stop = _stop_marker(encoder, ids)
    if not stop:
        return encoder.tokenizer.encode_rest(prompt.exact_text, prompt.quotes, end.offset)
    if stop == end.marker or stop == _end_of_last_turn(encoder.transcript(messages[: index + 1]), index, encoder):
        return encoder.tokenizer.encode_rest(prompt.exact_text, prompt.quotes, end.offset + len(end.marker))
    return None  # Such as the opener of a user's turn, where a result follows.


def _stop_marker(encoder: ConversationEncoder, ids: Sequence[int]) -> str:
    """The one that the ids end with. Empty if the turn was cut."""
    tokenizer = encoder.tokenizer
    last_text = tokenizer.decode(ids[-_LAST_IDS:])
    for marker in encoder.stop_markers:
        token = tokenizer.token_id(marker)
        if last_text.endswith(marker) if token is None else ids[-1] == token:
            return marker
    return ""


def _end_of_last_turn(transcript: Prompt, index: int, encoder: ConversationEncoder) -> str:
    """Some templates end a turn in one way when it is sampled, and in another once it is history."""
    end = find_end(transcript.traced, index, encoder.stop_markers)
    return end.marker if end else ""


def _has_text_before(text: str, index: int, end: TurnEnd) -> bool:
    """Otherwise the template has left the turn out, and the end is another's."""
    return any(origin and origin.message == index for _, origin in traced.runs_of(text[: end.offset])[::-1])


def _answers_sampled_calls(
    encoder: ConversationEncoder, ids: Sequence[int], turn: Message, text: str, index: int, end: TurnEnd
) -> bool:
    """Where the model writes its calls' ids, a result is headed by the id that the template has for the call."""
    rest = text[end.offset :]
    if encoder.format.name_in_id:
        pattern = id_pattern(encoder.format, any_of([call.name for call in turn.calls]))
        expected = {found[0] for found in pattern.finditer(traced.exact(rest))}
        return expected <= {found[0] for found in pattern.finditer(_last_turn(encoder, ids))}
    given_ids = {call.id for call in turn.calls}
    heading = {word for word in _frame_words(rest) if word in given_ids or _MADE_ID.fullmatch(word)}
    heading -= {call.name for call in turn.calls}
    if not heading:
        return True
    start = end_of_earlier_input(text, index)
    labelled = [pair for pair in pairwise(_frame_words(text[start : end.offset])) if pair[1] in heading]
    sampled = _WORD.findall(_last_turn(encoder, ids)) if labelled else []
    return all(label not in sampled or (label, id) in pairwise(sampled) for label, id in labelled)


def _frame_words(text: str) -> list[str]:
    """The template's own, and those of the calls' names and ids."""
    return [
        word
        for start, end, origin in traced.stretches(text)
        if origin is None or origin.field is Field.CALL
        for word in _WORD.findall(text, start, end)
    ]


def _last_turn(encoder: ConversationEncoder, ids: Sequence[int]) -> str:
    *_, last = filter(None, re.split(any_of(encoder.stop_markers), encoder.tokenizer.decode(ids)))
    return last
