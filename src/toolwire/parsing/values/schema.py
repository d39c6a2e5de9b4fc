"""What a JSON Schema says about a value's type. A schema that makes no sense says nothing."""

from collections.abc import Mapping
from typing import Any

from toolwire.json_schema import OBJECT, is_local, resolve, type_of
from toolwire.messages.tools import UNSTATED_PARAMETERS

Types = frozenset[str] | None  # JSON Schema's names. None allows every type.

STRING = frozenset({"string"})
NOT_STRING = frozenset({"integer", "number", "boolean", "null", "array", "object"})

_MAX_HOPS = 64
_NAMED = {name: frozenset({name}) for name in STRING | NOT_STRING} | {"number": frozenset({"number", "integer"})}
_COMBINERS = ("anyOf", "oneOf", "allOf")
_QUALIFIERS = frozenset({*_COMBINERS, "$ref", "nullable"})

_Node = Mapping[str, Any]


def excludes_string(types: Types) -> bool:
    return types is not None and "string" not in types


class ValueSchema:
    """The values that `node` or any of the `others` allows. References are followed inside `root` only."""

    __slots__ = ("_nodes", "_plain", "_root")

    def __init__(self, node: object = None, root: object = None, *others: object) -> None:
        self._nodes = (node, *others)
        self._root = node if root is None else root
        # Most schemas are one node that refers to no other, and need no search.
        self._plain = node if isinstance(node, dict) and not others and _QUALIFIERS.isdisjoint(node) else None

    @property
    def types(self) -> Types:
        """Never empty. `number` brings `integer` with it."""
        if self._plain and isinstance(name := self._plain.get("type"), str):
            return _NAMED.get(name.lower())
        known = [types for node in self._nodes if (types := _TypeSearch(self._root).types_of(node))]
        return frozenset().union(*known) or None

    @property
    def keys(self) -> set[str]:
        return {key for properties in self._mappings("properties") for key in properties}

    @property
    def required(self) -> list[str]:
        """The keys that an object must have, whichever alternative it follows."""
        if self._plain:
            return _required(self._plain)
        branches = self._branches()
        shapes = [node for node in branches if "properties" in node or "required" in node]
        has_choice = len(self._nodes) > 1 or any("anyOf" in node or "oneOf" in node for node in branches)
        if has_choice and (len(shapes) > 1 or any(map(_is_open, branches))):
            shapes = [node for node in shapes if len(self._nodes) == 1 and node is self._nodes[0]]
        return list(dict.fromkeys(key for node in shapes for key in _required(node)))

    def admits(self, key: str) -> bool:
        """A schema that lists properties rules out all others, unless it says that it takes more."""
        listed = self._mappings("properties")
        return not listed or any(key in keys for keys in listed) or any(map(_is_open, self._branches()))

    def child(self, key: str) -> "ValueSchema":
        """The schema of an object's member."""
        if self._plain and isinstance(properties := self._plain.get("properties"), dict) and key in properties:
            return ValueSchema(properties[key], self._root)
        nodes = [properties[key] for properties in self._mappings("properties") if key in properties]
        return self._any_of(nodes or self._mappings("additionalProperties"))

    def item(self) -> "ValueSchema":
        """The schema of a list's item, at any position."""
        placed = [item for node in self._branches() for item in _listed(node, "prefixItems") + _listed(node, "items")]
        return self._any_of(self._mappings("items") + placed)

    def _any_of(self, nodes: list[Any]) -> "ValueSchema":
        return ValueSchema(nodes[0], self._root, *nodes[1:]) if nodes else ANYTHING

    def _mappings(self, keyword: str) -> list[Any]:
        return [node[keyword] for node in self._branches() if isinstance(node.get(keyword), OBJECT)]

    def _branches(self) -> list[_Node]:
        """Every node that references and combiners lead to, each once."""
        if self._plain:
            return [self._plain]
        found: dict[int, _Node] = {}
        waiting = list(self._nodes)
        while waiting:
            node = waiting.pop()
            if not isinstance(node, OBJECT) or id(node) in found:
                continue
            found[id(node)] = node
            if "$ref" in node:
                waiting.append(_target(node["$ref"], self._root))
            for keyword in _COMBINERS:
                if keyword in node:
                    waiting += _listed(node, keyword)
        return list(found.values())


ANYTHING = ValueSchema()


class _TypeSearch:
    """The types of one node. Each node that it leads to is worked out once, so shared references stay linear."""

    def __init__(self, root: object) -> None:
        self._root = root
        self._seen: dict[int, Types] = {}

    def types_of(self, node: object, hops: int = 0) -> Types:
        if node is False or (isinstance(node, OBJECT) and node.get("not") == {}):
            return frozenset()  # Nothing fits. zod marks an optional value with such an alternative.
        if not isinstance(node, OBJECT) or hops > _MAX_HOPS:
            return None
        if id(node) in self._seen:
            return self._seen[id(node)]
        self._seen[id(node)] = frozenset()  # A cycle adds no type.
        known = [types for types in self._constraints(node, hops + 1) if types is not None]
        types = frozenset.intersection(*known) if known else None
        if types and node.get("nullable") is True:
            types |= {"null"}
        self._seen[id(node)] = types
        return types

    def _constraints(self, node: _Node, hops: int) -> list[Types]:
        """A value must satisfy each of these."""
        constraints = [_stated(node), *(self.types_of(part, hops) for part in _listed(node, "allOf"))]
        if "$ref" in node:
            constraints.append(self.types_of(_target(node["$ref"], self._root), hops))
        for keyword in ("anyOf", "oneOf"):
            options = [self.types_of(option, hops) for option in _listed(node, keyword)]
            if options and None not in options:
                constraints.append(frozenset().union(*filter(None, options)))
        return constraints


def _required(node: _Node) -> list[str]:
    return [key for key in _listed(node, "required") if isinstance(key, str)] if "required" in node else []


def _is_open(node: _Node) -> bool:
    if node is UNSTATED_PARAMETERS or node.get("additionalProperties", False) is not False:
        return True
    is_bare_object = node.get("type") == "object" and "properties" not in node and _QUALIFIERS.isdisjoint(node)
    return is_bare_object or "patternProperties" in node


def _stated(node: _Node) -> Types:
    return frozenset().union(*(_NAMED.get(str(name).lower(), ()) for name in _stated_names(node))) or None


def _stated_names(node: _Node) -> list[Any]:
    """The types that a node names itself, or else those that its keywords imply."""
    if isinstance(node.get("type"), str):
        return [node["type"]]
    if names := _listed(node, "type"):
        return names
    if values := [node["const"]] if "const" in node else _listed(node, "enum"):
        return [type_of(value) for value in values]
    if any(keyword in node for keyword in _COMBINERS):
        return []
    if "properties" in node:
        return ["object"]
    return ["array"] if "items" in node else []


def _listed(node: _Node, keyword: str) -> list[Any]:
    value = node.get(keyword)
    return list(value) if isinstance(value, list | tuple) else []


def _target(reference: Any, root: object) -> object:
    try:
        return resolve(reference, root) if is_local(reference) else None
    except LookupError:
        return None
