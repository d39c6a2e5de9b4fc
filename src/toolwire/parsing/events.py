"""What a parser emits, and the turn that it adds up to.

Events are not frozen: one is built for each token, and freezing would double its cost.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from toolwire.messages.parts import Content, Reasoning, ToolCall

Status = Literal["complete", "truncated", "malformed"]
FinishReason = Literal["stop", "tool_calls", "length"]


@dataclass(slots=True)
class CallStart:
    index: int
    id: str
    name: str


@dataclass(slots=True)
class Arguments:
    """More of a call's arguments, as JSON text. They parse exactly when the call is complete."""

    index: int
    text: str


@dataclass(slots=True)
class CallEnd:
    index: int
    status: Status


@dataclass(slots=True)
class Problem:
    """A repair or a loss. `raw` is the model's text that it concerns, and `offset` is where that starts."""

    code: str
    message: str
    raw: str
    offset: int = 0


@dataclass(slots=True)
class FailedCall:
    """A plain attempt at a call that could not be read. Only an embedded parser emits it, in place of content."""

    offset: int  # Where the call begins, with its wrapper if it is the first one in that.
    name: str  # Empty if none was read.
    raw: str
    reason: str
    sent: bool  # Its start has gone out, so its end follows.


Event = Reasoning | Content | CallStart | Arguments | CallEnd | Problem | FailedCall


@dataclass(frozen=True, slots=True)
class Turn:
    """One assistant turn. `tool_calls` holds complete calls only."""

    content: str = ""
    reasoning: str = ""
    tool_calls: Sequence[ToolCall] = field(default_factory=list)
    finish_reason: FinishReason = "stop"
    problems: Sequence[Problem] = field(default_factory=list)

    def to_openai(self) -> dict[str, Any]:
        """The turn as an assistant message of Chat Completions, which `Model.render` takes back."""
        message: dict[str, Any] = {"role": "assistant", "content": self.content or (None if self.tool_calls else "")}
        if self.reasoning:
            message["reasoning_content"] = self.reasoning
        if self.tool_calls:
            message["tool_calls"] = [
                {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
                for call in self.tool_calls
            ]
        return message
