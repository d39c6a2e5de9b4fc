"""Where the template's text between two messages stops closing the first and begins to open the second.

A trace says which text a message supplied, and not which of the template's belongs with it. This goes by the control
tokens and how they are spelled. It only decides under which title text is shown, so a wrong guess loses none.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from toolwire.format.markers import literals
from toolwire.format.spec import Format
from toolwire.model.prompt.prompt import ControlToken

_CLOSER = re.compile(r"^[<\[]/|(?<![a-z])(?:end|eo[mst])|^<[^|]+\|>$", re.IGNORECASE)
_NAMED = re.compile(r"\w")  # Any other is a quote, which neither opens nor closes a message.
_LINE_BREAKS = re.compile(r"\n*")
_SPACE = re.compile(r"\s*")
_MAX_LABEL = 64  # Characters between two tokens of one header, such as a role's name.


class _Token(NamedTuple):
    start: int
    end: int
    is_turn_token: bool
    closes: bool


class Borders:
    def __init__(self, text: str, tokens: Sequence[ControlToken], format: Format) -> None:
        """`tokens` are the real ones, in order."""
        self._text = text
        self._tokens = list(_classified(text, tokens, format))

    def between(self, start: int, end: int, empty_messages: int) -> list[int]:
        """Where each of some empty messages begins, as far as those can be found, and last where the next one does."""
        last = self._header(start, end)
        if last is None:
            return [self._after_tokens(start, end)]
        borders = [last]
        while len(borders) <= empty_messages and (border := self._header(start, borders[0])) is not None:
            borders.insert(0, border)
        header = self._within(last, end)
        closers = [token for token in header if token.closes]
        if len(borders) > 1 or not closers:
            return borders
        after_closers = self._after_tokens(last, closers[-1].end)
        if empty_messages:  # The header was the empty one's.
            return [last, after_closers]
        return borders if header[0].is_turn_token else [after_closers]  # Markup that is closed again is an example.

    def _header(self, start: int, end: int) -> int | None:
        """The start of the last run of openers. Markup counts only where no turn opens."""
        tokens = self._within(start, end)
        opens_turn = any(token.is_turn_token and not token.closes for token in tokens)
        header = None
        for token in reversed(tokens):
            if header is not None and (token.closes or header - token.end > _MAX_LABEL):
                break
            if not token.closes and token.is_turn_token == opens_turn:
                header = token.start
        return header

    def _after_tokens(self, start: int, end: int) -> int:
        tokens = self._within(start, end)
        return _end_of(_LINE_BREAKS, self._text, tokens[-1].end if tokens else start, end)

    def _within(self, start: int, end: int) -> list[_Token]:
        tokens = self._tokens[bisect_left(self._tokens, (start,)) : bisect_left(self._tokens, (end,))]
        return [token for token in tokens if token.end <= end]


def _classified(text: str, tokens: Sequence[ControlToken], format: Format) -> Iterator[_Token]:
    turn_ends = frozenset(literals(format.end, format.message.close))
    turn_starts = {token.start for token in tokens if token.is_turn_token}
    # A header may hold an empty thought.
    thought = () if format.routed else literals(format.reasoning.open, format.reasoning.close)
    passed_over = {marker.strip() for marker in thought}
    for start, end, is_turn_token in tokens:
        spelling = text[start:end]
        if _NAMED.search(spelling) and spelling not in passed_over:
            # In some formats a turn ends at the next one's opener. A true end has an opener straight after it.
            ends_turn = spelling in turn_ends and _end_of(_SPACE, text, end, len(text)) in turn_starts
            yield _Token(start, end, is_turn_token, closes=ends_turn or bool(_CLOSER.search(spelling)))


def _end_of(run: re.Pattern[str], text: str, start: int, end: int) -> int:
    found = run.match(text, start, end)
    return found.end() if found else start
