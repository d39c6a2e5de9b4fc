"""The arguments after a head, in the body of any family. Each reader raises `Unreadable` if they are not in its own."""

from collections.abc import Callable, Mapping
from contextlib import suppress

from toolwire.format.spec import Format
from toolwire.format.syntax import TaggedBody
from toolwire.messages.tools import Tool
from toolwire.parsing.limits import MAX_FRAMING, MAX_HELD, MAX_NOISE
from toolwire.parsing.recovery.borrowing import finders_of, likeliest
from toolwire.parsing.recovery.extent import read_extent
from toolwire.parsing.recovery.fitting import FoundCall, Unreadable, declared_name
from toolwire.parsing.recovery.framing import framing_of
from toolwire.parsing.recovery.heads import OPENERS, Head
from toolwire.parsing.recovery.literals import open_envelope, read_literal
from toolwire.parsing.recovery.quotes import read_mended
from toolwire.parsing.recovery.tagged import read_tagged
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.channels import Channel
from toolwire.parsing.scan.lexer import Lexer
from toolwire.parsing.scan.scanners import NEXT_CHARACTER, Steps, Until
from toolwire.parsing.scan.source import Source
from toolwire.parsing.values.members import SeenArguments

_MAX_BRACES = 3  # Before the name. Each is tried as the start of an envelope.

BodyAttempt = Callable[[Head], Steps[FoundCall]]


class Bodies:
    def __init__(
        self, source: Source, format: Format, tools: Mapping[str, Tool], stops: Lexer, *, is_announced: bool
    ) -> None:
        self.is_in_envelope = False  # The arguments were read, but not the object round them.
        self._source = source
        self._format = format
        self._framing = framing_of(format)
        self._tools = tools
        self._stops = stops
        self._is_announced = is_announced

    def for_first_call(self) -> list[BodyAttempt]:
        """They exclude each other, so the first that reads has no rival among the rest."""
        return [self._literal, self._envelope, self._mended_literal, self._tags, self._nothing]

    def for_later_call(self) -> list[BodyAttempt]:
        """The first that reads is final here, so an envelope is tried whole before its arguments alone."""
        return [self._envelope, self._literal, self._tags]

    def _literal(self, head: Head) -> Steps[FoundCall]:
        # An object with a tool's name as its key is an ordinary answer in JSON, unless a wrapper says otherwise.
        is_answer = head.is_keyed and not (self._is_announced or self._framing.has_keyed_envelope)
        if head.literal_start is None or is_answer:
            raise Unreadable
        source = self._source
        is_encoded = source.before(head.literal_start, 1) == '"' and not head.braces
        source.seek(head.literal_start - 1 if is_encoded else head.literal_start)
        self.is_in_envelope = bool(head.braces)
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
        self.is_in_envelope = False
        if head.is_keyed:
            raise Unreadable
        for brace in (*head.braces[:_MAX_BRACES], *filter(None, [head.literal_start])):
            self._source.rewind(brace)
            with suppress(Unreadable):
                literal = yield from read_literal(self._framing.raw_quote)
                call = open_envelope(literal, may_be_flat=self._is_announced)
                name = declared_name(call.name, self._tools, self._framing)
                if name and head.name in ("", name):
                    return FoundCall(name, call.arguments)
        raise Unreadable

    def _mended_literal(self, head: Head) -> Steps[FoundCall]:
        source = self._source
        start = head.literal_start
        if start is None or not self._framing.raw_quote or source.slice(start, start + 1) != "{":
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
        if finder.opener_is_any_tag and not self._is_announced:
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
        if not head.has_tags or head.literal_start or (head.schema.keys and not is_tagged):
            raise Unreadable
        source.seek(head.name_end)
        stop = yield Until(self._stops, Channel(), head.name_end + MAX_NOISE)
        rest = source.slice(head.name_end, stop.end if stop.role is roles.CALL_CLOSE else stop.start)
        closer = max(rest.rfind(">"), rest.rfind("]")) + 1
        rest = rest[:closer]
        is_closed = stop.role is roles.SECTION_CLOSE or "/" in rest or self._framing.holds_closer(rest)
        has_value = any(key in rest for key in head.schema.keys) or self._framing.holds_argument(rest)
        if has_value or not (is_closed and self._framing.covers(rest)):
            raise Unreadable
        source.seek(min(head.name_end + closer, stop.start))
        return FoundCall(head.name, "{}")
