"""Where the machine puts what it has decided: as events now, and as a turn later."""

import os
from collections.abc import Callable
from functools import partial

from toolwire.messages.parts import Content, Reasoning, ToolCall
from toolwire.parsing.events import Arguments, CallEnd, CallStart, Event, Problem, Status
from toolwire.parsing.lane import Lane
from toolwire.parsing.limits import MAX_LAYOUT
from toolwire.parsing.markers import Markers
from toolwire.parsing.problems import CODES
from toolwire.parsing.source import BATCH, Transcript


class Channel(Transcript):
    """Text of one kind. Without an `event` it is only collected."""

    __slots__ = ("event", "events")

    def __init__(self, events: list[Event] | None = None, event: Callable[[str], Event] | None = None) -> None:
        super().__init__()
        self.events = [] if events is None else events
        self.event = event

    def write(self, text: str) -> None:
        if text:
            self.recent.append(text)
            if len(self.recent) > BATCH:
                self.compact()
            if self.event:
                self.events.append(self.event(text))

    def route(self, markers: Markers) -> "Route | None":
        return markers.verbatim_lane, self


Route = tuple[Lane, Channel]


class Prose(Channel):
    """Content or reasoning. Newlines next to a marker are layout, and so is whitespace alone between two markers."""

    __slots__ = ("_after_marker", "_blank", "_gap", "_owed", "_used")

    def __init__(self, events: list[Event], event: Callable[[str], Event]) -> None:
        super().__init__(events, event)
        self._used = self._after_marker = False
        self._blank = True  # Only whitespace has come since the last marker.
        self._gap = ""  # Whitespace that is text only if more text follows.
        self._owed = ""  # The same, from before the last marker.

    def write(self, text: str) -> None:
        text = self._gap + text
        if self._blank and self._after_marker and not self._used:
            text = text.lstrip("\n")
            self._after_marker = not text
        if self._blank and text and not text.isspace():
            text = self._owed + text
            self._owed, self._blank, self._used = "", False, True
        decided = max(0 if self._blank else len(text.rstrip("\n")), len(text) - MAX_LAYOUT)
        self._gap = text[decided:]
        if self._blank and decided:
            super().write(self._owed)
            self._owed = ""
        super().write(text[:decided])

    def route(self, markers: Markers) -> Route | None:
        return None if self._blank or self._gap else (markers.prose_lane, self)

    def pause(self, separator: str = "") -> None:
        """A marker follows. `separator` parts this text from later text, if no whitespace does."""
        if not self._blank:
            self._owed = self._gap or separator
        self._gap, self._blank, self._after_marker = "", True, True

    def flush(self) -> None:
        if not (self._blank and (self._after_marker or self._used)):
            super().write(self._gap)
        self._gap = ""


class Output:
    def __init__(self, whole_calls: bool = False) -> None:
        self.events: list[Event] = []
        self.reasoning = Prose(self.events, Reasoning)
        self.content = Prose(self.events, Content)
        self.calls: list[ToolCall] = []
        self.problems: list[Problem] = []
        self.cut = False  # The output ended inside a call or its wrapper.
        self.spans: list[tuple[str, int, int]] | None = None  # Kept only for `explain`.
        self._whole_calls = whole_calls
        self._ids: set[str] = set()
        self._index = 0

    def report(self, code: str, raw: str, offset: int, detail: str = "") -> None:
        problem = Problem(code, f"{CODES[code]} {detail}".rstrip(), raw, offset)
        self.problems.append(problem)
        self.events.append(problem)

    def report_cut(self, raw: str, offset: int) -> None:
        self.cut = True
        self.report("truncated_call", raw, offset)

    def paint(self, kind: str, start: int, end: int) -> None:
        if self.spans is not None:
            self.spans.append((kind, start, end))

    def start_call(self, name: str, native_id: str) -> tuple[CallStart, Channel]:
        id = native_id if native_id and native_id not in self._ids else f"call_{os.urandom(12).hex()}"
        if native_id:
            self._ids.add(native_id)
        start = CallStart(self._index, id, name)
        if self._whole_calls:
            return start, Channel()
        self.events.append(start)
        return start, Channel(self.events, partial(Arguments, start.index))

    def end_call(self, start: CallStart, arguments: Channel, status: Status) -> None:
        if status == "complete":
            arguments.write("}")  # Sent last of all, so that the arguments parse only when the call is whole.
            self.calls.append(ToolCall(start.id, start.name, arguments.joined()))
            if self._whole_calls:
                self.events += start, Arguments(start.index, self.calls[-1].arguments)
        elif self._whole_calls:
            return
        self.events.append(CallEnd(start.index, status))
        self._index += 1
