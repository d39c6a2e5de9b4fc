"""A format's markers as nodes."""

import re
from collections.abc import Mapping
from functools import lru_cache

from toolwire.format.markers import Marker, holes, split_holes
from toolwire.grammar.tree import DIGIT, GAP, WORD, Markup, Node, choice, lexeme, one_of, repeat, sequence

_POSITION = lexeme(repeat(DIGIT, 1, 4))
_HOLES: dict[str, Node] = {"index": _POSITION, "number": _POSITION, "id": lexeme(repeat(WORD | one_of("-"), 1, 40))}
is_plain = re.compile(r"[\w.-]{1,128}").fullmatch  # Every format can carry such a name or key.
_LAYOUT = re.compile(r"\s*\n\s*")


@lru_cache(1024)
def _pieces(spelling: str) -> list[Node]:
    """Markup and layout, and each hole as its bare name."""
    pieces: list[Node] = []
    for position, part in enumerate(split_holes(spelling)):
        if position % 2:
            pieces.append(part)
        else:
            for line, text in enumerate(_LAYOUT.split(part)):
                pieces += [GAP] * bool(line) + [Markup(text)] * bool(text)
    return pieces


def spell(spelling: str, values: Mapping[str, Node] = {}) -> Node:
    """One spelling without the layout at its ends, and with `values` in its holes."""
    return sequence(*_filled(_pieces(spelling.strip()), values))


def _filled(pieces: list[Node], values: Mapping[str, Node]) -> list[Node]:
    return [values.get(piece, _HOLES.get(piece, "")) if type(piece) is str else piece for piece in pieces]


@lru_cache(1024)
def offered(marker: Marker) -> Marker:
    """The spellings that a model may choose from. Those that exist only to forgive noise are left out."""
    exact = [spelling for spelling in marker[1:] if {"any", "recipient"}.isdisjoint(holes(spelling))]
    return (*marker[:1], *exact)


def marker(spellings: Marker, values: Mapping[str, Node] = {}) -> Node:
    return lexeme(spelled(spellings, values))


def spelled(spellings: Marker, values: Mapping[str, Node]) -> Node:
    """Any of the offered spellings, to be part of a lexeme."""
    word = values.get("key") or values.get("name")
    if type(word) is str and not is_plain(word):
        # Between single quotes, the parser reads little more than a word.
        spellings = (*spellings[:1], *(spelling for spelling in spellings[1:] if "}'" not in spelling))
    return choice([sequence(*_filled(head, values), tails) for head, tails in _by_head(spellings)])


@lru_cache(1024)
def _by_head(spellings: Marker) -> list[tuple[list[Node], Node]]:
    """Spellings that differ only after their last hole share the part up to there, which is made for each tool."""
    tails: dict[str, list[Node]] = {}
    for spelling in map(str.strip, offered(spellings)):
        tail = split_holes(spelling)[-1]
        tails.setdefault(spelling.removesuffix(tail), []).append(sequence(*_pieces(tail)))
    return [(_pieces(head), choice(nodes)) for head, nodes in tails.items()]


def present(spellings: Marker) -> Marker:
    return tuple(spelling for spelling in spellings if spelling.strip())


def stems(*markers: Marker) -> Marker:
    """The literal text that each spelling starts with, up to its first hole or line break."""
    heads = (split_holes(spelling.strip())[0].partition("\n")[0].strip() for marker in markers for spelling in marker)
    return tuple(dict.fromkeys(filter(None, heads)))


def spaced(*items: Node) -> Node:
    """The items, each after a little optional whitespace."""
    return sequence(*[part for item in items if item != "" for part in (GAP, item)])
