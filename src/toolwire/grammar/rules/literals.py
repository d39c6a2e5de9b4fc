"""The values that fit a shape, spelled out as JSON, as Python or in braces."""

import json
from functools import cached_property, lru_cache
from typing import NamedTuple

from toolwire.format.markers import Marker
from toolwire.format.spelling import can_be_bare, double_quoted, single_quoted
from toolwire.grammar.rules.numbers import bounded_number
from toolwire.grammar.rules.strings import quoted_string, raw_string, undeclared_bare_key, undeclared_quoted_key
from toolwire.grammar.schema.definitions import ShapePool
from toolwire.grammar.schema.shapes import ANY_VALUE, CONTAINER_TYPES, Shape, key_orders, listed_strings
from toolwire.grammar.tree import EMPTY, INDENT, MarkerText, Node, Rule, concat, either, lexeme, optional, repeat

COMMA = concat(INDENT, ",", INDENT)

_JSON_CONSTANTS = {"boolean": either(["true", "false"]), "null": "null"}
_JSON_OR_PYTHON_CONSTANTS = {"boolean": either(["true", "false", "True", "False"]), "null": either(["null", "None"])}


class LiteralStyle(NamedTuple):
    """The defaults are JSON."""

    python: bool = False  # Python's quotes and constants may stand beside JSON's.
    raw_quote: str = ""  # If set, strings are raw between two of these, and keys are bare.
    quotes_all: bool = False  # Any value may come in quotes.
    ends: Marker = ()  # Those of the raw value in which the literal stands.

    @property
    def quotes(self) -> str:
        return "\"'" if self.python else '"'


class _Punctuation(NamedTuple):
    opener: str
    assign: str
    closer: str


_BRACES = _Punctuation("{", ":", "}")
_KEYWORD_ARGUMENTS = _Punctuation("(", "=", ")")


class _Member(NamedTuple):
    alone: Node
    optional_after_comma: Node


def unquoted_scalar(shape: Shape, *, python: bool) -> Node:
    """A number or a constant. Strings among an enum's values are left out."""
    if "enum" in shape:
        values = [value for value in shape["enum"] if type(value) is not str]
        if not values:
            return EMPTY
        spellings = [*map(json.dumps, values)]
        if python:
            spellings += map(repr, values)
        return either(spellings)
    constants = _JSON_OR_PYTHON_CONSTANTS if python else _JSON_CONSTANTS
    return constants.get(shape["type"]) or bounded_number(shape["type"], shape.get("minimum"), shape.get("maximum"))


class LiteralRules:
    """Nodes are kept by their shape's identity, so what several tools share is built once."""

    def __init__(self, pool: ShapePool, style: LiteralStyle) -> None:
        self._pool = pool
        self._style = style
        self._quotes: list[Node] = [MarkerText(style.raw_quote)] if style.raw_quote else [*style.quotes]
        self._rules: dict[str, Rule] = {}
        self._values: dict[int, Node] = {}
        self._members: dict[tuple[str, int, str], _Member] = {}

    def value(self, shape: Shape) -> Node:
        if id(shape) not in self._values:
            self._values[id(shape)] = self._new_value(shape)
        return self._values[id(shape)]

    def braced_arguments(self, shape: Shape) -> Node:
        return self._object(shape, _BRACES)

    def keyword_arguments(self, shape: Shape) -> Node:
        return self._object(shape, _KEYWORD_ARGUMENTS)

    def _new_value(self, shape: Shape) -> Node:
        if "$ref" in shape or not shape:
            return self._recursive(shape)
        if "anyOf" in shape:
            return either([self.value(option) for option in shape["anyOf"]])
        match shape.get("type"):
            case "string":
                return _string(self._style, tuple(shape.items()))
            case "object":
                return self._object(shape, _BRACES)
            case "array":
                return self._array(shape)
        return self._constant_or_number(shape)

    def _recursive(self, shape: Shape) -> Rule:
        """A reference, or any value. Both may hold themselves, so the rule is kept before its body is made."""
        name = shape.get("$ref", "")
        if name not in self._rules:
            self._rules[name] = Rule()
            targets = [self._pool.target(shape)] if shape else ANY_VALUE
            self._rules[name].body = either([self.value(target) for target in targets])
        return self._rules[name]

    def _constant_or_number(self, shape: Shape) -> Node:
        spell = self._between_quotes if self._style.raw_quote else self._string_spellings
        options: list[Node] = [spelling for value in listed_strings(shape) for spelling in spell(value)]
        if unquoted := unquoted_scalar(shape, python=self._style.python):
            options.append(unquoted)
        return lexeme(either(options))

    def _object(self, shape: Shape, punctuation: _Punctuation) -> Node:
        members = {key: self._member(key, value, punctuation) for key, value in shape["properties"].items()}
        undeclared = self._undeclared_member(shape, punctuation)
        required = set(shape["required"])
        orders = [_in_order(keys, members, required, undeclared) for keys in key_orders(shape)]
        inside = either(orders)
        filled = concat(INDENT, inside) if inside else EMPTY
        return Rule(concat(punctuation.opener, filled if required else optional(filled), INDENT, punctuation.closer))

    def _member(self, key: str, shape: Shape, punctuation: _Punctuation) -> _Member:
        identity = (key, id(shape), punctuation.assign)
        member = self._members.get(identity)
        if member is None:
            alone = concat(self._key(key, punctuation), INDENT, self._member_value(shape))
            member = _Member(alone, optional(concat(COMMA, alone)))
            self._members[identity] = member
        return member

    def _key(self, key: str, punctuation: _Punctuation) -> Node:
        """With the sign that follows it."""
        style = self._style
        assign = punctuation.assign
        if not style.raw_quote:
            if punctuation is _KEYWORD_ARGUMENTS and can_be_bare(key):
                return key + assign
            return either([spelling + assign for spelling in self._string_spellings(key)])
        if not can_be_bare(key):
            return lexeme(either(self._between_quotes(key)), assign)
        if style.quotes_all:
            return lexeme(either([key, *self._between_quotes(key)]), assign)
        return key + assign

    def _undeclared_member(self, shape: Shape, punctuation: _Punctuation) -> Node:
        if shape["additionalProperties"] is False:
            return EMPTY
        declared = shape["properties"]
        if punctuation is _KEYWORD_ARGUMENTS:
            keys = [undeclared_bare_key(declared)]
        elif self._style.raw_quote:
            bare = undeclared_bare_key(declared)
            keys = [bare, *self._between_quotes(bare)]
        else:
            keys = self._between_quotes(undeclared_quoted_key(declared, self._style.quotes, self._style.ends))
        value = self._member_value(shape["additionalProperties"])
        return concat(lexeme(either(keys), punctuation.assign), INDENT, value)

    def _member_value(self, shape: Shape) -> Node:
        """Where quotes state no type, also the value in quotes, wherever the parser can tell its type by the schema."""
        value = self.value(shape)
        if not self._style.quotes_all or "enum" in shape:
            return value
        options = self._pool.options(shape)
        if any(option.get("type") == "string" or "enum" in option for option in options):
            return value
        spellings = [value]
        for option in options:
            if option["type"] not in CONTAINER_TYPES:
                spellings.append(lexeme(either(self._between_quotes(unquoted_scalar(option, python=True)))))
            elif self._style.raw_quote:
                spellings += self._between_quotes(self._inside_raw_quotes.value(option))
        return either(spellings)

    @cached_property
    def _inside_raw_quotes(self) -> "LiteralRules":
        """A template that quotes a container prints it as Python does."""
        return LiteralRules(self._pool, LiteralStyle(python=True, ends=(self._style.raw_quote,)))

    def _array(self, shape: Shape) -> Node:
        items = [self.value(item) for item in shape.get("prefixItems", ())]
        more: Node = EMPTY
        if shape["items"] is not False:
            if items:
                item = self.value(shape["items"])
            else:
                item = self._member_value(shape["items"])
                items = [item]
            more = further_items(shape, len(items), concat(COMMA, item))
        filled = concat(INDENT, items[0], *[concat(COMMA, item) for item in items[1:]], more) if items else EMPTY
        return Rule(concat("[", filled if shape.get("minItems") else optional(filled), INDENT, "]"))

    def _string_spellings(self, value: str) -> list[str]:
        spellings = [double_quoted(value)]
        if not value.isascii():
            spellings.append(json.dumps(value))
        if self._style.python:
            spellings += [repr(value), single_quoted(value)]
        return spellings

    def _between_quotes(self, inside: Node) -> list[Node]:
        return [concat(quote, inside, quote) for quote in self._quotes]


def further_items(array: Shape, written: int, item: Node) -> Node:
    """As many more of an array's items as its bounds allow, once `written` of them stand."""
    least = max(array.get("minItems", 0) - written, 0)
    return repeat(item, least, array["maxItems"] - written if "maxItems" in array else None)


@lru_cache(256)
def _string(style: LiteralStyle, keywords: tuple[tuple[str, object], ...]) -> Node:
    shape = dict(keywords)
    if raw_quote := style.raw_quote:
        return lexeme(MarkerText(raw_quote), raw_string(shape, (raw_quote,)), MarkerText(raw_quote))
    return lexeme(either([quoted_string(shape, quote, style.ends) for quote in style.quotes]))


def _in_order(keys: tuple[str, ...], members: dict[str, _Member], required: set[str], undeclared: Node) -> Node:
    """At least one member, with commas between. Each may come first until a required one was passed.

    It is built from the last key backwards. What follows a member is a rule, which keeps the whole linear in size.
    """
    rest: Node = EMPTY
    beginnings = []
    if undeclared:
        rest = repeat(concat(COMMA, undeclared))
        beginnings.append(concat(undeclared, rest))
    for key in reversed(keys):
        member = members[key]
        from_here = concat(member.alone, rest)
        if key in required:
            beginnings = [from_here]
            rest = Rule(concat(COMMA, from_here))
        else:
            beginnings.append(from_here)
            rest = Rule(concat(member.optional_after_comma, rest))
    return either(beginnings)
