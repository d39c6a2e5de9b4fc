"""What comes of one generation."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from toolwire.generation.rollout import Rollout
from toolwire.messages.message import Note
from toolwire.messages.parts import Content, Reasoning, ToolCall
from toolwire.parsing.events import FinishReason, Problem, Turn

TurnPart = Reasoning | Content | ToolCall


@dataclass(frozen=True, slots=True)
class Usage:
    """In tokens. The cached ones are among the prompt's, and those of reasoning among the completion's."""

    prompt: int = 0
    cached: int = 0
    completion: int = 0
    reasoning: int = 0
    prompt_is_estimate: bool = False
    cached_is_known: bool = False  # The engine has told it.


@dataclass(frozen=True, slots=True, kw_only=True)
class GenerationResult:
    parts: Sequence[TurnPart]  # In the order in which they were written. Every call is complete or handed back.
    last_part_is_cut: bool  # The token limit fell inside it.
    finish_reason: FinishReason
    filled_context: bool  # It was the context's end, and not the request's limit, that cut the turn.
    stop_sequence: str | None  # The client's stop string that matched.
    stopped_early: bool  # We ended the generation before the engine did.
    resamples: int
    handed_back: int  # How many of the calls cannot be run.
    usage: Usage
    problems: Sequence[Problem]
    notes: Sequence[Note]
    raw: str | None  # The model's own text from every attempt, if the request wanted it.
    rollout: Rollout = field(default_factory=Rollout)

    @property
    def calls(self) -> list[ToolCall]:
        return [part for part in self.parts if isinstance(part, ToolCall)]

    def to_turn(self) -> Turn:
        """For a reader that has no place for the order of the parts."""
        content = "".join(part.text for part in self.parts if isinstance(part, Content))
        reasoning = "".join(part.text for part in self.parts if isinstance(part, Reasoning))
        return Turn(content, reasoning, self.calls, self.finish_reason, self.problems)
