"""A prompt, which remembers where each stretch of it came from."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from copy import copy
from itertools import accumulate
from operator import itemgetter
from sys import getsizeof
from typing import NamedTuple

from toolwire.messages.images import Image
from toolwire.messages.message import Note, Role
from toolwire.model.prompt.defusing import defuse, defused_stretches
from toolwire.model.prompt.guard import Guard
from toolwire.model.sharing import shared_characters, shared_items
from toolwire.model.template import traced
from toolwire.model.template.memo import RUN_SIZE
from toolwire.model.template.traced import BREAK, Origin
from toolwire.model.token_ids import TokenIds
from toolwire.model.token_patterns import MAX_TOKEN

SURROGATE = re.compile("[\ud800-\udfff]")
_QUOTE_SIZE = 40  # Bytes.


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


class ControlToken(NamedTuple):
    start: int
    end: int
    is_turn_token: bool  # Otherwise it is markup, which stands inside a turn.


class Prompt:
    """`text` is safe for any tokenizer: a zero-width space follows the first character of each quoted control token.

    `exact_text` has none. It is for a reader that heeds `quotes`, as `Tokenizer.encode_after` does.

    `text` holds `image_placeholder` once for each of the `images`, in their order.
    """

    def __init__(
        self,
        rendered: str,
        guard: Guard,
        notes: Sequence[Note],
        images: Sequence[Image] = (),
        image_placeholder: str = "",
        earlier: "Prompt | None" = None,
    ) -> None:
        """`rendered` has its trace. What it shares with an `earlier` prompt of this guard is not searched again."""
        self.images = images
        self.image_placeholder = image_placeholder
        self.notes = list(notes)
        self.ids: TokenIds | None = None  # Whoever has the tokenizer fills them in.
        self.roles: Sequence[Role] = ()  # Of the messages that its segments name, likewise.
        self._guard = guard
        rendered = traced.without_breaks(rendered)
        self._runs = traced.runs_of(rendered)
        self.exact_text = str.__str__(rendered)

        shared = shared_characters(self.exact_text, earlier.exact_text) if earlier else 0
        if not _is_encodable(self.exact_text[shared:]):
            self.notes.append("Lone surrogates in the conversation were replaced by U+FFFD.")
            self.exact_text = SURROGATE.sub("\ufffd", self.exact_text)
        self.quotes: list[int] = self._find_quotes(earlier, shared)
        self.text = defuse(self.exact_text, self.quotes) if self.quotes else self.exact_text

    @property
    def traced(self) -> str:
        """`exact_text` with its trace."""
        return traced.with_runs(self.exact_text, self._runs)

    @property
    def segments(self) -> list[Segment]:
        return segments_of(self.traced)

    @property
    def control_tokens(self) -> list[ControlToken]:
        """In `exact_text`, without any that begin inside another. Those at one of the `quotes` are only text."""
        tokens: list[ControlToken] = []
        for start, end in self._guard.in_untrusted.find(self.exact_text):
            if not tokens or start >= tokens[-1].end:
                tokens.append(ControlToken(start, end, self._guard.in_trusted.starts_at(self.exact_text, start)))
        return tokens

    @property
    def origins(self) -> set[Origin]:
        """Those of which the prompt shows some text."""
        return set(filter(None, map(itemgetter(1), self._runs)))

    @property
    def size(self) -> int:
        """In bytes, without the ids."""
        texts = getsizeof(self.exact_text) + (getsizeof(self.text) if self.quotes else 0)
        return texts + RUN_SIZE * len(self._runs) + _QUOTE_SIZE * len(self.quotes)

    def without_text(self) -> "Prompt":
        """A copy for a holder that keeps the text elsewhere. It is of no use but for `with_text`."""
        hollow = copy(self)
        hollow.exact_text = hollow.text = ""
        return hollow

    def with_text(self, exact_text: str) -> "Prompt":
        whole = copy(self)
        whole.exact_text = exact_text
        whole.text = defuse(exact_text, self.quotes) if self.quotes else exact_text
        return whole

    @property
    def breaks(self) -> list[int]:
        """The offsets in `text` of the zero-width spaces that `exact_text` lacks."""
        return [quote + 1 + count for count, quote in enumerate(self.quotes)]

    @property
    def defused(self) -> frozenset[str]:
        """The stretches of `text` round its breaks, by which a copy is found in the model's output."""
        return defused_stretches(self.text, self.breaks, self._guard.in_untrusted)

    def _find_quotes(self, earlier: "Prompt | None", shared: int) -> list[int]:
        """The offsets in `exact_text` of the control tokens that are only text.

        The finished text is searched, so a token is found however the template put it together. Untrusted text may
        supply no part of a token. Trusted text may, as when an option picks one, but not all of it.
        """
        text = self.exact_text
        ends = list(accumulate(map(itemgetter(0), self._runs)))
        known = 0
        quotes = []
        if earlier and (same_runs := shared_items(self._runs, earlier._runs)):
            known = max(min(shared, ends[same_runs - 1]) - MAX_TOKEN - 1, 0)
            quotes = earlier.quotes[: bisect_left(earlier.quotes, known)]
        for start, end in self._guard.in_untrusted.find(text, known):
            spanned = self._runs[bisect_right(ends, start) : bisect_left(ends, end) + 1]
            if len(spanned) == 1 and spanned[0][1] is None:
                continue  # Most tokens are the template's own.
            origins = [origin for length, origin in spanned if length]
            untrusted = any(origin and not origin.trusted for origin in origins)
            if untrusted or (all(origins) and self._guard.in_trusted.starts_at(text, start)):
                quotes.append(start)
        return quotes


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


def _is_encodable(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True
