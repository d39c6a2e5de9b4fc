"""One spelling of a tag, matched with at most one piece of it damaged: misspelt, left open, doubled or dropped."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from toolwire.format.markers import split_holes
from toolwire.format.pieces import split_pieces
from toolwire.format.spelling import MAX_NAME
from toolwire.parsing.limits import MAX_LAYOUT
from toolwire.parsing.recovery.nearness import is_near

# After a tag that was left open, any other character may be the tag's end in a form that is too far off.
START_OF_VALUE = re.compile(r"\r?\n|[\w\[{(<$#*~.-]|/(?!>)")

_TRACE_REACH = 12  # Characters from a tag's start.
_SPACE = re.compile(rf"\s{{0,{MAX_LAYOUT}}}")
_PLAIN_KEY = re.compile(rf"[\w$@][\w.$@:-]{{0,{MAX_NAME}}}")
_OTHER_HOLE = re.compile(r"[\w\[\]|,]{1,64}")
_REST_OF_TAG = re.compile(r"[^<\n]{0,256}>")


class _Piece(NamedTuple):
    text: str
    is_hole: bool
    is_spaced: bool  # Whitespace may stand before it.
    starts_line: bool = False


class TagMatch(NamedTuple):
    """A match, or the part of one that has been made."""

    end: int
    damaged: bool = False
    matched: int = 0  # Characters that were as they should be.
    key: str = ""
    type: str = ""
    skipping: bool = False  # The piece before was absent. Several in a row are one fault.
    is_open: bool = False  # The latest piece lacks its last character.


class TolerantSpelling:
    def __init__(self, spelling: str) -> None:
        self.pieces = list(_pieces(spelling.strip()))
        self.length = sum(len(piece.text) for piece in self.pieces if not piece.is_hole)
        self._trace = _traces(self.pieces)

    def match(self, text: str, start: int, keys: Collection[str]) -> list[TagMatch]:
        """All the ways to read it here. A key that is not one of the `keys` is taken only in a sound tag."""
        has_first_piece = text.startswith(self.pieces[0].text[0], start)
        if has_first_piece and not self._trace.search(text, start, start + _TRACE_REACH):
            return []
        matches = [TagMatch(start)]
        for piece in self.pieces:
            matches = [step for match in matches for step in self._steps(piece, text, match, keys)]
            if not matches:
                break
        return [match for match in matches if not match.damaged or self._is_evident(match, keys)]

    def _is_evident(self, match: TagMatch, keys: Collection[str]) -> bool:
        if match.key:
            return match.key in keys
        return 2 * match.matched >= self.length

    def _steps(self, piece: _Piece, text: str, so_far: TagMatch, keys: Collection[str]) -> Iterator[TagMatch]:
        at = so_far.end
        if piece.is_spaced and so_far.matched:
            at = _SPACE.match(text, at).end()  # type: ignore[union-attr]
        if piece.is_hole:
            found = list(_fill_hole(piece.text, text, at, so_far, keys))
        else:
            found = list(_match_text(piece.text, text, at, so_far, is_last=piece is self.pieces[-1]))
        if so_far.skipping and piece.is_hole:
            # Without the piece before it, a hole would take the value's first word.
            yield from (match for match in found if piece.text == "key" and match.key in keys)
            yield so_far
        elif found:
            yield from found
        elif so_far.skipping and piece is self.pieces[-1] and text.startswith(piece.text[-1], at):
            yield so_far._replace(end=at + 1, skipping=False)  # The tag lacks an attribute, but not its end.
        elif so_far.skipping and piece is self.pieces[-1] and so_far.key:
            return  # With its end gone too, nothing shows where the value starts.
        elif so_far.skipping or not so_far.damaged:
            end = so_far.end + 1 if piece.starts_line and text.startswith("\n", so_far.end) else so_far.end
            yield so_far._replace(end=end, damaged=True, skipping=True)


def _pieces(spelling: str) -> Iterator[_Piece]:
    after_hole = False
    parts = split_holes(spelling)
    for index, part in enumerate(parts):
        if index % 2:
            yield _Piece(part, is_hole=True, is_spaced=parts[index - 1][-1:].isspace())
            after_hole = True
            continue
        for text in split_pieces(part):
            yield _Piece(
                text, is_hole=False, is_spaced=not after_hole or part[0].isspace(), starts_line=f"\n{text}" in part
            )
            after_hole = False


def _traces(pieces: list[_Piece]) -> re.Pattern[str]:
    """Text of which some is left in any damaged form. Looking for it first spares a file's other tags the search."""
    texts = [piece.text for piece in pieces if not piece.is_hole]
    if not texts or len(texts[0]) < 8:
        return re.compile("")
    traces = (text[at : at + 3] for text in texts for at in range(len(text) - 2))
    return re.compile("|".join(map(re.escape, traces)), re.IGNORECASE)


def _fill_hole(hole: str, text: str, at: int, so_far: TagMatch, keys: Collection[str]) -> Iterator[TagMatch]:
    so_far = so_far._replace(skipping=False)
    if hole != "key":
        if word := _OTHER_HOLE.match(text, at):
            yield so_far._replace(end=word.end(), type=word[0] if hole == "type" else so_far.type)
        return
    found = {key for key in keys if key and text.startswith(key, at)}
    if word := _PLAIN_KEY.match(text, at):
        found.add(word[0])
    for key in sorted(found):
        yield so_far._replace(end=at + len(key), key=key, matched=so_far.matched + len(key))
    if not so_far.damaged and (quote := text[at : at + 1]) in ('"', "'"):
        for key in keys:
            if text.startswith(key + quote, at + 1):
                yield so_far._replace(end=at + len(key) + 2, key=key, damaged=True)


def _match_text(meant: str, text: str, at: int, so_far: TagMatch, *, is_last: bool) -> Iterator[TagMatch]:
    matched = so_far.matched + len(meant)
    if text.startswith(meant, at):
        end = at + len(meant)
        yield so_far._replace(end=end, matched=matched, skipping=False, is_open=False)
        # A last piece that stands twice may be the start of the value, which is for the reader of values to decide.
        if not (so_far.damaged or is_last) and text.startswith(meant, end):
            yield so_far._replace(end=end + len(meant), matched=matched, damaged=True)
    elif not so_far.damaged:
        for end in _ends_of_misspelling(meant, text, at):
            yield so_far._replace(end=end, matched=matched, damaged=True, is_open=text[end - 1] != meant[-1])


def _ends_of_misspelling(meant: str, text: str, at: int) -> Iterator[int]:
    """A misspelt piece still ends as it should. Otherwise nothing would show where the value starts."""
    if meant == ">":
        if text.startswith("=", at) and not _REST_OF_TAG.match(text, at):
            yield at + 1
        return
    is_open = len(meant) > 1 and text.startswith(meant[:-1], at)
    if is_open:
        yield at + len(meant) - 1
    if len(meant) > 1 and text.startswith(meant[1:], at):
        yield at + len(meant) - 1
    elif text.startswith(meant[0], at) or meant[0].isalpha():
        for end in range(at + max(2, len(meant) - 2), min(at + len(meant) + 3, len(text) + 1)):
            written = text[at:end]
            keeps_shape = written[-1] == meant[-1] or meant[-1].isalpha()
            if (
                keeps_shape
                and len(written.split()) == 1
                and written.count("<") <= meant.count("<")
                and _is_misspelling(written, meant)
            ):
                yield end


def _is_misspelling(written: str, meant: str) -> bool:
    """If the piece may as well start a little later, what stands before that is the value's."""
    starts_later = meant[0] in "<]" and meant[:2] in written[1:4] and not written.startswith(meant[:2])
    is_too_short = 0 < sum(map(str.isalpha, meant)) < 3  # Any other short tag would pass for it.
    is_opposite = written.startswith("</") and not meant.startswith("</")
    return not (starts_later or is_too_short or is_opposite) and is_near(written.lower(), meant.lower())
