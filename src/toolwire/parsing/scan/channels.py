"""Where decided text goes. A channel keeps it for the turn, and emits it as events."""

from collections.abc import Callable
from typing import Protocol

from toolwire.parsing.events import Event
from toolwire.parsing.limits import MAX_LAYOUT
from toolwire.parsing.scan.fast_path import FastPath
from toolwire.parsing.scan.lexer import Lexer
from toolwire.parsing.scan.source import BATCH, Transcript

Route = tuple[FastPath, "Channel"]  # Which pieces may go past the waiting scanner, and where they go.


class Sink(Protocol):
    """What `Until` writes to."""

    def write(self, text: str) -> None: ...

    def route(self, lexer: Lexer) -> Route | None:
        """The way past `write` for text that holds none of the lexer's markers, if there is one just now."""


class Channel(Transcript):
    """Text of one kind. Without an `event` to make of it, it is only collected."""

    __slots__ = ("event", "events")

    is_counting = False  # It must see every piece, so none may take the fast path.

    def __init__(self, events: list[Event] | None = None, event: Callable[[str], Event] | None = None) -> None:
        Transcript.__init__(self)
        self.events = [] if events is None else events
        self.event = event

    def write(self, text: str) -> None:
        if text:
            self.recent.append(text)
            if len(self.recent) > BATCH:
                self.compact()
            if event := self.event:
                self.events.append(event(text))

    def route(self, lexer: Lexer) -> Route | None:
        return lexer.verbatim_path, self


class ProseChannel(Channel):
    """Content or reasoning. Newlines next to a marker are layout, and so is whitespace alone between two markers.

    So whitespace is held until what follows shows which it is, but never more than `MAX_LAYOUT` of it.
    """

    __slots__ = ("_after_marker", "_blank", "_gap", "_owed", "has_text")

    def __init__(self, events: list[Event], event: Callable[[str], Event]) -> None:
        Channel.__init__(self, events, event)
        self.has_text = False  # Something other than whitespace has been written.
        self._blank = True  # Only whitespace has come since the last marker.
        self._after_marker = False
        self._gap = ""  # Whitespace that is text only if more text follows.
        self._owed = ""  # The same, from before the last marker.

    def write(self, text: str) -> None:
        text = self._gap + text
        if self._blank:
            self._write_after_blank(text)
        else:
            self._emit(text, decided=len(text.rstrip("\n")))

    def route(self, lexer: Lexer) -> Route | None:
        return None if self._blank or self._gap else (lexer.prose_path, self)

    def pause(self, separator: str = "") -> None:
        """A marker follows. `separator` parts this text from later text, if no whitespace does."""
        if not self._blank:
            self._owed = self._gap or separator
        self._gap = ""
        self._blank = True
        self._after_marker = True

    def flush(self) -> None:
        """The turn ends here, so what was held is text, unless it stands alone after a marker."""
        if not (self._blank and (self._after_marker or self.has_text)):
            Channel.write(self, self._gap)
        self._gap = ""

    def _write_after_blank(self, text: str) -> None:
        if self._after_marker and not self.has_text:
            text = text.lstrip("\n")
            self._after_marker = not text
        if text and not text.isspace():
            text = self._owed + text
            self._owed = ""
            self._blank = False
            self.has_text = True
            self._emit(text, decided=len(text.rstrip("\n")))
            return
        if len(text) > MAX_LAYOUT:
            Channel.write(self, self._owed)
            self._owed = ""
        self._emit(text, decided=0)

    def _emit(self, text: str, decided: int) -> None:
        """Emits the first `decided` characters, and holds the rest."""
        if len(text) - decided > MAX_LAYOUT:
            decided = len(text) - MAX_LAYOUT
        self._gap = text[decided:]
        Channel.write(self, text[:decided])
