"""The two changes that are made to a rendered prompt, at places that its trace shows."""

from collections.abc import Sequence
from dataclasses import dataclass

from toolwire.errors import InputError
from toolwire.format.spec import Format
from toolwire.format.writer import write_turn
from toolwire.messages.message import Message
from toolwire.messages.parts import PastCall, ToolCall
from toolwire.model.prompt.calls import write_traced
from toolwire.model.prompt.conversation import changed
from toolwire.model.template import traced
from toolwire.model.template.capabilities import Capabilities
from toolwire.model.template.sentinels import NAMES
from toolwire.model.template.traced import BREAK, ZERO_WIDTH_SPACE, Field, Origin

_MAX_CALL_HEAD = 400  # Characters from a call's start to its name.
_CURSOR = "^"  # Any character would do that no template trims, escapes or respells.


@dataclass(frozen=True)
class Remark:
    """Content beside calls that the renderer would drop. It is put in afterwards, as the model wrote it."""

    text: str  # With the format's markers round it.
    call: PastCall  # It goes before this one,
    head: str  # whose text is expected to start so, up to the name.


def without_remarks(
    messages: list[Message], capabilities: Capabilities, format: Format
) -> tuple[list[Message], list[Remark]]:
    kept = []
    remarks = []
    for message in messages:
        printed = capabilities.content_beside_reasoned_calls if message.reasoning else capabilities.content_beside_calls
        if not printed and message.calls and message.text():
            remarks.append(_remark(message, format))
            message = changed(message, text="")
        kept.append(message)
    return kept, remarks


def _remark(message: Message, format: Format) -> Remark:
    """What a turn of one call gains by having the content too."""
    call = message.calls[0]
    id = traced.exact(call.id)
    alone = write_turn(format, "", "", [ToolCall(id, NAMES[0], "{}")])
    whole = write_traced(format, message.text(), "", [PastCall(id, NAMES[0], {})])
    shared = next(alone[start:] for start in range(len(alone) + 1) if whole.endswith(alone[start:]))
    return Remark(whole.removesuffix(shared), call, head=shared.partition(NAMES[0])[0])


def with_remarks(rendered: str, remarks: Sequence[Remark]) -> str:
    if not remarks:
        return rendered
    waiting = {traced.origin_of(remark.call.name): remark for remark in remarks}
    pieces: list[str] = []
    done = 0
    for start, end, origin in traced.stretches(rendered):
        if origin not in waiting:
            continue
        remark = waiting[origin]
        # A template may print more of the call in one piece with its name, and its id before that.
        name_at = rendered.find(remark.call.name.partition(ZERO_WIDTH_SPACE)[0], start, end)
        if name_at < 0:
            continue
        del waiting[origin]
        call_at = _start_of_call(rendered, remark.head, max(done, name_at - _MAX_CALL_HEAD), name_at)
        if call_at is not None:
            pieces += (rendered[done:call_at], remark.text)
            done = call_at
    return traced.concat([*pieces, rendered[done:]])


def _start_of_call(rendered: str, head: str, earliest: int, name_at: int) -> int | None:
    """The template may spell the call otherwise than we do, so this goes by the longest start that it shares."""
    for length in range(len(head), 0, -1):
        found = rendered.rfind(head[:length], earliest, name_at)
        if found >= 0:
            return found
    return None


def with_cursor(message: Message) -> Message:
    """The message with a character after its text, so that its end shows even if it is empty or would be trimmed."""
    return changed(message, text=message.text() + traced.trace(_CURSOR, Origin(Field.CURSOR, trusted=True)))


def up_to_cursor(rendered: str, message: Message) -> str:
    """The prompt from which the model goes on with this message, which is the one that was given the cursor."""
    origins = {origin for _, _, origin in traced.stretches(message.text()) if origin and origin is not BREAK}
    # A template that encodes the message makes one stretch of the text and the cursor.
    places = [
        rendered.rfind(_CURSOR, start, end) for start, end, origin in traced.stretches(rendered) if origin in origins
    ]
    if max(places, default=-1) < 0:
        raise InputError("The chat template does not print the last message, so it cannot be continued.")
    return rendered[: max(places)]
