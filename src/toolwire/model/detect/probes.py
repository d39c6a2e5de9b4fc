"""Renders a probe turn through a template, and cuts out the text that the model would have written."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from toolwire.format.spec import Format
from toolwire.format.tokens import TAG, inner_text
from toolwire.model.data import Data
from toolwire.model.detect.cutting import shared_start
from toolwire.model.prompt.conversation import read_conversation
from toolwire.model.prompt.history import History
from toolwire.model.prompt.prompting import Prompter
from toolwire.model.template.habits import AGAIN, ANSWER, ASK, RESULT, SYSTEM
from toolwire.model.template.sandbox import Bottomless

_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number"}


@dataclass(frozen=True)
class ProbeCall:
    id: str
    name: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Probe:
    calls: tuple[ProbeCall, ...] = ()
    content: str = ""
    reasoning: str = ""

    @property
    def tools(self) -> list[Data]:
        schemas = {call.name: _schema(call.arguments) for call in self.calls} or {"look_up": _schema({"key": ""})}
        functions = ({"name": name, "description": "A tool.", "parameters": schema} for name, schema in schemas.items())
        return [{"type": "function", "function": function} for function in functions]


@dataclass(frozen=True)
class Sample:
    prompt: str  # Up to where the model starts to write.
    text: str  # From there to the end of the render, with the terminator.


def _schema(value: Any) -> Data:
    if isinstance(value, dict):
        properties = {key: _schema(item) | {"description": "A value."} for key, item in value.items()}
        return {"type": "object", "properties": properties, "required": list(value)}
    if isinstance(value, list):
        return {"type": "array", "items": _schema(value[0] if value else "")}
    if value is None:
        return {"anyOf": [{"type": "integer"}, {"type": "null"}]}
    return {"type": _TYPES[type(value)]}


_ANSWER = Probe(content=ANSWER)
_CALL = Probe((ProbeCall("callAAAA1", "look_up", {"key": "Qvalue7"}),))


class Prober:
    def __init__(self, prompter: Prompter, tokens: Iterable[str] = ()) -> None:
        """`tokens` are the model's special tokens, any of which may end a turn."""
        self._prompter, self._habits = prompter, prompter.habits
        self.source, self.variables = self._habits.template.source, self._habits.template.variables
        self.eos_token: str = self._habits.template.tokens.get("eos_token", "")
        self.renders_calls, self.shows_tools = self._habits.renders_calls, self._habits.shows_tools
        self.garbled_call = self._habits.garbled_call
        self._tokens = [token for token in tokens if token in self.source or token == self.eos_token]
        self._renders: dict[str, str | None] = {}

    def render(
        self,
        messages: list[Data],
        tools: list[Data] | None = None,
        *,
        generation_prompt: bool = False,
        thinking: bool | None = None,
    ) -> str | None:
        """OpenAI-style history, fitted to the template. None if the template raises."""
        key = repr((messages, tools, generation_prompt, thinking))
        if key not in self._renders:
            options = {} if thinking is None else self._prompter.thinking.options(thinking, None, [])
            fitted = History(self._habits, None, []).fit(read_conversation(messages, "", []))
            tools = tools or self._habits.no_tools
            try:
                text = self._habits.attempt(fitted, tools, add_generation_prompt=generation_prompt, **options)
            except Bottomless:
                text = None
            self._renders[key] = text
        return self._renders[key]

    def sample(self, probe: Probe) -> Sample | None:
        return self._cut(probe, [])

    def continued(self, probe: Probe) -> str | None:
        """The turn's text when another message follows, up to that message's content."""
        results = [{"role": "tool", "tool_call_id": call.id, "content": RESULT} for call in probe.calls]
        sample = self._cut(probe, results or [{"role": "user", "content": AGAIN}])
        return sample.text.partition(RESULT if results else AGAIN)[0] if sample else None

    def skeleton(self) -> str:
        """A conversation with no tools, which shows the markers of the roles."""
        turns = ("system", SYSTEM), ("user", ASK), ("assistant", ANSWER), ("user", AGAIN)
        return self.render([{"role": role, "content": text} for role, text in turns], generation_prompt=True) or ""

    def tools_prompt(self) -> str:
        return self.render([{"role": "user", "content": ASK}], _CALL.tools, generation_prompt=True) or ""

    def stop_markers(self, format: Format) -> tuple[str, ...]:
        """What follows a turn, whether it comes last or not, that is not one of the format's markers inside a turn."""
        found = [*self.terminators(format), *self.terminators(format, _CALL, "Qvalue7"), self.eos_token]
        return tuple(token for token in dict.fromkeys(found) if token not in inner_text(format))

    def terminators(self, format: Format, probe: Probe = _ANSWER, last: str = ANSWER) -> list[str]:
        """The first marker after `last`, the probe's final words."""
        known = sorted(filter(None, {*format.end, *self._tokens, self.eos_token}), key=len, reverse=True)
        marker = re.compile("|".join([*map(re.escape, known), TAG.pattern]))
        inner, sample, found = inner_text(format), self.sample(probe), []
        for text in (self.continued(probe), sample.text) if sample and last in sample.text else ():
            tail = text.rpartition(last)[2] if text and last in text else ""
            found += [token for token in marker.findall(tail) if token not in inner][:1]
        return found

    def _cut(self, probe: Probe, following: list[Data]) -> Sample | None:
        calls = [{"id": call.id, "function": {"name": call.name, "arguments": call.arguments}} for call in probe.calls]
        ask = {"role": "user", "content": ASK}
        turn = {"role": "assistant", "content": probe.content or None, "reasoning": probe.reasoning}
        tools, thinking = probe.tools, bool(probe.reasoning) or None
        whole = self.render([ask, turn | {"tool_calls": calls}, *following], tools, thinking=thinking)
        prompt = self.render([ask], tools, generation_prompt=True, thinking=thinking)
        if whole is None or prompt is None or ASK not in whole:
            return None
        # The generation prompt is not always a prefix of the turn.
        cut = whole.index(ASK) + len(ASK)
        cut += len(shared_start(whole[cut:], prompt.partition(ASK)[2]))
        return Sample(whole[:cut], whole[cut:])
