"""What a JSON Schema says about a value's type. A schema that makes no sense says nothing."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from toolwire.json_schema import OBJECT

Types = frozenset[str] | None  # None allows every type.

_MAX_HOPS = 64
_NUMBERS = frozenset({"number", "integer"})
_NAMED = {name: frozenset({name}) for name in ("string", "integer", "boolean", "null", "array", "object")}
_NAMED["number"] = _NUMBERS
_PYTHON_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}
_COMBINERS = ("anyOf", "oneOf", "allOf")
_QUALIFIERS = frozenset({*_COMBINERS, "$ref", "nullable"})


def type_of(value: object) -> str:
    return _PYTHON_TYPES.get(type(value), "null")


def _listed(node: Mapping[str, Any], keyword: str) -> list[Any]:
    value = node.get(keyword)
    return list(value) if isinstance(value, list | tuple) else []


class Schema:
    """The values that any of `nodes` allows. References are followed inside `root` only, and each node once."""

    __slots__ = ("_nodes", "_plain", "_root")

    def __init__(self, node: object = None, root: object = None, *others: object) -> None:
        self._nodes = (node, *others)
        self._root = node if root is None else root
        # Most schemas are one node that refers to no other, and need no search.
        self._plain = node if isinstance(node, dict) and not others and _QUALIFIERS.isdisjoint(node) else None

    @property
    def types(self) -> Types:
        """JSON Schema's type names. `number` brings `integer` with it."""
        if self._plain and isinstance(name := self._plain.get("type"), str):
            return _NAMED.get(name.lower())
        known = [types for node in self._nodes if (types := self._types(node, {}, 0))]
        return frozenset().union(*known) or None

    @property
    def keys(self) -> set[str]:
        return {key for properties in self._mappings("properties") for key in properties}

    @property
    def required(self) -> set[str]:
        return {key for node in self._branches() for key in _listed(node, "required") if isinstance(key, str)}

    def child(self, key: str) -> "Schema":
        nodes = [properties[key] for properties in self._mappings("properties") if key in properties]
        return self._any_of(nodes or self._mappings("additionalProperties"))

    def item(self) -> "Schema":
        placed = [item for node in self._branches() for item in _listed(node, "prefixItems") + _listed(node, "items")]
        return self._any_of(self._mappings("items") + placed)

    def _any_of(self, nodes: list[Any]) -> "Schema":
        return Schema(nodes[0], self._root, *nodes[1:]) if nodes else ANYTHING

    def _mappings(self, keyword: str) -> list[Any]:
        return [node[keyword] for node in self._branches() if isinstance(node.get(keyword), OBJECT)]

    def _branches(self) -> list[Mapping[str, Any]]:
        if self._plain:
            return [self._plain]
        found: dict[int, Mapping[str, Any]] = {}
        waiting = list(self._nodes)
        while waiting:
            node = waiting.pop()
            if isinstance(node, OBJECT) and id(node) not in found:
                found[id(node)] = node
                if "$ref" in node:
                    waiting.append(self._target(node["$ref"]))
                for keyword in _COMBINERS:
                    if keyword in node:
                        waiting += _listed(node, keyword)
        return list(found.values())

    def _target(self, reference: object) -> object:
        if not isinstance(reference, str) or (reference != "#" and not reference.startswith("#/")):
            return None
        node = self._root
        for step in unquote(reference).split("/")[1:]:
            if isinstance(node, list):
                node = {str(position): item for position, item in enumerate(node)}
            node = node.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(node, OBJECT) else None
        return node

    def _types(self, node: object, seen: dict[int, Types], hops: int) -> Types:
        if node is False or (isinstance(node, OBJECT) and node.get("not") == {}):
            return frozenset()  # Nothing fits. zod marks an optional value with such an alternative.
        if not isinstance(node, OBJECT) or hops > _MAX_HOPS:
            return None
        if id(node) in seen:
            return seen[id(node)]
        seen[id(node)] = frozenset()  # A cycle adds no type.
        demands = [_stated(node), *(self._types(part, seen, hops + 1) for part in _listed(node, "allOf"))]
        if "$ref" in node:
            demands.append(self._types(self._target(node["$ref"]), seen, hops + 1))
        for keyword in ("anyOf", "oneOf"):
            options = [self._types(option, seen, hops + 1) for option in _listed(node, keyword)]
            if options and None not in options:
                demands.append(frozenset().union(*filter(None, options)))
        known = [demand for demand in demands if demand is not None]
        types = frozenset.intersection(*known) if known else None
        if types and node.get("nullable") is True:
            types |= {"null"}
        seen[id(node)] = types
        return types


def _stated(node: Mapping[str, Any]) -> Types:
    """The types that a node names itself, or implies by its keywords."""
    names = [node["type"]] if isinstance(node.get("type"), str) else _listed(node, "type")
    if not names:
        names = [type_of(value) for value in ([node["const"]] if "const" in node else _listed(node, "enum"))]
    if not names and not any(keyword in node for keyword in _COMBINERS):
        names = ["object"] if "properties" in node else ["array"] if "items" in node else []
    return frozenset().union(*(_NAMED.get(str(name).lower(), ()) for name in names)) or None


ANYTHING = Schema()
