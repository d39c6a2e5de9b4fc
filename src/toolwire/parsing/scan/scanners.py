"""The scanners, which consume text for the coroutines.

A coroutine yields a scanner and is resumed with its result. A scanner that needs more text returns None, and gets the
next piece without the coroutines being woken. Once the input has ended, it always has a result.
"""

import re
from collections.abc import Generator
from typing import Any, TypeVar

from toolwire.format.spelling import MAX_NAME
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.channels import Route, Sink
from toolwire.parsing.scan.lexer import Lexer, MarkerMatch
from toolwire.parsing.scan.source import Source

_NOT_SPACE = re.compile(r"\S")


class Scanner:
    __slots__ = ()

    def scan(self, source: Source) -> Any:
        raise NotImplementedError

    def route(self) -> Route | None:
        """The way for the next pieces past this scanner, if they are plain enough."""
        return None


T = TypeVar("T")
Steps = Generator[Scanner, Any, T]  # A coroutine of the parser, which gives a T in the end.


class Expect(Scanner):
    """Skips whitespace, but not past the offset `limit`, and takes the marker that stands there.

    Where none does, the match is OTHER, and the text stays unread.
    """

    __slots__ = ("_lexer", "_limit")

    def __init__(self, lexer: Lexer, limit: int | None = None) -> None:
        self._lexer = lexer
        self._limit = limit

    def scan(self, source: Source) -> MarkerMatch | None:
        text = source.text
        size = len(text)
        position = source.position
        if position == size and not source.finish:
            return None
        if position < size and text[position].isspace():
            following = _NOT_SPACE.search(text, position)
            position = following.start() if following else size
            source.position = position
        offset = source.size - size + position
        if self._limit is not None and offset > self._limit:
            source.position -= offset - self._limit
            return MarkerMatch(roles.OTHER, self._limit)

        lexer = self._lexer
        may_grow = position == size or lexer.beginning.match(text, position)
        if may_grow and not source.finish:
            return None
        # After a cut, a marker that could have grown is not known to be whole: its name may lack its last letters.
        was_cut = may_grow and source.finish == "length"
        if not was_cut and (match := lexer.whole.match(text, position)):
            source.position = match.end()
            return lexer.identify(match, offset)
        if may_grow:
            source.position = size
            return MarkerMatch(roles.EOF, offset, text[position:])
        return MarkerMatch(roles.OTHER, offset)


class Until(Scanner):
    """Writes text to a sink, but not past the offset `limit`, and takes the marker that ends it."""

    __slots__ = ("_lexer", "_limit", "_sink")

    def __init__(self, lexer: Lexer, sink: Sink, limit: int | None = None) -> None:
        self._lexer = lexer
        self._sink = sink
        self._limit = limit

    def scan(self, source: Source) -> MarkerMatch | None:
        text = source.text
        position = source.position
        if position == len(text) and not source.finish and self._limit is None:
            return None
        base = source.size - len(text)
        stop, match = self._lexer.search(text, position, source.finish == "stop")
        limit = self._limit
        past_limit = False
        if limit is not None and base + stop > limit:
            past_limit = True
            stop = max(position, limit - base)
        if stop > position:
            self._sink.write(text[position:stop])
        source.position = stop

        if past_limit:
            return MarkerMatch(roles.LIMIT, base + stop)
        if match:
            source.position = match.end()
            return self._lexer.identify(match, base + stop)
        if source.finish:
            source.position = len(text)
            return MarkerMatch(roles.EOF, base + stop, text[stop:])
        return None

    def route(self) -> Route | None:
        return self._sink.route(self._lexer) if self._limit is None else None


class Peek(Scanner):
    """Gives the run of `pattern` that comes next and the character after it, and consumes nothing."""

    __slots__ = ("_pattern",)

    def __init__(self, pattern: str = "") -> None:
        self._pattern = re.compile(pattern)

    def scan(self, source: Source) -> tuple[str, str] | None:
        match = self._pattern.match(source.text, source.position)
        end = match.end() if match else source.position
        if end == len(source.text) and not source.finish:
            return None
        return source.text[source.position : end], source.text[end : end + 1]


class _NextCharacter(Scanner):
    """Gives the next character, or none at the end of input, and consumes nothing."""

    __slots__ = ()

    def scan(self, source: Source) -> str | None:
        character = source.text[source.position : source.position + 1]
        return character if character or source.finish else None


NEXT_CHARACTER = _NextCharacter()


class Skip(Scanner):
    """Takes exactly this text if it comes next, and says whether it did."""

    __slots__ = ("_text",)

    def __init__(self, text: str) -> None:
        self._text = text

    def scan(self, source: Source) -> bool | None:
        ahead = source.text[source.position : source.position + len(self._text)]
        if ahead == self._text:
            source.position += len(ahead)
            return True
        return None if self._text.startswith(ahead) and not source.finish else False


class StartsWith(Scanner):
    """Says whether one of these texts comes next, as soon as that is known, and consumes nothing."""

    __slots__ = ("_texts",)

    def __init__(self, texts: tuple[str, ...]) -> None:
        self._texts = texts

    def scan(self, source: Source) -> bool | None:
        if source.text.startswith(self._texts, source.position):
            return True
        if source.finish:
            return False
        ahead = source.text[source.position : source.position + MAX_NAME]
        for text in self._texts:
            if text.startswith(ahead):
                return None
        return False
