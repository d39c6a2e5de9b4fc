"""Text cut into pieces of one kind, with marks between them. The page gets no offsets: JavaScript counts otherwise."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct


class Piece(Struct, omit_defaults=True):
    """Text, or with a `label` and no text, a mark."""

    kind: str
    text: str = ""
    label: str = ""


class Stretch(NamedTuple):
    kind: str
    start: int
    end: int


class Mark(NamedTuple):
    offset: int
    kind: str
    label: str


def pieces_of(text: str, stretches: Iterable[Stretch], marks: Iterable[Mark] = ()) -> list[Piece]:
    """The stretches are in order. Marks at one place keep their order."""
    waiting = deque(sorted(marks, key=lambda mark: mark.offset))
    pieces = []
    for kind, start, end in stretches:
        while waiting and waiting[0].offset < end:
            mark = waiting.popleft()
            if mark.offset > start:
                pieces.append(Piece(kind, text[start : mark.offset]))
                start = mark.offset
            pieces.append(Piece(mark.kind, label=mark.label))
        pieces.append(Piece(kind, text[start:end]))
    return pieces + [Piece(mark.kind, label=mark.label) for mark in waiting]
