"""Raw text as a value of the type that the wire or the schema gives it."""

import re
from collections.abc import Callable
from decimal import Decimal, DecimalException

from toolwire.parsing.escaping import escape
from toolwire.parsing.limits import MAX_NUMBER
from toolwire.parsing.literal import CONSTANTS, NUMBER, PYTHON, Literal
from toolwire.parsing.markers import Markers
from toolwire.parsing.output import Channel, Route
from toolwire.parsing.schema import Types
from toolwire.parsing.source import Source

STRING = frozenset({"string"})
NOT_STRING = frozenset({"integer", "number", "boolean", "null", "array", "object"})

_TYPE_BY_FIRST = {"[": "array", "{": "object", "t": "boolean", "f": "boolean", "n": "null"}
_NUMBER_SO_FAR = re.compile(rf"-?(?:[0-9][-+.0-9eE]{{0,{MAX_NUMBER}}})?")


def typed(text: str, types: Types) -> str | None:
    """The text as JSON of one of `types` other than a string, or None if it spells none."""
    allowed = types or NOT_STRING | STRING
    if "string" not in allowed:
        text = text.strip()
    if NUMBER.fullmatch(text) and len(text) <= MAX_NUMBER:
        return text if "number" in allowed or ("integer" in allowed and _is_whole(text)) else None
    spelled = CONSTANTS.get(text, text)
    if _TYPE_BY_FIRST.get(spelled[:1]) not in allowed:
        return None
    if text in CONSTANTS:
        return spelled
    source, value = Source(), Channel()
    source.receive(text)
    source.finish = "stop"
    whole = text[0] in "[{" and Literal(PYTHON, value).read(source) and source.position == len(text)
    return value.joined() if whole else None


def _is_whole(number: str) -> bool:
    try:
        return Decimal(number) == Decimal(number).to_integral_value()
    except DecimalException:
        return False


def to_json(text: str, types: Types, mismatch: Callable[[str], None]) -> str:
    spelled = typed(text, types)
    if spelled is None and types and "string" not in types:
        mismatch(text)
    return spelled or f'"{escape(text)}"'


class RawValue:
    """A sink for one raw value. It streams as a string from the moment that it can be nothing else.

    Until then it is held, because a value that turns out not to fit its type must still be able to stay text.
    """

    __slots__ = ("_arguments", "_held", "_start", "_types")

    def __init__(self, arguments: Channel, types: Types) -> None:
        self._arguments = arguments
        self._types = types
        self._held: Channel | None = None
        self._start: str | None = None  # The text so far, while its first characters may yet show it to be a string.
        if types == STRING:
            arguments.write('"')
        elif types and "string" not in types:
            self._hold("")
        else:
            self._start = ""

    def route(self, markers: Markers) -> Route | None:
        if self._held:
            return self._held.route(markers)
        return (markers.string_lane, self._arguments) if self._start is None else None

    def write(self, text: str) -> None:
        if self._start is None:
            if self._held:
                self._held.write(text)
            else:
                self._arguments.write(escape(text))
            return
        start, allowed = self._start + text, self._types or NOT_STRING
        self._start = None
        if start[0] in "[{" and _TYPE_BY_FIRST[start[0]] in allowed:
            self._hold(start)
        elif ("integer" in allowed and _NUMBER_SO_FAR.fullmatch(start)) or any(
            word.startswith(start) and _TYPE_BY_FIRST[spelled[0]] in allowed for word, spelled in CONSTANTS.items()
        ):
            self._start = start
        else:
            self._arguments.write('"' + escape(start))

    def close(self, mismatch: Callable[[str], None]) -> None:
        text = self._held.joined() if self._held else self._start
        self._arguments.write('"' if text is None else to_json(text, self._types, mismatch))

    def _hold(self, text: str) -> None:
        self._held = Channel()
        self._held.write(text)
