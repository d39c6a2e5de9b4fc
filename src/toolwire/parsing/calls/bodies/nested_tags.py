"""The body in which lists and objects are tags too: `<key><item>1</item></key>`. Only its leaves are raw values."""

from toolwire.format.spelling import read_attribute
from toolwire.parsing.calls.bodies.tags import TagsReader
from toolwire.parsing.calls.bodies.value_ends import DoubtfulValue, ValueEnds, closes
from toolwire.parsing.calls.call import BrokenCall, OpenCall, missing
from toolwire.parsing.limits import MAX_DEPTH
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.escaping import escape
from toolwire.parsing.scan.lexer import MarkerMatch
from toolwire.parsing.scan.scanners import Skip, Steps
from toolwire.parsing.values.nesting import empty_element, is_list
from toolwire.parsing.values.schema import ValueSchema


class NestedTagsReader(TagsReader):
    def _read_value(
        self, call: OpenCall, ends: ValueEnds, opener: MarkerMatch, schema: ValueSchema, depth: int = 1
    ) -> Steps[MarkerMatch]:
        first = yield self._lexers.next_tag
        if first.role is roles.ARGUMENT_OPEN:
            yield from self._read_container(call, ends, opener, first, schema, depth)
        elif not (yield from self._read_empty(call, opener, first, schema)):
            call.source.seek(opener.end)
            if (yield Skip(opener.text[opener.text.rfind("<") :])):
                raise DoubtfulValue  # The tag may have been doubled.
            return (yield from super()._read_value(call, ends, opener, schema))
        following: MarkerMatch = yield self._lexers.next_tag
        return following

    def _read_container(
        self, call: OpenCall, ends: ValueEnds, opener: MarkerMatch, tag: MarkerMatch, schema: ValueSchema, depth: int
    ) -> Steps[None]:
        """Reads from the first member's tag to the container's closer."""
        if depth >= MAX_DEPTH:
            raise BrokenCall("Its arguments are nested too deeply.")
        call.seen.has_unchecked = True
        as_list = is_list(self._body, schema, first_key=tag.holes["key"])
        call.arguments.write("[" if as_list else "{")
        separator = ""
        while tag.role is roles.ARGUMENT_OPEN:
            if as_list:
                call.arguments.write(separator)
                member = schema.item()
            else:
                key = read_attribute(self._body, tag.holes["key"])
                call.arguments.write(f'{separator}"{escape(key)}": ')
                member = schema.child(key)
            tag = yield from self._read_value(call, ends, tag, member, depth + 1)
            separator = ", "
        if not closes(tag, opener):
            raise missing("A closing tag", tag) if tag.role is roles.EOF else DoubtfulValue
        call.arguments.write("]" if as_list else "}")

    def _read_empty(self, call: OpenCall, opener: MarkerMatch, first: MarkerMatch, schema: ValueSchema) -> Steps[bool]:
        """Takes an element with nothing in it, where that means something other than the empty string."""
        if first.role is not roles.ARGUMENT_CLOSE or not (empty := empty_element(self._types(opener, schema))):
            return False
        call.source.seek(opener.end)
        yield from self._enter_value()
        if call.source.offset != first.start:
            return False
        call.arguments.write(empty)
        call.source.seek(first.end)
        return True
