"""Where the readers put what they have decided: as events now, and as a turn later."""

import os
from enum import StrEnum
from typing import NamedTuple

from toolwire.messages.parts import Content, Reasoning, ToolCall
from toolwire.parsing.events import CallEnd, CallStart, Event, FailedCall, Problem, Status
from toolwire.parsing.outlet import CallOutlet, HoldingOutlet
from toolwire.parsing.problems import CODES
from toolwire.parsing.scan.channels import ProseChannel


class SpanKind(StrEnum):
    """What a stretch of the text was taken for. Whatever no reader claims is markup."""

    MARKUP = "markup"
    REASONING = "reasoning"
    CONTENT = "content"
    NAME = "name"
    VALUE = "value"
    DROPPED = "dropped"


class Span(NamedTuple):
    kind: SpanKind
    start: int
    end: int


class Emitter:
    """A call's events wait for `hold` characters of arguments, or with None for its end."""

    def __init__(self, hold: int | None = 0) -> None:
        self.events: list[Event] = []  # Those that the caller has not had yet.
        self.reasoning = ProseChannel(self.events, Reasoning)
        self.content = ProseChannel(self.events, Content)
        self.calls: list[ToolCall] = []
        self.problems: list[Problem] = []
        self.cut = False  # The output ended inside a call or its wrapper.
        self.has_failure = False  # A malformed call has been reported.
        self.spans: list[Span] | None = None  # Kept only for `explain`.
        self.emits_failed_calls = False
        self._hold = hold
        self._native_ids: set[str] = set()
        self._index = 0

    def report(self, code: str, raw: str, offset: int, detail: str = "") -> None:
        problem = Problem(code, f"{CODES[code]} {detail}".rstrip(), raw, offset)
        self.problems.append(problem)
        self.has_failure = self.has_failure or code == "malformed_call"
        self.events.append(problem)

    def report_cut(self, raw: str, offset: int) -> None:
        self.cut = True
        self.report("truncated_call", raw, offset)

    def paint(self, kind: SpanKind, start: int, end: int) -> None:
        """A later span covers an earlier one, as when a call turns out to be content."""
        if self.spans is not None:
            self.spans.append(Span(kind, start, end))

    def report_malformed(self, raw: str, offset: int, reason: str, name: str = "", *, sent: bool = False) -> None:
        """For a plain attempt at a call. Its text is left to `give_back`."""
        self.report("malformed_call", raw, offset, reason)
        if self.emits_failed_calls:
            self.events.append(FailedCall(offset, name, raw, reason, sent))

    def give_back(self, raw: str, offset: int, *, is_talk: bool = False) -> None:
        """The text of a failed call is content, unless the caller deals with such calls itself."""
        if is_talk or not self.emits_failed_calls:
            self.content.write(raw)
            self.paint(SpanKind.CONTENT, offset, offset + len(raw))

    def start_call(self, name: str, native_id: str, *, held: bool = False) -> CallOutlet:
        start = CallStart(self._index, self._unique_id(native_id), name)
        if self._hold == 0 and not held:
            return CallOutlet(self.events, start)
        return HoldingOutlet(self.events, start, None if held else self._hold)

    def complete_call(self, call: CallOutlet, arguments: str, *, is_changed: bool = False) -> None:
        start = call.start
        call.send_rest(arguments, is_changed=is_changed)
        self.calls.append(ToolCall(start.id, start.name, arguments))
        self._end(start, "complete")

    def complete_call_as(self, call: CallOutlet, name: str, arguments: str) -> None:
        """If what was sent of the call contradicts this, that ends as malformed and a new call follows."""
        if not call.can_become(name, arguments):
            self.abandon_call(call, "malformed")
            call = self.start_call(name, "", held=True)
        self.complete_call(call, arguments, is_changed=True)

    def abandon_call(self, call: CallOutlet, status: Status) -> None:
        if call.is_sent:
            self._end(call.start, status)

    def _end(self, start: CallStart, status: Status) -> None:
        self.events.append(CallEnd(start.index, status))
        self._index += 1

    def _unique_id(self, native_id: str) -> str:
        if not native_id or native_id in self._native_ids:
            return f"call_{os.urandom(12).hex()}"
        self._native_ids.add(native_id)
        return native_id
