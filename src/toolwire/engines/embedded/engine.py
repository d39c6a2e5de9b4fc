"""The steps of a generation, and the thread that takes them."""

import asyncio
from collections.abc import AsyncGenerator, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

import torch
from llguidance import LLTokenizer

from toolwire.engines.base import Engine, Generation, Outcome, SampledToken
from toolwire.engines.embedded.network import Network
from toolwire.engines.embedded.sampler import Sampler, SamplerSettings
from toolwire.engines.errors import ContextOverflow, EngineError, EngineRefusal
from toolwire.errors import InputError, ModelError
from toolwire.grammar.mask import Mask, mask_vocabulary
from toolwire.model.model import Model

_AT_ONCE = 4  # Generations that hold a cache. Others wait their turn.
_BLIND_CONTEXT = 8192  # For a model whose files give no length.


class EmbeddedEngine(Engine):
    name = "transformers"
    takes_ids = True
    grammar_syntax = "lark"
    context_length: int

    def __init__(self, source: str, model: Model, revision: str | None = None) -> None:
        if Path(source).is_file() or model.tokenizer is None:
            raise ModelError(
                f"{source} cannot run here: that takes a hub id or a folder, with weights and a tokenizer.json. "
                "Run the model in another engine and give --upstream URL."
            )
        self._model = model
        self._tokenizer = model.tokenizer
        self._network = Network(source, revision)
        self.context_length = model.context_length or _BLIND_CONTEXT
        self._thread = ThreadPoolExecutor(1, "toolwire-model")
        self._slots = asyncio.Semaphore(_AT_ONCE)

    def unsupported(self, generation: Generation) -> list[str]:
        known = SamplerSettings.__struct_fields__
        return [name for name in (*generation.sampling, *generation.extra) if name not in known]

    async def generate(self, generation: Generation, outcome: Outcome) -> AsyncGenerator[str, None]:
        loop = asyncio.get_running_loop()
        steps = self._steps(generation, outcome)
        async with self._slots:
            try:
                while (text := await loop.run_in_executor(self._thread, next, steps, None)) is not None:
                    if text:
                        yield text
            except InputError as cause:
                raise EngineRefusal(str(cause)) from None
            except (RuntimeError, MemoryError) as cause:
                raise EngineError(f"The model failed: {cause}") from cause

    async def healthy(self) -> bool:
        return True

    async def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _steps(self, generation: Generation, outcome: Outcome) -> Iterator[str]:
        """The text of each token, which is empty inside a character."""
        ids = list(generation.prompt_ids or self._tokenizer.encode(generation.prompt))
        outcome.prompt_tokens = len(ids)
        outcome.cached_tokens = 0
        limit = self._max_tokens(generation.max_tokens, len(ids))
        sampler = self._sampler(generation, ids)
        mask = Mask(self._vocabulary, generation.grammar) if generation.grammar else None
        # The prompt's end decides whether the first token keeps its leading space.
        decoder = self._tokenizer.decoder(after=ids)
        cache = None
        for _ in range(limit):
            logits, cache = self._network.forward(ids, cache)
            token = sampler.choose(mask.apply(logits) if mask else logits)
            outcome.completion_tokens += 1
            if generation.token_wishes:
                outcome.tokens.append(self._described(token, logits, generation.token_wishes.rivals))
            if token in self._model.stop_ids:
                outcome.finish = "stop"
                return
            if mask:
                mask.advance(token)
            yield decoder.step(token)
            ids = [token]
        outcome.finish = "length"

    def _described(self, token: int, logits: torch.Tensor, rivals: int) -> SampledToken:
        """By the model's own odds, before any grammar or temperature, as vLLM has it."""
        logprobs = logits.float().log_softmax(-1)
        top = [(self._tokenizer.decode([id]), float(logprobs[id])) for id in logprobs.topk(rivals).indices.tolist()]
        return SampledToken(token, self._tokenizer.decode([token]), float(logprobs[token]), top)

    def _max_tokens(self, wanted: int | None, prompt_tokens: int) -> int:
        room = self.context_length - prompt_tokens
        if room < 1:
            raise ContextOverflow(prompt_tokens, self.context_length)
        return min(wanted or room, room)

    def _sampler(self, generation: Generation, prompt_ids: list[int]) -> Sampler:
        asked = {**generation.extra, **generation.sampling}
        given = {name: value for name, value in asked.items() if value is not None}
        return Sampler({**self._model.sampling_defaults, **given}, prompt_ids, self._tokenizer.size)

    @cached_property
    def _vocabulary(self) -> LLTokenizer:
        return mask_vocabulary(self._tokenizer.to_json(), self._model.stop_ids)
