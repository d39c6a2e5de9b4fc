"""Where the readers put what they have decided: as events now, and as a turn later."""

import os
from enum import StrEnum
from functools import partial
from typing import NamedTuple

from toolwire.messages.parts import Content, Reasoning, ToolCall
from toolwire.parsing.events import Arguments, CallEnd, CallStart, Event, Problem, Status
from toolwire.parsing.problems import CODES
from toolwire.parsing.scan.channels import Channel, ProseChannel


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
    """With `whole_calls`, a call's events are kept back until it is complete, and a failed call has none."""

    def __init__(self, whole_calls: bool = False) -> None:
        self.events: list[Event] = []  # Those that the caller has not had yet.
        self.reasoning = ProseChannel(self.events, Reasoning)
        self.content = ProseChannel(self.events, Content)
        self.calls: list[ToolCall] = []
        self.problems: list[Problem] = []
        self.cut = False  # The output ended inside a call or its wrapper.
        self.spans: list[Span] | None = None  # Kept only for `explain`.
        self._whole_calls = whole_calls
        self._native_ids: set[str] = set()
        self._index = 0

    def report(self, code: str, raw: str, offset: int, detail: str = "") -> None:
        problem = Problem(code, f"{CODES[code]} {detail}".rstrip(), raw, offset)
        self.problems.append(problem)
        self.events.append(problem)

    def report_cut(self, raw: str, offset: int) -> None:
        self.cut = True
        self.report("truncated_call", raw, offset)

    def paint(self, kind: SpanKind, start: int, end: int) -> None:
        """A later span covers an earlier one, as when a call turns out to be content."""
        if self.spans is not None:
            self.spans.append(Span(kind, start, end))

    def start_call(self, name: str, native_id: str) -> tuple[CallStart, Channel]:
        """The call's first event, and the channel for its arguments."""
        start = CallStart(self._index, self._unique_id(native_id), name)
        if self._whole_calls:
            return start, Channel()
        self.events.append(start)
        return start, Channel(self.events, partial(Arguments, start.index))

    def end_call(self, start: CallStart, arguments: Channel, status: Status) -> None:
        if status == "complete":
            arguments.write("}")  # Sent last of all, so that the arguments parse only when the call is whole.
            text = arguments.joined()
            self.calls.append(ToolCall(start.id, start.name, text))
            if self._whole_calls:
                self.events += [start, Arguments(start.index, text)]
        elif self._whole_calls:
            return
        self.events.append(CallEnd(start.index, status))
        self._index += 1

    def _unique_id(self, native_id: str) -> str:
        if not native_id or native_id in self._native_ids:
            return f"call_{os.urandom(12).hex()}"
        self._native_ids.add(native_id)
        return native_id
