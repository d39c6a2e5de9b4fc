"""A marker, and the ways to take one apart.

A marker is a tuple of spellings. The first is written, and later ones are only accepted. A spelling is literal text
with holes (see `HOLES`). Whitespace at its ends, and a newline inside it, is layout: it is written, and the parser
takes any amount or none. So a spelling that is only whitespace marks nothing.
"""

import re

Marker = tuple[str, ...]

HOLES = {
    "name": "the tool's name",
    "recipient": "a name that counts only if the tool is declared; any other message is dropped and reported",
    "id": "the call's id",
    "index": "the call's position, from 0",
    "number": "the call's position, from 1",
    "key": "an argument's name",
    "type": "an argument's type",
    "any": "a few characters that carry nothing, written as none",
}
HOLE = re.compile(r"\{(" + "|".join(HOLES) + r")\}")
_LINE_BREAK = re.compile(r"\s*\n\s*")
_WORDS = re.compile(r"\A\w|\w \w")


def split_holes(spelling: str) -> list[str]:
    """Literal text at the even positions, and the names of the holes between them at the odd ones."""
    return HOLE.split(spelling)


def split_layout(text: str) -> list[str]:
    """The exact text on either side of each line break."""
    return _LINE_BREAK.split(text)


def holes(spelling: str) -> list[str]:
    return split_holes(spelling)[1::2]


def fill(marker: Marker, **values: object) -> str:
    """The marker as it is written."""
    return HOLE.sub(lambda hole: str(values.get(hole[1], "")), marker[0]) if marker else ""


def written_text(marker: Marker) -> str:
    """The marker as it is written, without the layout at its ends."""
    return fill(marker).strip()


def present(marker: Marker) -> Marker:
    """The spellings that mark something, each once."""
    return tuple(dict.fromkeys(spelling for spelling in marker if spelling.strip()))


def is_present(marker: Marker) -> bool:
    return any(map(str.strip, marker))


def is_written(marker: Marker) -> bool:
    """Whether the model is expected to write the marker. One whose first spelling is empty is only accepted."""
    return is_present(marker[:1])


def is_phrase(spelling: str) -> bool:
    """Whether it is plain words, which a model may use in a sentence, and not a tag."""
    return "<" not in spelling and bool(_WORDS.search(spelling.strip()))


def line_phrases(marker: Marker) -> Marker:
    """The phrases that are written at the start of a line. Inside a sentence, they are talk about the marker."""
    return stripped(tuple(each for each in marker if is_phrase(each) and "\n" in leading_layout(each)))


def stripped(marker: Marker) -> Marker:
    """The spellings that mark something, without the layout at their ends."""
    return present(tuple(map(str.strip, marker)))


def stem(spelling: str) -> str:
    """The text that a spelling starts with, up to its first hole. It is what prose is searched for."""
    return split_holes(spelling.strip())[0].strip()


def stems(*markers: Marker) -> Marker:
    return present(tuple(stem(spelling) for marker in markers for spelling in marker))


def exact_stems(*markers: Marker) -> Marker:
    """The stems up to their first line break, for code that matches text and knows no layout."""
    return present(tuple(split_layout(text)[0] for text in stems(*markers)))


def literals(*markers: Marker) -> list[str]:
    """All the text between the holes, without the layout at its ends."""
    pieces = (piece for marker in markers for spelling in marker for piece in split_holes(spelling)[::2])
    return [text for piece in pieces if (text := piece.strip())]


def leading_layout(text: str) -> str:
    return text[: len(text) - len(text.lstrip())]


def trailing_layout(text: str) -> str:
    return text[len(text.rstrip()) :]
