"""The calls of a turn, in each of the ways that its format writes them."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace

from toolwire.format.markers import Marker, holes, split_holes
from toolwire.format.spec import Format
from toolwire.format.syntax import EnvelopeBody, LiteralBody, Pair, Syntax, TaggedBody
from toolwire.grammar.literals import COMMA, Dialect, Literals
from toolwire.grammar.markers import marker, offered, present, spaced, spell, stems
from toolwire.grammar.shapes import Document, Pool
from toolwire.grammar.tags import Tags, attribute
from toolwire.grammar.tree import GAP, INDENT, Node, choice, lexeme, optional, repeat, sequence
from toolwire.grammar.values import Compiles, JsonValues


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
        found += stems(section.open, offered(call.open))
        if isinstance(body, EnvelopeBody):
            # With its closer, an envelope is a call even if its opener is missing.
            found += [closer for closer in stems(call.close[:1]) if closer.strip("`")]
        if format.message.open:
            # A message's header and the start of its text may add up to a call's opener.
            tails = [split_holes(opener.strip())[-1] for opener in section.open]
            found += [tail.removeprefix(header) for tail in tails for header in format.content.open]
        if stems(section.open) or (stems(call.open) and not syntax.array):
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
    return tuple(dict.fromkeys(filter(None, found)))


class Calls:
    def __init__(
        self, format: Format, tools: Mapping[str, Document], pool: Pool, parallel: bool, compiles: Compiles
    ) -> None:
        self._pool = pool
        self._format, self._tools, self._parallel, self._compiles = format, tools, parallel, compiles
        self._arguments: dict[object, dict[str, Node]] = {}

    def node(self) -> Node:
        return choice([self._section(_own_sections(syntax)) for syntax in self._format.calls])

    def _section(self, syntax: Syntax) -> Node:
        call = self._call(syntax)
        if syntax.array:
            separator = COMMA
        elif self._format.message.open and not syntax.section.open:
            separator = sequence(next_message(self._format, syntax.call.close), GAP)
        else:
            written = spaced(marker(present(syntax.separator)))
            separator = sequence(written if present(syntax.separator[:1]) else optional(written), GAP)
        calls = sequence(call, repeat(sequence(separator, call))) if self._parallel else call
        opener, closer = marker(syntax.section.open), spaced(marker(syntax.section.close))
        inside = sequence("[", INDENT, calls, INDENT, "]") if syntax.array else calls
        return sequence(opener, GAP if opener != "" else "", inside, closer)

    def _call(self, syntax: Syntax) -> Node:
        """Whatever does not depend on the tool stands outside the choice of tools, so that it is matched once."""
        body, tools = syntax.body, self._arguments_in(syntax)
        if isinstance(body, EnvelopeBody) and not holes("".join(syntax.call.open + syntax.call.close)):
            return self._framed(syntax, "", _envelope(body, tools), closed=True)
        own_closers = bool(holes("".join(syntax.call.close))) or "" in tools.values()
        calls = [
            self._framed(
                syntax, name, _envelope(body, {name: node}) if isinstance(body, EnvelopeBody) else node, own_closers
            )
            for name, node in tools.items()
        ]
        return sequence(choice(calls), "" if own_closers else spaced(marker(syntax.call.close)))

    def _framed(self, syntax: Syntax, name: str, inside: Node, closed: bool) -> Node:
        body = syntax.body
        values: dict[str, Node] = {"name": attribute(body, name)}
        if self._format.call_id:
            values["id"] = spell(self._format.call_id, values)
        opener, closer = marker(syntax.call.open, values), spaced(marker(syntax.call.close, values)) if closed else ""
        if inside == "":
            return lexeme(opener, closer)  # A shorter opener may be meant for just this case.
        is_json = isinstance(body, EnvelopeBody) or (isinstance(body, LiteralBody) and body.dialect == "json")
        return sequence(opener, GAP if is_json and opener != "" else "", inside, closer)

    def _arguments_in(self, syntax: Syntax) -> dict[str, Node]:
        """Each tool's arguments, made once for all of the syntaxes that write them alike."""
        body = LiteralBody() if isinstance(syntax.body, EnvelopeBody) else syntax.body
        if body not in self._arguments:
            lower = self._lowering(body, syntax.call)
            self._arguments[body] = {name: lower(tool) for name, tool in self._tools.items()}
        return self._arguments[body]

    def _lowering(self, body: LiteralBody | TaggedBody, call: Pair) -> Callable[[Document], Node]:
        if isinstance(body, TaggedBody):
            return Tags(self._pool, body, call).arguments
        if body.dialect == "json":
            return JsonValues(self._pool, self._compiles).value
        keywords = body.dialect == "python"
        literals = Literals(self._pool, Dialect(True, "" if keywords else body.quote, body.quotes_all))
        return lambda tool: choice([literals.object(shape, keywords=keywords) for shape in tool.options(tool.root)])


def _envelope(body: EnvelopeBody, tools: Mapping[str, Node]) -> Node:
    if not body.name:
        return sequence(
            "{", INDENT, choice([sequence(_key((name,)), node) for name, node in tools.items()]), INDENT, "}"
        )
    key = sequence(COMMA, _key(body.arguments))
    members = sequence(_key(body.name), choice([sequence(_quote(name), key, node) for name, node in tools.items()]))
    if body.id:
        # Where the id stands is not part of a format, so it may come first or last.
        id = sequence(_key(body.id), lexeme('"', spell("{id}"), '"'))
        members = sequence(optional(sequence(id, COMMA)), members, optional(sequence(COMMA, id)))
    return sequence("{", INDENT, members, INDENT, "}")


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
