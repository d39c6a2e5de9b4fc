"""Renders a probe turn, and cuts out the text that the model would have written."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from toolwire.format.spec import Format
from toolwire.format.tokens import TAG, inner_text
from toolwire.json_schema import type_of
from toolwire.json_text import Json
from toolwire.messages.data import copy_data
from toolwire.messages.message import Message, Role
from toolwire.messages.parts import Content, Part, PastCall, Reasoning
from toolwire.model.detect.splitting import end_of_shared_start, without_stray_whitespace
from toolwire.model.prompt.calls import with_ids
from toolwire.model.prompt.roles import with_fitting_roles
from toolwire.model.template.renderer import EndlessRecursion, ProbeBudget, Renderer
from toolwire.model.template.sentinels import (
    AGAIN,
    ANSWER,
    ASK,
    IDS,
    INSTRUCTIONS,
    KEYS,
    NAMES,
    QUESTION,
    REPLY,
    RESULT,
    SECOND_QUESTION,
    VALUES,
    probe_round,
    probe_tools,
)


@dataclass(frozen=True)
class ProbeCall:
    id: str
    name: str
    arguments: Json


@dataclass(frozen=True)
class Probe:
    """An assistant's turn, as it should come back from a parser."""

    calls: tuple[ProbeCall, ...] = ()
    content: str = ""
    reasoning: str = ""

    @property
    def tools(self) -> list[Json]:
        """Those that its calls fit."""
        schemas = {call.name: _schema(call.arguments) for call in self.calls} or {"look_up": _schema({"key": ""})}
        functions = ({"name": name, "description": "A tool.", "parameters": schema} for name, schema in schemas.items())
        return [{"type": "function", "function": function} for function in functions]

    def message(self) -> Message:
        parts: list[Part] = [Reasoning(self.reasoning)] if self.reasoning else []
        if self.content:
            parts.append(Content(self.content))
        parts += (PastCall(call.id, call.name, copy_data(call.arguments)) for call in self.calls)
        return Message(Role.ASSISTANT, tuple(parts))


@dataclass(frozen=True)
class Sample:
    prompt: str  # Up to where the model starts to write.
    text: str  # From there to the end of the render, with the terminator.
    generation_prompt: str  # What the model is really given. It may go on where history does not.

    def tidied(self) -> "Sample":
        return replace(self, text=without_stray_whitespace(self.text))


def _schema(value: Any) -> Json:
    if isinstance(value, dict):
        properties = {key: _schema(item) | {"description": "A value."} for key, item in value.items()}
        return {"type": "object", "properties": properties, "required": list(value)}
    if isinstance(value, list):
        return {"type": "array", "items": _schema(value[0] if value else "")}
    if value is None:
        return {"anyOf": [{"type": "integer"}, {"type": "null"}]}
    return {"type": type_of(value)}


_ANSWER = Probe(content=ANSWER)
_CALL = Probe((ProbeCall(IDS[0], NAMES[0], {KEYS[0]: VALUES[0]}),))


class Prober:
    """Each candidate format asks for the same renders, so they are kept."""

    def __init__(
        self, renderer: Renderer, budget: ProbeBudget, eos_token: str = "", special: Iterable[str] = ()
    ) -> None:
        """Any of the model's `special` tokens may end a turn."""
        self.source = renderer.source
        self.eos_token = eos_token
        self.renders_calls = renderer.capabilities.calls
        self.renders_reasoning = renderer.capabilities.reasoning
        self.shows_tools = renderer.capabilities.tools
        self._renderer = renderer
        self._budget = budget
        self._special = [token for token in special if token in self.source]
        self._renders: dict[str, str | None] = {}
        self._samples: dict[str, Sample | None] = {}

    def render(
        self,
        messages: Sequence[Message],
        tools: list[Json] | None = None,
        *,
        generation_prompt: bool = False,
        thinking: bool | None = None,
    ) -> str | None:
        """None if the renderer rejects them. Roles and ids are fitted, but no text of a turn is written by us."""
        key = repr((messages, tools, generation_prompt, thinking))
        if key not in self._renders:
            capabilities = self._renderer.capabilities
            fitted = with_fitting_roles(with_ids(list(messages), capabilities), capabilities)
            options = capabilities.thinking.options(thinking, None, []) | {"add_generation_prompt": generation_prompt}
            try:
                self._renders[key] = self._budget.run(self._renderer.render, fitted, copy_data(tools or []), options)
            except EndlessRecursion:
                self._renders[key] = None
        return self._renders[key]

    def sample(self, probe: Probe) -> Sample | None:
        key = repr(probe)
        if key not in self._samples:
            self._samples[key] = self._sample(probe, [])
        return self._samples[key]

    def continued(self, probe: Probe) -> str | None:
        """The turn's text when another message follows, up to that message's content."""
        results = [Message.of(Role.TOOL, RESULT) for _ in probe.calls]
        sample = self._sample(probe, results or [SECOND_QUESTION])
        return sample.text.partition(RESULT if results else AGAIN)[0] if sample else None

    def plain_chat(self) -> str:
        """A conversation with no tools, which shows the markers of the roles."""
        return self.render([INSTRUCTIONS, QUESTION, REPLY, SECOND_QUESTION], generation_prompt=True) or ""

    def tools_prompt(self) -> str:
        return self.render([QUESTION], _CALL.tools, generation_prompt=True) or ""

    def garbled_call(self) -> str:
        """What a renderer prints for a call, where that does not hold the arguments."""
        calling, _ = probe_round(content=ANSWER)
        usual, longer = (self.render([QUESTION, turn], probe_tools()) for turn in (REPLY, calling))
        if self.renders_calls or not usual or not longer or len(longer) <= len(usual):
            return ""
        return longer.partition(ASK)[2].replace(ANSWER, "")

    def stop_markers(self, format: Format) -> tuple[str, ...]:
        """What follows a turn, whether it comes last or not, that is not one of the format's markers inside a turn."""
        found = [*self.terminators(format), *self.terminators(format, _CALL, VALUES[0]), self.eos_token]
        return tuple(token for token in dict.fromkeys(found) if token not in inner_text(format))

    def terminators(self, format: Format, probe: Probe = _ANSWER, last_word: str = ANSWER) -> list[str]:
        """The first marker after the probe's last word, when another message follows and when none does."""
        sample = self.sample(probe)
        if sample is None or last_word not in sample.text:
            return []
        known = sorted(filter(None, {*format.end, *self._special, self.eos_token}), key=len, reverse=True)
        marker = re.compile("|".join([*map(re.escape, known), TAG.pattern]))
        inner = inner_text(format)
        found = []
        for text in (self.continued(probe) or "", sample.text):
            _, word, tail = text.rpartition(last_word)
            if word:
                found += [token for token in marker.findall(tail) if token not in inner][:1]
        return found

    def _sample(self, probe: Probe, following: list[Message]) -> Sample | None:
        thinking = True if probe.reasoning else None
        whole = self.render([QUESTION, probe.message(), *following], probe.tools, thinking=thinking)
        prompt = self.render([QUESTION], probe.tools, generation_prompt=True, thinking=thinking)
        if whole is None or prompt is None or ASK not in whole:
            return None
        # The generation prompt is not always a prefix of the turn.
        cut = whole.index(ASK) + len(ASK)
        cut += end_of_shared_start(whole[cut:], prompt.partition(ASK)[2])
        return Sample(whole[:cut], whole[cut:], prompt)
