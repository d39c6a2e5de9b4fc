"""Where a raw value ends, as far as that can be told while it streams.

A raw value has no escapes, so any marker in it may be data. One with no marker but its closer, and a legal continuation
after that, ends there. Any other is in doubt, and the call is read again as a whole. Until then, text streams on past
the tags that are data in every likely reading. That choice only decides how much has been sent, never the result.
"""

from toolwire.parsing.calls.bodies.tag_lexers import TagLexers
from toolwire.parsing.calls.call import OpenCall, missing
from toolwire.parsing.recovery.framing import QUOTE_REACH, follows_words, may_be_quoted
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.lexer import Lexer, MarkerMatch
from toolwire.parsing.scan.scanners import Steps, Until
from toolwire.parsing.values.raw import RawValue

_FOLLOWS_VALUE = (roles.ARGUMENT_OPEN, roles.ARGUMENT_CLOSE, roles.CALL_CLOSE, roles.END, roles.EOF)
_FOLLOWS_CALL = (roles.SECTION_CLOSE, roles.CALL_OPEN, roles.SECTION_OPEN, roles.END, roles.EOF)


class DoubtfulValue(Exception):
    """Only the whole call can show where a value ends."""


def closes(closer: MarkerMatch, opener: MarkerMatch) -> bool:
    """A closer that holds a key closes only the tag with that key."""
    return closer.role is roles.ARGUMENT_CLOSE and closer.holes.get("key") in (None, opener.holes["key"])


class ValueEnds:
    """Finds the end of each raw value of one call."""

    __slots__ = ("_call", "_lexers", "_open_calls", "_open_values", "_source")

    def __init__(self, call: OpenCall, lexers: TagLexers) -> None:
        self._call = call
        self._source = call.source
        self._lexers = lexers
        # Elements that a value has opened. One that holds any tag is the last to be read here.
        self._open_values = 0
        self._open_calls = 0

    def read(self, opener: MarkerMatch, lexer: Lexer, value: RawValue) -> Steps[tuple[MarkerMatch, MarkerMatch]]:
        """Writes the value to `value`, and gives the marker that ends it and the tag that follows."""
        spelled_out = self._call.options.spelled_out
        holds_tags = False
        while True:
            marker = yield Until(lexer, value)
            if marker.role is roles.EOF:
                raise DoubtfulValue if holds_tags else missing("The end of a value", marker)
            if not (spelled_out and spelled_out(marker.start, marker.end)):  # The token ids may show that it is data.
                following = (yield self._lexers.next_tag) if closes(marker, opener) else None
                if following and not holds_tags and (yield from self._ends_value(marker, following)):
                    return marker, following
                if not self._is_likely_data(marker, following, opener):
                    raise DoubtfulValue
                holds_tags = holds_tags or marker.role is not roles.CALL_OPEN
            self._source.seek(marker.end)
            value.write(marker.text)

    def _ends_value(self, closer: MarkerMatch, following: MarkerMatch) -> Steps[bool]:
        source = self._source
        role = following.role
        if role is roles.EOF and source.finish == "length":
            raise missing("The rest of the call", following)
        if role is roles.ARGUMENT_CLOSE:
            return self._lexers.is_nested
        if role is roles.ARGUMENT_OPEN and following.start > closer.end + 1:
            # An element that is indented, and whose key the schema rules out, may be the value's.
            return not self._is_ruled_out(following)
        if role is not roles.CALL_CLOSE:
            return role in _FOLLOWS_VALUE
        if closer.text[0] != "\n" and may_be_quoted(source.before(closer.start, QUOTE_REACH)):
            return False
        if not self._lexers.has_section_closer:
            return True
        after_call: MarkerMatch = yield self._lexers.after_call
        source.seek(following.end)
        return after_call.role in _FOLLOWS_CALL

    def _is_likely_data(self, marker: MarkerMatch, following: MarkerMatch | None, opener: MarkerMatch) -> bool:
        role = marker.role
        in_sentence = not marker.text[0].isspace() and follows_words(self._source.before(marker.start, 8))
        if role is roles.CALL_OPEN:
            self._open_calls += 1
            return True
        if role is roles.ARGUMENT_OPEN:
            self._open_values += 1
            is_doubled = marker.start == opener.end and "key" not in marker.holes
            return in_sentence or (self._is_ruled_out(marker) and not is_doubled)
        if role is roles.ARGUMENT_CLOSE:
            is_opened = self._open_values > 0
            self._open_values -= is_opened
            if following is None or following.role is roles.OTHER:
                return is_opened or in_sentence
            if following.role is roles.ARGUMENT_OPEN:
                return is_opened and self._is_ruled_out(following)
            return is_opened and following.role is roles.CALL_CLOSE and self._open_calls > 0
        if role is roles.CALL_CLOSE and self._open_calls > 0:
            self._open_calls -= 1
            return True
        return in_sentence or self._open_values > 0 or self._open_calls > 0

    def _is_ruled_out(self, opener: MarkerMatch) -> bool:
        return "key" not in opener.holes or not self._call.schema.admits(opener.holes["key"])
