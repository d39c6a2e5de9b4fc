"""The calls of a turn, in each of the ways that its format writes them."""

from collections.abc import Mapping
from dataclasses import replace

from toolwire.format.markers import Marker, holes, is_written, present
from toolwire.format.spec import Format
from toolwire.format.spelling import write_attribute
from toolwire.format.syntax import Body, BodyKind, Pair, Syntax
from toolwire.grammar.rewind import CallSite
from toolwire.grammar.rules.bodies import body_rules
from toolwire.grammar.rules.json_values import Compiles
from toolwire.grammar.rules.literals import COMMA
from toolwire.grammar.rules.markers import before_call, marker_lexeme, next_message, offered, one_spelling, spaced
from toolwire.grammar.schema.definitions import ShapePool, SimplifiedSchema
from toolwire.grammar.tree import EMPTY, GAP, INDENT, Node, concat, either, lexeme, optional, repeat


class CallRules:
    def __init__(
        self, format: Format, tools: Mapping[str, SimplifiedSchema], pool: ShapePool, compiles: Compiles
    ) -> None:
        self._format = format
        self._offered = tuple(syntax for syntax in format.calls if not syntax.whole_answer)
        self._tools = tools
        self._pool = pool
        self._compiles = compiles
        self._arguments: dict[Body | BodyKind, dict[str, Node]] = {}

    def calls(self, site: CallSite | None, *, parallel: bool) -> Node:
        """One call or more, all in one syntax, from their wrapper's opener or from the site to the wrapper's closer."""
        # In mid-turn, only the format's first syntax is sure to be read as a call.
        syntaxes = (site.inside or self._format.calls[0],) if site else self._offered
        start = site or CallSite()
        return either([self._section(_fold_own_section(syntax), start, parallel=parallel) for syntax in syntaxes])

    def _section(self, syntax: Syntax, site: CallSite, *, parallel: bool) -> Node:
        arguments = self._arguments_in(syntax)
        any_call = self._call(syntax, arguments)
        inside = any_call if site.name is None else self._call(syntax, {site.name: arguments[site.name]})
        if parallel:
            inside = concat(inside, repeat(concat(self._separator(syntax), any_call)))
        closer = spaced(marker_lexeme(syntax.section.close))
        if site.inside:
            return concat(inside, concat(INDENT, "]") if syntax.array else EMPTY, closer)
        if syntax.array:
            inside = concat("[", INDENT, inside, INDENT, "]")
        opener = marker_lexeme(syntax.section.open)
        return concat(opener, GAP if opener else EMPTY, inside, closer)

    def _separator(self, syntax: Syntax) -> Node:
        if syntax.array:
            return COMMA
        if self._format.routed and not syntax.section.open:  # Each call is a message of its own.
            return concat(next_message(self._format, syntax.call.close), before_call(self._format))
        separator = spaced(marker_lexeme(present(syntax.separator)))
        return concat(separator if is_written(syntax.separator) else optional(separator), GAP)

    def _call(self, syntax: Syntax, arguments: Mapping[str, Node]) -> Node:
        """Whatever does not depend on the tool stands outside the choice of tools, so that it is matched once."""
        body = body_rules(syntax)
        closer_varies = _has_holes(syntax.call.close)
        if body.holds_name and not _has_holes(syntax.call.open) and not closer_varies:
            opener = marker_lexeme(syntax.call.open)
            return _frame(opener, body.whole_body(arguments), _closer(syntax, {}), is_json=body.is_json)

        # A call with an empty body is one lexeme with its closer, and then the others need their own too.
        shares_closer = not closer_varies and all(arguments.values())
        calls = []
        for name, node in arguments.items():
            values = self._hole_values(syntax, name)
            opener = marker_lexeme(syntax.call.open, values)
            closer = EMPTY if shares_closer else _closer(syntax, values)
            calls.append(_frame(opener, body.whole_body({name: node}), closer, is_json=body.is_json))
        return concat(either(calls), _closer(syntax, {}) if shares_closer else EMPTY)

    def _hole_values(self, syntax: Syntax, name: str) -> Mapping[str, Node]:
        values: dict[str, Node] = {"name": write_attribute(syntax.body, name)}
        if self._format.call_id:
            values["id"] = one_spelling(self._format.call_id, values)
        return values

    def _arguments_in(self, syntax: Syntax) -> dict[str, Node]:
        """Each tool's arguments, made once for all of the syntaxes that write them alike."""
        body = body_rules(syntax)
        written_as = BodyKind.JSON if body.is_json else syntax.body
        if written_as not in self._arguments:
            arguments_of = body.arguments_rule(self._pool, self._compiles)
            self._arguments[written_as] = {name: arguments_of(schema) for name, schema in self._tools.items()}
        return self._arguments[written_as]


def _frame(opener: Node, body: Node, closer: Node, *, is_json: bool) -> Node:
    if not body:
        return lexeme(opener, closer)  # A shorter opener may be meant for just this case.
    return concat(opener, GAP if is_json and opener else EMPTY, body, closer)


def _closer(syntax: Syntax, values: Mapping[str, Node]) -> Node:
    return spaced(marker_lexeme(syntax.call.close, values))


def _has_holes(marker: Marker) -> bool:
    return any(map(holes, marker))


def _fold_own_section(syntax: Syntax) -> Syntax:
    """Where each call has a section to itself, the section's markers are just more of the call's."""
    if syntax.array or (syntax.shared and not _has_holes(syntax.section.open)):
        return syntax
    call = Pair(_joined(syntax.section.open, syntax.call.open), _joined(syntax.call.close, syntax.section.close))
    return replace(syntax, call=call, section=Pair())


def _joined(first: Marker, second: Marker) -> Marker:
    """One marker after the other, with layout between."""
    return tuple(f"{one}\n{other}" for one in offered(first) or ("",) for other in offered(second) or ("",))
