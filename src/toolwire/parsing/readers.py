"""The readers that consume text.

The turn's grammar is written as coroutines that yield a reader and are resumed with its result. A reader that needs
more text returns None, and gets the next piece without the coroutines being woken.
"""

import re
from collections.abc import Generator
from typing import Any, Protocol, TypeVar

from toolwire.parsing.markers import Hit, Markers
from toolwire.parsing.output import Route
from toolwire.parsing.source import Source

# The roles of a hit that is no marker.
OTHER = "other text"
LIMIT = "limit reached"
EOF = "end of input"  # Its text is the beginning of a marker, or empty.

_WHITESPACE = re.compile(r"\s*")


class Reader:
    __slots__ = ()

    def read(self, source: Source) -> Any:
        raise NotImplementedError

    def route(self) -> Route | None:
        """The way for the next pieces past this reader, if they are plain enough."""
        return None


T = TypeVar("T")
Steps = Generator[Reader, Any, T]


class Sink(Protocol):
    def write(self, text: str) -> None: ...

    def route(self, markers: Markers) -> Route | None: ...


class Expect(Reader):
    """Skips whitespace, but not past the offset `limit`, and takes the marker that stands there."""

    __slots__ = ("_limit", "_markers")

    def __init__(self, markers: Markers, limit: int | None = None) -> None:
        self._markers = markers
        self._limit = limit

    def read(self, source: Source) -> Hit | None:
        text, position = source.text, source.position
        if position == len(text) and not source.finish:
            return None
        if text[position : position + 1].isspace():
            position = source.position = _WHITESPACE.match(text, position).end()  # type: ignore[union-attr]
        offset = source.size - len(text) + position
        if self._limit is not None and offset > self._limit:
            source.position -= offset - self._limit
            return Hit(OTHER, self._limit)
        undecided = position == len(text) or self._markers.beginning.match(text, position)
        if undecided and not source.finish:
            return None
        if not (undecided and source.finish == "length") and (match := self._markers.whole.match(text, position)):
            source.position = match.end()
            return self._markers.hit(match, offset)
        if undecided:
            source.position = len(text)
            return Hit(EOF, offset, text[position:])
        return Hit(OTHER, offset)


class Until(Reader):
    """Writes text to a sink, but not past the offset `limit`, and takes the marker that ends it."""

    __slots__ = ("_limit", "_markers", "_sink")

    def __init__(self, markers: Markers, sink: Sink, limit: int | None = None) -> None:
        self._markers = markers
        self._sink = sink
        self._limit = limit

    def read(self, source: Source) -> Hit | None:
        text, position = source.text, source.position
        base = source.size - len(text)
        stop, match = self._markers.search(text, position, source.finish == "stop")
        passed = self._limit is not None and base + stop > self._limit
        if passed:
            stop = max(position, (self._limit or 0) - base)
        if stop > position:
            self._sink.write(text[position:stop])
        source.position = stop
        if passed:
            return Hit(LIMIT, base + stop)
        if match:
            source.position = match.end()
            return self._markers.hit(match, base + stop)
        if source.finish:
            source.position = len(text)
            return Hit(EOF, base + stop, text[stop:])
        return None

    def route(self) -> Route | None:
        return self._sink.route(self._markers) if self._limit is None else None


class Peek(Reader):
    """Gives the run of `pattern` that comes next and the character after it, and consumes nothing."""

    __slots__ = ("_pattern",)

    def __init__(self, pattern: str = "") -> None:
        self._pattern = re.compile(pattern)

    def read(self, source: Source) -> tuple[str, str] | None:
        match = self._pattern.match(source.text, source.position)
        end = match.end() if match else source.position
        if end == len(source.text) and not source.finish:
            return None
        return source.text[source.position : end], source.text[end : end + 1]


NEXT_CHARACTER = Peek()


class Skip(Reader):
    """Takes exactly this text if it comes next, and says whether it did."""

    __slots__ = ("_text",)

    def __init__(self, text: str) -> None:
        self._text = text

    def read(self, source: Source) -> bool | None:
        ahead = source.text[source.position : source.position + len(self._text)]
        if ahead == self._text:
            source.position += len(ahead)
            return True
        return None if self._text.startswith(ahead) and not source.finish else False
