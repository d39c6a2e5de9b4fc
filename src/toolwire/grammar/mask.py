"""Holding one generation to a Lark grammar, with llguidance and torch (the extra `local`)."""

import json
from collections.abc import Iterable

import torch
from llguidance import LLMatcher, LLTokenizer

from toolwire.errors import InputError


def mask_vocabulary(tokenizer_json: str, end_ids: Iterable[int]) -> LLTokenizer:
    """Takes about a second, so keep it. Any of `end_ids` may follow a text that the grammar accepts."""
    unpadded = json.loads(tokenizer_json) | {"padding": None, "truncation": None}
    return LLTokenizer(json.dumps(unpadded), eos_token=list(end_ids) or None)


class Mask:
    def __init__(self, vocabulary: LLTokenizer, lark: str) -> None:
        self._matcher = LLMatcher(vocabulary, LLMatcher.grammar_from_lark(lark), log_level=0)
        self._check()

    def apply(self, logits: torch.Tensor) -> torch.Tensor:
        """One row of logits, with minus infinity for each token that may not come next."""
        allowed = torch.frombuffer(bytearray(self._matcher.compute_logit_bias()), dtype=torch.uint8)
        self._check()
        # A model's output layer is often padded beyond its vocabulary.
        allowed = torch.nn.functional.pad(allowed, (0, logits.shape[-1] - len(allowed)))
        return logits.masked_fill(allowed.to(logits.device) == 0, float("-inf"))

    def advance(self, token: int) -> None:
        self._matcher.consume_token(token)
        self._check()

    def _check(self) -> None:
        if self._matcher.is_error():
            raise InputError(f"llguidance cannot follow this grammar: {self._matcher.get_error().splitlines()[0]}")
