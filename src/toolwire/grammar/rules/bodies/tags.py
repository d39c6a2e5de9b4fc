"""Arguments as one tag each. Strings are raw, so much here is about what a value must not hold."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from toolwire.format.markers import Marker, exact_stems, fill, holes
from toolwire.format.pieces import SHORTEST_EVIDENCE, pieces_of
from toolwire.format.spelling import write_attribute
from toolwire.format.syntax import Pair, TaggedBody
from toolwire.grammar.rules.bodies.base import ArgumentsRule, BodyRules
from toolwire.grammar.rules.json_values import Compiles
from toolwire.grammar.rules.literals import LiteralRules, LiteralStyle, unquoted_scalar
from toolwire.grammar.rules.markers import any_spelling, marker_lexeme
from toolwire.grammar.rules.strings import raw_string, undeclared_bare_key
from toolwire.grammar.schema.definitions import ShapePool, SimplifiedSchema
from toolwire.grammar.schema.shapes import ANY_STRING, CONTAINER_TYPES, Shape, key_orders, listed_strings
from toolwire.grammar.tree import EMPTY, GAP, Node, concat, either, lexeme, optional, repeat
from toolwire.json_schema import narrowest_type_of


class TagsBodyRules(BodyRules[TaggedBody]):
    """`<parameter=key>[1]</parameter>`"""

    def arguments_rule(self, pool: ShapePool, compiles: Compiles) -> ArgumentsRule:
        return _FlatTagRules(pool, self.body, self.call).arguments

    def unescaped_objects(self, schema: SimplifiedSchema) -> Iterable[Shape]:
        return schema.root_options()


class TagClosing(NamedTuple):
    closer: Node
    ends: Marker  # The texts at which the parser would end the value.


class TagRules(ABC):
    """What flat and nested tags share: an object's members, their openers, and strings.

    Nodes are kept by their shape's identity, so what several tools share is built once.
    """

    def __init__(self, pool: ShapePool, body: TaggedBody, call: Pair) -> None:
        self._pool = pool
        self._body = body
        self._layout = body.value_layout
        self._optional_layout_after = optional(self._layout.after)
        self._states_type = "type" in holes(body.argument.open[0])
        self._closer_repeats_key = body.closer_repeats_key
        # The parser takes what would follow a closer, or a piece of a marker, for the remains of a slip.
        remains = (body.argument.open, call.close[:1], body.verbatim.open, body.verbatim.close, pieces_of(body))
        self._followers = self._ending_followers(exact_stems(*remains))
        ends = exact_stems(body.argument.close) + self._followers
        self._closing = TagClosing(marker_lexeme(body.argument.close), ends)
        self._any_string = self._strings([ANY_STRING], self._closing)
        self._values_by_shape: dict[int, dict[str, Node]] = {}
        self._members: dict[tuple[str, int, bool], Node] = {}

    def arguments(self, schema: SimplifiedSchema) -> Node:
        return either([self._object(shape) for shape in schema.root_options()])

    @abstractmethod
    def _ending_followers(self, followers: Marker) -> Marker:
        """Those of the texts that may follow a closer which a value must not hold."""

    @abstractmethod
    def _ends_of(self, key: Node) -> Marker:
        """What ends a value whose closer repeats this key."""

    @abstractmethod
    def _other_values(self, options: list[Shape], closer: Node) -> Iterator[tuple[Shape, Node]]:
        """The options that are no strings, each with its value and the closer."""

    def _object(self, shape: Shape) -> Node:
        required = set(shape["required"])
        tags = {key: self._member(key, value, required=key in required) for key, value in shape["properties"].items()}
        declared = either([concat(*[tags[key] for key in keys]) for keys in key_orders(shape)])
        # No grammar can make a closer repeat a key that the model made up.
        if shape["additionalProperties"] is False or self._closer_repeats_key:
            return declared
        return concat(declared, repeat(self._tag(lexeme(undeclared_bare_key(tags)), shape["additionalProperties"])))

    def _member(self, key: str, shape: Shape, *, required: bool) -> Node:
        identity = (key, id(shape), required)
        member = self._members.get(identity)
        if member is None:
            if required:
                member = self._tag(write_attribute(self._body, key), shape)
            else:
                member = optional(self._member(key, shape, required=True))
            self._members[identity] = member
        return member

    def _tag(self, key: Node, shape: Shape) -> Node:
        opener = self._body.argument.open
        tags = [
            concat(lexeme(any_spelling(opener, {"key": key, "type": label}), self._layout.before), value)
            for label, value in self._closed_values(key, shape).items()
        ]
        return concat(GAP, either(tags))

    def _closed_values(self, key: Node, shape: Shape) -> dict[str, Node]:
        if self._closer_repeats_key:
            closer = marker_lexeme(self._body.argument.close, {"key": key})
            return self._values_by_label(shape, TagClosing(closer, self._ends_of(key)))
        if id(shape) not in self._values_by_shape:
            self._values_by_shape[id(shape)] = self._values_by_label(shape, self._closing)
        return self._values_by_shape[id(shape)]

    def _values_by_label(self, shape: Shape, closing: TagClosing) -> dict[str, Node]:
        """The shape's values with their closer, by what the opener's `{type}` says of them."""
        options = self._pool.options(shape)
        values: dict[str, list[Node]] = {}
        if strings := [option for option in options if option.get("type") == "string" or listed_strings(option)]:
            is_usual = ANY_STRING in strings and closing is self._closing
            values[self._body.string_type] = [self._any_string if is_usual else self._strings(strings, closing)]
        for option, value in self._other_values(options, closing.closer):
            for label in self._labels(option):
                values.setdefault(label, []).append(value)
        return {label: either(nodes) for label, nodes in values.items()}

    def _labels(self, shape: Shape) -> list[str]:
        """What `{type}` may hold for a value that is no string."""
        if not self._states_type:
            return [self._body.string_type]  # It is never written, so all values may as well share one opener.
        if self._body.other_type:
            return [self._body.other_type]
        types = [narrowest_type_of(value) for value in shape["enum"]] if "enum" in shape else [shape["type"]]
        if "integer" in types:
            types.append("number")
        return [name for name in dict.fromkeys(types) if name != "string"]

    def _strings(self, shapes: list[Shape], closing: TagClosing) -> Node:
        # Free text can hold the layout before the closer itself, and then a model that leaves it out is not trapped.
        layout = EMPTY if ANY_STRING in shapes else self._layout.after
        options = [concat(_raw_strings(shapes, closing.ends), layout)]
        if (verbatim := self._body.verbatim).open:
            inside = _raw_strings(shapes, exact_stems(verbatim.close))
            options.append(concat(marker_lexeme(verbatim.open), inside, marker_lexeme(verbatim.close)))
        return lexeme(either(options), closing.closer)

    def _scalar(self, shape: Shape) -> Node:
        """Empty if the shape holds only strings. Where tags state no type, many templates print as Python does."""
        if shape.get("type") == "string":
            return EMPTY
        return unquoted_scalar(shape, python=not self._states_type)

    def _closed_scalar(self, scalar: Node, closer: Node) -> Node:
        return lexeme(scalar, self._optional_layout_after, closer)


class _FlatTagRules(TagRules):
    """A container is a literal inside its argument's tag."""

    def _ending_followers(self, followers: Marker) -> Marker:
        return tuple(text for text in followers if len(text) >= SHORTEST_EVIDENCE)

    def _ends_of(self, key: Node) -> Marker:
        return (fill(self._body.argument.close, key=key).strip(), *self._followers)

    def _other_values(self, options: list[Shape], closer: Node) -> Iterator[tuple[Shape, Node]]:
        if not self._states_type and ANY_STRING in options:
            return  # Every other value is a raw string too.
        for option in options:
            if option.get("type") in CONTAINER_TYPES:
                yield option, concat(self._literals.value(option), GAP, closer)
            elif scalar := self._scalar(option):
                yield option, self._closed_scalar(scalar, closer)

    @cached_property
    def _literals(self) -> LiteralRules:
        return LiteralRules(self._pool, LiteralStyle(python=not self._states_type, ends=self._closing.ends))


def _raw_strings(shapes: list[Shape], ends: Marker) -> Node:
    free = [raw_string(shape, ends) for shape in shapes if "type" in shape]
    listed = [value for shape in shapes for value in listed_strings(shape)]
    return either([*free, *listed])
