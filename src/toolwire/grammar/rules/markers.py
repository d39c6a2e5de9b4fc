"""A format's markers as nodes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from toolwire.format.headers import has_name_headers
from toolwire.format.markers import Marker, exact_stems, holes, split_holes, split_layout
from toolwire.format.spec import Format
from toolwire.grammar.tree import (
    DIGIT,
    EMPTY,
    GAP,
    WORD_CHAR,
    MarkerText,
    Node,
    concat,
    either,
    lexeme,
    one_of,
    repeat,
)

is_plain_word = re.compile(r"[\w.-]{1,128}").fullmatch  # Every format can carry such a name or key.

ANY_ID = lexeme(repeat(WORD_CHAR | one_of("-"), 1, 40))
_POSITION = lexeme(repeat(DIGIT, 1, 4))
_DEFAULT_VALUES: Mapping[str, Node] = {"index": _POSITION, "number": _POSITION, "id": ANY_ID}
_FORGIVING_HOLES = {"any", "recipient"}


@dataclass(frozen=True, slots=True)
class _Hole:
    name: str


class _Family(NamedTuple):
    """Spellings that differ only after their last hole. The head is filled for each tool, and the tails are shared."""

    head: list[Node | _Hole]
    tails: Node


@lru_cache(1024)
def offered(marker: Marker) -> Marker:
    """The spellings that a model may choose from. Those that exist only to forgive noise are left out."""
    exact = [spelling for spelling in marker[1:] if _FORGIVING_HOLES.isdisjoint(holes(spelling))]
    return (*marker[:1], *exact)


def marker_lexeme(marker: Marker, values: Mapping[str, Node] = {}) -> Node:
    return lexeme(any_spelling(marker, values))


def any_spelling(marker: Marker, values: Mapping[str, Node]) -> Node:
    """Any of the offered spellings, to be part of a lexeme."""
    word = values.get("key") or values.get("name")
    if type(word) is str and not is_plain_word(word):
        # Between single quotes, the parser reads little more than a word.
        marker = (*marker[:1], *(spelling for spelling in marker[1:] if "}'" not in spelling))
    return either([concat(*_filled(head, values), tails) for head, tails in _families(marker)])


def one_spelling(spelling: str, values: Mapping[str, Node]) -> Node:
    """A spelling without the layout at its ends."""
    return concat(*_filled(_pieces(spelling.strip()), values))


def spaced(*items: Node) -> Node:
    """The items, each after a little optional whitespace."""
    return concat(*[part for item in items if item for part in (GAP, item)])


def before_call(format: Format) -> Node:
    """The layout before a turn's calls. Where their header is a name, a line break would make them an answer."""
    return EMPTY if has_name_headers(format) else GAP


def next_message(format: Format, closed_by: Marker) -> Node:
    """What leads from a part of the turn, which `closed_by` closed, to the next part's header."""
    if not format.routed:
        return EMPTY
    opener = marker_lexeme(format.message.open)
    if set(exact_stems(closed_by)).isdisjoint(exact_stems(format.message.close)):
        return spaced(marker_lexeme(format.message.close), opener)
    return spaced(opener)


@lru_cache(1024)
def _families(marker: Marker) -> list[_Family]:
    tails: dict[str, list[Node]] = {}
    for spelling in map(str.strip, offered(marker)):
        tail = split_holes(spelling)[-1]
        tails.setdefault(spelling.removesuffix(tail), []).append(concat(*_filled(_pieces(tail), {})))
    return [_Family(_pieces(head), either(nodes)) for head, nodes in tails.items()]


@lru_cache(1024)
def _pieces(spelling: str) -> list[Node | _Hole]:
    pieces: list[Node | _Hole] = []
    for position, part in enumerate(split_holes(spelling)):
        if position % 2:
            pieces.append(_Hole(part))
            continue
        for line, text in enumerate(split_layout(part)):
            if line:
                pieces.append(GAP)
            if text:
                pieces.append(MarkerText(text))
    return pieces


def _filled(pieces: list[Node | _Hole], values: Mapping[str, Node]) -> list[Node]:
    return [
        values.get(piece.name, _DEFAULT_VALUES.get(piece.name, EMPTY)) if isinstance(piece, _Hole) else piece
        for piece in pieces
    ]
