"""The bodies that are one literal, after an opener that names the tool."""

from toolwire.format.syntax import LiteralBody
from toolwire.grammar.rules.bodies.base import ArgumentsRule, BodyRules
from toolwire.grammar.rules.json_values import Compiles, JsonRules
from toolwire.grammar.rules.literals import LiteralRules, LiteralStyle
from toolwire.grammar.schema.definitions import ShapePool
from toolwire.grammar.tree import either


class JsonBodyRules(BodyRules[LiteralBody]):
    """`{"key": 1}`"""

    is_json = True

    def arguments_rule(self, pool: ShapePool, compiles: Compiles) -> ArgumentsRule:
        return JsonRules(pool, compiles).value


class PythonBodyRules(BodyRules[LiteralBody]):
    """`(key=1)`"""

    def arguments_rule(self, pool: ShapePool, compiles: Compiles) -> ArgumentsRule:
        literals = LiteralRules(pool, LiteralStyle(python=True, quotes_all=self.body.quotes_all))
        return lambda schema: either(map(literals.keyword_arguments, schema.root_options()))


class BracesBodyRules(BodyRules[LiteralBody]):
    """`{key:1}`, with raw strings."""

    def arguments_rule(self, pool: ShapePool, compiles: Compiles) -> ArgumentsRule:
        style = LiteralStyle(python=True, raw_quote=self.body.quote, quotes_all=self.body.quotes_all)
        literals = LiteralRules(pool, style)
        return lambda schema: either(map(literals.braced_arguments, schema.root_options()))
