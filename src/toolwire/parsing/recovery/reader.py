"""A run of damaged calls, and whether what stands round them lets them count."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

from toolwire.format.spec import Format
from toolwire.format.syntax import TaggedBody
from toolwire.messages.tools import Tool
from toolwire.parsing.limits import MAX_FRAMING, MAX_HELD, MAX_NOISE
from toolwire.parsing.recovery.borrowing import finders_of, likeliest
from toolwire.parsing.recovery.extent import read_extent
from toolwire.parsing.recovery.fitting import FoundCall, Unreadable, declared_name, fitted
from toolwire.parsing.recovery.framing import framing_of
from toolwire.parsing.recovery.heads import OPENERS, Head
from toolwire.parsing.recovery.literals import open_envelope, read_literal
from toolwire.parsing.recovery.outcome import Place, Recovered
from toolwire.parsing.recovery.quotes import read_mended
from toolwire.parsing.recovery.tagged import read_tagged
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.channels import Channel
from toolwire.parsing.scan.lexer import Lexer, MarkerMatch
from toolwire.parsing.scan.scanners import NEXT_CHARACTER, Steps, Until
from toolwire.parsing.scan.source import Source
from toolwire.parsing.values.members import SeenArguments

_TURN_ENDS = (roles.END, roles.EOF)
_LONGEST_CLOSER = 48
_MAX_BRACES = 3  # Before the name. Each is tried as the start of an envelope.


class _Tail(NamedTuple):
    remains: str  # The closers after the arguments, sound or not.
    stop: MarkerMatch | None  # What comes right after them, unless that is other text.


class Recovery:
    """One attempt. `stops` holds the markers that the caller wants to read itself, which end a call's closers."""

    def __init__(self, source: Source, format: Format, tools: Mapping[str, Tool], stops: Lexer, place: Place) -> None:
        self._source = source
        self._format = format
        self._framing = framing_of(format)
        self._tools = tools
        self._stops = stops
        self._place = place
        self._start = source.offset
        self._is_in_envelope = False  # The arguments were read, but not the object round them.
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
        """A sound wrapper after some punctuation is found as any other is, and a sound opener in a fence is quoted."""
        if self._place is Place.ANNOUNCED:
            return False
        opening = self._opening(head)
        is_doubled = opening.startswith(tuple(tag * 2 for tag in self._framing.tags))
        return (roles.SECTION_OPEN in head.openers and not is_doubled) or (bool(head.openers) and "`" in opening)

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
        """The bodies exclude each other, so the first that reads has no rival among the rest."""
        bodies: list[Callable[[Head], Steps[FoundCall]]] = [
            self._literal,
            self._envelope,
            self._mended_literal,
            self._tags,
            self._nothing,
        ]
        for body in bodies:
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
        for body in (self._envelope, self._literal, self._tags):
            try:
                return (yield from body(head))
            except Unreadable:
                source.rewind(head.name_end)
        source.rewind(head.start)
        return None

    # The bodies.

    def _literal(self, head: Head) -> Steps[FoundCall]:
        # An object with a tool's name as its key is an ordinary answer in JSON, unless a wrapper says otherwise.
        is_answer = head.is_keyed and not (self._place is Place.ANNOUNCED or self._framing.has_keyed_envelope)
        if head.literal_start is None or is_answer:
            raise Unreadable
        source = self._source
        is_encoded = source.before(head.literal_start, 1) == '"' and not head.braces
        source.seek(head.literal_start - 1 if is_encoded else head.literal_start)
        self._is_in_envelope = bool(head.braces)
        try:
            return FoundCall(head.name, (yield from read_literal(self._framing.raw_quote)))
        except Unreadable:
            # It may stand in a spare pair of brackets.
            source.rewind(head.literal_start + 1)
            if (yield NEXT_CHARACTER) != "{":
                raise
        return FoundCall(head.name, (yield from read_literal(self._framing.raw_quote)))

    def _envelope(self, head: Head) -> Steps[FoundCall]:
        """It may follow a head that has named the tool already."""
        self._is_in_envelope = False
        for brace in (*head.braces[:_MAX_BRACES], *filter(None, [head.literal_start])):
            self._source.rewind(brace)
            with suppress(Unreadable):
                literal = yield from read_literal(self._framing.raw_quote)
                call = open_envelope(literal, may_be_flat=self._place is Place.ANNOUNCED)
                name = declared_name(call.name, self._tools, self._framing)
                if name and head.name in ("", name):
                    return FoundCall(name, call.arguments)
        raise Unreadable

    def _mended_literal(self, head: Head) -> Steps[FoundCall]:
        source = self._source
        start = head.literal_start
        if start is None or not self._framing.raw_quote:
            raise Unreadable
        source.seek(start)
        stop = yield Until(self._stops, Channel(), start + MAX_HELD)
        mended = read_mended(source.slice(start, stop.start), self._framing.raw_quote, head.schema)
        source.rewind(start + mended.length)
        return FoundCall(head.name, mended.literal)

    def _tags(self, head: Head) -> Steps[FoundCall]:
        if not head.has_tags or head.literal_start:
            raise Unreadable
        source = self._source
        source.seek(head.name_end)
        while (yield Until(self._stops, Channel(), head.name_end + MAX_FRAMING)).role in OPENERS:
            pass
        finder = likeliest(finders_of(self._format), source.slice(head.name_end, source.offset), head.schema.keys)
        if finder.opener_is_any_tag and self._place is not Place.ANNOUNCED:
            raise Unreadable  # It is an answer in XML.
        source.rewind(head.name_end)
        extent = yield from read_extent(source, finder)
        arguments = read_tagged(extent, finder, SeenArguments(head.schema, repair=True))
        if finder.is_borrowed and self._framing.holds_own_tag(arguments.text):
            raise Unreadable  # Among borrowed tags, the format's own would be taken for data.
        source.rewind(arguments.end)
        return FoundCall(head.name, arguments.text)

    def _nothing(self, head: Head) -> Steps[FoundCall]:
        """A call with no arguments must have a closer to show it. Only among tags is that how one is written."""
        source = self._source
        is_tagged = isinstance(self._format.calls[0].body, TaggedBody) and not head.braces
        if not head.name or head.literal_start or (head.schema.keys and not is_tagged):
            raise Unreadable
        source.seek(head.name_end)
        stop = yield Until(self._stops, Channel(), head.name_end + MAX_NOISE)
        rest = source.slice(head.name_end, stop.end if stop.role is roles.CALL_CLOSE else stop.start)
        closer = max(rest.rfind(spelling) + len(spelling) if spelling in rest else 0 for spelling in (">", "]"))
        rest = rest[:closer]
        is_closed = stop.role is roles.SECTION_CLOSE or "/" in rest or self._framing.holds_closer(rest)
        has_value = any(key in rest for key in head.schema.keys) or self._framing.holds_argument(rest)
        if has_value or not (is_closed and self._framing.covers(rest)):
            raise Unreadable
        source.seek(min(head.name_end + closer, stop.start))
        return FoundCall(head.name, "{}")

    # What follows.

    def _read_tail(self, is_fenced: bool) -> Steps[_Tail]:
        source = self._source
        start = source.offset
        stop = yield Until(self._stops, Channel(), start + MAX_NOISE)
        text = source.slice(start, stop.end if stop.role is roles.EOF else stop.start)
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
        lacks_brace = self._is_in_envelope and "}" not in tail.remains and stop is not None and stop.role in _TURN_ENDS
        return is_closed or has_closer or (is_last and not (lacks_opener or lacks_brace))
