"""Finished text as a value of the type that the wire or the schema gives it."""

from typing import NamedTuple

from toolwire.parsing.limits import MAX_NUMBER
from toolwire.parsing.scan.channels import Channel
from toolwire.parsing.scan.escaping import escape
from toolwire.parsing.scan.source import Source
from toolwire.parsing.values.dialects import PYTHON
from toolwire.parsing.values.literal import LiteralScanner
from toolwire.parsing.values.scalars import CONSTANTS, NUMBER, is_whole
from toolwire.parsing.values.schema import NOT_STRING, Types, excludes_string

CONTAINER_TYPES = {"[": "array", "{": "object"}
CONSTANT_TYPES = {word: "null" if spelled == "null" else "boolean" for word, spelled in CONSTANTS.items()}


class Mismatch(NamedTuple):
    """Text that does not fit its type, and so stays text."""

    text: str
    offset: int


def coerce(text: str, types: Types, mismatches: list[Mismatch], offset: int) -> str:
    """The text as JSON. It is a string only if it spells no other allowed value, and a mismatch if that is not one."""
    if not excludes_string(types):
        spelled = _other_than_string(text, types or NOT_STRING)
    elif not (spelled := _other_than_string(text.strip(), types or NOT_STRING)):
        mismatches.append(Mismatch(text, offset))
    return spelled or f'"{escape(text)}"'


def _other_than_string(text: str, allowed: frozenset[str]) -> str | None:
    if len(text) <= MAX_NUMBER and NUMBER.fullmatch(text):
        return text if "number" in allowed or ("integer" in allowed and is_whole(text)) else None
    if text in CONSTANTS:
        return CONSTANTS[text] if CONSTANT_TYPES[text] in allowed else None
    return _container(text) if CONTAINER_TYPES.get(text[:1]) in allowed else None


def _container(text: str) -> str | None:
    source = Source()
    source.receive(text)
    source.finish = "stop"
    value = Channel()
    if LiteralScanner(PYTHON, value).scan(source) and source.position == len(text):
        return value.joined()
    return None
