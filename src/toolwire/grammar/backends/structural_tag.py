"""The tree as an xgrammar structural tag.

Tags cannot name or share their parts. So only what leads to a JSON Schema is written as tags, and the rest is embedded
in xgrammar's own GBNF.
"""

import json

from toolwire.grammar.backends.gbnf import GbnfPrinter, gbnf_literal
from toolwire.grammar.schema.shapes import Shape
from toolwire.grammar.tree import (
    LONGEST_INDENT,
    CharClass,
    CompiledJson,
    Concat,
    Either,
    FreeText,
    Node,
    Repeat,
    TextUntil,
    exactly,
)

_LONGEST_COUNTED = 16  # A longer bound counts each character of an escape, which errs on the safe side.
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


def compiles(shape: Shape) -> bool:
    # Once a string has a length or a pattern, xgrammar can let control characters or a bare quote into it.
    return shape.keys().isdisjoint(("minLength", "maxLength", "pattern"))


def print_structural_tag(root: Node) -> str:
    return "".join(['{"type":"structural_tag","format":', *_TagPrinter().tag(root), "}"])


class _TagPrinter:
    """A tag is kept as pieces of JSON text, since joining them at each level would copy every schema many times."""

    def __init__(self) -> None:
        self._tags: dict[Node, list[str]] = {}
        self._holds_json: dict[Node, bool] = {}

    def tag(self, node: Node) -> list[str]:
        if node not in self._tags:
            self._tags[node] = self._new_tag(node)
        return self._tags[node]

    def _new_tag(self, node: Node) -> list[str]:
        match node:
            case str(text):
                return [f'{{"type":"const_string","value":{_encode(text)}}}']
            case CompiledJson(schema):
                return [_encode({"type": "json_schema", "json_schema": schema, "max_whitespace_cnt": LONGEST_INDENT})]
            case Concat(items) if self._leads_to_json(node):
                return self._list_tag("sequence", items)
            case Either(options) if self._leads_to_json(node):
                return self._list_tag("or", options)
            case TextUntil(text, then) if self._leads_to_json(node):
                return self._list_tag("sequence", (text, then))
            case Repeat(item, least, most) if self._leads_to_json(node):
                return [f'{{"type":"repeat","min":{least},"max":{most or -1},"content":', *self.tag(item), "}"]
        return [f'{{"type":"grammar","grammar":{_encode(_EmbeddedGbnfPrinter().print(node))}}}']

    def _list_tag(self, kind: str, elements: tuple[Node, ...]) -> list[str]:
        pieces = [f'{{"type":"{kind}","elements":[']
        for element in elements:
            pieces += self.tag(element)
            pieces.append(",")
        pieces[-1] = "]}"
        return pieces

    def _leads_to_json(self, node: Node) -> bool:
        if (leads := self._holds_json.get(node)) is None:
            match node:
                case Concat(parts) | Either(parts):
                    leads = any(map(self._leads_to_json, parts))
                case Repeat(item) | TextUntil(_, item):
                    leads = self._leads_to_json(item)
                case _:
                    leads = type(node) is CompiledJson
            self._holds_json[node] = leads
        return leads


class _EmbeddedGbnfPrinter(GbnfPrinter):
    """Writes long stretches of text in the forms for which xgrammar works out its masks ahead of time."""

    def _free_text(self, text: FreeText) -> str:
        if text.longest is not None:
            return self._at_most(text.longest, super()._free_text(FreeText(text.excludes, None, text.chars)))
        if text.chars is not None:
            return super()._free_text(text)
        excludes = ", ".join(map(gbnf_literal, text.excludes))
        return self._name(f"TagDispatch(loop_after_dispatch=false, excludes=({excludes}))")

    def _repeat(self, node: Repeat) -> str:
        """The inside of a quoted string becomes runs of plain characters, with an escape between each two."""
        match node:
            case Repeat(Either((CharClass() as plain, escape)), least, most) if _is_long(node):
                runs = f"{plain}* ({self._expression(escape)} {plain}*)*"
                start = self._expression(exactly(least, node.item))
                return f"{start} {runs if most is None else self._at_most(most - least, runs)}"
        return super()._repeat(node)

    def _at_most(self, characters: int, body: str) -> str:
        if not characters:
            return '""'
        name = f"x{len(self._text_rules)}"
        self._text_rules[f"{name}[max_chars={characters}]"] = body
        return name


def _is_long(node: Repeat) -> bool:
    return node.most is None or node.most - node.least > _LONGEST_COUNTED
