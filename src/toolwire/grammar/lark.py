"""The tree as llguidance's Lark."""

import json
import re
from collections.abc import Mapping
from json.encoder import encode_basestring

from toolwire.grammar.shapes import Shape
from toolwire.grammar.tree import (
    BLANK,
    LONGEST_INDENT,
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

_JSON_OPTIONS = {"whitespace_pattern": f"{BLANK}{{1,{LONGEST_INDENT}}}", "json_allow_general_unicode_escapes": True}
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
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
        self._terminals: dict[Node, str] = {}
        self._pending: list[tuple[str, Node]] = []

    def print(self, root: Node) -> str:
        self._pending.append(("start", root))
        lines = [f"{name}: {self._rule(body)}" for name, body in self._pending]
        lines += [f"{name}: {body}" for (_, body), name in self._names.items()]
        return "\n".join(lines) + "\n"

    def _name(self, prefix: str, body: str) -> str:
        return self._names.setdefault((prefix, body), f"{prefix}{len(self._names)}")

    def _rule(self, node: Node) -> str:
        if printed := self._rules.get(node):
            return printed
        # This runs for every node, and `match` takes twice as long.
        if type(node) is str:
            printed = _literal(node)
        elif type(node) is Sequence:
            printed = " ".join(map(self._rule, node.items))
        elif type(node) is Choice:
            printed = self._name("c", " | ".join(map(self._rule, node.options)))
        elif type(node) is Repeat:
            printed = f"({self._rule(node.item)}){node.suffix}"
        elif type(node) is Rule:
            printed = f"r{len(self._pending)}"
            self._pending.append((printed, node.body))
        elif type(node) is Json:
            printed = self._name("j", "%json " + _encode(node.schema | {"x-guidance": _JSON_OPTIONS}))
        elif type(node) is Prose:
            printed = self._rule(_absorb(node.then, "", node.text)[0] or "")
        else:
            printed = self._terminal(node) or self._around_tokens(node)
        self._rules[node] = printed
        return printed

    def _terminal(self, node: Node) -> str:
        """Empty if the node holds a token, which no terminal may."""
        if (printed := self._terminals.get(node)) is not None:
            return printed
        if type(node) is str:
            printed = _literal(node)
        elif type(node) is Sequence:
            printed = " ".join(inner) if all(inner := [*map(self._terminal, node.items)]) else ""
        elif type(node) is Lexeme:
            printed = (body := self._terminal(node.item)) and self._name("T", body)
        elif type(node) is Choice:
            printed = f"({' | '.join(inner)})" if all(inner := [*map(self._terminal, node.options)]) else ""
        elif type(node) is Repeat:
            printed = (body := self._terminal(node.item)) and f"({body}){node.suffix}"
        elif type(node) is Markup:
            printed = "" if self._token.search(node.text) else _literal(node.text)
        elif type(node) is Text:
            printed = self._name("T", _text(node))
        else:
            printed = f"/{node}/"
        self._terminals[node] = printed
        return printed

    def _around_tokens(self, node: Node) -> str:
        """A lexeme that holds tokens, as those and the longest terminals between them."""
        printed: list[str] = []
        run: list[Node] = []
        for piece in self._pieces(node):
            if self._terminal(piece):
                run.append(piece)
                continue
            printed += [self._rule(lexeme(*run))] if run else []
            match piece:
                case Markup(text):
                    token = f"<[{self._tokens[text]}]>"
                    # llguidance panics if a token is all that may follow a terminal whose end it cannot foresee.
                    unforeseen = len(run) > 1 or any(type(part) is Choice for part in run)
                    printed.append(f"({token} | {_literal(text)})" if unforeseen and _holds_text(*run) else token)
                case Choice(options):
                    printed.append(self._rule(choice([lexeme(option) for option in options])))
                case Repeat(item, least, most):
                    printed.append(self._rule(Repeat(lexeme(item), least, most)))
            run = []
        return " ".join(printed + ([self._rule(lexeme(*run))] if run else []))

    def _pieces(self, node: Node) -> list[Node]:
        match node:
            case Sequence(items):
                return [piece for item in items for piece in self._pieces(item)]
            case Lexeme(item) if not self._terminal(node):
                return self._pieces(item)
            case Markup(text):
                return [Markup(part) for part in self._token.split(text) if part]
        return [node]


def _literal(text: str) -> str:
    return encode_basestring(text).replace("\x7f", "\\u007f")


def _text(text: Text) -> str:
    count = "*" if text.longest is None else f"{{0,{text.longest}}}"
    allowed, excluded = f"/{text.chars or '(?s:.)'}{count}/", " | ".join(map(_literal, text.excludes))
    return f"{allowed} & ~({_ANYTHING} ({excluded}) {_ANYTHING})" if excluded else allowed


def _holds_text(*nodes: Node) -> bool:
    for node in nodes:
        match node:
            case Sequence(parts) | Choice(parts) if _holds_text(*parts):
                return True
            case Text():
                return True
    return False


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
