"""Raw text as a value of the type that the wire or the schema gives it."""

import re
from collections.abc import Callable

from toolwire.parsing.escaping import escape
from toolwire.parsing.limits import MAX_DOUBT, MAX_NUMBER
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
    digits, _, exponent = number.lower().partition("e")
    whole, _, fraction = digits.partition(".")
    significant = (whole + fraction).rstrip("0")
    return not significant.strip("-") or len(significant) <= len(whole) + int(exponent or 0)


def to_json(text: str, types: Types, mismatch: Callable[[str], None]) -> str:
    spelled = typed(text, types)
    if spelled is None and types and "string" not in types:
        mismatch(text)
    return spelled or f'"{escape(text)}"'


class _LongContainer:
    """A raw list or object that streams. It is read in batches, which costs a third of reading each token."""

    _BATCH = 128

    def __init__(self, arguments: Channel) -> None:
        self._source, self._literal = Source(), Literal(PYTHON, arguments)
        self._pending = ""
        self.sound: bool | None = None  # Unknown until its last bracket.

    def write(self, text: str) -> None:
        self._pending += text
        if len(self._pending) >= self._BATCH:
            self.flush()

    def flush(self) -> None:
        source, text, self._pending = self._source, self._pending, ""
        if self.sound is None:
            source.receive(text)
            source.recent.clear()  # Nothing here is read again.
            self.sound = self._literal.read(source)
            text = source.text[source.position :]
        if self.sound and text.strip():
            self.sound = False


class RawValue:
    """A sink for one raw value. It streams as a string from the moment that it can be nothing else.

    Other values are held, because one that turns out not to fit its type must still be able to stay text. Only a list
    or object that is sound for `MAX_DOUBT` characters, and that may not be a string, is trusted and streams.
    """

    __slots__ = ("_arguments", "_held", "_long", "_start", "_types")

    def __init__(self, arguments: Channel, types: Types) -> None:
        self._arguments = arguments
        self._types = types
        self._start: str | None = None if types == STRING else ""  # The text so far, while its kind is open.
        self._held: Channel | None = None
        self._long: _LongContainer | None = None
        if types == STRING:
            arguments.write('"')

    def route(self, markers: Markers) -> Route | None:
        if self._held:
            return self._held.route(markers)
        return None if self._long or self._start is not None else (markers.string_lane, self._arguments)

    def write(self, text: str) -> None:
        if self._start is None:
            if sink := self._long or self._held:
                sink.write(text)
            else:
                self._arguments.write(escape(text))
            return
        start = self._start = self._start + text
        if self._types and "string" not in self._types:
            if len(start) >= MAX_DOUBT:
                self._settle(_LongContainer(self._arguments) if self._is_sound(start[:MAX_DOUBT]) else Channel())
        elif self._opens_container(start):
            self._settle(Channel())
        elif not self._may_be_scalar(start):
            self._start = None
            self._arguments.write('"' + escape(start))

    def flush(self) -> None:
        if self._long:
            self._long.flush()

    def close(self, mismatch: Callable[[str], None]) -> bool:
        """False if what has streamed cannot be finished."""
        if self._long:
            self._long.flush()
            return bool(self._long.sound)
        text = self._held.joined() if self._held else self._start
        self._arguments.write('"' if text is None else to_json(text, self._types, mismatch))
        return True

    def _opens_container(self, start: str) -> bool:
        return start[:1] in ("[", "{") and _TYPE_BY_FIRST[start[0]] in (self._types or NOT_STRING)

    def _is_sound(self, start: str) -> bool:
        probe = _LongContainer(Channel())
        probe.write(start)
        return probe.sound is None and self._opens_container(start.lstrip())

    def _may_be_scalar(self, start: str) -> bool:
        allowed = self._types or NOT_STRING
        return bool("integer" in allowed and _NUMBER_SO_FAR.fullmatch(start)) or any(
            word.startswith(start) and _TYPE_BY_FIRST[spelled[0]] in allowed for word, spelled in CONSTANTS.items()
        )

    def _settle(self, sink: Channel | _LongContainer) -> None:
        sink.write(self._start or "")
        self._start = None
        self._held, self._long = (sink, None) if isinstance(sink, Channel) else (None, sink)
