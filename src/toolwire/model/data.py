"""The only kind of data that a template sees: JSON's own types."""

import json
import numbers
import re
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from toolwire.errors import InputError

Data = dict[str, Any]
MAX_NESTING = 150
_MAX_BITS = 14_000  # Python refuses to print a longer integer.


_BARE = str(secrets.randbits(96))
_QUOTED_DIGITS = re.compile(f'"{_BARE}([^"]+)"')


@numbers.Number.register
@dataclass(frozen=True, repr=False)
class Digits:
    """A number that a float would respell, such as 1.50. It prints as the model wrote it."""

    text: str

    def __repr__(self) -> str:
        return self.text


def _read_float(text: str) -> float | Digits:
    return value if repr(value := float(text)) == text else Digits(text)


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


def read_object(text: str) -> Data | None:
    """None unless the text is a JSON object."""
    try:
        value = plain(json.loads(text, parse_float=_read_float, parse_constant=_refuse))
    except (ValueError, RecursionError, InputError):
        return None
    return value if isinstance(value, dict) else None


def _quote_digits(value: object) -> str:
    if not isinstance(value, Digits):
        raise TypeError(f"a value of the type {type(value).__name__} is not JSON")
    return _BARE + value.text


def dumps(value: object, ensure_ascii: bool = False, **layout: Any) -> str:
    text = json.dumps(value, ensure_ascii=ensure_ascii, default=_quote_digits, **layout)
    return _QUOTED_DIGITS.sub(r"\1", text) if _BARE in text else text


def plain(value: Any, text: Callable[[str], str] = str, depth: int = 0) -> Any:
    """A copy, with `text` applied to each string. A template can do no harm with it, even by changing it."""
    if isinstance(value, str):
        return text(str.__str__(value))  # A subclass could carry methods of its own.
    if type(value) is int and value.bit_length() > _MAX_BITS:
        raise InputError("Messages, tools and options may hold numbers of about 4,000 digits at most.")
    if value is None or type(value) in (bool, int, float, Digits):
        return value
    if depth > MAX_NESTING:
        raise InputError(f"Messages, tools and options may be nested {MAX_NESTING} levels deep at most.")
    if isinstance(value, dict | Mapping):
        return {text(str(key)): plain(item, text, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, text, depth + 1) for item in value]
    if callable(dump := getattr(value, "model_dump", None)):  # The SDKs' own message objects.
        return plain(dump(), text, depth + 1)
    raise InputError(f"Messages, tools and options must be JSON data, and a {type(value).__name__} is not.")
