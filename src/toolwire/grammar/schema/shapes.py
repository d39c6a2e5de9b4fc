"""The plain subset of JSON Schema that is left after simplifying.

A shape is `{}` for any value, a lone `$ref`, `anyOf` or `enum` of scalars, or one `type` with that type's keywords.
An object always has `properties`, `required` and `additionalProperties`, and an array always has `items`. Each of
`additionalProperties` and `items` is a shape or False. Where a shape could stand, None means that no value fits.
"""

from collections.abc import Callable, Iterable
from typing import Any

Shape = dict[str, Any]
KeyOrder = Callable[[Shape], tuple[str, ...]]

CONTAINER_TYPES = ("object", "array")

ANY_STRING: Shape = {"type": "string"}
ANY_VALUE: list[Shape] = [  # What `{}` stands for.
    ANY_STRING,
    {"type": "number"},
    {"type": "boolean"},
    {"type": "null"},
    {"type": "array", "items": {}},
    {"type": "object", "properties": {}, "required": [], "additionalProperties": {}},
]


def union_of(shapes: list[Shape]) -> Shape | None:
    if len(shapes) > 1:
        return {"anyOf": shapes}
    return shapes[0] if shapes else None


def constant_shape(value: object, levels_left: int) -> Shape:
    """A container is spelled out, so that its whitespace and quotes are as free as any other's."""
    if levels_left == 0:
        raise RecursionError
    if isinstance(value, dict):
        properties = {key: constant_shape(item, levels_left - 1) for key, item in value.items()}
        return {"type": "object", "properties": properties, "required": list(value), "additionalProperties": False}
    if isinstance(value, list):
        array: Shape = {"type": "array", "items": False, "minItems": len(value), "maxItems": len(value)}
        if value:
            array["prefixItems"] = [constant_shape(item, levels_left - 1) for item in value]
        return array
    return {"enum": [value]}


def with_bounds(shape: Shape, **bounds: float | None) -> Shape:
    """The shape with those of the bounds that are not None."""
    return shape | {keyword: bound for keyword, bound in bounds.items() if bound is not None}


def listed_strings(shape: Shape) -> list[str]:
    return [value for value in shape["enum"] if type(value) is str] if "enum" in shape else []


def _as_declared(shape: Shape) -> tuple[str, ...]:
    return tuple(shape["properties"])


def _required_first(shape: Shape) -> tuple[str, ...]:
    is_required = set(shape["required"]).__contains__
    return tuple(sorted(shape["properties"], key=is_required, reverse=True))


def _as_tojson_sorts(shape: Shape) -> tuple[str, ...]:
    return tuple(sorted(shape["properties"]))


def _as_dictsort_sorts(shape: Shape) -> tuple[str, ...]:
    return tuple(sorted(shape["properties"], key=str.lower))


# Allowing every order would take a rule for each set of keys. These are the ones that models write, the last two
# because their template's history has them so.
KEY_ORDERS: tuple[KeyOrder, ...] = (_as_declared, _required_first, _as_tojson_sorts, _as_dictsort_sorts)


def key_orders(shape: Shape) -> Iterable[tuple[str, ...]]:
    """An object's keys in each order that differs from the others."""
    return {order(shape): None for order in KEY_ORDERS}
