"""How much of their start two sequences have in common, found without a step of Python for each item."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import compress, count
from operator import ne
from typing import AnyStr

_BLOCK = 16_384  # Characters.


def shared_items(one: Sequence[object], other: Sequence[object]) -> int:
    return next(compress(count(), map(ne, one, other)), min(len(one), len(other)))


def shared_characters(one: AnyStr, other: AnyStr) -> int:
    length = min(len(one), len(other))
    if one.startswith(other):  # As when a conversation goes on. This copies nothing.
        return length
    for start in range(0, length, _BLOCK):
        block = one[start : min(start + _BLOCK, length)]
        if not other.startswith(block, start):
            sizes = range(1, len(block) + 1)
            return start + bisect_left(sizes, True, key=lambda size: not other.startswith(block[:size], start))
    return length
