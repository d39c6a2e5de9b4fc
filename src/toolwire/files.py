"""Reading files as people save them: with a byte-order mark, in UTF-16, with any line ends."""

import json
import os
from typing import Any

from toolwire.errors import InputError, ToolwireError

MIB = 2**20
SMALL_FILE = 4 * MIB  # The limit for what a person writes, such as a template or a format.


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


def check_size(size: int, limit: int, origin: str, error: type[ToolwireError] = InputError) -> None:
    if size > limit:
        raise error(
            f"{origin} is larger than {limit // MIB} MiB, the limit for such a file. Check that it is the right one."
        )


def read_text(path: str | os.PathLike[str], error: type[ToolwireError] = InputError, limit: int = SMALL_FILE) -> str:
    """A file of more than `limit` bytes is refused unread. A pipe or a device tells no size, so is read that far."""
    data = bytearray()
    try:
        with open(path, "rb") as file:
            check_size(os.fstat(file.fileno()).st_size, limit, str(path), error)
            while chunk := file.read1(MIB):
                data += chunk
                check_size(len(data), limit, str(path), error)
    except (OSError, ValueError) as cause:
        raise error(f"Cannot read {path}: {getattr(cause, 'strerror', None) or cause}.") from None
    return decode_text(bytes(data), str(path), error)
