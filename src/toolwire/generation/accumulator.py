"""From the parser's events to the ordered parts of a turn."""

from collections.abc import Awaitable
from typing import cast

from toolwire.generation.result import TurnPart
from toolwire.generation.sink import PartSink
from toolwire.messages.parts import Content, Reasoning, ToolCall
from toolwire.parsing.events import Arguments, CallEnd, CallStart, Event

_Text = Reasoning | Content


class Accumulator:
    """One part is open at a time. A stretch of reasoning or content lasts until a part of another kind begins."""

    def __init__(self, sink: PartSink) -> None:
        self._sink = sink
        self._ended: list[TurnPart] = []
        self._open: TurnPart | None = None  # As it began, with no text.
        self._pieces: list[str] = []  # Its text.
        self.continued_by: type[Event] | None = None  # The kind of event that adds to the open part.
        self.last_part_is_cut = False

    def extend(self, text: str) -> Awaitable[None] | None:
        """The short way for the text of a lone event of the kind `continued_by`. It flushes the sink."""
        self._pieces.append(text)
        return self._sink.send_text(text)

    def add(self, event: Event) -> None:
        match event:
            case Arguments():
                self._add_text(event.text)
            case Reasoning() | Content():
                self._add_prose(event)
            case CallStart():
                self._start(ToolCall(event.id, event.name, ""), Arguments)
            case CallEnd():
                self._end_call(complete=event.status == "complete")

    def finish(self, *, cut: bool) -> None:
        """`cut` says that the token limit ended the turn."""
        if self._open is not None:
            self.last_part_is_cut = cut
            self._end_part()

    def parts(self) -> list[TurnPart]:
        """Those that have ended. An abandoned call is not among them."""
        return list(self._ended)

    def _add_prose(self, event: _Text) -> None:
        kind = type(event)
        if self.continued_by is not kind:
            self._start(kind(""), kind)
        self._add_text(event.text)

    def _start(self, part: TurnPart, continued_by: type[Event]) -> None:
        if self._open is not None:
            self._end_part()
        self._open = part
        self.continued_by = continued_by
        self._sink.start_part(part)

    def _add_text(self, text: str) -> None:
        self._pieces.append(text)
        self._sink.add_text(text)

    def _end_part(self) -> None:
        part = self._take_open_part()
        self._ended.append(part)
        self._sink.end_part(part, cut=self.last_part_is_cut)

    def _end_call(self, *, complete: bool) -> None:
        if complete:
            self._end_part()
        else:
            self._sink.abandon_call(cast(ToolCall, self._take_open_part()))

    def _take_open_part(self) -> TurnPart:
        part = self._open
        assert part is not None
        text = "".join(self._pieces)
        self._open = None
        self._pieces.clear()
        self.continued_by = None
        return ToolCall(part.id, part.name, text) if isinstance(part, ToolCall) else type(part)(text)
