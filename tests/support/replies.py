"""What a client makes of an engine's Chat Completions reply."""

import json
from dataclasses import dataclass, field

from tests.support.cases import CASES

ASK = [{"role": "user", "content": "When is high water?"}]
_SCHEMA = {"type": "object", "properties": {"harbour": {"type": "string"}}, "required": ["harbour"]}
TIDES = [{"type": "function", "function": {"name": "tide_table", "description": "Tides", "parameters": _SCHEMA}}]
OBAN = [{"name": "tide_table", "arguments": {"harbour": "Oban"}}]
STEPS = {"token": 1, "three": 3, "seven": 7, "one-delta": 10_000, "whole": None}


def case_named(id):
    return next(case for case in CASES if case["id"] == id)


@dataclass
class Reply:
    content: str = ""
    reasoning: str = ""
    raw_calls: list = field(default_factory=list)
    finish_reason: str | None = None
    deltas: list = field(default_factory=list)
    params: object = None  # What the engine was asked to sample with.

    def add(self, delta):
        """A stream's delta, or a whole message."""
        self.deltas.append(delta)
        self.content += delta.get("content") or ""
        self.reasoning += delta.get("reasoning") or delta.get("reasoning_content") or ""
        for call in delta.get("tool_calls") or ():
            if call.get("id"):
                assert call.get("index") in (None, len(self.raw_calls))
                self.raw_calls.append({"id": call["id"], "name": call["function"]["name"], "arguments": ""})
            self.raw_calls[call.get("index", -1)]["arguments"] += call["function"].get("arguments") or ""

    @property
    def calls(self):
        """Those whose arguments parse: the rest were cut while they streamed."""
        whole = []
        for call in self.raw_calls:
            try:
                whole.append({"name": call["name"], "arguments": json.loads(call["arguments"])})
            except json.JSONDecodeError:
                continue
        return whole

    @property
    def parsed(self):
        return {"content": self.content, "reasoning": self.reasoning, "calls": self.calls}

    def as_history(self):
        calls = [
            {"id": call["id"], "type": "function", "function": {"name": call["name"], "arguments": call["arguments"]}}
            for call in self.raw_calls
        ]
        results = [{"role": "tool", "tool_call_id": call["id"], "content": "06:10"} for call in calls]
        return [{"role": "assistant", "content": self.content, "tool_calls": calls}, *results]
