"""The inside of a quoted string, turned into the inside of a JSON string."""

import json.decoder
import re
from contextlib import suppress
from functools import cache

from toolwire.parsing.escaping import ESCAPED, escape, valid_inside
from toolwire.parsing.lane import Lane
from toolwire.parsing.markers import Markers

_LONG = 4096
_scan_json = json.decoder.scanstring  # type: ignore[attr-defined]
_PYTHON_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|U(000[0-9a-fA-F]{5}|0010[0-9a-fA-F]{4})|([0-7]{1,3})|(['av\n]))")
_PYTHON_CHARACTERS = {"'": "'", "a": "\a", "v": "\v", "\n": ""}
_UNFINISHED_ESCAPE = re.compile(r"\\(?:[uxU][0-9a-fA-F]{0,7}|[0-7]{1,2})?\Z")


class Quoted:
    """A string with backslash escapes. What is valid JSON already passes unchanged."""

    def __init__(self, quote: str, python: bool) -> None:
        self.quote = quote
        self._python = python
        valid = valid_inside(quote[0])
        self._valid = re.compile(valid)
        self.lane = Lane(ESCAPED + quote[0], valid, r"\\(?:u[0-9a-fA-F]{0,3})?")

    def read(self, text: str, position: int, final: bool, out: list[str], repairs: set[str]) -> tuple[int, bool]:
        """The position reached, and whether the string closed there."""
        if text.startswith(self.quote, position):
            return position + len(self.quote), True
        # The json module checks a long string twice as fast. Its errors count the lines before them, hence the bound.
        if position < _LONG < len(text) - position and self.quote == '"':
            with suppress(ValueError):
                _, end = _scan_json(text, position)
                out.append(text[position : end - 1])
                return end, True
        while True:
            end = self._valid.match(text, position).end()  # type: ignore[union-attr]
            out.append(text[position:end])
            ahead = text[end : end + len(self.quote)]
            if ahead == self.quote:
                return end + len(ahead), True
            if not ahead or (not final and self.quote.startswith(ahead)):
                return end, False
            if ahead[0] != "\\":
                if ahead[0] < " " and len(self.quote) == 1 and not (self._python and ahead == "\t"):
                    repairs.add("raw_newline")
                character, position = ahead[0], end + 1
            elif _UNFINISHED_ESCAPE.match(text, end):
                return end, False
            else:
                character, position = self._unescape(text, end, repairs)
            out.append(escape(character))

    def _unescape(self, text: str, position: int, repairs: set[str]) -> tuple[str, int]:
        match = _PYTHON_ESCAPE.match(text, position)
        if match and self._python:
            digits = match[1] or match[2] or match[3]
            return chr(int(digits, 8 if match[3] else 16)) if digits else _PYTHON_CHARACTERS[match[4]], match.end()
        if match and match[4] == "'":
            repairs.add("python_spelling")
            return "'", match.end()
        if not self._python:  # Python keeps the backslash of `\d` too, and calls that no fault.
            repairs.add("invalid_escape")
        return "\\", position + 1


class Raw:
    """A string between two markers, with no escapes."""

    def __init__(self, quote: str) -> None:
        self.quote = quote
        self._closer = Markers({"quote": (quote,)})
        self.lane = self._closer.string_lane

    def read(self, text: str, position: int, final: bool, out: list[str], repairs: set[str]) -> tuple[int, bool]:
        stop, match = self._closer.search(text, position, final)
        out.append(escape(text[position:stop]))
        return (match.end(), True) if match else (stop, False)


@cache
def quoted(quote: str, python: bool) -> Quoted:
    return Quoted(quote, python)
