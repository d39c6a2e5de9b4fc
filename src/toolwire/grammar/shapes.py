"""The plain subset of JSON Schema that `schema.simplify` gives.

A shape is `{}` for any value, a lone `$ref`, `anyOf` or `enum` of scalars, or one `type` with that type's keywords.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations, count
from typing import Any

from toolwire.errors import InputError
from toolwire.grammar.patterns import read_pattern, write_pattern

Shape = dict[str, Any]
Order = Callable[[Shape], tuple[str, ...]]
DEFINITIONS = "#/$defs/"

# Models write an object's keys as declared, or the required ones first, or as their template's history has them:
# sorted by `tojson` or by `dictsort`.
ORDERS: tuple[Order, ...] = (
    lambda shape: tuple(shape["properties"]),
    lambda shape: tuple(sorted(shape["properties"], key=set(shape["required"]).__contains__, reverse=True)),
    lambda shape: tuple(sorted(shape["properties"])),
    lambda shape: tuple(sorted(shape["properties"], key=str.lower)),
)

_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "integer", type(None): "null"}
_MOST_COMPARED = 64
_REWRITTEN = {"properties", "anyOf", "items", "pattern"}

ANY_OBJECT: Shape = {"type": "object", "properties": {}, "required": [], "additionalProperties": {}}
ANY_VALUE: list[Shape] = [
    *({"type": kind} for kind in ("string", "number", "boolean", "null")),
    {"type": "array", "items": {}},
    ANY_OBJECT,
]


def type_of(value: object) -> str:
    return _TYPES.get(type(value)) or ("integer" if isinstance(value, float) and value.is_integer() else "number")


def constant(value: object, depth: int) -> Shape:
    """A container is spelled out, so that its whitespace and quotes are as free as any other's."""
    if depth == 0:
        raise RecursionError
    if isinstance(value, dict):
        properties = {key: constant(item, depth - 1) for key, item in value.items()}
        return {"type": "object", "properties": properties, "required": list(value), "additionalProperties": False}
    if isinstance(value, list):
        items = {"prefixItems": [constant(item, depth - 1) for item in value]} if value else {}
        return {"type": "array", "items": False, "minItems": len(value), "maxItems": len(value)} | items
    return {"enum": [value]}


def key_orders(shape: Shape) -> Iterable[tuple[str, ...]]:
    return {order(shape): None for order in ORDERS}


class Definitions:
    definitions: dict[str, Shape]

    def target(self, reference: Shape) -> Shape:
        return self.definitions[reference["$ref"].removeprefix(DEFINITIONS)]

    def options(self, shape: Shape) -> list[Shape]:
        """The shapes that this one stands for, with no `$ref` or `anyOf` on top."""
        if "type" in shape or "enum" in shape:
            return [shape]
        found, seen = [], set()
        for current in (queue := [shape]):
            if id(current) not in seen:
                seen.add(id(current))
                if "$ref" in current:
                    queue.append(self.target(current))
                elif "anyOf" in current:
                    queue += current["anyOf"]
                else:
                    found += [current] if current else ANY_VALUE
        return found


class Pool(Definitions):
    """What one grammar's schemas have in common. Equal shapes are one object, so each is lowered and printed once."""

    def __init__(self) -> None:
        self.definitions = {}
        self.names = map("d{}".format, count())
        self._shapes: dict[str, Shape] = {}

    def share(self, shape: Shape) -> Shape:
        return self._shapes.setdefault(repr(shape), shape)


@dataclass
class Document(Definitions):
    root: Shape
    definitions: dict[str, Shape]
    unenforced: Iterable[str]

    def shapes(self) -> Iterator[Shape]:
        for shape in (queue := [self.root, *self.definitions.values()]):
            yield shape
            if len(shape) > 1 or "anyOf" in shape:
                queue += (*shape.get("anyOf", ()), *shape.get("prefixItems", ()), *shape.get("properties", {}).values())
                queue += filter(None, (shape.get("items"), shape.get("additionalProperties")))

    def schemas(self) -> list[Shape]:
        """This document as JSON Schema, once for each order of keys, since backends enforce the order given."""
        objects = [shape for shape in self.shapes() if len(shape.get("properties", ())) > 1]
        orders = {tuple(map(order, objects)): order for order in ORDERS}
        definitions = self.definitions.items()
        return [
            _export(self.root, order)
            | ({"$defs": {name: _export(shape, order) for name, shape in definitions}} if definitions else {})
            for order in orders.values()
        ]

    def check_recursion(self, subject: str) -> None:
        """Refuse a definition that no finite value fits, or that stands for itself with no container between."""
        if not self.definitions:
            return
        missing = any(s["$ref"].removeprefix(DEFINITIONS) not in self.definitions for s in self.shapes() if "$ref" in s)
        if missing or not self._all_reach(_is_finite) or not self._all_reach(_is_guarded):
            raise InputError(
                f"{subject}: a $ref in the schema leads back to itself without end. "
                "Put it inside an optional property or an array."
            )

    def _all_reach(self, holds: Callable[[Shape, set[str]], bool]) -> bool:
        # Definitions are stored inner ones first, so a round or two settles all.
        known: set[str] = set()
        while len(known) < len(self.definitions):
            before = len(known)
            for name, shape in self.definitions.items():
                if DEFINITIONS + name not in known and holds(shape, known):
                    known.add(DEFINITIONS + name)
            if len(known) == before:
                return False
        return True

    def are_disjoint(self, branches: list[Shape]) -> bool:
        """Whether it is plain that no value fits two of them, which makes `oneOf` the same as `anyOf`."""
        if len(branches) > _MOST_COMPARED:
            return False
        options = [self.options(branch) for branch in branches]
        return sum(map(len, options)) <= _MOST_COMPARED and all(
            self._differ(one, other) for first, second in combinations(options, 2) for one in first for other in second
        )

    def _differ(self, one: Shape, other: Shape) -> bool:
        if "enum" in one and "enum" in other:
            return set(one["enum"]).isdisjoint(other["enum"])
        if "properties" in one and "properties" in other:
            tags = [
                (one["properties"][key], other["properties"][key])
                for key in one["required"]
                if key in other["required"]
            ]
            return any("enum" in first and "enum" in second and self._differ(first, second) for first, second in tags)
        return _types(one).isdisjoint(_types(other))


def _types(shape: Shape) -> set[str]:
    kinds = map(type_of, shape["enum"]) if "enum" in shape else [shape["type"]]
    return {"number" if kind == "integer" else kind for kind in kinds}


def _is_finite(shape: Shape, known: set[str]) -> bool:
    if "$ref" in shape:
        return shape["$ref"] in known
    if "anyOf" in shape:
        return any(_is_finite(option, known) for option in shape["anyOf"])
    needed = [shape["properties"][key] for key in shape.get("required", ())] + shape.get("prefixItems", [])
    if shape.get("minItems", 0) > len(needed):
        needed.append(shape["items"])
    return all(_is_finite(child, known) for child in needed)


def _is_guarded(shape: Shape, known: set[str]) -> bool:
    if "$ref" in shape:
        return shape["$ref"] in known
    return all(_is_guarded(option, known) for option in shape.get("anyOf", ()))


def _export(shape: Shape, order: Order) -> Shape:
    if _REWRITTEN.isdisjoint(shape):
        return shape
    exported = dict(shape)
    for keyword, value in shape.items():
        if keyword == "properties":
            exported[keyword] = {key: _export(value[key], order) for key in order(shape)}
        elif keyword in ("anyOf", "prefixItems"):
            exported[keyword] = [_export(option, order) for option in value]
        elif keyword in ("items", "additionalProperties") and value is not False:
            exported[keyword] = _export(value, order) or True
        elif keyword == "pattern":
            exported[keyword] = f"^{write_pattern(read_pattern(value) or '')}$"
    return exported
