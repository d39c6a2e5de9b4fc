"""The body that is one literal, after a head that names the tool: `{"key": 1}`, `(key=1)` or `{key:1}`."""

from functools import cached_property

from toolwire.format.spec import Format
from toolwire.format.syntax import LiteralBody, Syntax
from toolwire.parsing.calls.bodies.base import BodyReader
from toolwire.parsing.calls.boundaries import after_body
from toolwire.parsing.calls.call import OpenCall, missing
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.lexer import Lexer, MarkerMatch
from toolwire.parsing.scan.scanners import Expect, Steps
from toolwire.parsing.values.arguments import ArgumentsScanner
from toolwire.parsing.values.dialects import LiteralDialect
from toolwire.parsing.values.literal import LiteralScanner
from toolwire.parsing.values.retyped import RetypingScanner

PUNCTUATION = Expect(Lexer({roles.PUNCTUATION: ("{", "}", "(", ":", ",")}))
_FIRST_KEYWORD = Expect(Lexer({roles.KEYWORD: ("{name}=", ")")}))


class LiteralReader(BodyReader):
    def __init__(self, format: Format, syntax: Syntax, body: LiteralBody) -> None:
        self._format = format
        self._syntax = syntax
        self._quotes_all = body.quotes_all
        self._dialect = LiteralDialect(body)
        self.starts = (self._dialect.opener,)

    def may_go_on_with(self, character: str) -> bool:
        return super().may_go_on_with(character) or character in "{["

    def read(self, call: OpenCall, head: MarkerMatch) -> Steps[None]:
        name = head.holes.get("name") or head.holes.get("recipient", "")
        id = head.holes.get("id", "")
        if name and head.text.endswith(name):
            bracket = yield from self._bracket_after_bare_name(call, name)
            call.begin(name, id)
        else:
            call.certain = True
            call.begin(name, id)
            bracket = yield PUNCTUATION
            if bracket.text != self._dialect.opener:
                yield from self._do_without_arguments(call, bracket)
                return
        call.source.seek(bracket.start)
        yield from call.read_literal(self._scanner(call, bracket.start))
        call.empty = False

    def _scanner(self, call: OpenCall, offset: int) -> LiteralScanner:
        scanner = RetypingScanner if self._quotes_all else ArgumentsScanner
        return scanner(self._dialect, call.arguments, call.seen, offset)

    def _bracket_after_bare_name(self, call: OpenCall, name: str) -> Steps[MarkerMatch]:
        """Where the head ends with the name, only the literal's bracket shows that the name is whole."""
        bracket: MarkerMatch = yield PUNCTUATION
        if bracket.text != self._dialect.opener:
            raise missing("Its argument list", bracket)
        if call.must_be_declared and self._dialect.is_python:  # Prose has parentheses too, but no keywords in them.
            call.admit(name)
            first = yield _FIRST_KEYWORD
            if first.role is not roles.KEYWORD:
                raise missing("A keyword", first)
        return bracket

    def _do_without_arguments(self, call: OpenCall, found: MarkerMatch) -> Steps[None]:
        """A tool without parameters is sometimes called with nothing at all before the closer."""
        if not call.may_be_empty():
            raise missing("Its argument list", found)
        call.source.seek(found.start)
        closer = yield Expect(self._after_body)
        call.source.seek(found.start)
        if closer.role is not roles.CALL_CLOSE:
            raise missing("Its argument list", closer if closer.role is roles.EOF else found)
        call.supply_empty_arguments()

    @cached_property
    def _after_body(self) -> Lexer:
        return after_body(self._format, self._syntax)
