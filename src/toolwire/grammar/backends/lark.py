"""The tree as llguidance's Lark.

Lark has two levels. A terminal is a regex for the lexer, and is fast. A rule is for the parser, and is needed for
recursion, for JSON Schema and for tokens, since llguidance matches an added token only by its id. So each lexeme is
printed as a terminal if it can be, and otherwise is cut at its tokens.
"""

import json
import re
from collections.abc import Mapping
from json.encoder import encode_basestring

from toolwire.grammar.backends.lexing import join_text_to_trigger
from toolwire.grammar.schema.shapes import Shape
from toolwire.grammar.tree import (
    BLANK,
    LONGEST_INDENT,
    CompiledJson,
    Concat,
    Either,
    FreeText,
    Lexeme,
    MarkerText,
    Node,
    Repeat,
    Rule,
    TextUntil,
    either,
    lexeme,
)

_JSON_OPTIONS = {"whitespace_pattern": f"{BLANK}{{1,{LONGEST_INDENT}}}", "json_allow_general_unicode_escapes": True}
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_ANY_TEXT = "/(?s:.*)/"
# Only after any bytes does llguidance see at once that an excluded string has ruled a text out. After any text, it
# tries each length that is left, and gives up at a few dozen.
_ANY_BYTES = r"(~/[^\s\S]/)"
_HOLDS_TOKEN = ""  # In place of a terminal, for a node that cannot be one.


def compiles(shape: Shape) -> bool:
    return True


def print_lark(root: Node, tokens: Mapping[str, int]) -> str:
    """`tokens` are written by their ids wherever the format's markers hold them."""
    return _LarkPrinter(tokens).print(root)


class _LarkPrinter:
    """`_rule` and `_terminal` run for every node, so they avoid calls, and `match`, which takes twice as long."""

    def __init__(self, tokens: Mapping[str, int]) -> None:
        self._token_ids = tokens
        longest_first = "|".join(map(re.escape, sorted(tokens, key=len, reverse=True)))
        self._token = re.compile(f"({longest_first or '(?!)'})")
        self._names: dict[tuple[str, str], str] = {}
        self._rules: dict[Node, str] = {}
        self._terminals: dict[Node, str] = {}
        self._queue: list[tuple[str, Node]] = []  # Each `Rule` is printed after its user, so recursion ends.

    def print(self, root: Node) -> str:
        self._queue.append(("start", root))
        lines = [f"{name}: {self._rule(body)}" for name, body in self._queue]
        lines += [f"{name}: {body}" for (_, body), name in self._names.items()]
        return "\n".join(lines) + "\n"

    def _name(self, prefix: str, body: str) -> str:
        """Equal bodies get one name. Lark tells a terminal by its capital."""
        return self._names.setdefault((prefix, body), f"{prefix}{len(self._names)}")

    def _rule(self, node: Node) -> str:
        if printed := self._rules.get(node):
            return printed
        if type(node) is str:
            printed = _lark_literal(node)
        elif type(node) is Concat:
            printed = " ".join([self._rules.get(item) or self._rule(item) for item in node.items])
        elif type(node) is Either:
            printed = self._name("c", " | ".join(map(self._rule, node.options)))
        elif type(node) is Repeat:
            printed = f"({self._rule(node.item)}){node.suffix}"
        elif type(node) is Rule:
            printed = f"r{len(self._queue)}"
            self._queue.append((printed, node.body))
        elif type(node) is CompiledJson:
            printed = self._name("j", "%json " + _encode(node.schema | {"x-guidance": _JSON_OPTIONS}))
        elif type(node) is TextUntil:
            printed = self._rule(join_text_to_trigger(node))
        else:
            printed = self._terminal(node) or self._cut_at_tokens(node)
        self._rules[node] = printed
        return printed

    def _terminal(self, node: Node) -> str:
        if (printed := self._terminals.get(node)) is not None:
            return printed
        if type(node) is str:
            printed = _lark_literal(node)
        elif type(node) is Concat:
            items = [*map(self._terminal, node.items)]
            printed = " ".join(items) if all(items) else _HOLDS_TOKEN
        elif type(node) is Lexeme:
            item = self._terminal(node.item)
            printed = self._name("T", item) if item else _HOLDS_TOKEN
        elif type(node) is Either:
            options = [*map(self._terminal, node.options)]
            printed = f"({' | '.join(options)})" if all(options) else _HOLDS_TOKEN
        elif type(node) is Repeat:
            item = self._terminal(node.item)
            printed = f"({item}){node.suffix}" if item else _HOLDS_TOKEN
        elif type(node) is MarkerText:
            printed = _HOLDS_TOKEN if self._token.search(node.text) else _lark_literal(node.text)
        elif type(node) is FreeText:
            printed = self._name("T", _free_text(node))
        else:
            printed = f"/{node}/"
        self._terminals[node] = printed
        return printed

    def _cut_at_tokens(self, node: Node) -> str:
        """A lexeme that holds tokens, as those and the longest terminals between them."""
        printed: list[str] = []
        run: list[Node] = []  # The pieces since the last token.
        for piece in self._pieces(node):
            if self._terminal(piece):
                run.append(piece)
                continue
            if run:
                printed.append(self._rule(lexeme(*run)))
            printed.append(self._piece_with_token(piece, run))
            run = []
        if run:
            printed.append(self._rule(lexeme(*run)))
        return " ".join(printed)

    def _piece_with_token(self, piece: Node, before: list[Node]) -> str:
        match piece:
            case MarkerText(text):
                token = f"<[{self._token_ids[text]}]>"
                # llguidance panics if a token is all that may follow a terminal whose end it cannot foresee.
                return f"({token} | {_lark_literal(text)})" if _has_unforeseen_end(before) else token
            case Either(options):
                return self._rule(either([lexeme(option) for option in options]))
            case Repeat(item, least, most):
                return self._rule(Repeat(lexeme(item), least, most))
        raise AssertionError(f"{piece!r} cannot hold a token")

    def _pieces(self, node: Node) -> list[Node]:
        """The node as a flat list, in which each token that is not inside a choice or a repeat stands alone."""
        match node:
            case Concat(items):
                return [piece for item in items for piece in self._pieces(item)]
            case Lexeme(item) if not self._terminal(node):
                return self._pieces(item)
            case MarkerText(text):
                return [MarkerText(part) for part in self._token.split(text) if part]
        return [node]


def _lark_literal(text: str) -> str:
    return encode_basestring(text).replace("\x7f", "\\u007f")


def _free_text(text: FreeText) -> str:
    count = "*" if text.longest is None else f"{{0,{text.longest}}}"
    allowed = f"/{text.chars or '(?s:.)'}{count}/"
    if not text.excludes:
        return allowed
    excluded = " | ".join(map(_lark_literal, text.excludes))
    return f"{allowed} & ~({_ANY_TEXT} ({excluded}) {_ANY_BYTES})"


def _has_unforeseen_end(run: list[Node]) -> bool:
    """Whether a terminal holds free text and is more than that text alone."""
    is_compound = len(run) > 1 or any(type(piece) is Either for piece in run)
    return is_compound and any(map(_holds_free_text, run))


def _holds_free_text(node: Node) -> bool:
    match node:
        case Concat(parts) | Either(parts):
            return any(map(_holds_free_text, parts))
    return type(node) is FreeText
