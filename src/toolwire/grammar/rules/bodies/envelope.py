"""The bodies in which one JSON object holds both the tool's name and its arguments."""

from collections.abc import Mapping

from toolwire.format.markers import Marker
from toolwire.format.spelling import double_quoted
from toolwire.format.syntax import EnvelopeBody
from toolwire.grammar.rules.bodies.base import ArgumentsRule, BodyRules
from toolwire.grammar.rules.json_values import Compiles, JsonRules
from toolwire.grammar.rules.literals import COMMA
from toolwire.grammar.rules.markers import ANY_ID
from toolwire.grammar.schema.definitions import ShapePool
from toolwire.grammar.tree import INDENT, Node, concat, either, lexeme, optional


class _AnyEnvelopeRules(BodyRules[EnvelopeBody]):
    is_json = True
    holds_name = True

    def arguments_rule(self, pool: ShapePool, compiles: Compiles) -> ArgumentsRule:
        return JsonRules(pool, compiles).value


class EnvelopeRules(_AnyEnvelopeRules):
    """`{"name": "f", "arguments": {"key": 1}}`"""

    def whole_body(self, arguments: Mapping[str, Node]) -> Node:
        # The name comes first, since it decides which arguments may follow.
        arguments_key = concat(COMMA, _key(self.body.arguments))
        calls = [concat(double_quoted(name), arguments_key, node) for name, node in arguments.items()]
        members = concat(_key(self.body.name), either(calls))
        if self.body.id:
            # Where the id stands is not part of a format, so it may come first or last.
            id_member = concat(_key(self.body.id), lexeme('"', ANY_ID, '"'))
            members = concat(optional(concat(id_member, COMMA)), members, optional(concat(COMMA, id_member)))
        return _braced(members)

    def opening(self, name: str | None) -> str:
        name_key = f'{{"{self.body.name[0]}": '
        if name is None:
            return name_key + '"'
        return f'{name_key}{double_quoted(name)}, "{self.body.arguments[0]}":'

    def bare_call_signs(self, openers: Marker) -> Marker:
        """The parser also looks at objects that start with a key such as "type", and so do many answers."""
        own_keys = tuple(map(double_quoted, self.body.name + self.body.id))
        return tuple(opener for opener in openers if opener.endswith(own_keys))

    def late_call_signs(self) -> Marker:
        """An object that starts with another key is a call only if a declared name comes later."""
        return tuple(f',{space}"{key}":{space}"{{name}}"' for key in self.body.name for space in ("", " "))


class KeyedEnvelopeRules(_AnyEnvelopeRules):
    """`{"f": {"key": 1}}`"""

    def whole_body(self, arguments: Mapping[str, Node]) -> Node:
        return _braced(either([concat(_key((name,)), node) for name, node in arguments.items()]))

    def opening(self, name: str | None) -> str:
        return '{"' if name is None else f"{{{double_quoted(name)}:"

    def bare_call_signs(self, openers: Marker) -> Marker:
        """The parser looks at every brace, but only a declared name makes one a call."""
        return tuple(opener + '\n"{name}"' if opener.endswith("{") else opener for opener in openers)


def _braced(members: Node) -> Node:
    return concat("{", INDENT, members, INDENT, "}")


def _key(spellings: Marker) -> Node:
    return concat(either(map(double_quoted, spellings)), ":", INDENT)
