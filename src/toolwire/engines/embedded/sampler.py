"""Choosing the next token."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
import torch
from msgspec import Meta

from toolwire.engines.errors import EngineRefusal

_Share = Annotated[float, Meta(ge=0, le=1)]
_Penalty = Annotated[float, Meta(ge=-2, le=2)]

_GREEDY = 1e-5  # Dividing by a lower temperature would overflow.


class SamplerSettings(msgspec.Struct, frozen=True):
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
    """For one generation. Its random numbers are its own, so a seed gives the same text whatever runs beside it."""

    def __init__(self, parameters: Mapping[str, Any], prompt_ids: list[int], vocabulary_size: int) -> None:
        self._settings = _read_settings(parameters, vocabulary_size)
        self._bias = dict(self._settings.logit_bias)  # With the presence and frequency penalties so far.
        self._seen = set(prompt_ids)  # The repetition penalty counts the prompt too,
        self._written: set[int] = set()  # and the other two do not.
        self._random = torch.Generator()
        if self._settings.seed is None:
            self._random.seed()
        else:
            self._random.manual_seed(self._settings.seed % 2**63)

    def choose(self, logits: torch.Tensor) -> int:
        logits = self._penalized(logits)
        token = int(logits.argmax()) if self._settings.temperature < _GREEDY else self._draw(logits)
        self._record(token)
        return token

    def _penalized(self, logits: torch.Tensor) -> torch.Tensor:
        logits = logits.clone()
        if (penalty := self._settings.repetition_penalty) != 1:
            seen = list(self._seen)
            logits[seen] = torch.where(logits[seen] > 0, logits[seen] / penalty, logits[seen] * penalty)
        if self._bias:
            logits[list(self._bias)] += torch.tensor(list(self._bias.values()))
        return logits

    def _draw(self, logits: torch.Tensor) -> int:
        settings = self._settings
        logits, tokens = logits.topk(settings.top_k if 0 < settings.top_k < len(logits) else len(logits))
        odds = (logits / min(settings.temperature, 1e6)).softmax(-1)
        top_p = settings.top_p if settings.top_p < 1 else math.inf  # Rounding may take the sum past 1.
        dropped = (odds.cumsum(-1) - odds >= top_p) | (odds < settings.min_p * odds[0])
        dropped[0] = False
        return int(tokens[torch.multinomial(odds.masked_fill(dropped, 0), 1, generator=self._random)])

    def _record(self, token: int) -> None:
        penalty = self._settings.frequency_penalty
        if token not in self._written:
            penalty += self._settings.presence_penalty
        if penalty:
            self._bias[token] = self._bias.get(token, 0.0) - penalty
        self._seen.add(token)
        self._written.add(token)


def _read_settings(parameters: Mapping[str, Any], vocabulary_size: int) -> SamplerSettings:
    try:
        settings = msgspec.convert(parameters, SamplerSettings, strict=False)
    except msgspec.ValidationError as cause:
        raise EngineRefusal(f"A sampling parameter is wrong: {cause}.") from None
    if not all(0 <= token < vocabulary_size for token in settings.logit_bias):
        raise EngineRefusal(f"logit_bias takes token ids from 0 to {vocabulary_size - 1}.")
    return settings
