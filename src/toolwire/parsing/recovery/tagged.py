"""A call with raw values, read as a whole: from its text to its arguments as JSON."""

import re
from bisect import bisect_left
from typing import NamedTuple

from toolwire.format.spelling import read_attribute
from toolwire.format.syntax import TaggedBody
from toolwire.parsing.limits import MAX_DEPTH, MAX_FRAMING, MAX_HELD
from toolwire.parsing.recovery.extent import Extent
from toolwire.parsing.recovery.fitting import Unreadable
from toolwire.parsing.recovery.framing import follows_words
from toolwire.parsing.recovery.readings import Cutter, Value
from toolwire.parsing.recovery.tags import Tag, TagFinder
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.escaping import escape
from toolwire.parsing.values.members import SeenArguments
from toolwire.parsing.values.nesting import empty_element, is_list
from toolwire.parsing.values.schema import NOT_STRING, ValueSchema, excludes_string

_NOT_SPACE = re.compile(r"\S|\Z")


class TaggedArguments(NamedTuple):
    text: str  # As JSON.
    values: list[tuple[int, int]]  # Where each stands.
    end: int  # The offset after the call's closer.
    faults: int
    missing_closers: int
    holds_closer: bool  # A value has one that it did not open.


def read_tagged(extent: Extent, finder: TagFinder, seen: SeenArguments) -> TaggedArguments:
    """Only framing may stand before the first argument. Raises `Unreadable`."""
    text = extent.text
    if len(text) >= MAX_HELD:
        raise Unreadable
    tags = list(finder.find(text, seen.schema.keys))
    if spelled_out := extent.spelled_out:
        tags = [tag for tag in tags if not spelled_out(extent.start + tag.start, extent.start + tag.end)]
    first = next((at for at, tag in enumerate(tags) if finder.opens_argument(tag)), None)
    if first is None or tags[first].start > MAX_FRAMING:
        raise Unreadable
    before = text[: tags[first].start]
    if any(tag.role is roles.ARGUMENT_CLOSE for tag in tags[:first]) or not finder.framing.covers(before):
        raise Unreadable
    cutting = Cutter(finder, text, tags[first:], seen.schema, is_cut=extent.is_cut).best()
    speller = _Speller(extent, finder.body, tags, seen)
    members = (speller.member(value, seen.member(read_attribute(finder.body, value.key))) for value in cutting.values)
    return TaggedArguments(
        text="{" + ", ".join(members) + "}",
        values=[(extent.start + value.start, extent.start + value.end) for value in cutting.values],
        end=extent.start + cutting.end,
        faults=cutting.faults + bool(before.strip()),
        missing_closers=cutting.missing_closers,
        holds_closer=any(each.hold_closer() for each in cutting.leftovers),
    )


class _Speller:
    """Raw values as JSON, spelled as the streaming reader spells them, so that what it has sent can stand."""

    def __init__(self, extent: Extent, body: TaggedBody, tags: list[Tag], seen: SeenArguments) -> None:
        self._text = extent.text
        self._offset = extent.start
        self._body = body
        self._seen = seen
        self._tags = tags
        self._starts = [tag.start for tag in tags]

    def member(self, value: Value, schema: ValueSchema, depth: int = 1) -> str:
        return f'"{escape(read_attribute(self._body, value.key))}": {self._value(value, schema, depth)}'

    def _value(self, value: Value, schema: ValueSchema, depth: int) -> str:
        if self._body.item:
            if children := self._children(value):
                return self._container(children, schema, depth)
            self._require_clean_leaf(value, schema, depth)
        text = self._unframed(value, schema)
        offset = self._offset + value.start
        if self._body.item and not text and (empty := empty_element(schema.types)):
            return empty
        if not self._body.is_type(value.type):
            return self._seen.from_text(text, schema.types, offset)
        if value.type == self._body.string_type:
            return self._seen.from_string(text, schema.types, offset)
        self._seen.has_unchecked = True
        return self._seen.from_text(text, NOT_STRING, offset)

    def _unframed(self, value: Value, schema: ValueSchema) -> str:
        text = self._text[value.start : value.end]
        before, after = self._body.value_layout
        newline = "\r\n" if before == "\n" and text.startswith("\r\n") else "\n"
        if before and text.startswith(">" + before):
            raise Unreadable  # The opener may have a bracket too many.
        text = text.removeprefix(before.replace("\n", newline)).removesuffix(after.replace("\n", newline))
        if not value.is_closed and self._body.argument.close[0].endswith("\n"):
            # The line break after the missing closer is still there, unless the closer's whole line is gone.
            if after and text.endswith(newline) and not excludes_string(schema.types) and "\n" in text.strip():
                raise Unreadable  # Nothing shows whether these lines end with a line break.
            text = text.removesuffix(newline)
        verbatim = self._body.verbatim
        if verbatim.open and (text.startswith(verbatim.open[0]) or text.endswith(verbatim.close[0])):
            if not (text.startswith(verbatim.open[0]) and text.endswith(verbatim.close[0])):
                raise Unreadable
            return text.removeprefix(verbatim.open[0]).removesuffix(verbatim.close[0])
        return text

    def _container(self, children: list[Value], schema: ValueSchema, depth: int) -> str:
        if depth >= MAX_DEPTH:
            raise Unreadable
        self._seen.is_irregular = True
        if is_list(self._body, schema, first_key=children[0].key):
            return "[" + ", ".join(self._value(child, schema.item(), depth + 1) for child in children) + "]"
        return "{" + ", ".join(self.member(child, schema.child(child.key), depth + 1) for child in children) + "}"

    def _children(self, value: Value) -> list[Value]:
        """The elements of a value that starts with one. They must be sound, with no text between them."""
        children: list[Value] = []
        position = value.start
        while (position := _NOT_SPACE.search(self._text, position).start()) < value.end:  # type: ignore[union-attr]
            index = bisect_left(self._starts, position)
            opener = self._tags[index]  # There is one, since the value ends at a tag.
            if opener.start != position or opener.role is not roles.ARGUMENT_OPEN or opener.damaged:
                if children:
                    raise Unreadable
                break
            closer = self._closer_of(index, value.end)
            children.append(Value(opener.key, opener.type, opener.end, closer.start))
            position = closer.end
        return children

    def _require_clean_leaf(self, value: Value, schema: ValueSchema, depth: int) -> None:
        """Damage inside a list or an object is not mended. The search for readings has not looked there."""
        if depth == 1 and not excludes_string(schema.types):
            return
        text = self._text
        tags = self._tags[bisect_left(self._starts, value.start) : bisect_left(self._starts, value.end)]
        has_tags = any(not follows_words(text[max(0, tag.start - 8) : tag.start]) and not tag.damaged for tag in tags)
        has_pieces = any(tag.damaged and (tag.end == value.end or tag.start == value.start) for tag in tags)
        is_doubled = (
            text.startswith(f"<{value.key}>", value.start) and f"</{value.key}>" not in text[value.start : value.end]
        )
        if has_tags or has_pieces or is_doubled:
            raise Unreadable

    def _closer_of(self, index: int, end: int) -> Tag:
        depth = 0
        for at in range(index, len(self._tags)):
            tag = self._tags[at]
            if tag.end > end:
                break
            is_own = tag.key == self._tags[index].key and not tag.damaged
            if is_own and tag.role in (roles.ARGUMENT_OPEN, roles.ARGUMENT_CLOSE):
                depth += 1 if tag.role is roles.ARGUMENT_OPEN else -1
                if depth == 0:
                    return tag
        raise Unreadable
