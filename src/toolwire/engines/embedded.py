"""A transformers model in our own process (the extra `local`).

One thread runs the model, a step at a time and only when asked, so requests take turns by the token, and a reader
that stops has stopped the model.
"""

import asyncio
import inspect
from collections.abc import AsyncGenerator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from llguidance import LLTokenizer
from torch.overrides import TorchFunctionMode
from transformers import AutoModelForCausalLM

from toolwire.engines.base import ContextOverflow, Engine, EngineError, EngineRefusal, Generation, Outcome
from toolwire.engines.sampler import Sampler, Sampling
from toolwire.errors import InputError, ModelError
from toolwire.grammar.mask import Mask, mask_vocabulary
from toolwire.model.model import Model

_AT_ONCE = 4  # Generations that hold a cache. Others wait their turn.
_FEW_ROWS = 16  # Widening a layer's weights does not pay for so few tokens.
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
        self._network = _load_weights(source, revision)
        takes = inspect.signature(self._network.forward).parameters
        self._last_logits_only = {"logits_to_keep": 1} if "logits_to_keep" in takes else {}
        # Its name depends on the architecture and on the version of transformers.
        self._cache_name = next((name for name in ("cache", "cache_params") if name in takes), "past_key_values")
        self.context_length = model.context_length or _BLIND_CONTEXT
        self._thread = ThreadPoolExecutor(1, "toolwire-model")
        self._room = asyncio.Semaphore(_AT_ONCE)

    def unsupported(self, generation: Generation) -> list[str]:
        return [name for name in (*generation.sampling, *generation.extra) if name not in Sampling.__struct_fields__]

    async def generate(self, generation: Generation, outcome: Outcome) -> AsyncGenerator[str, None]:
        loop = asyncio.get_running_loop()
        steps = self._steps(generation, outcome)
        async with self._room:
            try:
                while (text := await loop.run_in_executor(self._thread, next, steps, None)) is not None:
                    if text:
                        yield text
            except InputError as cause:
                raise EngineRefusal(str(cause)) from None
            except (RuntimeError, MemoryError) as cause:
                raise EngineError(f"The model failed: {cause}") from cause

    def _steps(self, generation: Generation, outcome: Outcome) -> Iterator[str]:
        """The text of each token, which is empty inside a character."""
        ids = generation.prompt_ids or self._tokenizer.encode(generation.prompt)
        outcome.prompt_tokens, outcome.cached_tokens = len(ids), 0
        room = self.context_length - len(ids)
        if room < 1:
            raise ContextOverflow(len(ids), self.context_length)
        given = {
            name: value for name, value in {**generation.extra, **generation.sampling}.items() if value is not None
        }
        sampler = Sampler({**self._model.sampling_defaults, **given}, ids, self._tokenizer.size)
        mask = Mask(self._vocabulary, generation.grammar) if generation.grammar else None
        # The prompt's end decides whether the first token keeps its leading space.
        decoder = self._tokenizer.decoder(after=ids)
        cache = None
        for _ in range(min(generation.max_tokens or room, room)):
            logits, cache = self._forward(ids, cache)
            token = sampler.choose(mask.apply(logits) if mask else logits)
            outcome.completion_tokens += 1
            if token in self._model.stop_ids:
                outcome.finish = "stop"
                return
            if mask:
                mask.advance(token)
            yield decoder.step(token)
            ids = [token]
        outcome.finish = "length"

    def _forward(self, ids: list[int], cache: Any) -> tuple[torch.Tensor, Any]:
        slow_halves = self._network.device.type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX2"
        with torch.inference_mode(), _WideProducts() if slow_halves and len(ids) > _FEW_ROWS else nullcontext():
            inputs = torch.tensor([ids], device=self._network.device)
            output = self._network(inputs, use_cache=True, **{self._cache_name: cache}, **self._last_logits_only)
        return output.logits[0, -1].float().cpu(), getattr(output, self._cache_name)

    @cached_property
    def _vocabulary(self) -> LLTokenizer:
        return mask_vocabulary(self._tokenizer.to_json(), self._model.stop_ids)

    async def healthy(self) -> bool:
        return True

    async def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)


class _WideProducts(TorchFunctionMode):
    """Multiplies in float32, a layer at a time: a CPU with no 16-bit arithmetic reads a prompt far sooner that way."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.nn.functional.linear and not kwargs and args[0].shape[:-1].numel() > _FEW_ROWS:
            widened: list[Any] = [None if tensor is None else tensor.float() for tensor in args]
            return func(*widened).to(args[0].dtype)
        return func(*args, **kwargs or {})


def _load_weights(source: str, revision: str | None) -> Any:
    if (folder := Path(source).expanduser()).is_dir():
        source = str(folder)
    else:
        source, _, pinned = source.partition("@")
        revision = revision or pinned or None
    try:
        network: Any = AutoModelForCausalLM.from_pretrained(
            source, revision=revision, dtype="auto", trust_remote_code=False
        )
        return network.to(torch.accelerator.current_accelerator()) if torch.accelerator.is_available() else network
    except Exception as cause:  # Each of the libraries underneath raises its own kinds.
        reason = str(cause).strip().partition("\n")[0]
        raise ModelError(f"transformers cannot load the weights of {source}: {reason}") from None
