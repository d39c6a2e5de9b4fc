"""A model's weights, and one forward pass through them."""

import inspect
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from transformers import AutoModelForCausalLM

from toolwire.errors import ModelError

_FEW_ROWS = 16  # Widening a layer's weights does not pay for so few tokens.


class Network:
    def __init__(self, source: str, revision: str | None) -> None:
        self._module = _load_weights(source, revision)
        takes = inspect.signature(self._module.forward).parameters
        self._last_logits_only = {"logits_to_keep": 1} if "logits_to_keep" in takes else {}
        # Its name depends on the architecture and on the version of transformers.
        self._cache_name = next((name for name in ("cache", "cache_params") if name in takes), "past_key_values")

    def forward(self, ids: list[int], cache: Any) -> tuple[torch.Tensor, Any]:
        """The logits after `ids`, and the cache to pass with the ids that follow. The first cache is None."""
        with torch.inference_mode(), self._arithmetic_for(ids):
            inputs = torch.tensor([ids], device=self._module.device)
            output = self._module(inputs, use_cache=True, **{self._cache_name: cache}, **self._last_logits_only)
        return output.logits[0, -1].float().cpu(), getattr(output, self._cache_name)

    def _arithmetic_for(self, ids: list[int]) -> AbstractContextManager[object]:
        slow_halves = self._module.device.type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX2"
        return WideProducts() if slow_halves and len(ids) > _FEW_ROWS else nullcontext()


class WideProducts(TorchFunctionMode):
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
        module: Any = AutoModelForCausalLM.from_pretrained(
            source, revision=revision, dtype="auto", trust_remote_code=False
        )
        return module.to(torch.accelerator.current_accelerator()) if torch.accelerator.is_available() else module
    except Exception as cause:  # Each of the libraries underneath raises its own kinds.
        reason = str(cause).strip().partition("\n")[0]
        raise ModelError(f"transformers cannot load the weights of {source}: {reason}") from None
