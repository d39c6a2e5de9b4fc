"""The markers of one state, compiled into patterns for whole markers and for their beginnings at the end of input."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property

from toolwire.format.markers import Marker, split_holes
from toolwire.parsing.escaping import ESCAPED, escape
from toolwire.parsing.lane import Lane
from toolwire.parsing.limits import MAX_LAYOUT, MAX_NAME

_NOT_IN_WORDS = r"""\s<>\[\]{}()"'`,;="""
_IN_NAMES = re.compile(r"[\w.:/-]+")
_PADDING = rf"\s{{0,{MAX_LAYOUT}}}"


class Hit:
    """What a reader found: a marker's role, text and holes, and the offset at which it starts."""

    __slots__ = ("holes", "role", "start", "text")

    def __init__(self, role: str, start: int, text: str = "", holes: Mapping[str, str] = {}) -> None:
        self.role = role
        self.start = start
        self.text = text
        self.holes = holes

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def stem(spelling: str) -> str:
    """The literal text that a spelling starts with."""
    return split_holes(spelling.strip())[0].strip()


class Markers:
    """Spellings by role. Where several match at one place, the one with the most literal text wins.

    No hole runs into one of the `barriers`. `framing` is whitespace that counts as part of a marker that it precedes.
    """

    def __init__(self, roles: Mapping[str, Marker], barriers: Marker = (), framing: str = "") -> None:
        spellings: dict[str, str] = {}
        for role, marker in roles.items():
            for spelling in filter(None, map(str.strip, marker)):
                spellings.setdefault(spelling, role)
        wholes, beginnings, firsts = [], [], set(framing[:1])
        self._groups: dict[int | None, tuple[str, list[str]]] = {}
        self._width = groups = 0
        for spelling in sorted(spellings, key=lambda spelling: -len("".join(split_holes(spelling)[::2]))):
            parts = split_holes(spelling)
            named = [hole for hole in parts[1::2] if hole != "any"]
            for lead in {framing, ""}:
                atoms = [*map(re.escape, lead), *_atoms(parts, barriers)]
                # The empty group tells which spelling matched, and keeps the literal first for a fast search.
                wholes.append("".join(atoms) + "()")
                groups += len(named) + 1
                self._groups[groups] = spellings[spelling], named
                if len(atoms) > 1:
                    beginnings.append(atoms[0] + "".join(rf"(?:{atom}|\Z)" for atom in atoms[1:-1]) + r"\Z")
            firsts.add(spelling[0])
            stretch = len(re.findall(r"\s+", spelling)) * MAX_LAYOUT + len(parts) // 2 * (MAX_NAME + 2 * MAX_LAYOUT)
            self._width = max(self._width, len(framing) + len(spelling) + stretch)
        self.whole = re.compile("|".join(wholes) or "(?!)")
        # Framing is common in text, so searching for it would be slow. It is looked for once a marker is found.
        self._framing, self._unframed = framing, Markers(roles, barriers).whole if framing else self.whole
        self.beginning = re.compile("|".join(beginnings) or "(?!)")
        self._firsts = "".join(sorted(firsts)) or "\0"

    def search(self, text: str, position: int, final: bool) -> tuple[int, re.Match[str] | None]:
        """Where plain text ends, and the marker there. Without one, the rest is the beginning of a marker.

        A marker is given only when no further input could make an earlier or a longer one. That is why any split
        of the text finds the same markers.
        """
        match = self._unframed.search(text, position)
        if match and self._framing:
            framed = text.endswith(self._framing, position, match.start())
            match = self.whole.match(text, match.start() - len(self._framing) * framed)
        tail = len(text) - self._width
        if match and (final or match.start() < tail):
            return match.start(), match
        undecided = self.beginning.search(text, max(position, tail))
        if match and (not undecided or match.start() < undecided.start()):
            return match.start(), match
        return undecided.start() if undecided else len(text), None

    def hit(self, match: re.Match[str], start: int) -> Hit:
        last = match.lastindex or 0
        role, named = self._groups[last]
        if not named:
            return Hit(role, start, match[0])
        values = match.groups()[last - 1 - len(named) : last - 1]
        return Hit(role, start, match[0], {hole: value.strip() for hole, value in zip(named, values, strict=True)})

    def _lane(self, special: str, convert: Callable[[str], str]) -> Lane:
        firsts, marker = re.escape(self._firsts), f"{self.whole.pattern}|{self.beginning.pattern}"
        decided = f"(?:[^{firsts}]++|(?!{marker})[{firsts}])*+"
        return Lane(self._firsts + special, decided, self.beginning.pattern, convert)

    @cached_property
    def verbatim_lane(self) -> Lane:
        return self._lane("", str)

    @cached_property
    def string_lane(self) -> Lane:
        """For raw text on its way into a JSON string."""
        return self._lane(ESCAPED, escape)

    @cached_property
    def prose_lane(self) -> Lane:
        """Newlines are undecided until text follows them."""
        other = rf"[^\n{re.escape(self._firsts)}]"
        return Lane(self._firsts + "\n", rf"(?:\n*+{other}++)*+", r"\n{1,8}")


def _atoms(parts: list[str], barriers: Marker) -> Iterable[str]:
    """A spelling as patterns, between any two of which the input may end."""
    for position, part in enumerate(parts):
        if position % 2 == 0:
            for run in re.findall(r"\s+|.", part):
                yield re.escape(run) if run.strip() else _PADDING if "\n" in run else rf"\s{{1,{MAX_LAYOUT}}}"
        elif part == "any":
            ends = "|".join(map(re.escape, filter(None, (parts[-1], *barriers)))) or "$"
            yield rf"(?:(?!{ends}).){{0,{MAX_NAME // 2}}}?"
        else:
            yield from _hole(part, parts[position - 1], parts[position + 1], barriers, position + 2 == len(parts))


def _hole(name: str, before: str, after: str, barriers: Marker, last: bool) -> Iterable[str]:
    """A word, or, where quotes or tags enclose it, the rest of the line."""
    enclosed = after[:1] in ('"', ">") or (name == "key" and bool(after[:1].strip()))
    excluded = _NOT_IN_WORDS if not enclosed else r"\n" if after[0] == '"' else r"\n<"
    words = []
    for end in filter(None, (after.strip(),) if after.strip() else map(stem, barriers)):
        if word := _IN_NAMES.match(end):
            words.append(re.escape(word[0]))
        else:
            excluded += re.escape(end[0])
    character = rf"(?:(?!{'|'.join(words)})[^{excluded}])" if words else f"[^{excluded}]"
    if before and not enclosed:
        yield _PADDING
    yield ("(?!/)" if before.endswith("<") else "") + f"({character}{{1,{MAX_NAME}}}+)"
    yield f"(?!{character})"
    if not enclosed and (after or not last):
        yield _PADDING
