"""The tree as an xgrammar structural tag.

Tags cannot name or share their parts. So only what leads to a JSON Schema is written as tags, and the rest is embedded
in xgrammar's own GBNF.
"""

import json

from toolwire.grammar.gbnf import Printer, literal
from toolwire.grammar.shapes import Shape
from toolwire.grammar.tree import LONGEST_INDENT, Chars, Choice, Json, Node, Prose, Repeat, Sequence, Text, repeat

_SHORT = 16  # A longer bound counts each character of an escape, which errs on the safe side.
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


def compiles(shape: Shape) -> bool:
    # Once a string has a length or a pattern, xgrammar can let control characters or a bare quote into it.
    return shape.keys().isdisjoint(("minLength", "maxLength", "pattern"))


def print_structural_tag(root: Node) -> str:
    return "".join(['{"type":"structural_tag","format":', *_Tags().tag(root), "}"])


class _Embedded(Printer):
    """Writes long stretches of text in the forms for which xgrammar works out its masks ahead of time."""

    def text(self, text: Text) -> str:
        if text.longest is not None:
            return self._at_most(text.longest, super().text(Text(text.excludes, None, text.chars)))
        if text.chars is not None:
            return super().text(text)
        excludes = ", ".join(map(literal, text.excludes))
        return self._name(f"TagDispatch(loop_after_dispatch=false, excludes=({excludes}))")

    def repeat(self, node: Repeat) -> str:
        match node:
            case Repeat(Choice((Chars() as plain, escape)), least, most) if most is None or most - least > _SHORT:
                runs = f"{plain}* ({self._expression(escape)} {plain}*)*"
                start = self._expression(repeat(node.item, least, least))
                return f"{start} {runs if most is None else self._at_most(most - least, runs)}"
        return super().repeat(node)

    def _at_most(self, characters: int, body: str) -> str:
        if not characters:
            return '""'
        name = f"x{len(self._text_rules)}"
        self._text_rules[f"{name}[max_chars={characters}]"] = body
        return name


class _Tags:
    """A tag is kept in pieces, since joining them at each level would copy every schema many times."""

    def __init__(self) -> None:
        self._tags: dict[Node, list[str]] = {}
        self._leads: dict[Node, bool] = {}

    def tag(self, node: Node) -> list[str]:
        if node not in self._tags:
            self._tags[node] = self._print(node)
        return self._tags[node]

    def _print(self, node: Node) -> list[str]:
        match node if type(node) is str or self._leads_to_json(node) else None:
            case str(text):
                return [f'{{"type":"const_string","value":{_encode(text)}}}']
            case Json(schema):
                return [_encode({"type": "json_schema", "json_schema": schema, "max_whitespace_cnt": LONGEST_INDENT})]
            case Prose(text, then):
                return self._print(Sequence((text, then)))
            case Sequence(parts) | Choice(parts):
                kind = "sequence" if type(node) is Sequence else "or"
                pieces = [f'{{"type":"{kind}","elements":[']
                for part in parts:
                    pieces += (*self.tag(part), ",")
                return [*pieces[:-1], "]}"]
            case Repeat(item, least, most):
                return [f'{{"type":"repeat","min":{least},"max":{most or -1},"content":', *self.tag(item), "}"]
        return [f'{{"type":"grammar","grammar":{_encode(_Embedded().print(node))}}}']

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
