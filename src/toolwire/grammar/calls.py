"""The calls of a turn, in each of the ways that its format writes them."""

import json
from collections.abc import Mapping
from dataclasses import replace

from toolwire.format.spec import EnvelopeBody, Format, LiteralBody, Marker, Pair, Syntax, TaggedBody, holes
from toolwire.grammar.literals import COMMA, Dialect, Literals
from toolwire.grammar.markers import marker, offered, present, spaced, spell, stems
from toolwire.grammar.shapes import Document
from toolwire.grammar.tags import Tags, attribute
from toolwire.grammar.tree import GAP, INDENT, Node, choice, lexeme, optional, repeat, sequence
from toolwire.grammar.values import Compiles, json_value


def next_message(format: Format, closed_by: Marker = ()) -> Node:
    """What leads from a part of the turn, which `closed_by` closed, to the next part's header."""
    if not format.message.open:
        return ""
    closed = not set(stems(closed_by)).isdisjoint(stems(format.message.close))
    return spaced("" if closed else marker(format.message.close), marker(format.message.open))


def triggers(format: Format, names: list[str]) -> Marker:
    """What free text must not hold, because the parser would take it for a call or for a piece of one."""
    found: list[str] = []
    for syntax in format.calls:
        section, call, body = syntax.section, syntax.call, syntax.body
        found += stems(section.open, section.close[:1], call.open[:1], call.close[:1] if stems(call.open) else ())
        if stems(section.open) or (stems(call.open) and not syntax.array):
            found += () if stems(section.open) else stems(offered(call.open))
            continue
        # Calls that have no marker show by their first key, or by a declared name.
        if isinstance(body, EnvelopeBody):
            starts = [
                f"{{{space}{_quote(key)}"
                for key in (body.name and body.name + body.id) or names
                for space in ("", " ", "\n")
            ]
        else:
            opener = "(" if isinstance(body, LiteralBody) and body.dialect == "python" else "{"
            starts = list(stems(call.open)) or [name + opener for name in names]
        found += ["[" * syntax.array + start for start in starts]
    return tuple(dict.fromkeys(found))


class Calls:
    def __init__(self, format: Format, tools: Mapping[str, Document], parallel: bool, compiles: Compiles) -> None:
        self._format, self._tools, self._parallel, self._compiles = format, tools, parallel, compiles
        self._arguments: dict[object, dict[str, Node]] = {}

    def node(self) -> Node:
        return choice([self._section(_own_sections(syntax)) for syntax in self._format.calls])

    def _section(self, syntax: Syntax) -> Node:
        call = sequence(choice([self._call(syntax, name) for name in self._tools]), spaced(marker(syntax.call.close)))
        if syntax.array:
            separator = COMMA
        elif self._format.message.open and not syntax.section.open:
            separator = sequence(next_message(self._format, syntax.call.close), GAP)
        else:
            written = marker(present(syntax.separator))
            needed = bool(present(syntax.separator[:1]))
            separator = sequence(spaced(written) if needed else optional(spaced(written)), GAP)
        calls = sequence(call, repeat(sequence(separator, call)) if self._parallel else "")
        if syntax.array:
            calls = sequence("[", INDENT, calls, INDENT, "]")
        opener = marker(syntax.section.open)
        return sequence(opener, GAP if opener != "" else "", calls, spaced(marker(syntax.section.close)))

    def _call(self, syntax: Syntax, name: str) -> Node:
        body = syntax.body
        values: dict[str, Node] = {"name": attribute(body, name)}
        if self._format.call_id:
            values["id"] = spell(self._format.call_id, values)
        opener, arguments = marker(syntax.call.open, values), self._arguments_in(syntax)[name]
        if isinstance(body, EnvelopeBody):
            return sequence(opener, GAP if opener != "" else "", self._envelope(body, name, arguments))
        return sequence(opener, GAP if isinstance(body, LiteralBody) and body.dialect == "json" else "", arguments)

    def _envelope(self, body: EnvelopeBody, name: str, arguments: Node) -> Node:
        if not body.name:
            return sequence("{", INDENT, _key((name,)), arguments, INDENT, "}")
        members = sequence(_key(body.name), _quote(name), COMMA, _key(body.arguments), arguments)
        if not body.id:
            return sequence("{", INDENT, members, INDENT, "}")
        # Where the id stands is not part of a format, so it may come first or last.
        id = sequence(_key(body.id), lexeme('"', spell("{id}"), '"'))
        return sequence("{", INDENT, optional(sequence(id, COMMA)), members, optional(sequence(COMMA, id)), INDENT, "}")

    def _arguments_in(self, syntax: Syntax) -> dict[str, Node]:
        """Each tool's arguments, made once for all of the syntaxes that write them alike."""
        body = LiteralBody() if isinstance(syntax.body, EnvelopeBody) else syntax.body
        if body not in self._arguments:
            tags = Tags(body, syntax.call, self._compiles) if isinstance(body, TaggedBody) else None
            self._arguments[body] = {
                name: tags.arguments(tool) if tags else self._literal(body, tool) for name, tool in self._tools.items()
            }
        return self._arguments[body]

    def _literal(self, body: LiteralBody, tool: Document) -> Node:
        if body.dialect == "json":
            return json_value(tool, tool.root, self._compiles)
        literals = Literals(tool, Dialect(True, body.quote if body.dialect == "braces" else "", body.quotes_all))
        return choice([literals.object(shape, keywords=body.dialect == "python") for shape in tool.options(tool.root)])


def _own_sections(syntax: Syntax) -> Syntax:
    """Where each call has a section to itself, the section's markers are just more of the call's."""
    if syntax.array or (syntax.shared and not holes("".join(syntax.section.open))):
        return syntax

    def joined(first: Marker, second: Marker) -> Marker:
        return tuple(f"{one}\n{other}" for one in offered(first) or ("",) for other in offered(second) or ("",))

    call = Pair(joined(syntax.section.open, syntax.call.open), joined(syntax.call.close, syntax.section.close))
    return replace(syntax, call=call, section=Pair())


def _quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _key(spellings: Marker) -> Node:
    return sequence(choice(map(_quote, spellings)), ":", INDENT)
