"""A parser that takes out of the output the zero-width spaces that were put into the prompt.

A model copies a defused control token as it saw it. The space comes out of the events and not out of the model's
text, since there the token would turn into markup.
"""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from toolwire.format.registry import FormatLike
from toolwire.format.tokens import ZERO_WIDTH_SPACE
from toolwire.messages.parts import Content, Reasoning
from toolwire.messages.tools import Tools
from toolwire.parsing.embedded import EmbeddedParser
from toolwire.parsing.events import Arguments, Event, Problem, Turn

_SPACE_IN_JSON = (ZERO_WIDTH_SPACE, r"\u200b", r"\u200B")

_TextEvent = Reasoning | Content | Arguments


class _Copies:
    """The ways in which defused text may be spelled, each with the text that it stands for."""

    def __init__(self, originals: Mapping[str, str]) -> None:
        self._originals = originals
        self._beginnings = {copy[:length] for copy in originals for length in range(1, len(copy))}
        self._first_character = re.compile("|".join({re.escape(copy[0]) for copy in originals}) or "(?!)")

    def restore(self, text: str) -> str:
        return "".join(self.restore_so_far(text))

    def restore_so_far(self, text: str) -> tuple[str, str]:
        """The text that is decided, and its end that may yet become a copy."""
        pieces = []
        done = 0
        position = 0
        undecided = len(text)
        while first := self._first_character.search(text, position):
            start, position = first.span()
            found = self._longest_beginning(text, start)
            if found in self._originals:
                pieces += [text[done:start], self._originals[found]]
                done = position = start + len(found)
            elif found in self._beginnings:
                undecided = start
                break
        return "".join([*pieces, text[done:undecided]]), text[undecided:]

    def _longest_beginning(self, text: str, start: int) -> str:
        """Up to the end of a copy, the first character that no copy has there, or the end of the text."""
        end = start + 1
        while end < len(text) and text[start:end] in self._beginnings and text[start:end] not in self._originals:
            end += 1
        return text[start:end]


def _in_text(defused: Collection[str]) -> _Copies:
    return _Copies({text: text.replace(ZERO_WIDTH_SPACE, "") for text in defused})


def _in_json(defused: Collection[str]) -> _Copies:
    encoded = (json.dumps(text, ensure_ascii=False)[1:-1] for text in defused)
    return _Copies(
        {
            text.replace(ZERO_WIDTH_SPACE, space): text.replace(ZERO_WIDTH_SPACE, "")
            for text in encoded
            for space in _SPACE_IN_JSON
        }
    )


class RestoringParser(EmbeddedParser):
    """`defused` are stretches of the prompt, each with a zero-width space that its author did not write."""

    def __init__(self, format: FormatLike, tools: Tools = None, *, defused: Collection[str], **options: Any) -> None:
        super().__init__(format, tools, **options)
        in_text = _in_text(defused)
        in_json = _in_json(defused)
        in_answer = in_json if self._options.answers_in_json else in_text
        self._copies = {Reasoning: in_text, Content: in_answer, Arguments: in_json}
        self._undecided: _TextEvent | None = None

    def feed(self, text: str) -> Sequence[Event]:
        return self._restore(super().feed(text))

    def finish(self, reason: Literal["stop", "length"] = "stop") -> Sequence[Event]:
        return [*self._restore(super().finish(reason)), *self._release()]

    @property
    def turn(self) -> Turn:
        turn = super().turn
        calls = [replace(call, arguments=self._copies[Arguments].restore(call.arguments)) for call in turn.tool_calls]
        return replace(
            turn,
            content=self._copies[Content].restore(turn.content),
            reasoning=self._copies[Reasoning].restore(turn.reasoning),
            tool_calls=calls,
        )

    def _restore(self, events: Sequence[Event]) -> list[Event]:
        passed: list[Event] = []
        for event in events:
            if not isinstance(event, Problem) and type(event) is not type(self._undecided):
                passed += self._release()
            if isinstance(event, _TextEvent):
                passed += self._restore_text(event)
            else:
                passed.append(event)
        return passed

    def _restore_text(self, event: _TextEvent) -> list[Event]:
        text = self._undecided.text + event.text if self._undecided else event.text
        decided, undecided = self._copies[type(event)].restore_so_far(text)
        self._undecided = replace(event, text=undecided) if undecided else None
        return [replace(event, text=decided)] if decided else []

    def _release(self) -> list[Event]:
        undecided = self._undecided
        self._undecided = None
        return [undecided] if undecided else []
