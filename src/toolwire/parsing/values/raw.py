"""The text between two tags, which has no quotes or escapes, as JSON."""

import re

from toolwire.parsing.limits import MAX_DOUBT, MAX_NUMBER
from toolwire.parsing.scan.channels import Channel, Route
from toolwire.parsing.scan.escaping import escape
from toolwire.parsing.scan.lexer import Lexer
from toolwire.parsing.scan.source import Source
from toolwire.parsing.values.coercion import CONTAINER_TYPES
from toolwire.parsing.values.dialects import PYTHON
from toolwire.parsing.values.literal import LiteralScanner
from toolwire.parsing.values.members import SeenArguments
from toolwire.parsing.values.scalars import CONSTANT_TYPES
from toolwire.parsing.values.schema import NOT_STRING, STRING, Types, excludes_string

_NUMBER_SO_FAR = re.compile(rf"-?(?:[0-9][-+.0-9eE]{{0,{MAX_NUMBER}}})?")
_BATCH = 128  # Characters.


class RawValue:
    """A sink for one raw value. It keeps the value's start until that shows which of three ways it goes.

    - It streams as a string, from the moment that it can be nothing else.
    - It streams as a list or an object, if it may not be a string and is sound for `MAX_DOUBT` characters.
    - Otherwise it is held to its end, because a value that turns out not to fit its type must be able to stay text.
    """

    __slots__ = ("_arguments", "_container", "_held", "_is_quoted", "_is_string", "_start", "_types")

    def __init__(self, arguments: Channel, types: Types, *, is_quoted: bool = False) -> None:
        """With `is_quoted`, the tag calls it a string although the types do not allow one."""
        self._is_quoted = is_quoted
        self._arguments = arguments
        self._types = types
        self._start = ""
        # At most one of these three is ever set.
        self._is_string = False
        self._container: _StreamedContainer | None = None
        self._held: Channel | None = None
        if types == STRING:
            self._stream_as_string()
        elif is_quoted:
            self._hold()

    def route(self, lexer: Lexer) -> Route | None:
        if self._is_string:
            return lexer.string_path, self._arguments
        return self._held.route(lexer) if self._held else None

    def write(self, text: str) -> None:
        if self._is_string:
            self._arguments.write(escape(text))
        elif self._container:
            self._container.write(text)
        elif self._held:
            self._held.write(text)
        else:
            self._start += text
            self._choose_way()

    def flush(self) -> None:
        """Emits what only waits for a batch to fill, so that a failed call's events do not depend on the splits."""
        if self._container:
            self._container.flush()

    def close(self, seen: SeenArguments, offset: int) -> bool:
        """False if what has streamed cannot be finished. `offset` is where the value starts."""
        if self._container:
            self._container.flush()
            return bool(self._container.sound)
        if self._is_string:
            self._arguments.write('"')
        else:
            text = self._held.joined() if self._held else self._start
            spell = seen.from_string if self._is_quoted else seen.from_text
            self._arguments.write(spell(text, self._types, offset))
        return True

    def _choose_way(self) -> None:
        start = self._start
        if excludes_string(self._types):
            if len(start) < MAX_DOUBT:
                return
            if self._is_sound_container(start[:MAX_DOUBT]):
                self._stream_as_container()
            else:
                self._hold()
        elif self._opens_container(start):
            self._hold()
        elif not self._may_be_scalar(start):
            self._stream_as_string()

    def _stream_as_string(self) -> None:
        self._is_string = True
        self._arguments.write('"' + escape(self._start))

    def _stream_as_container(self) -> None:
        self._container = _StreamedContainer(self._arguments)
        self._container.write(self._start)

    def _hold(self) -> None:
        self._held = Channel()
        self._held.write(self._start)

    def _opens_container(self, start: str) -> bool:
        return CONTAINER_TYPES.get(start[:1]) in (self._types or NOT_STRING)

    def _is_sound_container(self, start: str) -> bool:
        probe = _StreamedContainer(Channel())
        probe.write(start)
        return probe.sound is None and self._opens_container(start.lstrip())

    def _may_be_scalar(self, start: str) -> bool:
        allowed = self._types or NOT_STRING
        if "integer" in allowed and _NUMBER_SO_FAR.fullmatch(start):
            return True
        return any(word.startswith(start) and kind in allowed for word, kind in CONSTANT_TYPES.items())


class _StreamedContainer:
    """A raw list or object. It is read in batches, which costs a third of reading each token."""

    def __init__(self, arguments: Channel) -> None:
        self.sound: bool | None = None  # Unknown until its last bracket, or its first fault.
        self._source = Source()
        self._literal = LiteralScanner(PYTHON, arguments)
        self._pending = ""

    def write(self, text: str) -> None:
        self._pending += text
        if len(self._pending) >= _BATCH:
            self.flush()

    def flush(self) -> None:
        unread = self._pending
        self._pending = ""
        if self.sound is None:
            source = self._source
            source.receive(unread)
            source.recent.clear()  # Nothing here is read again.
            self.sound = self._literal.scan(source)
            unread = source.text[source.position :]
        if self.sound and unread.strip():
            self.sound = False
