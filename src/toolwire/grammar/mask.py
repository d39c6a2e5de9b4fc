"""Holding one generation to a Lark grammar, with llguidance and torch (the extra `local`)."""

from collections.abc import Iterable

import torch
from llguidance import LLMatcher, LLTokenizer
from tokenizers import Tokenizer

from toolwire.errors import InputError


def mask_vocabulary(tokenizer: Tokenizer, end_ids: Iterable[int]) -> LLTokenizer:
    """Takes about a second, so keep it. Any of `end_ids` may follow a text that the grammar accepts."""
    plain = Tokenizer.from_str(tokenizer.to_str())
    plain.no_padding()
    plain.no_truncation()
    return LLTokenizer(plain.to_str(), eos_token=list(end_ids) or None)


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
