"""What the three syntaxes of a literal differ in. One scanner reads them all, since models mix them."""

from toolwire.format.openers import opening_bracket
from toolwire.format.syntax import BodyKind, LiteralBody
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.lexer import Lexer
from toolwire.parsing.values.strings import RawString


class LiteralDialect:
    def __init__(self, body: LiteralBody) -> None:
        self.is_json = body.kind is BodyKind.JSON
        self.is_python = body.kind is BodyKind.PYTHON
        self.opener = opening_bracket(body)  # Of a call's arguments.
        # The brace dialect's own strings. Where there are such, keys have no quotes.
        self.raw_string = RawString(body.quote) if body.kind is BodyKind.BRACES and body.quote else None

        quotes = ['"', "'"]
        if self.is_python:
            quotes += ['"""', "'''"]
        if self.raw_string:
            quotes.append(body.quote)
        self.quotes = Lexer({roles.QUOTE: tuple(quotes)})
        self.quote_starts = "".join(quote[0] for quote in quotes)


JSON = LiteralDialect(LiteralBody("json"))
PYTHON = LiteralDialect(LiteralBody("python"))
