"""The tree as llguidance's Lark."""

import json
import re
from collections.abc import Mapping
from itertools import groupby
from json.encoder import encode_basestring

from toolwire.grammar.shapes import Shape
from toolwire.grammar.tree import (
    BLANK,
    LONGEST_INDENT,
    Chars,
    Choice,
    Json,
    Lexeme,
    Markup,
    Node,
    Prose,
    Repeat,
    Rule,
    Sequence,
    Text,
    choice,
    lexeme,
    sequence,
)

_JSON_OPTIONS = {"whitespace_pattern": f"{BLANK}{{1,{LONGEST_INDENT}}}"}
_ANYTHING = "/(?s:.*)/"


def compiles(shape: Shape) -> bool:
    return True


def print_lark(root: Node, tokens: Mapping[str, int]) -> str:
    """`tokens` are written as tokens wherever the format's markers hold them. llguidance matches them no other way."""
    return _Printer(tokens).print(root)


class _Printer:
    def __init__(self, tokens: Mapping[str, int]) -> None:
        self._tokens = tokens
        self._token = re.compile(
            "(" + ("|".join(map(re.escape, sorted(tokens, key=len, reverse=True))) or "(?!)") + ")"
        )
        self._names: dict[tuple[str, str], str] = {}
        self._rules: dict[Node, str] = {}
        self._terminals: dict[Node, str | None] = {}
        self._pending: list[tuple[str, Node]] = []

    def print(self, root: Node) -> str:
        self._pending.append(("start", root))
        lines = [f"{name}: {self._rule(body)}" for name, body in self._pending]
        lines += [f"{name}: {body}" for (_, body), name in self._names.items()]
        return "\n".join(lines) + "\n"

    def _name(self, prefix: str, body: str) -> str:
        return self._names.setdefault((prefix, body), f"{prefix}{len(self._names)}")

    def _rule(self, node: Node) -> str:
        if type(node) is str:
            return _literal(node)
        if (printed := self._rules.get(node)) is not None:
            return printed
        match node:
            case Sequence(items):
                printed = " ".join(map(self._rule, items))
            case Repeat(item):
                printed = f"({self._rule(item)}){node.suffix}"
            case Lexeme(item):
                printed = self._terminal(node) or self._around_tokens(item)
            case Choice(options):
                printed = self._name("c", " | ".join(map(self._rule, options)))
            case Rule(body):
                printed = f"r{len(self._pending)}"
                self._pending.append((printed, body))
            case Json(schema):
                printed = self._name("j", "%json " + json.dumps(schema | {"x-guidance": _JSON_OPTIONS}))
            case Prose(text, then):
                printed = self._rule(_absorb(then, "", text)[0] or "")
            case _:
                printed = self._terminal(node) or self._around_tokens(node)
        self._rules[node] = printed
        return printed

    def _terminal(self, node: Node) -> str | None:
        """None if the node holds a token, which no terminal may."""
        if type(node) is str:
            return _literal(node)
        if node in self._terminals:
            return self._terminals[node]
        printed = None
        match node:
            case Markup(text):
                printed = None if self._token.search(text) else _literal(text)
            case Sequence(parts) | Choice(parts):
                inner = list(filter(None, map(self._terminal, parts)))
                if len(inner) == len(parts):
                    printed = " ".join(inner) if type(node) is Sequence else "(" + " | ".join(inner) + ")"
            case Lexeme(item):
                printed = (body := self._terminal(item)) and self._name("T", body)
            case Repeat(item):
                printed = (body := self._terminal(item)) and f"({body}){node.suffix}"
            case Chars():
                printed = f"/{node}/"
            case Text(excludes, longest):
                length = _ANYTHING if longest is None else f"/(?s:.{{0,{longest}}})/"
                excluded = " | ".join(map(_literal, excludes))
                printed = self._name("T", f"{length} & ~({_ANYTHING} ({excluded}) {_ANYTHING})" if excluded else length)
        self._terminals[node] = printed
        return printed

    def _around_tokens(self, node: Node) -> str:
        """A lexeme that holds tokens, as those and the longest terminals between them."""
        printed: list[str] = []
        for is_text, run in groupby(
            self._pieces(node), lambda piece: type(piece) is not int and bool(self._terminal(piece))
        ):
            if is_text:
                printed.append(self._rule(lexeme(*run)))
                continue
            for piece in run:
                match piece:
                    case int():
                        printed.append(f"<[{piece}]>")
                    case Choice(options):
                        printed.append(self._rule(Choice([lexeme(option) for option in options])))
                    case Repeat(item, least, most):
                        printed.append(self._rule(Repeat(lexeme(item), least, most)))
        return " ".join(printed)

    def _pieces(self, node: Node) -> list[Node | int]:
        match node:
            case Sequence(items):
                return [piece for item in items for piece in self._pieces(item)]
            case Lexeme(item) if not self._terminal(node):
                return self._pieces(item)
            case Markup(text):
                return [self._tokens.get(part, part) for part in self._token.split(text) if part]
        return [node]


def _literal(text: str) -> str:
    return encode_basestring(text).replace("\x7f", "\\u007f")


def _absorb(node: Node, seen: str, text: Text) -> tuple[Node | None, list[str]]:
    """Make one lexeme of free text and the excluded string that ends it, or the text would swallow half of that.

    `seen` is the literal text before the node. Gives the node with that lexeme at its start, for the ways in which it
    completes an excluded string, and what has been seen after it for the ways in which it does not yet.
    """
    done: list[Node | None] = []
    going: list[str] = []
    match node:
        case str(literal) | Markup(literal):
            whole = seen + literal
            if whole.startswith(text.excludes):
                trigger = min((excluded for excluded in text.excludes if whole.startswith(excluded)), key=len)
                rest = whole[len(trigger) :]
                return sequence(lexeme(text, Markup(trigger)), Markup(rest) if rest and node != literal else rest), []
            return None, [whole]
        case Lexeme(item) | Rule(item):
            return _absorb(item, seen, text)
        case Repeat(item, 0, most):
            absorbed, going = _absorb(item, seen, text) if most == 1 else (None, [])
            return absorbed, [seen, *going]
        case Choice(options):
            for option in options:
                absorbed, onward = _absorb(option, seen, text)
                done.append(absorbed)
                going += onward
        case Sequence(items):
            going = [seen]
            for position, item in enumerate(items):
                results = [_absorb(item, before, text) for before in dict.fromkeys(going)]
                done += [absorbed and sequence(absorbed, *items[position + 1 :]) for absorbed, _ in results]
                if not (going := [after for _, onward in results for after in onward]):
                    break
    return choice(filter(None, done)) or None, going
