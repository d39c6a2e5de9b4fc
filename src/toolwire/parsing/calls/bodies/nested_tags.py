"""The body in which lists and objects are tags too: `<key><item>1</item></key>`. Only its leaves are raw values."""

from toolwire.format.spelling import read_attribute
from toolwire.parsing.calls.bodies.tag_lexers import TagLexers
from toolwire.parsing.calls.bodies.tags import TagsReader
from toolwire.parsing.calls.bodies.value_ends import ValueEnds, closes
from toolwire.parsing.calls.call import BrokenCall, OpenCall, missing
from toolwire.parsing.limits import MAX_DEPTH
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.escaping import escape
from toolwire.parsing.scan.lexer import MarkerMatch, MarkersByRole
from toolwire.parsing.scan.scanners import Steps
from toolwire.parsing.values.schema import NOT_STRING, Types, ValueSchema

_EMPTY = {"array": "[]", "object": "{}", "null": "null"}


class _NestedTagLexers(TagLexers):
    def _tags(self) -> MarkersByRole:
        """A container's closer may follow that of its last member."""
        return super()._tags() | {roles.ARGUMENT_CLOSE: self._body.argument.close}

    def _value_ends(self) -> MarkersByRole:
        """Any tag at all looks like an opener here, so one inside a leaf is no sign of a missing closer."""
        return super()._value_ends() | {roles.ARGUMENT_OPEN: ()}


class NestedTagsReader(TagsReader):
    _make_lexers = _NestedTagLexers

    def _read_value(
        self, call: OpenCall, ends: ValueEnds, opener: MarkerMatch, schema: ValueSchema, depth: int = 1
    ) -> Steps[MarkerMatch]:
        first = yield self._lexers.next_tag
        if first.role is roles.ARGUMENT_OPEN:
            yield from self._read_container(call, ends, opener, first, schema, depth)
        elif not (yield from self._read_empty(call, opener, first, schema)):
            call.source.seek(opener.end)
            return (yield from super()._read_value(call, ends, opener, schema))
        following: MarkerMatch = yield self._lexers.next_tag
        return following

    def _read_container(
        self, call: OpenCall, ends: ValueEnds, opener: MarkerMatch, tag: MarkerMatch, schema: ValueSchema, depth: int
    ) -> Steps[None]:
        """Reads from the first member's tag to the container's closer."""
        if depth >= MAX_DEPTH:
            raise BrokenCall("Its arguments are nested too deeply.")
        is_list = self._is_list(schema, first_key=tag.holes["key"])
        call.arguments.write("[" if is_list else "{")
        separator = ""
        while tag.role is roles.ARGUMENT_OPEN:
            if is_list:
                call.arguments.write(separator)
                member = schema.item()
            else:
                key = read_attribute(self._body, tag.holes["key"])
                call.arguments.write(f'{separator}"{escape(key)}": ')
                member = schema.child(key)
            tag = yield from self._read_value(call, ends, tag, member, depth + 1)
            separator = ", "
        if not closes(tag, opener):
            raise missing("A closing tag", tag)
        call.arguments.write("]" if is_list else "}")

    def _is_list(self, schema: ValueSchema, first_key: str) -> bool:
        """The schema decides if it can, since an object may have a member with the name of a list's items."""
        kinds = (schema.types or NOT_STRING) & {"array", "object"}
        if len(kinds) == 1:
            return "array" in kinds
        return first_key == self._body.item

    def _read_empty(self, call: OpenCall, opener: MarkerMatch, first: MarkerMatch, schema: ValueSchema) -> Steps[bool]:
        """Takes an element with nothing in it, where that means something other than the empty string."""
        if first.role is not roles.ARGUMENT_CLOSE or not (empty := _empty_value(self._types(opener, schema))):
            return False
        call.source.seek(opener.end)
        yield from self._enter_value()
        if call.source.offset != first.start:
            return False
        call.arguments.write(empty)
        call.source.seek(first.end)
        return True


def _empty_value(types: Types) -> str:
    if types is None or "string" in types:
        return ""
    return next((spelled for kind, spelled in _EMPTY.items() if kind in types), "")
