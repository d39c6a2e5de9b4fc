"""The body with one tag an argument: `<parameter=key>value</parameter>`. Strings are raw, and other values JSON."""

from toolwire.format.spec import Format
from toolwire.format.spelling import read_attribute
from toolwire.format.syntax import Syntax, TaggedBody
from toolwire.parsing.calls.bodies.base import BodyReader
from toolwire.parsing.calls.bodies.tag_lexers import TagLexers
from toolwire.parsing.calls.bodies.value_ends import ValueEnds
from toolwire.parsing.calls.call import BrokenCall, OpenCall, missing
from toolwire.parsing.emitter import SpanKind
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.escaping import escape
from toolwire.parsing.scan.lexer import Lexer, MarkerMatch
from toolwire.parsing.scan.scanners import Skip, Steps
from toolwire.parsing.values.raw import RawValue
from toolwire.parsing.values.schema import NOT_STRING, STRING, Types, ValueSchema


class TagsReader(BodyReader):
    has_raw_values = True
    _make_lexers = TagLexers

    def __init__(self, format: Format, syntax: Syntax, body: TaggedBody) -> None:
        self.starts = (*body.argument.open, *BodyReader.starts)
        self._body = body
        self._lexers = self._make_lexers(format, syntax, body)
        self._skip_layout = Skip(body.value_layout.before) if body.value_layout.before else None
        self._skip_verbatim = Skip(body.verbatim.open[0]) if body.verbatim.open else None

    def may_go_on_with(self, character: str) -> bool:
        return True  # Any text after a tag may be a broken tag.

    def read(self, call: OpenCall, head: MarkerMatch) -> Steps[None]:
        tag = yield from self._begin(call, head)
        ends = ValueEnds(call, self._lexers)
        while tag.role is roles.ARGUMENT_OPEN:
            key = read_attribute(self._body, tag.holes["key"])
            if key in ends.keys:
                call.note("duplicate_key", f"Its name is {key!r}.")
            ends.keys.add(key)
            separator = "" if call.empty else ", "
            call.arguments.write(f'{separator}"{escape(key)}": ')
            call.empty = False
            tag = yield from self._read_value(call, ends, tag, call.schema.child(key))
        if tag.role is roles.EOF and self._lexers.may_begin_argument(tag.text):
            raise missing("The rest of a tag", tag)
        call.source.seek(tag.start)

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
        value = RawValue(call.arguments, self._types(opener, schema))
        try:
            closer, following = yield from ends.read(opener, lexer, value)
        except BrokenCall:
            value.flush()
            raise
        call.emitter.paint(SpanKind.VALUE, start, closer.start)
        if not value.close(call.mismatches, start):
            call.source.seek(following.start)
            raise BrokenCall("A long list or object turned out not to be a valid literal.")
        return following

    def _enter_value(self) -> Steps[Lexer]:
        """Takes what stands between a tag and its value, and gives the markers that may end the value."""
        if self._skip_layout:
            yield self._skip_layout
        if self._skip_verbatim and (yield self._skip_verbatim):
            return self._lexers.in_verbatim
        return self._lexers.in_value

    def _types(self, opener: MarkerMatch, schema: ValueSchema) -> Types:
        """What the tag states counts for more than the schema."""
        if "type" not in opener.holes:
            return schema.types
        return STRING if opener.holes["type"] == self._body.string_type else NOT_STRING
