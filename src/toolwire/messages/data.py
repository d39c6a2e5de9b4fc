"""Whatever a caller gives as messages, tools or options, checked and copied as JSON's own types."""

from collections.abc import Callable, Mapping
from typing import Any

from toolwire.errors import InputError
from toolwire.json_text import ExactNumber

MAX_NESTING = 150
_MAX_BITS = 14_000  # Python refuses to print a longer integer.


def copy_data(value: Any, text: Callable[[str], str] = str, depth: int = 0) -> Any:
    """A copy, with `text` applied to each string. A template can do no harm with it, even by changing it."""
    if isinstance(value, str):
        return text(str.__str__(value))  # A subclass could carry methods of its own.
    if type(value) is dict and depth <= MAX_NESTING:  # After text, by far the commonest.
        return _copy_object(value, text, depth)
    if type(value) is int and value.bit_length() > _MAX_BITS:
        raise InputError("Messages, tools and options may hold numbers of about 4,000 digits at most.")
    if value is None or type(value) in (bool, int, float, ExactNumber):
        return value
    if depth > MAX_NESTING:
        raise InputError(f"Messages, tools and options may be nested {MAX_NESTING} levels deep at most.")
    if isinstance(value, Mapping):
        return _copy_object(value, text, depth)
    if isinstance(value, list | tuple):
        return [copy_data(item, text, depth + 1) for item in value]
    if callable(dump := getattr(value, "model_dump", None)):  # The SDKs' own message objects.
        return copy_data(dump(), text, depth + 1)
    raise InputError(f"Messages, tools and options must be JSON data, and a {type(value).__name__} is not.")


def _copy_object(value: Mapping[Any, Any], text: Callable[[str], str], depth: int) -> dict[str, Any]:
    copy = {}
    for key, item in value.items():
        copy[text(key if type(key) is str else str(key))] = (
            text(item) if type(item) is str else copy_data(item, text, depth + 1)
        )
    return copy
