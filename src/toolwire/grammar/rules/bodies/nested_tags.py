"""Tags all the way down: an object's members and a list's items are tags too."""

from collections.abc import Iterable, Iterator

from toolwire.format.markers import Marker
from toolwire.format.syntax import Pair, TaggedBody
from toolwire.grammar.rules.bodies.base import ArgumentsRule, BodyRules
from toolwire.grammar.rules.bodies.tags import TagRules
from toolwire.grammar.rules.json_values import Compiles
from toolwire.grammar.rules.literals import further_items
from toolwire.grammar.schema.definitions import ShapePool, SimplifiedSchema
from toolwire.grammar.schema.shapes import CONTAINER_TYPES, Shape
from toolwire.grammar.tree import Node, Rule, concat, optional


class NestedTagsBodyRules(BodyRules[TaggedBody]):
    """`<key><item>1</item></key>`"""

    def arguments_rule(self, pool: ShapePool, compiles: Compiles) -> ArgumentsRule:
        return _NestedTagRules(pool, self.body, self.call).arguments

    def unescaped_objects(self, schema: SimplifiedSchema) -> Iterable[Shape]:
        return schema.shapes()


class _NestedTagRules(TagRules):
    def __init__(self, pool: ShapePool, body: TaggedBody, call: Pair) -> None:
        super().__init__(pool, body, call)
        self._containers: dict[int, Rule] = {}

    def _ending_followers(self, followers: Marker) -> Marker:
        return followers  # However short an opener is, it would begin a tag inside the value.

    def _ends_of(self, key: Node) -> Marker:
        return self._closing.ends  # Any tag's closer counts, not only this key's.

    def _other_values(self, options: list[Shape], closer: Node) -> Iterator[tuple[Shape, Node]]:
        # The parser reads an empty tag as a container where one is allowed, and otherwise as null.
        empty_is_null = not any(option.get("type") in CONTAINER_TYPES for option in options)
        for option in options:
            if option.get("type") in CONTAINER_TYPES:
                yield option, concat(self._container(option), closer)
            elif scalar := self._scalar(option):
                may_be_empty = empty_is_null and _allows_null(option)
                yield option, self._closed_scalar(optional(scalar) if may_be_empty else scalar, closer)

    def _container(self, shape: Shape) -> Rule:
        """It may hold itself, so the rule is kept before its body is made."""
        if id(shape) not in self._containers:
            rule = Rule()
            self._containers[id(shape)] = rule
            rule.body = self._object(shape) if shape["type"] == "object" else self._array(shape)
        return self._containers[id(shape)]

    def _array(self, shape: Shape) -> Node:
        items = [self._tag(self._body.item, item) for item in shape.get("prefixItems", ())]
        if shape["items"] is False:
            return concat(*items)
        return concat(*items, further_items(shape, len(items), self._tag(self._body.item, shape["items"])))


def _allows_null(shape: Shape) -> bool:
    return shape.get("type") == "null" or None in shape.get("enum", ())
