"""Closers that are plain words. The model's prompt spells them out, so the model quotes them too."""

from toolwire.parsing.limits import MAX_HELD, MAX_LAYOUT
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.channels import Channel
from toolwire.parsing.scan.lexer import Lexer, MarkerMatch
from toolwire.parsing.scan.scanners import Expect, Steps, Until
from toolwire.parsing.scan.source import Source
from toolwire.parsing.turn.quoting import Quoting


def ends_reasoning(phrase: MarkerMatch, source: Source, quoting: Quoting, ends: Lexer) -> Steps[bool]:
    """One that looks quoted still counts if the turn stops without another. Otherwise the answer would be lost."""
    if not (yield from quoting.may_quote(phrase)):
        return True
    following = yield Until(ends, Channel(), phrase.end + MAX_HELD)
    source.seek(phrase.end)
    return following.role is roles.END or (following.role is roles.EOF and source.finish == "stop")


def ends_content(phrase: MarkerMatch, source: Source, quoting: Quoting, header: Lexer) -> Steps[bool]:
    """It counts on a line of its own, or where no more of the answer follows."""
    if (yield from quoting.has_own_line(phrase)):
        return True
    following = yield Expect(header, phrase.end + MAX_LAYOUT)
    source.seek(phrase.end)
    return following.role is not roles.OTHER
