"""JSON values: left to the backend's schema compiler where it has one that is right, else spelled out by our rules."""

from collections.abc import Callable

from toolwire.grammar.literals import Dialect, Literals
from toolwire.grammar.shapes import Document, Shape
from toolwire.grammar.tree import Json, Node, choice

Compiles = Callable[[Shape], bool]  # Whether the backend can be trusted with a shape's own keywords.


def json_value(document: Document, compiles: Compiles) -> Node:
    if all(map(compiles, document.shapes())):
        return choice([Json(schema) for schema in document.schemas()])
    return Literals(document, Dialect()).value(document.root)
