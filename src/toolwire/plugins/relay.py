"""One output's way through a parser inside a server, which gives text but never says why it ended."""

import logging
import re
import secrets
import string
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from toolwire.delivery import problems as delivery_problems
from toolwire.delivery.gate import HOLD, CallGate
from toolwire.delivery.handback import ArgumentRules, Carrier
from toolwire.format.ids import native_id
from toolwire.format.spec import Format
from toolwire.messages.tools import Tool, Tools
from toolwire.parsing.embedded import EmbeddedParser
from toolwire.parsing.events import CallEnd, Event, Problem
from toolwire.parsing.problems import CODES, REPAIRS
from toolwire.plugins.detection import PluginModel

logger = logging.getLogger("toolwire")

_MEANINGS = CODES | delivery_problems.CODES


class Relay:
    """The only evidence of a natural stop is a stop token at the very end. Without one, the output counts as cut."""

    def __init__(
        self, model: PluginModel, tools: Tools, *, calls: bool = True, prompt: str = "", **options: Any
    ) -> None:
        self.parser = EmbeddedParser(model.format if calls else model.prose, tools, prompt=prompt, **options)
        self._last_words = model.last_words
        self._last_characters = {word[-1:] for word in model.last_words}
        self._held = ""  # Kept from the parser, which would read a stop token inside an unclosed string as data.
        self._closers = model.closer_texts
        self._ends_in_closer = False  # The stop rule ends a broken call there.

    def feed(self, text: str) -> Sequence[Event]:
        if not text:
            return ()
        text = self._held + text
        self._held = ""
        self._ends_in_closer = text.endswith(self._closers)
        if text[-1] in self._last_characters and text.endswith(self._last_words):
            self._held = max(filter(text.endswith, self._last_words), key=len)
            text = text.removesuffix(self._held)
        return self.parser.feed(text)

    def finish(self) -> Sequence[Event]:
        stopped = self._held or self._ends_in_closer or self.parser.done
        return self.parser.finish("stop" if stopped else "length")

    def answer(self, output: str) -> str:
        """What follows the reasoning, for a second stage. That cannot know that the first newlines are layout."""
        start = self.parser.answer_offset
        if start is None:
            return ""
        return output[start:].lstrip("\n") if start else output


class GatedRelay(Relay):
    """For the stage whose calls go to the client. With no tools there is no agent to hand a call back to."""

    def __init__(
        self, model: PluginModel, tools: Mapping[str, Tool] | None, *, parallel_calls: bool = True, **options: Any
    ) -> None:
        # Where all the text is at hand, waiting for what follows a call costs nothing.
        looks_past = options.get("whole_calls", False)
        super().__init__(model, tools, hold=HOLD, failed_calls=bool(tools), looks_past_calls=looks_past, **options)
        self._gate = call_gate(tools or {}, parallel_calls=parallel_calls)

    def feed(self, text: str) -> Sequence[Event]:
        return self._gate.filter(super().feed(text))

    def finish(self) -> Sequence[Event]:
        return self._gate.filter(super().finish())


def call_gate(tools: Mapping[str, Tool], *, parallel_calls: bool) -> CallGate:
    gate = CallGate if parallel_calls else _SingleCallGate
    return gate(tools, ArgumentRules(Carrier.OBJECT))


class _SingleCallGate(CallGate):
    """Shuts after one call. A parser that is told to read one does not look past it, and goes on if it fails."""

    def filter(self, events: Sequence[Event]) -> list[Event]:
        passed = super().filter(events)
        for position, event in enumerate(passed):
            if isinstance(event, CallEnd):
                self.is_shut = True
                return [*passed[: position + 1], *(rest for rest in passed[position:] if isinstance(rest, Problem))]
        return passed


def report(events: Iterable[Event]) -> None:
    """No engine has a field for problems, so those among the events go to its log, without the model's text."""
    for problem in (event for event in events if isinstance(event, Problem)):
        level = logging.INFO if problem.code in REPAIRS else logging.WARNING
        logger.log(level, "%s: %s", problem.code, _MEANINGS[problem.code])


def history_id(format: Format, name: str, position: int, written: str = "") -> str:
    """A call's id, fit for the engine's own rendering of the next prompt, which restores nothing.

    A template that reads the tool's name from the id needs the native one. The strictest of the others takes nine
    letters and digits, so all of them get that.
    """
    if not format.name_in_id:
        return "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(9))
    counter = re.search(r"[0-9]{1,9}\Z", written)
    # The model's own counter stands, unless an earlier call has that number.
    return native_id(format, name, max(position, int(counter[0]) if counter else 0))
