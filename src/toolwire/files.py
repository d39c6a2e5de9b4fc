"""Reading files as people save them: with a byte-order mark, in UTF-16, with any line ends."""

import codecs
import json
import os
from typing import Any

from toolwire.errors import InputError, ToolwireError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def encoding_of(start: bytes) -> str:
    """The codec for a file that begins with these four bytes."""
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    # Unmarked UTF-16 shows in the zero half of its first two characters.
    if len(start) >= 4 and start[0] and start[2] and not start[1] and not start[3]:
        return "utf-16-le"
    if len(start) >= 4 and start[1] and start[3] and not start[0] and not start[2]:
        return "utf-16-be"
    return "utf-8-sig"


def decode_text(data: bytes, origin: str, error: type[ToolwireError] = InputError) -> str:
    """Line ends stay as they are."""
    try:
        return data.decode(encoding_of(data[:4]))
    except UnicodeDecodeError as cause:
        raise error(f"{origin} is not UTF-8 or UTF-16 text (at byte {cause.start}). Save it as UTF-8.") from None


def decode_json(text: str, origin: str, error: type[ToolwireError] = InputError) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as cause:
        raise error(f"{origin} is not valid JSON: {cause.msg} (line {cause.lineno}, column {cause.colno}).") from None
    except RecursionError:
        raise error(f"{origin} is nested too deeply to read.") from None
    except ValueError:
        raise error(f"{origin} holds a number that is too long to read.") from None


def read_text(path: str | os.PathLike[str], error: type[ToolwireError] = InputError) -> str:
    try:
        with open(path, "rb") as file:
            data = file.read()
    except (OSError, ValueError) as cause:
        raise error(f"Cannot read {path}: {getattr(cause, 'strerror', None) or cause}.") from None
    return decode_text(data, str(path), error)


def read_json(path: str | os.PathLike[str], error: type[ToolwireError] = InputError) -> Any:
    return decode_json(read_text(path, error), str(path), error)
