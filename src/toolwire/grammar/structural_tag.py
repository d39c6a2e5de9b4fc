"""The tree as an xgrammar structural tag.

Tags cannot name or share their parts. So only what leads to a JSON Schema is written as tags, and the rest is embedded
in xgrammar's own GBNF.
"""

import json

from toolwire.grammar.gbnf import Printer, literal
from toolwire.grammar.shapes import Shape
from toolwire.grammar.tree import LONGEST_INDENT, Choice, Json, Node, Prose, Repeat, Sequence, Text

_LONGEST_COUNTED_BY_RULES = 64
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def compiles(shape: Shape) -> bool:
    # Once a string has a length or a pattern, xgrammar can let control characters or a bare quote into it.
    return shape.keys().isdisjoint(("minLength", "maxLength", "pattern"))


def print_structural_tag(root: Node) -> str:
    return '{"type":"structural_tag","format":' + _Tags().tag(root) + "}"


class _Embedded(Printer):
    def text(self, text: Text) -> str:
        # xgrammar's own count passes over stray bytes, but rules for every length are slow to compile.
        if text.chars is not None or (text.longest is not None and text.longest <= _LONGEST_COUNTED_BY_RULES):
            return super().text(text)
        name = f"x{len(self._text_rules)}"
        limit = "" if text.longest is None else f"[max_chars={text.longest}]"
        excludes = ", ".join(map(literal, text.excludes))
        self._text_rules[name + limit] = f"TagDispatch(loop_after_dispatch=false, excludes=({excludes}))"
        return name


class _Tags:
    def __init__(self) -> None:
        self._tags: dict[Node, str] = {}
        self._leads: dict[Node, bool] = {}

    def tag(self, node: Node) -> str:
        if node not in self._tags:
            self._tags[node] = self._print(node)
        return self._tags[node]

    def _print(self, node: Node) -> str:
        match node if type(node) is str or self._leads_to_json(node) else None:
            case str(text):
                return f'{{"type":"const_string","value":{_encode(text)}}}'
            case Json(schema):
                return _encode({"type": "json_schema", "json_schema": schema, "max_whitespace_cnt": LONGEST_INDENT})
            case Prose(text, then):
                return self._print(Sequence((text, then)))
            case Sequence(parts) | Choice(parts):
                kind = "sequence" if type(node) is Sequence else "or"
                return f'{{"type":"{kind}","elements":[{",".join(map(self.tag, parts))}]}}'
            case Repeat(item, least, most):
                return f'{{"type":"repeat","min":{least},"max":{most or -1},"content":{self.tag(item)}}}'
        return f'{{"type":"grammar","grammar":{_encode(_Embedded().print(node))}}}'

    def _leads_to_json(self, node: Node) -> bool:
        if (leads := self._leads.get(node)) is None:
            match node:
                case Sequence(parts) | Choice(parts):
                    leads = any(map(self._leads_to_json, parts))
                case Repeat(item) | Prose(_, item):
                    leads = self._leads_to_json(item)
                case _:
                    leads = type(node) is Json
            self._leads[node] = leads
        return leads
