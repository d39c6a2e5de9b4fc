"""How far a call with raw values may reach. Its values may hold its own closers, and whole calls too."""

from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from toolwire.format.markers import stems
from toolwire.format.pieces import element_stems
from toolwire.parsing.limits import MAX_HELD, MAX_LAYOUT, MAX_LOOKAHEAD
from toolwire.parsing.options import SpelledOut
from toolwire.parsing.recovery.framing import QUOTE_REACH, follows_words, may_be_quoted
from toolwire.parsing.recovery.tags import TagFinder
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.channels import Channel
from toolwire.parsing.scan.lexer import Lexer, MarkerMatch
from toolwire.parsing.scan.scanners import Expect, Steps, Until
from toolwire.parsing.scan.source import Source


class Extent(NamedTuple):
    """Text that surely holds all of a call's values."""

    start: int
    text: str
    is_cut: bool
    last_closer: int | None  # The offset after the last closer of a call in it.
    spelled_out: SpelledOut | None


class _Ending(Enum):
    SOUND = auto()
    LIKELY = auto()  # Only a value's closer that comes soon can show that the call goes on.
    UNLIKELY = auto()  # It ends the call only if no value's closer ever comes.


class _Nesting:
    """Counts the calls that are open, this one and any that its values show, and says how far to read."""

    def __init__(self, source: Source, limit: int) -> None:
        self.limit = limit
        self.open_calls = 1
        self.value_closer: MarkerMatch | None = None  # The latest.
        self.last_closer: int | None = None
        self._source = source
        self._furthest = limit
        self._after_mention = False  # A call's opener stood in a sentence. It opens one only if an argument follows.

    def add(self, marker: MarkerMatch) -> None:
        role = marker.role
        is_mention = role is roles.CALL_OPEN and follows_words(self._source.before(marker.start, 8))
        if (role is roles.CALL_OPEN and not is_mention) or (role is roles.ARGUMENT_OPEN and self._after_mention):
            self.open_calls += 1
        elif role is roles.ARGUMENT_CLOSE:
            self.value_closer = marker
            if self.open_calls == 0:  # So the closer before was a value's text, and the call goes on.
                self.open_calls = 1
                self.limit = self._furthest
        elif role is roles.CALL_CLOSE:
            self.open_calls = max(0, self.open_calls - 1)
            self.last_closer = marker.end
        self._after_mention = is_mention


def read_extent(source: Source, finder: TagFinder, spelled_out: SpelledOut | None = None) -> Steps[Extent]:
    """Reads up to closers that end the call soundly. Past any others it looks on, in case they are a value's text."""
    start = source.offset
    lexer = _extent_lexer(finder)
    nesting = _Nesting(source, limit=start + MAX_HELD)
    while (marker := (yield Until(lexer, Channel(), nesting.limit))).role not in (roles.EOF, roles.LIMIT):
        if spelled_out and spelled_out(marker.start, marker.end):
            continue
        nesting.add(marker)
        if marker.role is roles.CALL_CLOSE and nesting.open_calls == 0:
            ending = yield from _judge_ending(source, finder, nesting.value_closer, marker)
            if ending is _Ending.SOUND:
                break
            if ending is _Ending.LIKELY:
                nesting.limit = min(nesting.limit, marker.end + MAX_LOOKAHEAD)
    is_cut = source.finish == "length" and marker.role is roles.EOF
    return Extent(start, source.slice(start, source.offset), is_cut, nesting.last_closer, spelled_out)


def _judge_ending(
    source: Source, finder: TagFinder, value_closer: MarkerMatch | None, closer: MarkerMatch
) -> Steps[_Ending]:
    """For the closer of a call, going by what stands right before and after it."""
    gap = source.slice(max(value_closer.end, closer.start - MAX_LAYOUT), closer.start) if value_closer else ""
    closes_value = value_closer is not None and not gap.strip()
    is_sound = value_closer and closes_value and not may_be_quoted(source.before(value_closer.start, QUOTE_REACH))
    if is_sound and not any(finder.syntax.section.close):
        return _Ending.SOUND
    following = yield Expect(_extent_lexer(finder))
    is_next_call = following.text in stems(finder.syntax.call.open)
    goes_on_as_usual = is_next_call or following.role in (roles.SECTION_CLOSE, roles.END)
    if is_sound and goes_on_as_usual:
        return _Ending.SOUND
    source.seek(closer.end)
    return _Ending.LIKELY if closes_value or goes_on_as_usual else _Ending.UNLIKELY


@lru_cache(maxsize=256)
def _extent_lexer(finder: TagFinder) -> Lexer:
    call = finder.syntax.call
    return Lexer(
        {
            roles.CALL_CLOSE: call.close[:1],
            roles.SECTION_CLOSE: finder.syntax.section.close,
            roles.CALL_OPEN: stems(call.open) + element_stems(call.close),
            roles.ARGUMENT_CLOSE: finder.body.argument.close,
            roles.ARGUMENT_OPEN: finder.body.argument.open,
            roles.END: finder.turn_ends,
        }
    )
