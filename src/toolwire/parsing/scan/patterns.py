"""One spelling of a marker as regular expressions: for the whole of it, and for its beginnings at the end of input.

Both are made from the same list of *atoms*, which are patterns between any two of which the input may end. Every
repetition in them is bounded, so a match has a greatest width.
"""

import re
from collections.abc import Iterator

from toolwire.format.markers import Marker, split_holes, stems
from toolwire.format.spelling import MAX_NAME
from toolwire.parsing.limits import MAX_LAYOUT

_NOT_IN_WORDS = r"""\s<>\[\]{}()"'`,;="""
_NAME_LIKE = re.compile(r"[\w.:/-]+")
_OPTIONAL_SPACE = rf"\s{{0,{MAX_LAYOUT}}}"
_SPACE = rf"\s{{1,{MAX_LAYOUT}}}"


class SpellingPattern:
    """No hole runs into one of the `barriers`. `lead` is exact text that must stand before the spelling."""

    def __init__(self, spelling: str, barriers: Marker, lead: str = "") -> None:
        parts = split_holes(spelling)
        atoms = [*map(re.escape, lead), *_atoms(parts, barriers)]
        self.holes = [hole for hole in parts[1::2] if hole != "any"]  # Each is a group of `whole`.
        self.whole = "".join(atoms)
        self.beginning = _beginning(atoms)
        self.first_character = (lead + spelling)[0]
        self.max_width = len(lead) + _max_width(spelling, holes=len(parts) // 2)


def literal_length(spelling: str) -> int:
    return sum(map(len, split_holes(spelling)[::2]))


def _beginning(atoms: list[str]) -> str:
    """The first atom and any of the following but the last, up to the end of input. One atom has no beginning."""
    if len(atoms) < 2:
        return ""
    return atoms[0] + "".join(rf"(?:{atom}|\Z)" for atom in atoms[1:-1]) + r"\Z"


def _max_width(spelling: str, holes: int) -> int:
    spaces = len(re.findall(r"\s+", spelling))
    return len(spelling) + spaces * MAX_LAYOUT + holes * (MAX_NAME + 2 * MAX_LAYOUT)


def _atoms(parts: list[str], barriers: Marker) -> Iterator[str]:
    for index, part in enumerate(parts):
        if index % 2 == 0:
            yield from _literal_atoms(part)
        elif part == "any":
            yield _wildcard(ends=(parts[-1], *barriers))
        else:
            before = parts[index - 1]
            after = parts[index + 1]
            yield from _hole_atoms(part, before, after, barriers, is_last=index + 2 == len(parts))


def _literal_atoms(text: str) -> Iterator[str]:
    for run in re.findall(r"\s+|.", text):
        if not run.isspace():
            yield re.escape(run)
        elif "\n" in run:
            yield _OPTIONAL_SPACE  # A line break is layout.
        else:
            yield _SPACE


def _wildcard(ends: Marker) -> str:
    stop = "|".join(re.escape(end) for end in ends if end) or "$"
    return rf"(?:(?!{stop}).){{0,{MAX_NAME // 2}}}?"


def _hole_atoms(name: str, before: str, after: str, barriers: Marker, *, is_last: bool) -> Iterator[str]:
    """A word, which may have space round it. Where quotes or tags enclose the hole, it takes the rest of the line."""
    enclosed = after[:1] in ('"', ">") or (name == "key" and bool(after[:1].strip()))
    if not enclosed:
        excluded = _NOT_IN_WORDS
    elif after[0] == '"':
        excluded = r"\n"
    else:
        excluded = r"\n<"
    character = _hole_character(excluded, ends=(after.strip(),) if after.strip() else stems(barriers))
    not_a_closing_tag = "(?!/)" if before.endswith("<") else ""

    if before and not enclosed:
        yield _OPTIONAL_SPACE
    yield f"{not_a_closing_tag}({character}{{1,{MAX_NAME}}}+)"
    yield f"(?!{character})"  # An atom of its own, so that a name at the end of input is only a beginning.
    if not enclosed and (after or not is_last):
        yield _OPTIONAL_SPACE


def _hole_character(excluded: str, ends: Marker) -> str:
    """One character that is not `excluded`, and at which none of the `ends` starts."""
    words = []
    for end in ends:
        if word := _NAME_LIKE.match(end):
            words.append(re.escape(word[0]))  # Its first character alone may well be part of a name.
        else:
            excluded += re.escape(end[0])
    return rf"(?:(?!{'|'.join(words)})[^{excluded}])" if words else f"[^{excluded}]"
