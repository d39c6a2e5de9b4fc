"""A conversation in the one form that fitting starts from, before any renderer's limits are considered.

In that form a message has at most one part of reasoning, then at most one of content, then its calls. Each call's
result follows the turn that made it, in the calls' order.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from toolwire.errors import InputError
from toolwire.json_text import Json
from toolwire.messages.message import INSTRUCTION_ROLES, STANDARD_ROLES, Message, Note, Role
from toolwire.messages.parts import Content, Media, Part, PastCall, Reasoning
from toolwire.model.prompt.guard import Guard
from toolwire.model.template import traced
from toolwire.model.template.capabilities import Capabilities
from toolwire.model.template.images import stand_in
from toolwire.model.template.pacing import checkpoint
from toolwire.model.template.traced import Field, Origin

NO_RESULT = "[no result]"

_NO_RESULT = Message.of(Role.TOOL, NO_RESULT)
_CONTENT_KINDS = frozenset({Content, Media})
_TRUSTED_ROLES = (*INSTRUCTION_ROLES, Role.ASSISTANT)


def changed(
    message: Message, *, text: str | None = None, reasoning: str | None = None, calls: Sequence[PastCall] | None = None
) -> Message:
    """The message with these in place of its own. An empty `text` leaves it with no content at all."""
    reasoning = message.reasoning if reasoning is None else reasoning
    parts: list[Part] = [Reasoning(reasoning)] if reasoning else []
    if text is None:
        parts += [part for part in message.parts if isinstance(part, Content)]
    elif text:
        parts.append(Content(text))
    parts += message.calls if calls is None else calls
    return Message(message.role, tuple(parts), message.call_id, message.extra, message.call_name)


def paragraphs(texts: Iterable[str]) -> str:
    return traced.join("\n\n", filter(None, texts))


def arrange(
    messages: Sequence[Message], capabilities: Capabilities, guard: Guard, notes: list[Note], *, first: int = 0
) -> list[Message]:
    """`first` is the index of the first of these in their conversation."""
    if not messages:
        raise InputError("messages is empty. Give at least one message.")
    flattened = {}
    for index, message in enumerate(messages, first):
        checkpoint()
        _check(message, f"messages[{index}]", capabilities, notes)
        flattened[index] = _flattened(message, index, capabilities.part_separator, guard)
    return _with_results_in_order(flattened, capabilities, guard, notes)


def is_answered(arranged: Sequence[Message]) -> bool:
    """Whether each call has a result of the client's, so that none can still come."""
    results = sum(message.role is Role.TOOL and message is not _NO_RESULT for message in arranged)
    return results == sum(len(message.calls) for message in arranged)


def _check(message: Message, where: str, capabilities: Capabilities, notes: list[Note]) -> None:
    if message.role not in STANDARD_ROLES and message.role not in capabilities.own_roles:
        known = ", ".join([*STANDARD_ROLES, *capabilities.own_roles])
        raise InputError(f"{where}.role is {message.role.value!r}. It must be one of: {known}.")
    for part in message.parts:
        if isinstance(part, Media) and part.image is None:
            notes.append(f"A part of the type {part.kind!r} in {where} was replaced by a note.")


def _flattened(message: Message, index: int, separator: str, guard: Guard) -> Message:
    """Parts are joined before they are traced, so that two of them cannot spell a token between them."""
    trusted = message.role in _TRUSTED_ROLES
    parts: list[Part] = []
    if reasoning := message.reasoning:
        parts.append(Reasoning(guard.trace(reasoning, Origin(Field.REASONING, index, trusted))))
    if not _CONTENT_KINDS.isdisjoint(map(type, message.parts)):
        parts.append(Content(_traced_content(message, Origin(Field.CONTENT, index, trusted), separator, guard)))
    arguments: str | Json
    for call in message.calls:
        # A name comes from a tool's definition and an id from the client, so neither is the model's own text.
        identity = Origin(Field.CALL, index)
        origin = Origin(Field.ARGUMENTS, index, trusted)
        if isinstance(call.arguments, str):
            arguments = guard.trace(call.arguments, origin) if call.arguments.strip() else {}
        else:
            arguments = guard.trace_data(call.arguments, origin)
        parts.append(PastCall(guard.trace(call.id, identity), guard.trace(call.name, identity), arguments))
    extra = guard.trace_data(message.extra, Origin(Field.EXTRA, index, trusted)) if message.extra else {}
    return Message(message.role, tuple(parts), message.call_id if message.role is Role.TOOL else "", extra)


def _traced_content(message: Message, origin: Origin, separator: str, guard: Guard) -> str:
    if not message.has_images:
        return guard.trace(message.text(separator), origin)
    pieces = message.text_and_images(separator)
    return traced.concat(
        [guard.trace(piece, origin) if isinstance(piece, str) else stand_in(piece, origin.message) for piece in pieces]
    )


@dataclass(eq=False)
class _Pairing:
    call: PastCall
    result: Message | None = None


class _Unanswered:
    """Finds the call that a result belongs to."""

    def __init__(self) -> None:
        self._by_id: dict[str, deque[_Pairing]] = {}
        self._latest: deque[_Pairing] = deque()

    def add(self, pairings: list[_Pairing]) -> None:
        if not pairings:
            return
        # Clients reuse ids from turn to turn, and a result belongs to the latest turn that has its id.
        by_id: dict[str, deque[_Pairing]] = {}
        for pairing in pairings:
            by_id.setdefault(traced.exact(pairing.call.id), deque()).append(pairing)
        self._by_id |= by_id
        self._latest = deque(pairings)

    def claim(self, id: str) -> _Pairing | None:
        """Where either side has no id, order decides."""
        queues = (self._by_id.get(id), self._by_id.get("")) if id else (self._latest,)
        for queue in queues:
            while queue:
                pairing = queue.popleft()
                if pairing.result is None:
                    return pairing
        return None


def _with_results_in_order(
    messages: dict[int, Message], capabilities: Capabilities, guard: Guard, notes: list[Note]
) -> list[Message]:
    turns: list[tuple[Message, list[_Pairing]]] = []
    unanswered = _Unanswered()
    for index, message in messages.items():
        if message.role is not Role.TOOL:
            pairings = [_Pairing(call) for call in message.calls]
            unanswered.add(pairings)
            turns.append((message, pairings))
        elif pairing := unanswered.claim(message.call_id):
            pairing.result = message
        else:
            notes.append(f"messages[{index}] answers no earlier call, so it is shown as a user's message.")
            title = "Result of the tool call " + guard.trace(message.call_id, Origin(Field.CALL, index))
            turns.append((Message.of(Role.USER, title.rstrip() + ":\n" + message.text()), []))
    ordered = []
    for count, (turn, pairings) in enumerate(turns, 1):
        for_all = not capabilities.unanswered_calls and count < len(turns)
        ordered += [turn, *_results(pairings, notes, for_all=for_all)]
    return ordered


def _results(pairings: list[_Pairing], notes: list[Note], *, for_all: bool) -> list[Message]:
    """Most templates pair results with calls by position, so a gap would give a result to the wrong call."""
    answered = max((count for count, pairing in enumerate(pairings, 1) if pairing.result), default=0)
    results = []
    for pairing in pairings if for_all else pairings[:answered]:
        if pairing.result is None:
            name = traced.exact(pairing.call.name)[:80]
            notes.append(f"A past call to {name!r} has no result, so {NO_RESULT} stands in its place.")
        results.append(pairing.result or _NO_RESULT)
    return results
