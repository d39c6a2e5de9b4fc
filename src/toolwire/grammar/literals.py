"""The values that fit a shape, in the dialects for which a backend has no schema compiler."""

import json
import re
from dataclasses import dataclass
from functools import lru_cache
from json.encoder import encode_basestring
from typing import NamedTuple

from toolwire.grammar.numbers import number
from toolwire.grammar.shapes import ANY_VALUE, Pool, Shape, key_orders
from toolwire.grammar.strings import CONTROL, other_key, quoted, raw, starts
from toolwire.grammar.tree import (
    INDENT,
    LETTER,
    WORD,
    Markup,
    Node,
    Rule,
    choice,
    lexeme,
    one_of,
    optional,
    repeat,
    sequence,
)

BARE_KEY = WORD | one_of("-.")
_READABLE_BARE = re.compile(r"""(?!\s)[^\n:=,<"'(){}\[\]]{1,256}(?<!\s)""").fullmatch
COMMA = sequence(INDENT, ",", INDENT)
# As JSON spells them, and as either JSON or Python does.
_CONSTANTS = {
    "boolean": (choice(["true", "false"]), choice(["true", "false", "True", "False"])),
    "null": ("null", choice(["null", "None"])),
}


@dataclass(frozen=True)
class Dialect:
    python: bool = False  # Python's quotes and constants may stand beside JSON's.
    raw_quote: str = ""  # If set, strings are raw between two of these, and keys are bare.
    quotes_all: bool = False
    closers: tuple[str, ...] = ()  # Those of the raw value in which the literal stands.

    @property
    def quotes(self) -> str:
        return "\"'" if self.python else '"'


class _Member(NamedTuple):
    alone: Node
    optional_after_comma: Node


def scalar(shape: Shape, python: bool) -> Node:
    """A number or a constant. Strings among an enum's values are left out."""
    if "enum" in shape:
        values = [value for value in shape["enum"] if type(value) is not str]
        return choice([*map(json.dumps, values), *(map(repr, values) if python else ())]) if values else ""
    if shape["type"] in _CONSTANTS:
        return _CONSTANTS[shape["type"]][python]
    return number(shape["type"], shape.get("minimum"), shape.get("maximum"))


def listed_strings(shape: Shape) -> list[str]:
    return [value for value in shape["enum"] if type(value) is str] if "enum" in shape else []


@lru_cache(256)
def _string(dialect: Dialect, keywords: tuple[tuple[str, object], ...]) -> Node:
    shape = dict(keywords)
    if quote := dialect.raw_quote:
        return lexeme(Markup(quote), raw(shape, (quote,)), Markup(quote))
    return lexeme(choice([quoted(shape, quote, dialect.closers) for quote in dialect.quotes]))


class Literals:
    def __init__(self, pool: Pool, dialect: Dialect) -> None:
        self._pool, self._dialect = pool, dialect
        self._quotes: list[Node] = [Markup(dialect.raw_quote)] if dialect.raw_quote else [*dialect.quotes]
        self._rules: dict[str, Rule] = {}
        self._values: dict[int, Node] = {}
        self._members: dict[tuple[str, int, bool], _Member] = {}
        self._printed: Literals | None = None

    def value(self, shape: Shape) -> Node:
        if id(shape) not in self._values:
            self._values[id(shape)] = self._value(shape)
        return self._values[id(shape)]

    def _value(self, shape: Shape) -> Node:
        if "$ref" in shape or not shape:
            name = shape.get("$ref", "")
            if name not in self._rules:
                rule = self._rules[name] = Rule()
                targets = [self._pool.target(shape)] if shape else ANY_VALUE
                rule.body = choice([self.value(target) for target in targets])
            return self._rules[name]
        if "anyOf" in shape:
            return choice([self.value(option) for option in shape["anyOf"]])
        match shape.get("type"):
            case "string":
                return _string(self._dialect, tuple(shape.items()))
            case "object":
                return self.object(shape)
            case "array":
                return self._array(shape)
        spell = self._in_quotes if self._dialect.raw_quote else self._spellings
        options: list[Node] = [spelling for value in listed_strings(shape) for spelling in spell(value)]
        if bare := scalar(shape, self._dialect.python):
            options.append(bare)
        return lexeme(choice(options))

    def object(self, shape: Shape, *, keywords: bool = False) -> Node:
        """With `keywords`, as the arguments of a Python call."""
        opener, assign, closer = "(=)" if keywords else "{:}"
        bare = keywords or bool(self._dialect.raw_quote)
        members: dict[str, _Member] = {}
        for key, value in shape["properties"].items():
            if (member := self._members.get((key, id(value), keywords))) is None:
                first = sequence(self._key(key, assign, bare), INDENT, self._member_value(value))
                member = self._members[key, id(value), keywords] = _Member(first, optional(sequence(COMMA, first)))
            members[key] = member
        other: Node = ""
        if (others := shape["additionalProperties"]) is not False:
            plain = ~(CONTROL | one_of(self._dialect.quotes + "\\") | starts(self._dialect.closers))
            name = other_key(members, *((LETTER, BARE_KEY) if bare else (plain, plain)))
            spellings = [name] * bare + self._in_quotes(name) * (not keywords)
            other = sequence(lexeme(choice(spellings), assign), INDENT, self._member_value(others))
        required = set(shape["required"])
        inside = choice([_in_order([(members[k], k in required) for k in keys], other) for keys in key_orders(shape)])
        filled = sequence(INDENT, inside) if inside != "" else ""
        return Rule(sequence(opener, filled if required else optional(filled), INDENT, closer))

    def _key(self, key: str, assign: str, bare: bool) -> Node:
        if bare and _READABLE_BARE(key) and not (self._dialect.raw_quote and self._dialect.quotes_all):
            return key + assign
        if self._dialect.raw_quote:
            return lexeme(choice([key] * bool(_READABLE_BARE(key)) + self._in_quotes(key)), assign)
        return choice([spelling + assign for spelling in self._spellings(key)])

    def _member_value(self, shape: Shape) -> Node:
        """Where quotes state no type, also the value in quotes, wherever the parser can tell its type by the schema."""
        value, dialect = self.value(shape), self._dialect
        if not dialect.quotes_all or "enum" in shape:
            return value
        options = self._pool.options(shape)
        if any(option.get("type") == "string" or "enum" in option for option in options):
            return value
        spellings = [value]
        for option in options:
            if option["type"] not in ("array", "object"):
                spellings.append(lexeme(choice(self._in_quotes(scalar(option, python=True)))))
            elif dialect.raw_quote:
                self._printed = self._printed or Literals(self._pool, Dialect(True, closers=(dialect.raw_quote,)))
                spellings += self._in_quotes(self._printed.value(option))
        return choice(spellings)

    def _array(self, shape: Shape) -> Node:
        items = [self.value(item) for item in shape.get("prefixItems", ())]
        least, most = shape.get("minItems", 0), shape.get("maxItems")
        more: Node = ""
        if shape["items"] is not False:
            item = self._member_value(shape["items"]) if not items else self.value(shape["items"])
            items = items or [item]
            more = repeat(sequence(COMMA, item), max(least - len(items), 0), most and most - len(items))
        filled = sequence(INDENT, items[0], *[sequence(COMMA, item) for item in items[1:]], more) if items else ""
        return Rule(sequence("[", filled if least else optional(filled), INDENT, "]"))

    def _spellings(self, value: str) -> list[str]:
        spellings = [encode_basestring(value)]
        if not value.isascii():
            spellings.append(json.dumps(value))
        if self._dialect.python:
            spellings += [repr(value), "'" + spellings[0][1:-1].replace('\\"', '"').replace("'", "\\'") + "'"]
        return spellings

    def _in_quotes(self, inside: Node) -> list[Node]:
        return [sequence(quote, inside, quote) for quote in self._quotes]


def _in_order(members: list[tuple[_Member, bool]], other: Node) -> Node:
    """At least one member, with commas between. Each may come first until a required one was passed."""
    rest = repeat(sequence(COMMA, other)) if other != "" else ""
    firsts = [sequence(other, rest)] if other != "" else []
    for (member, later), required in reversed(members):
        if required:
            firsts = [sequence(member, rest)]
            rest = Rule(sequence(COMMA, firsts[0]))
        else:
            firsts.append(sequence(member, rest))
            rest = Rule(sequence(later, rest))
    return choice(firsts)
