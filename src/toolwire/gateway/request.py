"""What every API's request comes down to, and what comes of it."""

from dataclasses import dataclass, field
from typing import Any, Literal

from toolwire.parsing.events import Turn

Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class ToolChoice:
    mode: Literal["auto", "required", "none"] = "auto"
    allowed: tuple[str, ...] | None = None  # None allows every tool.
    parallel: bool = True

    @staticmethod
    def named(name: str) -> "ToolChoice":
        return ToolChoice("required", (name,), parallel=False)


@dataclass(slots=True, kw_only=True)
class Request:
    """Messages and tools are in the shape of Chat Completions, and all content is a string."""

    model: str
    messages: list[Json]
    tools: list[Json]
    tool_choice: ToolChoice
    response_schema: Json | None = None
    stream: bool = False
    n: int = 1
    max_tokens: int | None = None
    stop: list[str] = field(default_factory=list)
    sampling: Json = field(default_factory=dict)
    extra: Json = field(default_factory=dict)  # For the engine.
    thinking: bool | None = None
    effort: str | None = None
    template_options: Json = field(default_factory=dict)
    continues: bool = False  # The model goes on with the last message, which is the assistant's.
    wants_raw: bool = False
    notes: list[str] = field(default_factory=list)  # Whatever was asked for and is not honoured.


@dataclass(frozen=True, slots=True)
class Usage:
    prompt: int
    cached: int
    completion: int
    reasoning: int


@dataclass(frozen=True, slots=True)
class Result:
    """One finished choice. In a stream, `turn` has only the finish reason and the problems: the rest was sent."""

    turn: Turn
    usage: Usage
    stop_sequence: str | None
    raw: str | None
