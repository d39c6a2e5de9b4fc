"""The tree as an xgrammar structural tag. Tags cannot name or repeat their parts, so rules go in as embedded GBNF."""

import json

from toolwire.grammar.gbnf import print_gbnf
from toolwire.grammar.shapes import Shape
from toolwire.grammar.tree import LONGEST_INDENT, Choice, Json, Lexeme, Markup, Node, Prose, Repeat, Sequence, Text

_quote = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def compiles(shape: Shape) -> bool:
    # Once a string has a length, xgrammar lets raw control characters into it and keeps escapes out.
    return "minLength" not in shape and "maxLength" not in shape


def print_structural_tag(root: Node) -> str:
    return '{"type":"structural_tag","format":' + _Printer().tag(root) + "}"


class _Printer:
    def __init__(self) -> None:
        self._tags: dict[Node, str] = {}
        self._native: dict[Node, bool] = {}

    def tag(self, node: Node) -> str:
        if node not in self._tags:
            self._tags[node] = self._print(node)
        return self._tags[node]

    def _print(self, node: Node) -> str:
        match node:
            case str(text) | Markup(text):
                return f'{{"type":"const_string","value":{_quote(text)}}}'
            case Json(schema):
                return _quote({"type": "json_schema", "json_schema": schema, "max_whitespace_cnt": LONGEST_INDENT})
            case Text(excludes, longest):
                return _quote({"type": "any_text", "excludes": excludes, "max_chars": longest})
            case Prose(text, then):
                return self._print(Sequence([text, then]))
            case Sequence(parts) | Choice(parts) if self._holds_native(node):
                kind = "sequence" if type(node) is Sequence else "or"
                return f'{{"type":"{kind}","elements":[{",".join(map(self.tag, parts))}]}}'
            case Repeat(item, least, most) if self._holds_native(node):
                return f'{{"type":"repeat","min":{least},"max":{most or -1},"content":{self.tag(item)}}}'
            case Lexeme(item) if self._holds_native(node):
                return self.tag(item)
        return f'{{"type":"grammar","grammar":{_quote(print_gbnf(node))}}}'

    def _holds_native(self, node: Node) -> bool:
        """Whether there is free text or JSON in it, outside of any rule, for which xgrammar has fast tags."""
        if (held := self._native.get(node)) is None:
            match node:
                case Sequence(parts) | Choice(parts):
                    held = any(map(self._holds_native, parts))
                case Repeat(item) | Lexeme(item):
                    held = self._holds_native(item)
                case _:
                    held = isinstance(node, Json | Text | Prose)
            self._native[node] = held
        return held
