"""A conversation's messages as one renderer takes them. A turn fits only the messages that it adds, where it can.

Fitting looks at a message's neighbours, and never across the place where the assistant begins to speak after a user or
after the last of its results. So a history that ends there is *settled*: what follows is fitted alone and appended. The
few templates for which a later message changes an earlier one have each history fitted whole.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from toolwire.format.spec import Format
from toolwire.messages.images import Image
from toolwire.messages.message import INSTRUCTION_ROLES, Message, Note, Role
from toolwire.messages.parts import Media, PastCall
from toolwire.model.prompt import calls, roles, splicing
from toolwire.model.prompt.conversation import arrange, is_answered
from toolwire.model.prompt.guard import Guard
from toolwire.model.prompt.images import with_images_after_results
from toolwire.model.template.capabilities import Capabilities
from toolwire.model.template.images import images_in
from toolwire.model.template.memo import size_of
from toolwire.model.template.traced import Origin, origin_of, runs_of

_MESSAGE_SIZE = 600  # Bytes for a message or a call, beside its texts.


@dataclass(frozen=True, kw_only=True)
class History:
    instructions: str  # Ours, which have joined the system prompt.
    given: int = 0  # The number of messages that it was made from.
    messages: list[Message] = field(default_factory=list)
    remarks: list[splicing.Remark] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    origins: frozenset[Origin] = frozenset()  # Of the messages' content and extra keys, as they were given.
    call_ids: tuple[str, ...] = ()
    cursor: Message | None = None  # The one that the model is to go on with.
    is_settled: bool = False
    size: int = 0  # In bytes.


class HistoryFitter:
    def __init__(self, capabilities: Capabilities, format: Format, support: calls.FormatSupport) -> None:
        self._capabilities = capabilities
        self._format = format
        self._support = support

    def fit(
        self, given: Sequence[Message], instructions: str, guard: Guard, *, continues: bool, earlier: History | None
    ) -> History:
        """`earlier` is the history of a start of these messages."""
        if earlier and earlier.instructions == instructions:
            if earlier.given == len(given):
                return earlier
            if earlier.is_settled and given[earlier.given].role is Role.ASSISTANT:
                notes: list[Note] = []
                new = arrange(given[earlier.given :], self._capabilities, guard, notes, first=earlier.given)
                if not self._changes_the_past(new):
                    return self._appended(earlier, new, len(given), notes, continues=continues)
        notes = []
        messages = arrange(given, self._capabilities, guard, notes)
        return self._appended(History(instructions=instructions), messages, len(given), notes, continues=continues)

    def _changes_the_past(self, new: list[Message]) -> bool:
        if not self._capabilities.system_after_any_turn:  # The system prompt's place depends on the last message.
            return True
        # Reasoning that we write into the content is kept only since the last question.
        writes_reasoning = self._support.inline_reasoning and not self._capabilities.reasoning
        return writes_reasoning and any(message.role is Role.USER for message in new)

    def _appended(
        self, history: History, messages: list[Message], given: int, notes: list[Note], *, continues: bool
    ) -> History:
        capabilities = self._capabilities
        origins = {origin for message in messages for origin in _origins_of(message)}
        if continues:
            messages[-1] = splicing.with_cursor(messages[-1])
        call_ids = list(history.call_ids)
        fitted = self._with_fitting_calls(messages, call_ids, notes)
        if history.given:
            fitted = roles.with_fitting_later_roles(fitted, capabilities)
        else:
            fitted = roles.with_fitting_roles(fitted, capabilities, history.instructions)
        fitted, remarks = splicing.without_remarks(fitted, capabilities, self._format)
        images = [image for message in fitted for image in images_in(message.text())] if capabilities.images else []
        size = sum(map(_size_of_message, fitted)) + sum(size_of(image.base64) for image in images)
        size += sum(size_of(remark.text) + _MESSAGE_SIZE for remark in remarks) + size_of(notes)
        return History(
            instructions=history.instructions,
            given=given,
            messages=history.messages + fitted,
            remarks=history.remarks + remarks,
            images=history.images + images,
            notes=sorted({*history.notes, *notes}),  # Their order must not depend on where the turns fell.
            origins=history.origins | origins,
            call_ids=tuple(call_ids),
            cursor=messages[-1] if continues else None,
            is_settled=not continues and _awaits_assistant(messages) and is_answered(messages),
            size=history.size + size,
        )

    def _with_fitting_calls(self, messages: list[Message], call_ids: list[str], notes: list[Note]) -> list[Message]:
        """`call_ids` are those of the earlier calls, and these are added to them."""
        capabilities = self._capabilities
        support = self._support
        called = bool(call_ids)
        if capabilities.calls and not capabilities.parallel_calls:
            messages = calls.one_call_a_turn(messages)
        restart = support.ids_restart_each_turn
        messages = calls.with_ids(messages, capabilities, self._format, restart_each_turn=restart, given=call_ids)
        messages = calls.with_written_turns(messages, capabilities, self._format, support, notes, called=called)
        if not capabilities.calls_after_answer:
            messages = roles.with_answers_joined_to_calls(messages)
        # Where results are shown as a user's turn, their images are in one already.
        if capabilities.images and capabilities.results and not capabilities.images.in_results:
            messages = with_images_after_results(messages)
        return messages


def _awaits_assistant(messages: list[Message]) -> bool:
    last = next((message for message in reversed(messages) if message.role not in INSTRUCTION_ROLES), None)
    return last is not None and last.role in (Role.USER, Role.TOOL)


def _origins_of(message: Message) -> list[Origin]:
    origins = [origin for _, origin in runs_of(message.text())]
    if message.extra:
        origins.append(origin_of(message.extra))
    return [origin for origin in origins if type(origin) is Origin]


def _size_of_message(message: Message) -> int:
    size = _MESSAGE_SIZE + size_of(message.extra)
    for part in message.parts:
        if isinstance(part, PastCall):
            size += _MESSAGE_SIZE + size_of(part.id) + size_of(part.name) + size_of(part.arguments)
        elif not isinstance(part, Media):
            size += size_of(part.text)
    return size
