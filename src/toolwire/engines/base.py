"""What is asked of an engine: a prompt in, raw text out."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from toolwire.messages.images import Image
from toolwire.model.token_ids import TokenIds


@dataclass(frozen=True, slots=True)
class TokenWishes:
    """What is to be told of each sampled token. With any of it, a turn is one run of the engine, from one prompt."""

    ids: bool = False
    logprobs: bool = False
    rivals: int = 0  # How many of the likeliest tokens at each place.

    def __bool__(self) -> bool:
        return self.ids or self.logprobs


class SampledToken(NamedTuple):
    id: int
    text: str = ""  # This and the rest are known only where logprobs were asked for.
    logprob: float | None = None
    rivals: Sequence[tuple[str, float]] = ()  # The likeliest first.


@dataclass(frozen=True, slots=True)
class Generation:
    """One run of the model."""

    prompt: str
    # Sent in place of the text to an engine that takes ids, and counted by any.
    prompt_ids: TokenIds | list[int] | None = None
    max_tokens: int | None = None  # None asks for all the room that is left.
    sampling: Mapping[str, Any] = field(default_factory=dict)  # By OpenAI's names, with top_k, min_p and the like.
    extra: Mapping[str, Any] = field(default_factory=dict)  # The engine's own parameters, passed through.
    grammar: str | None = None  # In the engine's `grammar_syntax`.
    breaks: Sequence[int] = ()  # The offsets in `prompt` of the zero-width spaces that defuse quoted control tokens.
    kept: str | None = None  # In a resample, the model's own text, with which the prompt ends.
    ends_at_call: bool = False  # The reader stops at the end of a call, without waiting for the turn's.
    stop: Sequence[str] = ()  # Stop strings, which stay in the text. Only an engine sets them, for one of its legs.
    images: Sequence[Image] = ()  # The prompt has `image_placeholder` once for each. Its ids do not count their tokens.
    image_placeholder: str = ""
    token_wishes: TokenWishes = TokenWishes()


@dataclass(frozen=True, slots=True)
class ImageInput:
    """Which images an engine takes."""

    media_types: frozenset[str] = frozenset()
    markers: frozenset[str] = frozenset()  # Beside the template's placeholder, what it takes for an image's place.
    lack: str = "toolwire passes images only to llama-server, vLLM and SGLang"  # Why it takes none, if so.


@dataclass(slots=True)
class Outcome:
    """Filled in as a generation runs, so that it is right even when we cut the stream."""

    finish: Literal["stop", "length"] | None = None  # None until the engine has ended by itself.
    prompt_tokens: int | None = None
    cached_tokens: int | None = None
    completion_tokens: int = 0
    tokens: list[SampledToken] = field(default_factory=list)  # If they were wished for, and the engine tells them.


class Engine(ABC):
    name: str
    takes_ids: bool = False
    grammar_syntax: Literal["lark", "xgrammar", "gbnf"] | None = None
    reasons_before_grammar: bool = False  # Its grammars are to start after the reasoning, which it leaves free.
    context_length: int | None = None
    image_input: ImageInput = ImageInput()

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
