"""The one small tree that formats and schemas are lowered to, and that each backend's text is printed from.

A plain `str` is literal text. The empty one is the only node that is false, and the constructors drop it, so an absent
marker needs no special case. Nodes with children compare by identity, so a printer writes a shared one once.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Final, TypeAlias

_LAST_CHARACTER = 0x10FFFF
_SUFFIXES = {(0, 1): "?", (0, None): "*", (1, None): "+"}


@dataclass(frozen=True, slots=True)
class CharClass:
    """One character out of these sorted, inclusive ranges."""

    ranges: tuple[tuple[int, int], ...]

    def __or__(self, other: "CharClass") -> "CharClass":
        merged: list[tuple[int, int]] = []
        for low, high in sorted(self.ranges + other.ranges):
            if merged and low <= merged[-1][1] + 1:
                merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
            else:
                merged.append((low, high))
        return CharClass(tuple(merged))

    def __invert__(self) -> "CharClass":
        starts = (0, *(high + 1 for _, high in self.ranges))
        ends = (*(low - 1 for low, _ in self.ranges), _LAST_CHARACTER)
        return CharClass(tuple((low, high) for low, high in zip(starts, ends, strict=True) if low <= high))

    def __sub__(self, other: "CharClass") -> "CharClass":
        return ~(~self | other)

    def __contains__(self, character: str) -> bool:
        code = ord(character)
        return any(low <= code <= high for low, high in self.ranges)

    def __str__(self) -> str:
        """The class in brackets, as regexes and GBNF both spell it."""
        if self.ranges == ((0, _LAST_CHARACTER),):
            return r"[\u0000-" + chr(_LAST_CHARACTER) + "]"
        if self.ranges[-1][1] == _LAST_CHARACTER:
            return f"[^{_list_ranges(~self)}]"
        return f"[{_list_ranges(self)}]"


def _list_ranges(chars: CharClass) -> str:
    return "".join(
        _in_class(low) if low == high else f"{_in_class(low)}-{_in_class(high)}" for low, high in chars.ranges
    )


def _in_class(code: int) -> str:
    character = chr(code)
    if code > 0xFFFF or (character.isascii() and character.isalnum()):
        return character
    return f"\\u{code:04x}"


@dataclass(eq=False, slots=True)
class MarkerText:
    """Literal text of the format's own. Unlike a user's text, it may stand for special tokens."""

    text: str


@dataclass(frozen=True, slots=True)
class FreeText:
    """Any text in which none of `excludes` occurs. It stands in a `Lexeme` with what ends it, or in a `TextUntil`."""

    excludes: tuple[str, ...]
    longest: int | None = None
    chars: CharClass | None = None  # Narrows the characters. Only inside a `Rule`.


@dataclass(eq=False, slots=True)
class TextUntil:
    """Free text, and then a part that begins with one of the strings which that text excludes."""

    text: FreeText
    then: "Node"


@dataclass(eq=False, slots=True)
class CompiledJson:
    """A JSON value, left to the backend's own schema compiler."""

    schema: dict[str, Any]


@dataclass(eq=False, slots=True)
class Concat:
    items: tuple["Node", ...]


@dataclass(eq=False, slots=True)
class Either:
    options: tuple["Node", ...]


@dataclass(eq=False, slots=True)
class Repeat:
    item: "Node"
    least: int = 0
    most: int | None = None
    is_soft: bool = False  # `most` only keeps a small model from running on, so a backend may drop it.

    @property
    def suffix(self) -> str:
        """The count as regexes, Lark and GBNF all spell it."""
        if short := _SUFFIXES.get((self.least, self.most)):
            return short
        return f"{{{self.least},}}" if self.most is None else f"{{{self.least},{self.most}}}"


@dataclass(eq=False, slots=True)
class Lexeme:
    """A stretch with no `Rule` or `CompiledJson` in it, to be matched as one piece.

    llguidance lexes greedily and never backs up: a short match is lost as soon as a longer one can go on. So two
    stretches that may start alike must each reach the character that tells them apart.
    """

    item: "Node"


@dataclass(eq=False, slots=True)
class Rule:
    """A part with a name of its own, which may therefore hold itself. It holds no `CompiledJson`."""

    body: "Node" = ""


Node: TypeAlias = (
    str | CharClass | MarkerText | FreeText | TextUntil | CompiledJson | Concat | Either | Repeat | Lexeme | Rule
)

EMPTY: Final = ""


def concat(*items: Node) -> Node:
    if EMPTY in items:
        items = tuple(filter(None, items))
    if len(items) > 1:
        return Concat(items)
    return items[0] if items else EMPTY


def either(options: Iterable[Node]) -> Node:
    kept = [*options]
    if len(kept) == 1:  # By far the commonest case.
        return kept[0]
    kept = [*dict.fromkeys(kept)]
    if EMPTY in kept:
        return optional(either(filter(None, kept)))
    if len(kept) > 1:
        return Either(tuple(kept))
    return kept[0] if kept else EMPTY


def repeat(item: Node, least: int = 0, most: int | None = None) -> Node:
    if not item or most == 0:
        return EMPTY
    return item if least == most == 1 else Repeat(item, least, most)


def exactly(count: int, item: Node) -> Node:
    return repeat(item, count, count)


def optional(item: Node) -> Node:
    return Repeat(item, 0, 1) if item else EMPTY


def lexeme(*items: Node) -> Node:
    item = concat(*items)
    return item if isinstance(item, (str, Lexeme)) else Lexeme(item)


def one_of(characters: str) -> CharClass:
    # The union sorts and merges the ranges.
    return CharClass(()) | CharClass(tuple((ord(character), ord(character)) for character in characters))


def char_range(low: str, high: str) -> CharClass:
    return CharClass(((ord(low), ord(high)),))


ANY_CHAR = ~CharClass(())
DIGIT = char_range("0", "9")
LETTER = char_range("a", "z") | char_range("A", "Z") | one_of("_")
WORD_CHAR = LETTER | DIGIT

# Whitespace is bounded, since a small model that may write it without end will.
BLANK = one_of(" \t\n")
LONGEST_INDENT = 20
GAP = optional(Lexeme(Repeat(BLANK, 1, 8)))  # Between markers.
INDENT = optional(Lexeme(Repeat(BLANK, 1, LONGEST_INDENT)))  # Inside a literal.
