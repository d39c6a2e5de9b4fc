"""The body with one tag an argument: `<parameter=key>value</parameter>`. Strings are raw, and other values JSON."""

import re

from toolwire.format.spec import Format
from toolwire.format.spelling import read_attribute
from toolwire.format.syntax import Syntax, TaggedBody
from toolwire.parsing.calls.bodies.base import BodyReader
from toolwire.parsing.calls.bodies.tag_lexers import TagLexers
from toolwire.parsing.calls.bodies.value_ends import DoubtfulValue, ValueEnds
from toolwire.parsing.calls.call import BrokenCall, OpenCall, missing
from toolwire.parsing.emitter import SpanKind
from toolwire.parsing.recovery.fitting import Unreadable
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.escaping import escape
from toolwire.parsing.scan.lexer import Lexer, MarkerMatch
from toolwire.parsing.scan.scanners import NEXT_CHARACTER, Skip, Steps
from toolwire.parsing.values.members import SeenArguments
from toolwire.parsing.values.raw import RawValue
from toolwire.parsing.values.schema import ANYTHING, NOT_STRING, STRING, Types, ValueSchema, excludes_string

_PLAIN_KEY = re.compile(r"[\w.$@:-]+")
_SKIP_CRLF = Skip("\r\n")


class TagsReader(BodyReader):
    has_raw_values = True

    def __init__(self, format: Format, syntax: Syntax, body: TaggedBody) -> None:
        self.starts = (*body.argument.open, *BodyReader.starts)
        self._format = format
        self._syntax = syntax
        self._body = body
        self._lexers = TagLexers(format, syntax, body)
        self._skip_layout = Skip(body.value_layout.before) if body.value_layout.before else None
        self._skip_verbatim = Skip(body.verbatim.open[0]) if body.verbatim.open else None

    def may_go_on_with(self, character: str) -> bool:
        return True  # Any text after a tag may be a broken tag.

    def read(self, call: OpenCall, head: MarkerMatch) -> Steps[None]:
        tag = yield from self._begin(call, head)
        try:
            yield from self._read_arguments(call, tag)
        except DoubtfulValue:
            yield from self._read_as_a_whole(call, head.end)

    def _read_arguments(self, call: OpenCall, tag: MarkerMatch) -> Steps[None]:
        ends = ValueEnds(call, self._lexers)
        seen = call.seen
        while tag.role is roles.ARGUMENT_OPEN:
            key = read_attribute(self._body, tag.holes["key"])
            schema = seen.member(key)
            if seen.is_irregular and self._may_be_left_open(key, call):
                raise BrokenCall("An argument's tag is damaged.")
            separator = "" if call.empty else ", "
            call.arguments.write(f'{separator}"{escape(key)}": ')
            call.empty = False
            tag = yield from self._read_value(call, ends, tag, schema)
        if tag.role is roles.EOF and self._lexers.may_begin_argument(tag.text):
            raise missing("The rest of a tag", tag)
        if tag.role is roles.ARGUMENT_CLOSE:
            raise missing("A value", tag)
        may_close_early = call.empty and tag.role is roles.CALL_CLOSE and self._lexers.has_section_closer
        if may_close_early and call.schema.keys and (yield self._lexers.next_tag).role is roles.ARGUMENT_OPEN:
            raise BrokenCall("Its arguments stand after its closer.")
        call.source.seek(tag.start)

    def _may_be_left_open(self, key: str, call: OpenCall) -> bool:
        """Whether an undeclared key may be a declared one that ran on into its value, up to a `>` there."""
        if call.schema.admits(key):
            return False
        touches_value = self._body.argument.open[0].endswith("={key}>")
        return not _PLAIN_KEY.fullmatch(key) or (
            touches_value and key.startswith(tuple(call.schema.keys - call.seen.keys))
        )

    def _read_as_a_whole(self, call: OpenCall, start: int) -> Steps[None]:
        """Reads all the arguments again from the offset `start`, with the call's closer."""
        from toolwire.parsing.recovery.borrowing import finder_for  # Most programs never get here.
        from toolwire.parsing.recovery.extent import read_extent
        from toolwire.parsing.recovery.tagged import read_tagged

        source = call.source
        if not source.may_reread(start):
            raise BrokenCall("Too much of the output was in doubt to read this again.")
        source.rewind(start)
        finder = finder_for(self._format, self._syntax)
        call.seen = SeenArguments(call.schema, call.options.repair)
        extent = yield from read_extent(source, finder, call.options.spelled_out)
        try:
            arguments = read_tagged(extent, finder, call.seen)
        except Unreadable:
            source.rewind(extent.last_closer or source.offset)
            raise BrokenCall("Its values have no single reading.", at_end=extent.is_cut, is_skipped=True) from None
        source.rewind(arguments.end)
        self._note_faults(call, arguments.faults, arguments.missing_closers)
        for value in arguments.values:
            call.emitter.paint(SpanKind.VALUE, *value)
        if arguments.holds_closer:
            call.note("ambiguous_value")
        call.reread_arguments = arguments.text
        call.empty = False

    def _note_faults(self, call: OpenCall, faults: int, missing_closers: int) -> None:
        if not faults:
            return
        call.must_fit = call.schema is not ANYTHING
        if faults == missing_closers:
            call.note("missing_closer")
        elif call.must_fit:
            call.note("recovered_call")
        else:
            raise BrokenCall("Its tags are damaged, and no declared tool shows what was meant.")

    def _begin(self, call: OpenCall, head: MarkerMatch) -> Steps[MarkerMatch]:
        """Begins the call as soon as its name is known to be whole, and gives the first tag."""
        name = read_attribute(self._body, head.holes.get("name") or head.holes.get("recipient", ""))
        tag: MarkerMatch | None = None
        if name and head.text.endswith(name):
            tag = yield from self._tag_after_bare_name(call, head)
        call.certain = True
        call.begin(name, head.holes.get("id", ""))
        call.arguments.write("{")
        return tag or (yield self._lexers.next_tag)

    def _tag_after_bare_name(self, call: OpenCall, head: MarkerMatch) -> Steps[MarkerMatch]:
        """Where the head ends with the name, only a tag or a natural stop shows that the name is whole."""
        tag: MarkerMatch = yield self._lexers.next_tag
        stopped = tag.role is roles.EOF and call.source.finish == "stop"
        if not stopped and tag.role not in (roles.ARGUMENT_OPEN, roles.CALL_CLOSE, roles.END):
            call.source.seek(head.end)
            raise missing("Its first tag", tag)
        return tag

    def _read_value(
        self, call: OpenCall, ends: ValueEnds, opener: MarkerMatch, schema: ValueSchema
    ) -> Steps[MarkerMatch]:
        """Reads a value with its closer, and gives the tag that follows."""
        lexer = yield from self._enter_value()
        start = call.source.offset
        value = self._sink(call, opener, schema)
        try:
            closer, following = yield from ends.read(opener, lexer, value)
        except (BrokenCall, DoubtfulValue):
            value.flush()
            raise
        call.emitter.paint(SpanKind.VALUE, start, closer.start)
        if not value.close(call.seen, start):
            call.source.seek(following.start)
            raise BrokenCall("A long list or object turned out not to be a valid literal.")
        return following

    def _enter_value(self) -> Steps[Lexer]:
        """Takes what stands between a tag and its value, and gives the markers that may end the value."""
        is_crlf = False
        if self._skip_layout and not (yield self._skip_layout):
            is_crlf = self._body.value_layout.before == "\n" and (yield _SKIP_CRLF)
            if not is_crlf and (yield NEXT_CHARACTER) == ">":
                raise DoubtfulValue
        if self._skip_verbatim and (yield self._skip_verbatim):
            return self._lexers.in_verbatim
        return self._lexers.in_crlf_value if is_crlf else self._lexers.in_value

    def _sink(self, call: OpenCall, opener: MarkerMatch, schema: ValueSchema) -> RawValue:
        types = self._types(opener, schema)
        if "type" in opener.holes:
            if not self._body.is_type(opener.holes["type"]):
                call.note("recovered_call", "A tag states no known type.")
                return RawValue(call.arguments, schema.types)
            if types is not STRING:
                call.seen.has_unchecked = True
            elif excludes_string(schema.types):
                return RawValue(call.arguments, schema.types, is_quoted=True)
        return RawValue(call.arguments, types)

    def _types(self, opener: MarkerMatch, schema: ValueSchema) -> Types:
        """What the tag states counts for more than the schema."""
        if "type" not in opener.holes:
            return schema.types
        return STRING if opener.holes["type"] == self._body.string_type else NOT_STRING
