"""Defusing a quoted control token, for a reader that takes only text: a zero-width space follows its first character.

Such a space is a *break*. A model may copy it, so `parsing.restoring` is told what to look for in the output.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from toolwire.format.tokens import ZERO_WIDTH_SPACE
from toolwire.model.prompt.guard import TokenSet
from toolwire.model.token_patterns import MAX_TOKEN

_SPACE = re.compile(ZERO_WIDTH_SPACE)


def defuse(text: str, quotes: Sequence[int]) -> str:
    """`quotes` are the offsets of the tokens."""
    cuts = [0, *(quote + 1 for quote in quotes), len(text)]
    return ZERO_WIDTH_SPACE.join([text[start:end] for start, end in pairwise(cuts)])


def find_defused(text: str, tokens: TokenSet) -> frozenset[str]:
    """For a prompt of which only the text is known. Any space that stands where a break would is taken for one."""
    breaks = [space for space in _spaces(text) if _token_round(text, space, tokens)]
    return defused_stretches(text, breaks, tokens)


def defused_stretches(text: str, breaks: Collection[int], tokens: TokenSet) -> frozenset[str]:
    """What tells a copy of a break from a zero-width space that a message brought.

    The character before it is enough, and finds the copy of half a token too. The whole token is needed only where a
    message has a space of its own after that character.
    """
    if not breaks:
        return frozenset()
    ambiguous = {text[space - 1] for space in set(_spaces(text)).difference(breaks)}
    stretches = set()
    for space in breaks:
        first = text[space - 1]
        rest = _token_round(text, space, tokens)[1:] if first in ambiguous else ""
        stretches.add(first + ZERO_WIDTH_SPACE + rest)
    return frozenset(stretches)


def _spaces(text: str) -> Iterator[int]:
    """Not one at the very start, which follows no character."""
    return (found.start() for found in _SPACE.finditer(text, 1))


def _token_round(text: str, space: int, tokens: TokenSet) -> str:
    """The token that the space stands in, after its first character. Empty if there is none."""
    return tokens.at_start(text[space - 1 : space + MAX_TOKEN].replace(ZERO_WIDTH_SPACE, ""))
