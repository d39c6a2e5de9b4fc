"""The inside of a string in a literal, turned into the inside of a JSON string.

Both kinds of string keep no state, so all parsers share them. `read` appends what it can decide to `out`, moves the
source past it, and says whether the string has closed.
"""

import json.decoder
import re
from functools import cache

from toolwire.parsing.scan import roles
from toolwire.parsing.scan.escaping import ESCAPED, escape, valid_inside
from toolwire.parsing.scan.fast_path import FastPath
from toolwire.parsing.scan.lexer import Lexer
from toolwire.parsing.scan.source import Source

_LONG = 4096
_scan_json = json.decoder.scanstring  # type: ignore[attr-defined]
_PYTHON_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|U(000[0-9a-fA-F]{5}|0010[0-9a-fA-F]{4})|([0-7]{1,3})|(['av\n]))")
_PYTHON_CHARACTERS = {"'": "'", "a": "\a", "v": "\v", "\n": ""}
_UNFINISHED_ESCAPE = re.compile(r"\\(?:[uxU][0-9a-fA-F]{0,7}|[0-7]{1,2})?\Z")


class QuotedString:
    """A string with backslash escapes. What is valid JSON already passes unchanged."""

    def __init__(self, quote: str, *, python: bool) -> None:
        self._quote = quote
        self._python = python
        valid = valid_inside(quote[0])
        self._valid = re.compile(valid)
        self.fast_path = FastPath(special=ESCAPED + quote[0], decided=valid, undecided=r"\\(?:u[0-9a-fA-F]{0,3})?")

    def read(self, source: Source, out: list[str], repairs: set[str]) -> bool:
        text = source.text
        position = source.position
        quote = self._quote
        if text.startswith(quote, position):
            source.position = position + len(quote)
            return True
        # The json module checks a long string twice as fast. Its errors count the lines before them, hence the bound.
        if position < _LONG < len(text) - position and quote == '"' and self._read_valid_json(source, out):
            return True
        while True:
            end = self._valid.match(text, position).end()  # type: ignore[union-attr]
            out.append(text[position:end])
            ahead = text[end : end + len(quote)]
            if ahead == quote:
                source.position = end + len(quote)
                return True
            may_be_quote = not source.finish and quote.startswith(ahead)
            if not ahead or may_be_quote or _UNFINISHED_ESCAPE.match(text, end):
                source.position = end
                return False
            character, position = self._irregular(text, end, repairs)
            out.append(escape(character))

    def _read_valid_json(self, source: Source, out: list[str]) -> bool:
        try:
            _, end = _scan_json(source.text, source.position)
        except ValueError:
            return False
        out.append(source.text[source.position : end - 1])
        source.position = end
        return True

    def _irregular(self, text: str, position: int, repairs: set[str]) -> tuple[str, int]:
        """What is meant by text that JSON does not allow in a string, and the position after it."""
        character = text[position]
        if character == "\\":
            return self._unescape(text, position, repairs)
        allowed = len(self._quote) == 3 or (self._python and character == "\t")
        if character < " " and not allowed:
            repairs.add("raw_newline")
        return character, position + 1

    def _unescape(self, text: str, position: int, repairs: set[str]) -> tuple[str, int]:
        match = _PYTHON_ESCAPE.match(text, position)
        if self._python:
            # Python keeps the backslash of `\d` too, and calls that no fault.
            return (_python_character(match), match.end()) if match else ("\\", position + 1)
        if text.startswith("\\'", position):
            repairs.add("python_spelling")
            return "'", position + 2
        repairs.add("invalid_escape")
        return "\\", position + 1


def _python_character(escaped: re.Match[str]) -> str:
    byte, wide, octal, letter = escaped.groups()
    if letter:
        return _PYTHON_CHARACTERS[letter]
    return chr(int(octal, 8) if octal else int(byte or wide, 16))


@cache
def quoted_string(quote: str, python: bool) -> QuotedString:
    return QuotedString(quote, python=python)


class RawString:
    """A string between two markers, with no escapes."""

    def __init__(self, quote: str) -> None:
        self.quote = quote
        self._closer = Lexer({roles.QUOTE: (quote,)})
        self.fast_path = self._closer.string_path

    def read(self, source: Source, out: list[str], repairs: set[str]) -> bool:
        stop, match = self._closer.search(source.text, source.position, source.finish is not None)
        out.append(escape(source.text[source.position : stop]))
        source.position = match.end() if match else stop
        return match is not None
