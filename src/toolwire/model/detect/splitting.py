"""Splitting the text between sentinels into markers, with no knowledge of what the markers say."""

import re
from enum import Enum, auto

from toolwire.format.markers import HOLE, Marker, leading_layout, present, trailing_layout
from toolwire.format.tokens import TAG

_BRACKETS = "<> [] () {} ⟦⟧ ⟨⟩ ⟪⟫ ⟬⟭ ⦃⦄ ⌈⌉ ⌊⌋ 〈〉 《》 「」 『』 【】 〔〕 〖〗 〚〛 «» ‹› ◁▷ ◀▶ ≪≫ ＜＞ ［］"
_IN_BRACKETS = [
    rf"(?!{HOLE.pattern}){start}{{1,3}}[^{start}{end}\n]{{1,100}}{end}{{1,3}}"
    for start, end in (map(re.escape, brackets) for brackets in _BRACKETS.split())
]
_BETWEEN_SYMBOLS = r"""([^\w\s<>\[\](){}"'`,.:;=/\\-]{1,3})/?\w[\w:./-]{0,100}\1"""  # As in @@call@@.
_TAG = re.compile("|".join([_BETWEEN_SYMBOLS, *_IN_BRACKETS]))
_INDENTED_BREAK = re.compile(r"\n[ \t]+")


def split_markers(text: str) -> list[str]:
    """Each tag, and each run of other text on one line."""
    lines = _TAG.sub(lambda tag: f"\n{tag[0]}\n", text).split("\n")
    return [mark for line in lines if (mark := line.strip())]


def is_tag(text: str) -> bool:
    return bool(_TAG.fullmatch(text))


def as_marker(*spellings: str) -> Marker:
    return present(spellings)


def common_length(first: str, second: str) -> int:
    """How many characters both texts begin with."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((at for at, (one, other) in pairs if one != other), min(len(first), len(second)))


def shared_start(first: str, second: str) -> str:
    """The whole markers with which both texts begin."""
    sizes = range(common_length(first, second) + 1)
    return first[: _longest(sizes, *(_joints(text) for text in (first, second)))]


def end_of_shared_start(text: str, other: str) -> int:
    """Where `text` parts from `other`. Whitespace that differs does not part them if a marker of both follows it."""
    end = len(shared_start(text, other))
    other = other[end:]
    while (shared := shared_start(text[end:].lstrip(), other.lstrip())).strip():
        end += len(leading_layout(text[end:])) + len(shared)
        other = other.lstrip().removeprefix(shared)
    return end


def without_stray_whitespace(text: str) -> str:
    """Less what a template's own layout leaves: indented line breaks, and whitespace between or round tags."""
    text = _INDENTED_BREAK.sub("", text)
    pieces: list[str] = []
    done = 0
    for tag in TAG.finditer(text):
        pieces += (_without_padding(text[done : tag.start()]), tag[0])
        done = tag.end()
    return "".join((*pieces, _without_padding(text[done:])))


def _without_padding(text: str) -> str:
    """A lone newline or space beside a word is kept, since a format may mean it."""
    if not text.strip():
        return ""
    before = leading_layout(text)
    after = trailing_layout(text)
    return (before if len(before) == 1 else "") + text.strip() + (after if len(after) == 1 else "")


def shared_end(first: str, second: str) -> str:
    """The whole markers with which both texts end."""
    sizes = range(common_length(first[::-1], second[::-1]) + 1)
    return first[len(first) - _longest(sizes, *(_joints(text)[::-1] for text in (first, second))) :]


def divide(before: str, between: str, after: str) -> tuple[str, str, str]:
    """The opener, the separator and the closer of a repeated part, from the text round and between two of them."""
    opener = shared_end(before, between)
    closer = shared_start(between, after)
    # Words written side by side show no joint, but what one marker leaves may be the whole of the other.
    if after.startswith(rest := between.removesuffix(opener)) and len(rest) > len(closer):
        closer = rest
    # Both may claim the same piece. It is the closer's, unless it is one with which every marker begins.
    if claimed := between[len(between) - len(opener) : len(closer)]:
        if claimed.strip() and between.startswith(claimed):
            closer = closer.removesuffix(claimed)
        else:
            opener = opener.removeprefix(claimed)
    return opener, between[len(closer) : len(between) - len(opener)], closer


class _Joint(Enum):
    OPEN = auto()
    IN_WORD = auto()
    IN_TAG = auto()


def _joints(text: str) -> list[_Joint]:
    """What a cut at each offset would fall in."""
    joints = [_Joint.OPEN] * (len(text) + 1)
    for pattern, joint in (r"\w+", _Joint.IN_WORD), (_TAG, _Joint.IN_TAG), (HOLE, _Joint.IN_TAG):
        for found in re.finditer(pattern, text):
            joints[found.start() + 1 : found.end()] = [joint] * (len(found[0]) - 1)
    return joints


def _longest(sizes: range, first: list[_Joint], second: list[_Joint]) -> int:
    """A tag is never cut. A word is, but only where the other text shows that a word ends there."""
    return max(
        size
        for size in sizes
        if _Joint.OPEN in (first[size], second[size]) and _Joint.IN_TAG not in (first[size], second[size])
    )
