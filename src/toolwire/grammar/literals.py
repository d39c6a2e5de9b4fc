"""The values that fit a shape, in the dialects for which a backend has no schema compiler."""

import json
from dataclasses import dataclass
from functools import lru_cache

from toolwire.grammar.numbers import number
from toolwire.grammar.shapes import Document, Shape, key_orders
from toolwire.grammar.strings import CONTROL, other_key, quoted, raw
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
COMMA = sequence(INDENT, ",", INDENT)


@dataclass(frozen=True)
class Dialect:
    python: bool = False  # Python's quotes and constants may stand beside JSON's.
    raw_quote: str = ""  # If set, strings are raw between two of these, and keys are bare.
    quotes_all: bool = False

    @property
    def quotes(self) -> str:
        return "\"'" if self.python else '"'


JSON = Dialect()
PYTHON = Dialect(python=True)


def scalar(shape: Shape, python: bool) -> Node:
    """A number or a constant. Strings among an enum's values are left out."""
    if shape.get("type") in ("integer", "number"):
        return number(shape["type"], shape.get("minimum"), shape.get("maximum"))
    values = shape.get("enum") or ([True, False] if shape["type"] == "boolean" else [None])
    values = [value for value in values if not isinstance(value, str)]
    return choice([*map(json.dumps, values), *(map(repr, values) if python else ())])


def listed_strings(shape: Shape) -> list[str]:
    return [value for value in shape.get("enum", ()) if isinstance(value, str)]


@lru_cache(256)
def _string(dialect: Dialect, keywords: tuple[tuple[str, object], ...]) -> Node:
    shape = dict(keywords)
    if quote := dialect.raw_quote:
        return lexeme(Markup(quote), raw(shape, (quote,)), Markup(quote))
    return lexeme(choice([quoted(shape, quote) for quote in dialect.quotes]))


class Literals:
    def __init__(self, document: Document, dialect: Dialect) -> None:
        self._document, self._dialect = document, dialect
        self._rules: dict[str, Rule] = {}

    def value(self, shape: Shape) -> Node:
        if "$ref" in shape or not shape:
            name = shape.get("$ref", "")
            if name not in self._rules:
                rule = self._rules[name] = Rule()
                options = [self._document.target(shape)] if shape else self._document.options(shape)
                rule.body = choice([self.value(option) for option in options])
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
        options = [self._text(value) for value in listed_strings(shape)]
        if (bare := scalar(shape, self._dialect.python)) != "":
            options += [bare, *self._in_quotes(bare) * self._dialect.quotes_all]
        return lexeme(choice(options))

    def object(self, shape: Shape, *, keywords: bool = False) -> Node:
        """With `keywords`, as the arguments of a Python call."""
        opener, assign, closer = "(=)" if keywords else "{:}"
        bare = keywords or bool(self._dialect.raw_quote)

        def member(key: Node, value: Shape) -> Node:
            return sequence(lexeme(key, INDENT, assign), INDENT, self._member_value(value))

        members = {}
        for key, value in shape["properties"].items():
            spellings = [key] * bare + [self._text(key)] * (not keywords)
            members[key] = member(choice(spellings), value)
        other: Node = ""
        if shape["additionalProperties"] is not False:
            plain = ~(CONTROL | one_of(self._dialect.quotes + "\\"))
            name = other_key(members, *((LETTER, BARE_KEY) if bare else (plain, plain)))
            other = member(
                choice([name] * bare + self._in_quotes(name) * (not keywords)), shape["additionalProperties"]
            )
        required = set(shape["required"])
        inside = choice([_in_order([(members[k], k in required) for k in keys], other) for keys in key_orders(members)])
        filled = sequence(INDENT, inside) if inside != "" else ""
        return Rule(sequence(opener, filled if required else optional(filled), INDENT, closer))

    def _member_value(self, shape: Shape) -> Node:
        value = self.value(shape)
        if self._dialect.quotes_all and self._dialect.raw_quote and shape.get("type") in ("array", "object"):
            quote = Markup(self._dialect.raw_quote)
            return choice([value, sequence(quote, Literals(self._document, PYTHON).value(shape), quote)])
        return value

    def _array(self, shape: Shape) -> Node:
        items = [self.value(item) for item in shape.get("prefixItems", ())]
        least, most = shape.get("minItems", 0), shape.get("maxItems")
        more: Node = ""
        if shape["items"] is not False:
            item = self.value(shape["items"])
            items = items or [item]
            more = repeat(sequence(COMMA, item), max(least - len(items), 0), most and most - len(items))
        filled = sequence(INDENT, items[0], *[sequence(COMMA, item) for item in items[1:]], more) if items else ""
        return Rule(sequence("[", filled if least else optional(filled), INDENT, "]"))

    def _text(self, value: str) -> Node:
        if self._dialect.raw_quote:
            return self._in_quotes(value)[0]
        spellings = [json.dumps(value, ensure_ascii=False)]
        if not value.isascii():
            spellings.append(json.dumps(value))
        if self._dialect.python:
            spellings += [repr(value), "'" + spellings[0][1:-1].replace('\\"', '"').replace("'", "\\'") + "'"]
        return choice(spellings)

    def _in_quotes(self, inside: Node) -> list[Node]:
        dialect = self._dialect
        quotes: list[Node] = [Markup(dialect.raw_quote)] if dialect.raw_quote else list(dialect.quotes)
        return [sequence(quote, inside, quote) for quote in quotes]


def _in_order(members: list[tuple[Node, bool]], other: Node) -> Node:
    """At least one member, with commas between. Each may come first until a required one was passed."""
    rest = repeat(sequence(COMMA, other)) if other != "" else ""
    starts = [sequence(other, rest)] if other != "" else []
    for member, required in reversed(members):
        if required:
            starts = [sequence(member, rest)]
            rest = sequence(COMMA, starts[0]) if type(rest) is str else Rule(sequence(COMMA, starts[0]))
        else:
            starts.append(sequence(member, rest))
            rest = Rule(sequence(optional(sequence(COMMA, member)), rest))
    return choice(starts)
