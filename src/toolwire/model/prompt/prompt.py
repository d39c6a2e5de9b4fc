"""A prompt, which remembers where each stretch of it came from."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from toolwire.messages.message import Note
from toolwire.model.prompt.guard import Guard
from toolwire.model.template import traced
from toolwire.model.template.traced import BREAK, ZERO_WIDTH_SPACE, Origin


class Segment(NamedTuple):
    text: str
    origin: Origin | None  # None for the template's own text, and for toolwire's.

    @property
    def message(self) -> int | None:
        """The index of the message that it came from."""
        return self.origin.message if self.origin else None

    @property
    def trusted(self) -> bool:
        return self.origin is None or self.origin.trusted


class Prompt:
    """`text` is safe for any tokenizer: a zero-width space follows the first character of each quoted control token.

    `exact_text` has none. It is for a reader that heeds `quotes`, as `Tokenizer.encode_prompt` does.
    """

    __slots__ = ("exact_text", "notes", "quotes", "segments", "text")

    def __init__(self, segments: Sequence[Segment], guard: Guard, notes: Sequence[Note]) -> None:
        self.segments = segments
        self.notes = notes
        self.exact_text = "".join([segment.text for segment in segments])
        self.quotes = _find_quotes(self.exact_text, segments, guard)
        self.text = _defused(self.exact_text, self.quotes) if self.quotes else self.exact_text


def _defused(text: str, quotes: Sequence[int]) -> str:
    cuts = [0, *(quote + 1 for quote in quotes), len(text)]
    return ZERO_WIDTH_SPACE.join([text[start:end] for start, end in pairwise(cuts)])


def segments_of(rendered: str) -> list[Segment]:
    """Without the breaks, and with neighbours of one origin joined."""
    plain = str.__str__(rendered)
    segments = []
    pieces: list[str] = []
    current = None
    for start, end, origin in traced.stretches(rendered):
        if origin is BREAK or start == end:
            continue
        if pieces and origin is not current:
            segments.append(Segment("".join(pieces), current))
            pieces.clear()
        pieces.append(plain[start:end])
        current = origin
    if pieces:
        segments.append(Segment("".join(pieces), current))
    return segments


def _find_quotes(text: str, segments: Sequence[Segment], guard: Guard) -> list[int]:
    """The offsets in `text` of the control tokens that are only text.

    The finished text is searched, so a token is found however the template put it together. Untrusted text may supply
    no part of a token. Trusted text may, as when an option picks one, but not all of it.
    """
    ends = list(accumulate(len(segment.text) for segment in segments))
    quotes = []
    first = 0
    for start, end in guard.in_untrusted.find(text):
        while ends[first] <= start:
            first += 1
        last = first
        while ends[last] < end:
            last += 1
        if first == last and segments[first].origin is None:
            continue  # Most tokens are the template's own.
        spanned = segments[first : last + 1]
        untrusted = not all(segment.trusted for segment in spanned)
        if untrusted or (all(segment.origin for segment in spanned) and guard.in_trusted.starts_at(text, start)):
            quotes.append(start)
    return quotes
