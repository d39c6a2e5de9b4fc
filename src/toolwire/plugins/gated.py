"""One output's way from token ids to a caller in the same process, which can stop generation."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Literal, SupportsIndex

from toolwire.delivery.gate import HOLD, CallGate, complete_calls
from toolwire.delivery.handback import ArgumentRules, Carrier
from toolwire.messages.parts import Content, Reasoning
from toolwire.messages.tools import Tools, read_tools
from toolwire.parsing.events import Event, Problem, Turn
from toolwire.plugins.detection import PluginModel


class GatedTokenParser:
    """A `TokenParser` whose calls pass the gate. With no tools there is no agent to hand a call back to."""

    def __init__(
        self, model: PluginModel, tools: Tools, prompt: str, stop_ids: Iterable[int] = (), **options: Any
    ) -> None:
        declared = read_tools(tools)
        options = {"hold": HOLD, "failed_calls": bool(declared)} | options
        self._parser = model.token_parser(declared, prompt, stop_ids, **options)
        self._gate = CallGate(declared or {}, ArgumentRules(Carrier.EVENTS))
        self._passed: list[Event] = []  # All but prose, which the parser keeps.

    @property
    def done(self) -> bool:
        return self._parser.done or self._gate.is_shut

    @property
    def turn(self) -> Turn:
        turn = self._parser.turn
        calls = complete_calls(self._passed)
        problems = [event for event in self._passed if isinstance(event, Problem)]
        reason = "tool_calls" if calls and turn.finish_reason == "stop" else turn.finish_reason
        return replace(turn, tool_calls=calls, finish_reason=reason, problems=problems)

    def feed(self, ids: Iterable[SupportsIndex]) -> Sequence[Event]:
        return () if self._gate.is_shut else self._pass(self._parser.feed(ids))

    def finish(self, reason: Literal["stop", "length"]) -> Sequence[Event]:
        return () if self._gate.is_shut else self._pass(self._parser.finish(reason))

    def _pass(self, events: Sequence[Event]) -> Sequence[Event]:
        passed = self._gate.filter(events)
        self._passed += [event for event in passed if not isinstance(event, Content | Reasoning)]
        return passed
