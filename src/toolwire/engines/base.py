"""What is asked of an engine: a prompt in, raw text out."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True, slots=True)
class Generation:
    """One run of the model."""

    prompt: str
    prompt_ids: list[int] | None = None  # Sent in place of the text to an engine that takes ids; counted by any.
    max_tokens: int | None = None  # None asks for all the room that is left.
    sampling: Mapping[str, Any] = field(default_factory=dict)  # By OpenAI's names, with top_k, min_p and the like.
    extra: Mapping[str, Any] = field(default_factory=dict)  # The engine's own parameters, passed through.
    grammar: str | None = None  # In the engine's `grammar_syntax`.


@dataclass(slots=True)
class Outcome:
    """Filled in as a generation runs, so that it is right even when we cut the stream."""

    finish: Literal["stop", "length"] | None = None  # None until the engine has ended by itself.
    prompt_tokens: int | None = None
    cached_tokens: int | None = None
    completion_tokens: int = 0


class Engine(ABC):
    name: str
    takes_ids: bool = False
    grammar_syntax: Literal["lark", "xgrammar", "gbnf"] | None = None
    context_length: int | None = None

    @abstractmethod
    def generate(self, generation: Generation, outcome: Outcome) -> AsyncGenerator[str, None]:
        """The model's text with special tokens kept. Closing the generator ends the generation at once.

        It runs out only after setting `outcome.finish`. Any other end raises an `EngineError`.
        """

    def unsupported(self, generation: Generation) -> list[str]:
        """The names in `sampling` and `extra` that this engine would not honour."""
        return []

    async def count_tokens(self, prompt: str) -> int | None:
        """The prompt's length by the engine's tokenizer, for a model that has none here. None if it cannot say."""
        return None

    @abstractmethod
    async def healthy(self) -> bool: ...

    @abstractmethod
    async def close(self) -> None: ...
