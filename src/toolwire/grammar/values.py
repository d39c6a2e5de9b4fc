"""JSON values: left to the backend's schema compiler where it has one that is right, else spelled out by our rules."""

from collections.abc import Callable

from toolwire.grammar.literals import Dialect, Literals
from toolwire.grammar.shapes import Document, Pool, Shape
from toolwire.grammar.tree import Json, Node, choice

Compiles = Callable[[Shape], bool]  # Whether the backend can be trusted with a shape's own keywords.


class JsonValues:
    def __init__(self, pool: Pool, compiles: Compiles) -> None:
        self._literals, self._compiles = Literals(pool, Dialect()), compiles

    def value(self, document: Document) -> Node:
        if all(map(self._compiles, document.shapes())):
            return choice([Json(schema) for schema in document.schemas()])
        return self._literals.value(document.root)
