"""A run of damaged calls, and whether what stands round them lets them count."""

from collections.abc import Mapping
from typing import NamedTuple

from toolwire.format.spec import Format
from toolwire.messages.tools import Tool
from toolwire.parsing.limits import MAX_NOISE
from toolwire.parsing.recovery.bodies import Bodies
from toolwire.parsing.recovery.fitting import FoundCall, Unreadable, fitted
from toolwire.parsing.recovery.framing import framing_of
from toolwire.parsing.recovery.heads import Head
from toolwire.parsing.recovery.outcome import Place, Recovered
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.channels import Channel
from toolwire.parsing.scan.lexer import Lexer, MarkerMatch
from toolwire.parsing.scan.scanners import NEXT_CHARACTER, Steps, Until
from toolwire.parsing.scan.source import Source

_LONGEST_CLOSER = 48


class _Tail(NamedTuple):
    remains: str  # The closers after the arguments, sound or not.
    stop: MarkerMatch | None  # What comes right after them, unless that is other text.


class Recovery:
    """One attempt. `stops` holds the markers that the caller wants to read itself, which end a call's closers."""

    def __init__(self, source: Source, format: Format, tools: Mapping[str, Tool], stops: Lexer, place: Place) -> None:
        self._source = source
        self._framing = framing_of(format)
        self._tools = tools
        self._stops = stops
        self._place = place
        self._start = source.offset
        self._bodies = Bodies(source, format, tools, stops, is_announced=place is Place.ANNOUNCED)
        self._is_talk = False  # A call was read, but prose goes on after it.

    def read(self) -> Steps[Recovered]:
        source = self._source
        if not source.may_reread(self._start):
            return Recovered([])
        head = Head(source, self._framing, self._tools, self._stops)
        try:
            yield from head.read()
            if self._is_left_to_parser(head):
                source.rewind(self._start)
                return Recovered([])
            return Recovered((yield from self._read_any_body(head)))
        except Unreadable:
            attempted = head.name if self._is_plain_attempt(head) else ""
            source.rewind(self._start)
            return Recovered([], attempted)

    def _opening(self, head: Head) -> str:
        return self._source.slice(self._start, head.literal_start or head.name_end)

    def _is_left_to_parser(self, head: Head) -> bool:
        """A sound wrapper after some punctuation is found as any other is. In a fence, one is quoted, as code is."""
        if self._place is Place.ANNOUNCED:
            return False
        opening = self._opening(head)
        is_doubled = opening.startswith(tuple(tag * 2 for tag in self._framing.tags))
        if roles.SECTION_OPEN in head.openers and not is_doubled:
            return True
        is_python = head.literal_start and self._source.slice(head.literal_start, head.literal_start + 1) == "("
        return "`" in opening and bool(head.openers or (is_python and "tool_" not in opening))

    def _is_plain_attempt(self, head: Head) -> bool:
        if self._is_talk or not (head.has_tags or head.literal_start):
            return False
        if self._place is Place.ANNOUNCED:
            return True
        opening = self._opening(head)
        if "`" in opening:
            return False
        has_markup = "<" in opening and self._framing.holds_own_word(opening)
        return has_markup or self._framing.holds_own_tag(opening) or '"arguments"' in opening

    def _read_any_body(self, head: Head) -> Steps[list[FoundCall]]:
        for body in self._bodies.for_first_call():
            try:
                first = yield from body(head)
                return [fitted(call, self._tools) for call in (yield from self._read_on(head, first))]
            except Unreadable:
                self._source.rewind(head.name_end)
        raise Unreadable

    def _read_on(self, head: Head, first: FoundCall) -> Steps[list[FoundCall]]:
        """The calls that follow the first with no sound opener of their own belong to the same run."""
        source = self._source
        calls = [first]
        is_fenced = "`" in self._opening(head)
        while True:
            end = source.offset
            tail = yield from self._read_tail(is_fenced)
            if tail.stop or not (call := (yield from self._read_another())):
                break
            calls.append(call)
        closers = source.slice(max(head.name_end, end - _LONGEST_CLOSER), end) + tail.remains
        if not (yield from self._counts(tail, head, closers)):
            self._is_talk = self._place is not Place.ANNOUNCED
            raise Unreadable
        return calls

    def _read_another(self) -> Steps[FoundCall | None]:
        source = self._source
        head = Head(source, self._framing, self._tools, self._stops)
        try:
            yield from head.read()
        except Unreadable:
            source.rewind(head.start)
            return None
        for body in self._bodies.for_later_call():
            try:
                return (yield from body(head))
            except Unreadable:
                source.rewind(head.name_end)
        source.rewind(head.start)
        return None

    # What follows.

    def _read_tail(self, is_fenced: bool) -> Steps[_Tail]:
        source = self._source
        start = source.offset
        stop = yield Until(self._stops, Channel(), start + MAX_NOISE)
        text = source.slice(start, stop.text_end)
        # A fence that the call did not open is that of an example.
        remains = self._framing.leading_remains(text if is_fenced else text.partition("`")[0])
        source.seek(start + len(remains))
        if stop.role is roles.LIMIT or text[len(remains) :].strip():
            return _Tail(remains, None)
        if stop.role is roles.CALL_CLOSE:
            source.seek(stop.end)
            return _Tail(text + stop.text, stop)
        return _Tail(remains, stop)

    def _counts(self, tail: _Tail, head: Head, closers: str) -> Steps[bool]:
        source = self._source
        framing = self._framing
        stop = tail.stop
        if stop and stop.role is roles.CALL_CLOSE and self._place is Place.AMID_PROSE:
            stop = (yield from self._read_tail(is_fenced=False)).stop
        is_last = stop is not None and (stop.role is not roles.EOF or source.finish == "stop")
        is_closed = framing.holds_closer(closers)
        if self._place is Place.LEADING:
            return is_last or is_closed
        if self._place is Place.AMID_PROSE:
            opening = source.slice(self._start, head.literal_start or source.offset)
            return is_last and (is_closed or framing.holds_own_tag(opening))
        if not framing.has_closers:
            return is_last or (yield NEXT_CHARACTER) == "\n"
        has_closer = framing.holds_own_word(tail.remains)
        # A call may do without its closer, but not if its opener or the end of its envelope is gone as well.
        opening = self._opening(head)
        lacks_opener = opening[:1].isalnum() and framing.holds_own_tag(opening) and not head.openers
        ends_turn = stop is not None and stop.role in (roles.END, roles.EOF)
        lacks_brace = ends_turn and self._bodies.is_in_envelope and "}" not in tail.remains
        return is_closed or has_closer or (is_last and not (lacks_opener or lacks_brace))
