"""Choosing the next token, for the embedded engine."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
import torch
from msgspec import Meta

from toolwire.engines.base import EngineRefusal

_Share = Annotated[float, Meta(ge=0, le=1)]
_Penalty = Annotated[float, Meta(ge=-2, le=2)]


class Sampling(msgspec.Struct, frozen=True):
    temperature: Annotated[float, Meta(ge=0)] = 1.0
    top_p: _Share = 1.0
    top_k: int = 0  # Off unless positive.
    min_p: _Share = 0.0
    repetition_penalty: Annotated[float, Meta(ge=0.01, le=100)] = 1.0
    presence_penalty: _Penalty = 0.0
    frequency_penalty: _Penalty = 0.0
    logit_bias: dict[int, Annotated[float, Meta(ge=-100, le=100)]] = {}
    seed: int | None = None


class Sampler:
    def __init__(self, parameters: Mapping[str, Any], prompt_ids: list[int], vocabulary_size: int) -> None:
        try:
            self._sampling = sampling = msgspec.convert(parameters, Sampling, strict=False)
        except msgspec.ValidationError as cause:
            raise EngineRefusal(f"A sampling parameter is wrong: {cause}.") from None
        if not all(0 <= token < vocabulary_size for token in sampling.logit_bias):
            raise EngineRefusal(f"logit_bias takes token ids from 0 to {vocabulary_size - 1}.")
        self._bias = dict(sampling.logit_bias)  # With the presence and frequency penalties so far.
        self._seen = set(prompt_ids)
        self._written: set[int] = set()
        self._random = torch.Generator()
        if sampling.seed is None:
            self._random.seed()
        else:
            self._random.manual_seed(sampling.seed % 2**63)

    def choose(self, logits: torch.Tensor) -> int:
        sampling = self._sampling
        logits = logits.clone()
        if (penalty := sampling.repetition_penalty) != 1:
            seen = list(self._seen)
            logits[seen] = torch.where(logits[seen] > 0, logits[seen] / penalty, logits[seen] * penalty)
        if self._bias:
            logits[list(self._bias)] += torch.tensor(list(self._bias.values()))
        token = int(logits.argmax()) if sampling.temperature < 1e-5 else self._draw(logits)
        if cost := sampling.frequency_penalty + sampling.presence_penalty * (token not in self._written):
            self._bias[token] = self._bias.get(token, 0.0) - cost
        self._seen.add(token)
        self._written.add(token)
        return token

    def _draw(self, logits: torch.Tensor) -> int:
        sampling = self._sampling
        logits, tokens = logits.topk(sampling.top_k if 0 < sampling.top_k < len(logits) else len(logits))
        odds = (logits / min(sampling.temperature, 1e6)).softmax(-1)
        top_p = sampling.top_p if sampling.top_p < 1 else math.inf  # Rounding may take the sum past 1.
        dropped = (odds.cumsum(-1) - odds >= top_p) | (odds < sampling.min_p * odds[0])
        dropped[0] = False
        return int(tokens[torch.multinomial(odds.masked_fill(dropped, 0), 1, generator=self._random)])
