"""A client's stop strings. They are matched here, in the answer alone: an engine would also fire inside a call."""

import re
from collections.abc import Sequence

from toolwire.messages.parts import Content
from toolwire.parsing.events import Event, Problem


class StopStrings:
    def __init__(self, stops: Sequence[str]) -> None:
        self.matched: str | None = None
        self._stops = stops
        # Where two begin at one place, the shorter would have matched first had the text come in smaller pieces.
        self._any_stop = re.compile("|".join(map(re.escape, sorted(stops, key=len))))
        self._first_character = re.compile("|".join({re.escape(stop[0]) for stop in stops}))
        self._longest = max(map(len, stops))
        self._held = ""  # The content's end, which a stop string begins with.

    def filter(self, events: Sequence[Event]) -> list[Event]:
        """The events up to a match, without any text that may yet become one."""
        passed: list[Event] = []
        for event in events:
            if self.matched is not None:
                break
            if isinstance(event, Content):
                if text := self._decide(self._held + event.text):
                    passed.append(Content(text))
                continue
            if not isinstance(event, Problem):  # Another part begins, and no match reaches across it.
                passed += self.release()
            passed.append(event)
        return passed

    def release(self) -> list[Event]:
        """What is held, once no more content can follow it."""
        held = self._held
        self._held = ""
        return [Content(held)] if held else []

    def _decide(self, text: str) -> str:
        """The part of the text that is surely before any match."""
        if match := self._any_stop.search(text):
            self.matched = match[0]
            self._held = ""
            return text[: match.start()]
        end = self._start_of_partial_match(text)
        self._held = text[end:]
        return text[:end]

    def _start_of_partial_match(self, text: str) -> int:
        for first in self._first_character.finditer(text, max(0, len(text) - self._longest + 1)):
            tail = text[first.start() :]
            if any(stop.startswith(tail) for stop in self._stops):
                return first.start()
        return len(text)
