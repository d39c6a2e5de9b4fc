"""What can be told only once a schema's definitions are all known: whether recursion ends, and what `oneOf` means."""

from collections.abc import Callable
from itertools import combinations, product

from toolwire.grammar.schema.definitions import SimplifiedSchema, referenced_name
from toolwire.grammar.schema.shapes import Shape
from toolwire.json_schema import narrowest_type_of

_MOST_COMPARED = 64  # Branches are compared in pairs.


def recursion_ends(schema: SimplifiedSchema) -> bool:
    """Whether a finite value fits each definition, and none stands for itself with no container between."""
    if not schema.definitions:
        return True
    # A definition that no value fits is dropped, though a shape inside it may have referred to it by then.
    if any(referenced_name(shape) not in schema.definitions for shape in schema.shapes() if "$ref" in shape):
        return False
    return _holds_for_all(schema.definitions, _is_finite) and _holds_for_all(schema.definitions, _is_guarded)


def _holds_for_all(definitions: dict[str, Shape], holds: Callable[[Shape, set[str]], bool]) -> bool:
    """`holds` is given the names for which it is proved so far. Inner definitions come first, so few rounds do."""
    proved: set[str] = set()
    while len(proved) < len(definitions):
        before = len(proved)
        for name, shape in definitions.items():
            if name not in proved and holds(shape, proved):
                proved.add(name)
        if len(proved) == before:
            return False
    return True


def _is_finite(shape: Shape, proved: set[str]) -> bool:
    if "$ref" in shape:
        return referenced_name(shape) in proved
    if "anyOf" in shape:
        return any(_is_finite(option, proved) for option in shape["anyOf"])
    needed = [shape["properties"][key] for key in shape.get("required", ())] + shape.get("prefixItems", [])
    if shape.get("minItems", 0) > len(needed):
        needed.append(shape["items"])
    return all(_is_finite(child, proved) for child in needed)


def _is_guarded(shape: Shape, proved: set[str]) -> bool:
    if "$ref" in shape:
        return referenced_name(shape) in proved
    return all(_is_guarded(option, proved) for option in shape.get("anyOf", ()))


def are_disjoint(schema: SimplifiedSchema, branches: list[Shape]) -> bool:
    """Whether it is plain that no value fits two of the branches, which makes `oneOf` the same as `anyOf`."""
    if len(branches) > _MOST_COMPARED:
        return False
    options = [schema.options(branch) for branch in branches]
    if sum(map(len, options)) > _MOST_COMPARED:
        return False
    return all(_differ(one, other) for pair in combinations(options, 2) for one, other in product(*pair))


def _differ(one: Shape, other: Shape) -> bool:
    if "enum" in one and "enum" in other:
        return _list_different_values(one, other)
    if "properties" in one and "properties" in other:
        # Objects are told apart by a key that both require, with constants that differ.
        keys = [key for key in one["required"] if key in other["required"]]
        return any(_list_different_values(one["properties"][key], other["properties"][key]) for key in keys)
    return _widest_types(one).isdisjoint(_widest_types(other))


def _list_different_values(one: Shape, other: Shape) -> bool:
    return "enum" in one and "enum" in other and set(one["enum"]).isdisjoint(other["enum"])


def _widest_types(shape: Shape) -> set[str]:
    types = map(narrowest_type_of, shape["enum"]) if "enum" in shape else [shape["type"]]
    return {"number" if name == "integer" else name for name in types}
