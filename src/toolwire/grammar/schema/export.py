"""A simplified schema as JSON Schema again, for a backend's own compiler."""

from toolwire.grammar.schema.definitions import SimplifiedSchema
from toolwire.grammar.schema.regex import parse_regex, print_regex
from toolwire.grammar.schema.shapes import KEY_ORDERS, KeyOrder, Shape
from toolwire.grammar.tree import EMPTY

_REWRITTEN = {"properties", "anyOf", "items", "pattern"}


def export_schemas(schema: SimplifiedSchema) -> list[Shape]:
    """One for each order of keys that makes a difference, since backends enforce the order that they are given."""
    objects = [shape for shape in schema.shapes() if len(shape.get("properties", ())) > 1]
    distinct = {tuple(map(order, objects)): order for order in KEY_ORDERS}
    return [_export_schema(schema, order) for order in distinct.values()]


def _export_schema(schema: SimplifiedSchema, order: KeyOrder) -> Shape:
    root = _export_shape(schema.root, order)
    if not schema.definitions:
        return root
    return root | {"$defs": {name: _export_shape(shape, order) for name, shape in schema.definitions.items()}}


def _export_shape(shape: Shape, order: KeyOrder) -> Shape:
    if _REWRITTEN.isdisjoint(shape):
        return shape
    exported = dict(shape)
    for keyword, value in shape.items():
        if keyword == "properties":
            exported[keyword] = {key: _export_shape(value[key], order) for key in order(shape)}
        elif keyword in ("anyOf", "prefixItems"):
            exported[keyword] = [_export_shape(option, order) for option in value]
        elif keyword in ("items", "additionalProperties") and value is not False:
            exported[keyword] = _export_shape(value, order) or True
        elif keyword == "pattern":
            exported[keyword] = f"^{print_regex(parse_regex(value) or EMPTY)}$"
    return exported
