"""Finished text as a value of the type that the wire or the schema gives it."""

from typing import NamedTuple

from toolwire.parsing.limits import MAX_NUMBER
from toolwire.parsing.scan.channels import Channel
from toolwire.parsing.scan.escaping import escape
from toolwire.parsing.scan.source import Source
from toolwire.parsing.values.dialects import PYTHON
from toolwire.parsing.values.literal import LiteralScanner
from toolwire.parsing.values.scalars import CONSTANT_TYPES, CONSTANTS, NUMBER, is_whole
from toolwire.parsing.values.schema import NOT_STRING, Types, excludes_string

CONTAINER_TYPES = {"[": "array", "{": "object"}


class Mismatch(NamedTuple):
    """Text that does not fit its type, and so stays text."""

    text: str
    offset: int


def coerce(text: str, types: Types) -> str | None:
    """The text as JSON. It is a string only if it spells no other allowed value, and None if it may not be one."""
    if excludes_string(types):
        return _other_than_string(text.strip(), types or NOT_STRING)
    return _other_than_string(text, types or NOT_STRING) or f'"{escape(text)}"'


def unquote(text: str, types: Types) -> str | None:
    """The value that a string spells, where the types allow no string. A raw scalar may be in quotes or capitals."""
    word = text.strip().strip('"').lower()
    is_scalar = word in CONSTANTS or (len(word) <= MAX_NUMBER and NUMBER.fullmatch(word))
    return coerce(word if is_scalar and not NUMBER.fullmatch(text) else text, types)


def _other_than_string(text: str, allowed: frozenset[str]) -> str | None:
    if len(text) <= MAX_NUMBER and NUMBER.fullmatch(text):
        return text if "number" in allowed or ("integer" in allowed and is_whole(text)) else None
    if text in CONSTANTS:
        return CONSTANTS[text] if CONSTANT_TYPES[text] in allowed else None
    return _container(text) if CONTAINER_TYPES.get(text[:1]) in allowed else None


def _container(text: str) -> str | None:
    source = Source.of(text)
    value = Channel()
    if LiteralScanner(PYTHON, value).scan(source) and source.position == len(text):
        return value.joined()
    return None
