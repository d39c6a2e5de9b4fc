"""The one small tree that formats and schemas are lowered to, and that each syntax is printed from.

A plain `str` is literal text. Nodes compare by identity, so a printer writes a shared one once.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

LAST_CHARACTER = 0x10FFFF
_SUFFIXES = {(0, 1): "?", (0, None): "*", (1, None): "+"}


@dataclass(frozen=True, slots=True)
class Chars:
    """One character out of these sorted, inclusive ranges."""

    ranges: tuple[tuple[int, int], ...]

    def __or__(self, other: "Chars") -> "Chars":
        merged: list[tuple[int, int]] = []
        for low, high in sorted(self.ranges + other.ranges):
            if merged and low <= merged[-1][1] + 1:
                merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
            else:
                merged.append((low, high))
        return Chars(tuple(merged))

    def __invert__(self) -> "Chars":
        starts = (0, *(high + 1 for _, high in self.ranges))
        ends = (*(low - 1 for low, _ in self.ranges), LAST_CHARACTER)
        return Chars(tuple((low, high) for low, high in zip(starts, ends, strict=True) if low <= high))

    def __sub__(self, other: "Chars") -> "Chars":
        return ~(~self | other)

    def __contains__(self, character: str) -> bool:
        return any(low <= ord(character) <= high for low, high in self.ranges)

    def __str__(self) -> str:
        """The class in brackets, as regexes and GBNF both spell it."""
        if self.ranges == ((0, LAST_CHARACTER),):
            return r"[\u0000-" + chr(LAST_CHARACTER) + "]"
        negated = self.ranges[-1][1] == LAST_CHARACTER
        ranges = (~self if negated else self).ranges
        listed = "".join(_escape(low) if low == high else f"{_escape(low)}-{_escape(high)}" for low, high in ranges)
        return f"[^{listed}]" if negated else f"[{listed}]"


def _escape(code: int) -> str:
    character = chr(code)
    return character if code > 0xFFFF or (character.isascii() and character.isalnum()) else f"\\u{code:04x}"


@dataclass(eq=False, slots=True)
class Markup:
    """Literal text of the format's own. Unlike a user's text, it may stand for special tokens."""

    text: str


@dataclass(frozen=True, slots=True)
class Text:
    """Free text in which none of `excludes` occurs. It stands in a `Lexeme` with what ends it, or in `Prose`."""

    excludes: tuple[str, ...]
    longest: int | None = None
    chars: Chars | None = None  # Narrows the characters. Only inside a `Rule`.


@dataclass(eq=False, slots=True)
class Prose:
    """Free text, and then a part that begins with one of the strings which that text excludes."""

    text: Text
    then: "Node"


@dataclass(eq=False, slots=True)
class Json:
    """A JSON value, left to the backend's own schema compiler."""

    schema: dict[str, Any]


@dataclass(eq=False, slots=True)
class Sequence:
    items: tuple["Node", ...]


@dataclass(eq=False, slots=True)
class Choice:
    options: tuple["Node", ...]


@dataclass(eq=False, slots=True)
class Repeat:
    item: "Node"
    least: int = 0
    most: int | None = None

    @property
    def suffix(self) -> str:
        return _SUFFIXES.get((self.least, self.most)) or f"{{{self.least},{'' if self.most is None else self.most}}}"


@dataclass(eq=False, slots=True)
class Lexeme:
    """A stretch with no `Rule` or `Json` in it, to be matched as one piece.

    llguidance lexes greedily and never backs up: a short match is lost as soon as a longer one can go on. So two
    stretches that may start alike must each reach the character that tells them apart.
    """

    item: "Node"


@dataclass(eq=False, slots=True)
class Rule:
    """A part with a name of its own, which may therefore hold itself. It holds no `Json`."""

    body: "Node" = ""


Node: TypeAlias = str | Chars | Markup | Text | Prose | Json | Sequence | Choice | Repeat | Lexeme | Rule


def sequence(*items: Node) -> Node:
    if "" in items:
        items = tuple(filter(None, items))
    return Sequence(items) if len(items) > 1 else items[0] if items else ""


def choice(options: Iterable[Node]) -> Node:
    kept = [*options]
    if len(kept) == 1:
        return kept[0]
    kept = [*dict.fromkeys(kept)]
    if "" in kept:
        return optional(choice(filter(None, kept)))
    return Choice(tuple(kept)) if len(kept) > 1 else next(iter(kept), "")


def repeat(item: Node, least: int = 0, most: int | None = None) -> Node:
    if item == "" or most == 0:
        return ""
    return item if least == most == 1 else Repeat(item, least, most)


def optional(item: Node) -> Node:
    return repeat(item, 0, 1)


def lexeme(*items: Node) -> Node:
    item = sequence(*items)
    return item if isinstance(item, (str, Lexeme)) else Lexeme(item)


def one_of(characters: str) -> Chars:
    return Chars(()) | Chars(tuple((ord(character), ord(character)) for character in characters))


def span(low: str, high: str) -> Chars:
    return Chars(((ord(low), ord(high)),))


ANY = ~Chars(())
DIGIT = span("0", "9")
LETTER = span("a", "z") | span("A", "Z") | one_of("_")
WORD = LETTER | DIGIT

# Whitespace is bounded, since a small model that may write it without end will.
BLANK = one_of(" \t\n")
LONGEST_INDENT = 20
GAP = optional(Lexeme(Repeat(BLANK, 1, 8)))  # Between markers.
INDENT = optional(Lexeme(Repeat(BLANK, 1, LONGEST_INDENT)))  # Inside a literal.
