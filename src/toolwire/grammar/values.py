"""JSON values: left to the backend's schema compiler where it has one that is right, else spelled out by our rules."""

from collections.abc import Callable

from toolwire.grammar.literals import JSON, Literals
from toolwire.grammar.shapes import Document, Shape
from toolwire.grammar.tree import Json, Node, choice

Compiles = Callable[[Shape], bool]  # Whether the backend can be trusted with a shape's own keywords.


def json_value(document: Document, shape: Shape, compiles: Compiles) -> Node:
    part = document.rooted_at(shape)
    if all(map(compiles, part.shapes())):
        return choice([Json(schema) for schema in part.schemas()])
    return Literals(document, JSON).value(shape)
