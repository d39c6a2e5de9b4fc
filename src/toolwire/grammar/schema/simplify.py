"""The walk that turns a JSON Schema into shapes.

Several subschemas may apply to one value: through `$ref` and `allOf`, or because keywords stand beside a union. So each
step intersects a list of them, in three stages:

1. Flatten: follow `$ref` and `allOf`, which leaves plain parts and unions.
2. Distribute: intersect each branch of the first union with everything else.
3. Merge: with no union left, combine the parts' keywords, type by type.

The second stage can multiply a schema, so all work is charged to a budget that is linear in the schema's length.
"""

import json
from typing import Any, NamedTuple

from toolwire.errors import InputError
from toolwire.grammar.schema.checks import are_disjoint, recursion_ends
from toolwire.grammar.schema.definitions import ShapePool, SimplifiedSchema, reference_to
from toolwire.grammar.schema.keywords import (
    KEYWORDS_BY_TYPE,
    NEVER_ENFORCED,
    TYPE_OF_KEYWORD,
    KeywordReader,
    Subschema,
)
from toolwire.grammar.schema.scalars import number_shape, string_shape
from toolwire.grammar.schema.shapes import CONTAINER_TYPES, Shape, constant_shape, union_of, with_bounds
from toolwire.json_schema import is_local, narrowest_type_of, resolve

DEEPEST_SCHEMA = 40  # llguidance reads JSON that is 128 deep, and a level can take three.
_FREE_STEPS = 1000
_STEPS_A_CHARACTER = 2

_APPLICATORS = {"$ref", "allOf", "anyOf", "oneOf"}
_CONSTRAINTS = {"type", "enum", "const", *TYPE_OF_KEYWORD, *NEVER_ENFORCED}
_BEYOND_ONE_TYPE = {*NEVER_ENFORCED, *_APPLICATORS, "enum", "const", "nullable"}
_ALL_KEYWORDS = _CONSTRAINTS | _BEYOND_ONE_TYPE
_PLAIN_SCALARS: dict[str, Shape] = {name: {"type": name} for name in KEYWORDS_BY_TYPE if name not in CONTAINER_TYPES}
_TYPE_ALONE = {"type"}
_ENUM_ALONE = ({"enum"}, {"type", "enum"})
_TYPE_AND_ITEMS = {"type", "items"}
_ANY_OBJECT = Subschema({"type": "object"}, "#")


def simplify_arguments(text: str, subject: str, pool: ShapePool) -> SimplifiedSchema:
    """A tool's parameters, from their JSON text. They are always an object. `subject` names them in messages."""
    return _Simplifier(text, subject, pool, is_arguments=True).simplify()


def simplify_value(text: str, subject: str, pool: ShapePool) -> SimplifiedSchema:
    return _Simplifier(text, subject, pool, is_arguments=False).simplify()


class _Conjunction(NamedTuple):
    """A value must fit all of the parts, and one branch of each union."""

    parts: list[Subschema]
    unions: list[Subschema]
    has_reference: bool = False

    def identity(self) -> tuple[int, ...]:
        parts = sorted(id(part.value) for part in self.parts)
        unions = sorted(id(union.value) for union in self.unions)
        return (*parts, *unions)


_UNCONSTRAINED = _Conjunction([], [])


class _ItemSchemas(NamedTuple):
    """What one part says of an array's items."""

    leading: list[Subschema]
    rest: list[Subschema]

    def at(self, position: int) -> list[Subschema]:
        return [self.leading[position]] if position < len(self.leading) else self.rest


class _Simplifier:
    """A method that gives a shape gives None if no value fits."""

    def __init__(self, text: str, subject: str, pool: ShapePool, *, is_arguments: bool) -> None:
        self._root = json.loads(text)
        self._subject = subject
        self._pool = pool
        self._is_arguments = is_arguments
        self._steps_left = _FREE_STEPS + _STEPS_A_CHARACTER * len(text)
        self._keywords = KeywordReader(subject)
        self._definitions: dict[str, Shape] = {}
        self._references: dict[tuple[int, ...], Shape | None] = {}
        self._one_ofs: list[tuple[Subschema, list[Shape]]] = []  # Each with the shapes of its branches.

    def simplify(self) -> SimplifiedSchema:
        schema = SimplifiedSchema(self._root_shape(), self._definitions)
        if not recursion_ends(schema):
            raise InputError(
                f"{self._subject}: a $ref in the schema leads back to itself without end. "
                "Put it inside an optional property or an array."
            )
        for union, branches in self._one_ofs:
            if not are_disjoint(schema, branches):
                self._keywords.report_value(union)
        schema.unenforced += self._keywords.unenforced
        self._pool.definitions |= self._definitions
        return schema

    def _root_shape(self) -> Shape:
        sources = [Subschema(self._root, "#")]
        if self._is_arguments and _sole_type(self._root) != "object":
            sources.append(_ANY_OBJECT)
        shape = self._intersect(sources, 0)
        if shape is None:
            wanted = "object" if self._is_arguments else "value"
            raise InputError(f"{self._subject}: no {wanted} fits the schema. Correct the schema.")
        return shape

    def _spend(self, steps: int) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise InputError(f"{self._subject}: the schema's allOf and anyOf multiply too far. Write it flatter.")

    def _intersect(self, sources: list[Subschema], depth: int, outer: _Conjunction = _UNCONSTRAINED) -> Shape | None:
        """The values that fit all of the sources. For a union's branch, `outer` is what stood beside that union."""
        if depth > DEEPEST_SCHEMA:
            raise InputError(
                f"{self._subject}: the schema nests deeper than {DEEPEST_SCHEMA} levels. Write it flatter."
            )
        is_alone = len(sources) == 1 and not outer.parts and not outer.unions
        if is_alone and (type_name := _sole_type(sources[0].value)):
            self._spend(1)
            return self._of_type(type_name, sources, depth)
        conjunction = self._flatten(sources, outer)
        if conjunction is None:
            return None
        if conjunction.has_reference:
            return self._define(conjunction, depth)
        return self._shape_of(conjunction, depth)

    # Flatten

    def _flatten(self, sources: list[Subschema], outer: _Conjunction) -> _Conjunction | None:
        # By identity, so that a subschema which is reached in several ways counts once.
        parts = {id(part.value): part for part in outer.parts}
        unions = {id(union.value): union for union in outer.unions}
        has_reference = False
        seen = set()
        queue = list(sources)
        for source in queue:
            schema = source.value
            if _fits_nothing(schema):
                return None
            if not self._has_keywords(source) or id(schema) in seen:
                continue
            seen.add(id(schema))
            if not _CONSTRAINTS.isdisjoint(schema):
                parts[id(schema)] = source
            if not _APPLICATORS.isdisjoint(schema):
                has_reference |= isinstance(schema.get("$ref"), str)
                queue += self._included_by(source)
                unions |= {id(union.value): union for union in self._unions_of(source)}
        self._spend(len(queue) + len(outer.parts) + len(outer.unions))
        return _Conjunction(list(parts.values()), list(unions.values()), has_reference)

    def _has_keywords(self, source: Subschema) -> bool:
        if isinstance(source.value, dict):
            return True
        if source.value is not True:
            self._keywords.report(source.path, "a value that is no schema")
        return False

    def _included_by(self, source: Subschema) -> list[Subschema]:
        """The subschemas that apply wherever this one does."""
        included = []
        for reference in self._keywords.read([source], "$ref", str):
            if is_local(reference.value):
                included.append(self._follow(reference.value, source.path))
            else:
                self._keywords.report_value(reference)
        for members in self._keywords.read([source], "allOf", list):
            included += members.items()
        return included

    def _follow(self, reference: str, path: str) -> Subschema:
        try:
            return Subschema(resolve(reference, self._root), reference)
        except LookupError:
            raise InputError(f"{self._subject}: $ref {reference!r} at {path} points at nothing. Define it.") from None

    def _unions_of(self, source: Subschema) -> list[Subschema]:
        return self._keywords.read([source], "anyOf", list) + self._keywords.read([source], "oneOf", list)

    def _define(self, conjunction: _Conjunction, depth: int) -> Shape | None:
        """What was reached through a `$ref` may be reached again, even from inside itself. So it gets a name."""
        identity = conjunction.identity()
        if identity not in self._references:
            name = self._pool.new_name()
            self._references[identity] = reference_to(name)  # Before its shape is made, which ends the recursion.
            shape = self._shape_of(conjunction, depth)
            if shape is None:
                self._references[identity] = None
            else:
                self._definitions[name] = shape
        return self._references[identity]

    # Distribute

    def _shape_of(self, conjunction: _Conjunction, depth: int) -> Shape | None:
        if not conjunction.unions:
            return self._merge(conjunction.parts, depth)
        union, *others = conjunction.unions
        outer = _Conjunction(conjunction.parts, others)
        shapes = [self._intersect([branch], depth + 1, outer) for branch in union.items()]
        branches = [shape for shape in shapes if shape is not None]
        if union.path.endswith("/oneOf"):
            self._one_ofs.append((union, branches))
        return union_of(branches)

    # Merge

    def _merge(self, parts: list[Subschema], depth: int) -> Shape | None:
        self._keywords.report_never_enforced(parts)
        types = self._keywords.types(parts)
        if value_lists := self._value_lists(parts):
            return self._constants(value_lists, types, parts)
        if types is None:
            types = _implied_types(parts)
            if not types:
                return {}
        shapes = [self._of_type(type_name, parts, depth) for type_name in types]
        return union_of([shape for shape in shapes if shape is not None])

    def _value_lists(self, parts: list[Subschema]) -> list[list[Any]]:
        enums = [values.value for values in self._keywords.read(parts, "enum", list)]
        return enums + [[part.value["const"]] for part in parts if "const" in part.value]

    def _constants(self, value_lists: list[list[Any]], types: list[str] | None, parts: list[Subschema]) -> Shape | None:
        self._spend(sum(map(len, value_lists)))
        for schema, path in parts:
            for keyword in schema:
                if keyword in TYPE_OF_KEYWORD:  # The listed values are not checked against these.
                    self._keywords.report(path, keyword)
        values = [value for value in _common_values(value_lists) if types is None or _is_of_type(value, types)]
        shapes = [constant_shape(value, DEEPEST_SCHEMA) for value in values if isinstance(value, dict | list)]
        if scalars := [value for value in values if not isinstance(value, dict | list)]:
            shapes.insert(0, {"enum": scalars})
        return union_of(shapes)

    def _of_type(self, type_name: str, parts: list[Subschema], depth: int) -> Shape | None:
        match type_name:
            case "object":
                return self._object(parts, depth + 1)
            case "array":
                return self._array(parts, depth + 1)
            case "string":
                return string_shape(self._keywords, parts)
            case "integer" | "number":
                return number_shape(self._keywords, parts, type_name)
        return {"type": type_name}

    def _object(self, parts: list[Subschema], depth: int) -> Shape | None:
        members = self._declared_members(parts)
        required = self._required_keys(parts)
        is_closed = self._is_closed(parts, has_members=bool(members))
        for key in required:
            members.setdefault(key, [])
        additional = self._apply_additional(parts, members)

        properties = {}
        for key, sources in members.items():
            shape = self._member(sources, depth)
            if shape is not None:
                properties[key] = shape
        if not all(key in properties for key in required):
            return None

        # A key that no value fits must not come back as an undeclared one.
        takes_others = (bool(additional) or not is_closed) and len(properties) == len(members)
        others = self._intersect(additional, depth) if takes_others else None
        return {
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": False if others is None else others,
        }

    def _declared_members(self, parts: list[Subschema]) -> dict[str, list[Subschema]]:
        members: dict[str, list[Subschema]] = {}
        for properties, path in self._keywords.read(parts, "properties", dict):
            for key, schema in properties.items():
                members.setdefault(key, []).append(Subschema(schema, f"{path}/{key}"))
        return members

    def _required_keys(self, parts: list[Subschema]) -> list[str]:
        lists = self._keywords.read(parts, "required", list)
        return list({key: None for keys in lists for key in keys.value if type(key) is str})

    def _is_closed(self, parts: list[Subschema], *, has_members: bool) -> bool:
        """Whether an object takes only its declared keys, where it does not say. A model would invent others."""
        for part in parts:
            if "patternProperties" in part.value:
                return False
        if has_members:
            return True
        # `properties: {}` is how a tool without arguments is declared. Anywhere else it is a free object.
        is_root = self._is_arguments and any(part.value is self._root for part in parts)
        return is_root and "properties" in self._root

    def _apply_additional(self, parts: list[Subschema], members: dict[str, list[Subschema]]) -> list[Subschema]:
        """Gives each `additionalProperties`, and adds it to the members that only other parts declare."""
        found = []
        for part in parts:
            if "patternProperties" in part.value:  # That is not enforced, so which keys are additional is unknown.
                continue
            for additional in self._keywords.read([part], "additionalProperties", dict, bool):
                found.append(additional)
                own = part.value.get("properties")
                for key, sources in members.items():
                    if not isinstance(own, dict) or key not in own:
                        sources.append(additional)
        return found

    def _member(self, sources: list[Subschema], depth: int) -> Shape | None:
        if len(sources) == 1 and type(sources[0].value) is dict and depth <= DEEPEST_SCHEMA:
            self._spend(1)
            if simple := self._simple_member(sources[0].value):
                return simple
        shape = self._intersect(sources, depth)
        return None if shape is None else self._pool.share(shape)

    def _simple_member(self, schema: dict[str, Any]) -> Shape | None:
        """For speed: most arguments are just a type, or a few names to choose from. None if this one is more."""
        stated = _ALL_KEYWORDS.intersection(schema)
        type_name = schema.get("type", "string")
        if stated == _TYPE_ALONE and type(type_name) is str:
            return _PLAIN_SCALARS.get(type_name)
        if stated in _ENUM_ALONE and type_name == "string" and type(names := schema["enum"]) is list:
            self._spend(len(names))
            if set(map(type, names)) == {str}:
                return self._pool.share({"enum": [*dict.fromkeys(names)]})
        return None

    def _array(self, parts: list[Subschema], depth: int) -> Shape | None:
        if len(parts) == 1 and _is_plain_list(parts[0].value):
            schema, path = parts[0]
            if (items := self._intersect([Subschema(schema["items"], f"{path}/items")], depth)) is not None:
                return {"type": "array", "items": items}
            return {"type": "array", "items": False, "maxItems": 0}
        return self._bounded_array(parts, depth)

    def _bounded_array(self, parts: list[Subschema], depth: int) -> Shape | None:
        item_schemas = [self._item_schemas(part) for part in parts]
        least, most = self._keywords.count_bounds(parts, "minItems", "maxItems")
        leading_count = max(len(schemas.leading) for schemas in item_schemas)

        # A shape for each leading item, and one more for the rest. The array ends where no value fits.
        shapes: list[Shape] = []
        for position in range(leading_count + 1):
            sources = [source for schemas in item_schemas for source in schemas.at(position)]
            shape = None if position == most else self._intersect(sources, depth)
            if shape is None:
                most = position
                break
            shapes.append(shape)
        if most is not None and least > most:
            return None

        array: Shape = {"type": "array", "items": shapes.pop() if len(shapes) > leading_count else False}
        if shapes:
            array["prefixItems"] = shapes
        return with_bounds(array, minItems=max(least, len(shapes)) or None, maxItems=most)

    def _item_schemas(self, part: Subschema) -> _ItemSchemas:
        if type(part.value.get("items")) is list:  # As drafts before 2020 spell it.
            leading_keyword, rest_keyword = "items", "additionalItems"
        else:
            leading_keyword, rest_keyword = "prefixItems", "items"
        leading = [item for items in self._keywords.read([part], leading_keyword, list) for item in items.items()]
        return _ItemSchemas(leading, self._keywords.read([part], rest_keyword, dict, bool))


def _sole_type(schema: Any) -> str | None:
    """For speed: most of any schema is one type with only that type's keywords, which needs no flattening."""
    if type(schema) is not dict or not _BEYOND_ONE_TYPE.isdisjoint(schema):
        return None
    type_name = schema.get("type")
    return type_name if type(type_name) is str and type_name in KEYWORDS_BY_TYPE else None


def _is_plain_list(schema: dict[str, Any]) -> bool:
    """For speed: most arrays have any number of items of one kind."""
    return _ALL_KEYWORDS.intersection(schema) == _TYPE_AND_ITEMS and type(schema["items"]) is dict


def _fits_nothing(schema: object) -> bool:
    # `{"not": {}}` is how zod writes `undefined`.
    return schema is False or (isinstance(schema, dict) and schema.get("not") in ({}, True))


def _implied_types(parts: list[Subschema]) -> list[str]:
    """Where no type is stated, those whose keywords are used."""
    return list({TYPE_OF_KEYWORD[key]: None for part in parts for key in part.value if key in TYPE_OF_KEYWORD})


def _common_values(value_lists: list[list[Any]]) -> list[Any]:
    # By `repr`, since 1 == True and a container has no hash.
    common = {repr(value): value for value in value_lists[0]}
    for others in value_lists[1:]:
        common = {text: common[text] for text in map(repr, others) if text in common}
    return list(common.values())


def _is_of_type(value: object, types: list[str]) -> bool:
    type_name = narrowest_type_of(value)
    return type_name in types or (type_name == "integer" and "number" in types)
