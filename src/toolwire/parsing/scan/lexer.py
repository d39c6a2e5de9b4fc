"""The markers that count in one state, and the search for them in text that may end inside one."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from types import MappingProxyType

from toolwire.format.markers import Marker, stripped
from toolwire.parsing.scan.escaping import ESCAPED, escape
from toolwire.parsing.scan.fast_path import FastPath
from toolwire.parsing.scan.patterns import SpellingPattern, literal_length
from toolwire.parsing.scan.roles import EOF, MarkerRole

MarkersByRole = dict[MarkerRole, Marker]

_NO_HOLES: Mapping[str, str] = MappingProxyType({})


class MarkerMatch:
    """What a scanner found: a marker's role, the offset at which it starts, its text, and what stood in its holes."""

    __slots__ = ("end", "holes", "role", "start", "text")

    def __init__(self, role: MarkerRole, start: int, text: str = "", holes: Mapping[str, str] = _NO_HOLES) -> None:
        self.role = role
        self.start = start
        self.end = start + len(text)
        self.text = text
        self.holes = holes

    @property
    def text_end(self) -> int:
        """Where the text before it ends. What the input left unfinished is no marker, so it counts as text."""
        return self.end if self.role is EOF else self.start


class Lexer:
    """Where several spellings match at one place, the one with the most literal text wins, and then the first given.

    No hole runs into one of the `barriers`. `lead` is whitespace that counts as part of a marker that it precedes.
    """

    def __init__(self, markers: MarkersByRole, *, barriers: Marker = (), lead: str = "") -> None:
        spellings = _by_precedence(markers)
        plain = [(role, SpellingPattern(spelling, barriers)) for spelling, role in spellings]
        led = [(role, SpellingPattern(spelling, barriers, lead)) for spelling, role in spellings if lead]
        patterns = [pattern for _, pattern in led + plain]

        self.whole = _any_whole(patterns)
        self.beginning = _any_of(pattern.beginning for pattern in patterns if pattern.beginning)
        self._by_last_group = _number_groups(led + plain)
        self._max_width = max((pattern.max_width for pattern in patterns), default=0)
        self._first_characters = "".join(sorted({pattern.first_character for pattern in patterns})) or "\0"
        # Whitespace is common in text, so a search for the lead would be slow. It is looked for once a marker is found.
        self._lead = lead
        self._without_lead = _any_whole(pattern for _, pattern in plain)

    def search(self, text: str, position: int, final: bool) -> tuple[int, re.Match[str] | None]:
        """Where plain text ends, and the marker there. Without one, the rest is the beginning of a marker.

        A marker is given only when no further input could make an earlier or a longer one, or the text is `final`.
        That is why any split of the text finds the same markers.
        """
        match = self._without_lead.search(text, position)
        if match and self._lead:
            start = match.start()
            if text.endswith(self._lead, position, start):
                start -= len(self._lead)
            match = self.whole.match(text, start)
        tail = len(text) - self._max_width  # What starts before this cannot reach the end of the text.
        if match and (final or match.start() < tail):
            return match.start(), match
        undecided = self.beginning.search(text, tail if tail > position else position)
        if match and (not undecided or match.start() < undecided.start()):
            return match.start(), match
        return undecided.start() if undecided else len(text), None

    def identify(self, match: re.Match[str], offset: int) -> MarkerMatch:
        """For a match of `whole`."""
        role, groups = self._by_last_group[match.lastindex]
        if not groups:
            return MarkerMatch(role, offset, match[0])
        return MarkerMatch(role, offset, match[0], {hole: match[group].strip() for hole, group in groups})

    @cached_property
    def verbatim_path(self) -> FastPath:
        """For text that is kept as it is."""
        return self._path_between_markers(special="", convert=str)

    @cached_property
    def string_path(self) -> FastPath:
        """For raw text on its way into a JSON string."""
        return self._path_between_markers(special=ESCAPED, convert=escape)

    @cached_property
    def prose_path(self) -> FastPath:
        """Newlines are undecided until text follows them, since they are layout if a marker does."""
        other = rf"[^\n{re.escape(self._first_characters)}]"
        return FastPath(special=self._first_characters + "\n", decided=rf"(?:\n*+{other}++)*+", undecided=r"\n{1,8}")

    def _path_between_markers(self, special: str, convert: Callable[[str], str]) -> FastPath:
        firsts = re.escape(self._first_characters)
        marker = f"{self.whole.pattern}|{self.beginning.pattern}"
        return FastPath(
            special=self._first_characters + special,
            decided=f"(?:[^{firsts}]++|(?!{marker})[{firsts}])*+",
            undecided=self.beginning.pattern,
            convert=convert,
        )


def _by_precedence(markers: MarkersByRole) -> list[tuple[str, MarkerRole]]:
    """Each spelling once, with the first role that has it."""
    role_of: dict[str, MarkerRole] = {}
    for role, marker in markers.items():
        for spelling in stripped(marker):
            role_of.setdefault(spelling, role)
    return sorted(role_of.items(), key=lambda item: -literal_length(item[0]))


def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(patterns) or "(?!)")


def _any_whole(patterns: Iterable[SpellingPattern]) -> re.Pattern[str]:
    # An empty group tells which spelling matched. A group round the spelling would slow the search for its first text.
    return _any_of(pattern.whole + "()" for pattern in patterns)


_HoleGroups = list[tuple[str, int]]


def _number_groups(
    alternatives: list[tuple[MarkerRole, SpellingPattern]],
) -> dict[int | None, tuple[MarkerRole, _HoleGroups]]:
    """By the empty group that ends each alternative: its role, and the group of each of its holes."""
    numbered: dict[int | None, tuple[MarkerRole, _HoleGroups]] = {}
    first = 1
    for role, pattern in alternatives:
        last = first + len(pattern.holes)
        numbered[last] = role, [(hole, group) for group, hole in enumerate(pattern.holes, first)]
        first = last + 1
    return numbered
