"""A client's stop strings. They are matched here, in the answer alone: an engine would also fire inside a call."""

import re
from collections.abc import Sequence

from toolwire.messages.parts import Content
from toolwire.parsing.events import Event, Problem


class StopStrings:
    def __init__(self, stops: Sequence[str]) -> None:
        self.matched: str | None = None
        self._stops = stops
        self._whole = re.compile("|".join(map(re.escape, sorted(stops, key=len))))
        self._first = re.compile("|".join({re.escape(stop[0]) for stop in stops}))
        self._longest = max(map(len, stops))
        self._held = ""

    def screen(self, events: Sequence[Event]) -> list[Event]:
        """The events up to a match, without any text that may yet become one."""
        passed: list[Event] = []
        for event in events:
            if self.matched is not None:
                break
            if isinstance(event, Content):
                if text := self._decided(self._held + event.text):
                    passed.append(Content(text))
            else:
                passed += [event] if isinstance(event, Problem) else [*self.flush(), event]
        return passed

    def flush(self) -> list[Event]:
        held, self._held = self._held, ""
        return [Content(held)] if held else []

    def _decided(self, text: str) -> str:
        self._held = ""
        if match := self._whole.search(text):
            self.matched = match[0]
            return text[: match.start()]
        for first in self._first.finditer(text, max(0, len(text) - self._longest + 1)):
            tail = text[first.start() :]
            if any(stop.startswith(tail) for stop in self._stops):
                self._held = tail
                return text[: first.start()]
        return text
