"""JSON values: left to the backend's schema compiler where it has one that is right, else spelled out by our rules."""

from collections.abc import Callable

from toolwire.grammar.rules.literals import LiteralRules, LiteralStyle
from toolwire.grammar.schema.definitions import ShapePool, SimplifiedSchema
from toolwire.grammar.schema.export import export_schemas
from toolwire.grammar.schema.shapes import Shape
from toolwire.grammar.tree import CompiledJson, Node, either

Compiles = Callable[[Shape], bool]  # Whether the backend can be trusted with a shape's own keywords.


class JsonRules:
    def __init__(self, pool: ShapePool, compiles: Compiles) -> None:
        self._literals = LiteralRules(pool, LiteralStyle())
        self._compiles = compiles

    def value(self, schema: SimplifiedSchema) -> Node:
        if all(map(self._compiles, schema.shapes())):
            return either([CompiledJson(exported) for exported in export_schemas(schema)])
        return self._literals.value(schema.root)
