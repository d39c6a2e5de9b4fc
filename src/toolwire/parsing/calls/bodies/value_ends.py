"""Where a raw value ends. It has no escapes, so any marker in it may be data.

Two rules decide. The value's own closer counts only if a legal continuation follows it. Any other tag ends the value
only on evidence that the closer is missing, which takes a bounded look ahead.
"""

from toolwire.parsing.calls.bodies.tag_lexers import TagLexers
from toolwire.parsing.calls.call import BrokenCall, OpenCall, missing
from toolwire.parsing.limits import MAX_LOOKAHEAD, MAX_NOISE
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.channels import Channel
from toolwire.parsing.scan.lexer import Lexer, MarkerMatch
from toolwire.parsing.scan.scanners import Steps, Until
from toolwire.parsing.values.raw import RawValue


def closes(closer: MarkerMatch, opener: MarkerMatch) -> bool:
    """A closer that holds a key closes only the tag with that key."""
    return closer.role is roles.ARGUMENT_CLOSE and closer.holes.get("key") in (None, opener.holes["key"])


class ValueEnds:
    """Finds the end of each raw value of one call."""

    __slots__ = ("_call", "_data_until", "_lexers", "_source", "keys")

    def __init__(self, call: OpenCall, lexers: TagLexers) -> None:
        self.keys: set[str] = set()  # The arguments that the call has had so far.
        self._call = call
        self._source = call.source
        self._lexers = lexers
        # Looking ahead has shown that no closer is missing before this offset, so no stretch is searched twice.
        self._data_until = 0

    def read(self, opener: MarkerMatch, lexer: Lexer, value: RawValue) -> Steps[tuple[MarkerMatch, MarkerMatch]]:
        """Writes the value to `value`, and gives the marker that ends it and the tag that follows."""
        spelled_out = self._call.options.spelled_out
        passed_closer = False
        while True:
            marker = yield Until(lexer, value)
            if marker.role is roles.EOF:
                raise missing("The end of a value", marker)
            if spelled_out and spelled_out(marker.start, marker.end):
                pass  # The token ids show that it is data.
            elif closes(marker, opener):
                if following := (yield from self._continuation()):
                    return marker, following
                passed_closer = True
            elif marker.role is not roles.ARGUMENT_CLOSE and (yield from self._closer_is_missing(marker)):
                self._end_without_closer(marker, passed_closer)
                return marker, marker
            self._source.seek(marker.end)
            value.write(marker.text)

    def _end_without_closer(self, tag: MarkerMatch, passed_closer: bool) -> None:
        self._source.seek(tag.start)  # If the call breaks here, the tag is still to be read.
        if passed_closer:
            raise BrokenCall("A value's closer is followed by stray text, so its end has two readings.")
        self._call.note("missing_closer")
        self._source.seek(tag.end)

    def _continuation(self) -> Steps[MarkerMatch | None]:
        """The tag after a value's closer, if it is one that may stand there."""
        tag: MarkerMatch = yield self._lexers.next_tag
        if tag.role is roles.EOF and self._source.finish == "length":
            raise missing("The rest of the call", tag)
        if tag.role is roles.SECTION_CLOSE:
            return tag if (yield from self._nothing_follows()) else None
        if tag.role is roles.OTHER:
            if (yield self._lexers.start_of_broken_tag):
                self._call.note("ambiguous_value")
            return None
        return None if tag.role is roles.SECTION_OPEN else tag

    def _nothing_follows(self) -> Steps[bool]:
        """Whether the turn ends here, or goes on with another call."""
        tag = yield self._lexers.next_tag
        self._source.seek(tag.start)
        if tag.role is roles.EOF:
            return not tag.text and self._source.finish == "stop"
        return tag.role in (roles.END, roles.SECTION_OPEN, roles.CALL_OPEN)

    def _closer_is_missing(self, tag: MarkerMatch) -> Steps[bool]:
        """Whether a value lacks its closer before this other tag. That takes more evidence than a closer does."""
        if tag.start < self._data_until:
            return False
        if tag.role is roles.ARGUMENT_OPEN:
            return self._is_next_argument(tag)
        needs_both_closers = tag.role is roles.CALL_CLOSE and self._lexers.has_section_closer
        if needs_both_closers:
            following = yield self._lexers.next_tag
            if following.role is not roles.SECTION_CLOSE:
                self._source.seek(following.start)
                if following.role is not roles.CALL_OPEN:
                    return False
                return (yield from self._no_closer_comes(ends_cleanly=True, may_stop=True))
        clean = yield from self._nothing_follows()
        return (yield from self._no_closer_comes(ends_cleanly=clean, may_stop=clean or needs_both_closers))

    def _is_next_argument(self, tag: MarkerMatch) -> bool:
        """Whether the tag stands where the writer would put it, and names an argument that is still to come."""
        if layout := self._lexers.layout.after:
            placed = tag.text.startswith(layout)
        else:
            placed = not self._source.before(tag.start, 1).isspace()
        return placed and tag.holes["key"] in self._call.schema.keys - self.keys

    def _no_closer_comes(self, *, ends_cleanly: bool, may_stop: bool) -> Steps[bool]:
        """Whether the turn stops, or another call's values begin, before a value's closer comes.

        With `ends_cleanly`, what was read looks just like the end of a call, so only a closer can refute it.
        """
        source = self._source
        limit = source.offset + (MAX_LOOKAHEAD if ends_cleanly else MAX_NOISE)
        while True:
            marker = yield Until(self._lexers.past_value, Channel(), limit)
            if marker.role is roles.CALL_OPEN:
                following = yield self._lexers.next_tag
                if following.role is roles.ARGUMENT_OPEN:
                    return True
                source.seek(following.start)
            elif marker.role is roles.LIMIT:
                return ends_cleanly
            elif marker.role is roles.EOF and source.finish == "stop":
                return may_stop
            elif marker.role is not roles.CALL_CLOSE or not ends_cleanly:
                self._data_until = marker.start - len(self._lexers.layout.after)
                return False
