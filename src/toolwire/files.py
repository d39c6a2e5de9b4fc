"""Reading files as people save them: with a byte-order mark, in UTF-16, with any line ends."""

import json
import os
from typing import Any

from toolwire.errors import InputError, ToolwireError


def decode_text(data: bytes, origin: str, error: type[ToolwireError] = InputError) -> str:
    """Line ends stay as they are."""
    try:
        return data.decode(json.detect_encoding(data))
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
