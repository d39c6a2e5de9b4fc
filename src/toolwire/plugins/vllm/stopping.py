"""Ends a generation at the end of its turn, in the way that vLLM ends one at a stop string.

That happens in the API server's process, on tokens that were accepted, so drafts need no care and the scheduler has no
more work. vLLM drops the rest of the step's tokens, and aborts the request in its core.
"""

from copy import copy
from functools import cache
from typing import Any

from vllm.exceptions import VLLMValidationError
from vllm.v1.engine.detokenizer import IncrementalDetokenizer

from toolwire.errors import InputError
from toolwire.plugins.stopping import STOP_RULE, StopRule


@cache
def install_stop_rule() -> None:
    """vLLM has no hook for this, so the function that makes each request's detokenizer is wrapped."""
    make = IncrementalDetokenizer.from_new_request

    def from_new_request(tokenizer: Any, request: Any) -> Any:
        detokenizer = make(tokenizer, request)
        params = request.sampling_params
        description = (params.extra_args or {}).get(STOP_RULE)
        if description is None or tokenizer is None:
            return detokenizer
        try:
            rule = StopRule(description, tokenizer, request.prompt_token_ids or (), params.min_tokens)
        except InputError as error:
            raise VLLMValidationError(str(error), parameter="vllm_xargs") from None
        request.sampling_params = _without_stop_ids(params, rule.closer_ids)  # The request goes to the core next.
        return _StoppingDetokenizer(detokenizer, rule)

    IncrementalDetokenizer.from_new_request = staticmethod(from_new_request)


def _without_stop_ids(params: Any, ids: frozenset[int]) -> Any:
    """A copy, since a request's choices share their parameters. vLLM keeps the ids in three forms."""
    params = copy(params)
    params.stop_token_ids = [id for id in params.stop_token_ids if id not in ids]
    params._all_stop_token_ids = params.all_stop_token_ids - ids
    if hasattr(params, "_stop_token_ids_set"):  # Since vLLM 0.35.
        params._stop_token_ids_set = frozenset(params.stop_token_ids)
    return params


class _StoppingDetokenizer:
    def __init__(self, detokenizer: Any, rule: StopRule) -> None:
        self._detokenizer = detokenizer
        self._rule = rule
        self.get_next_output_text = detokenizer.get_next_output_text
        self.num_output_tokens = detokenizer.num_output_tokens

    def __getattr__(self, name: str) -> Any:
        return getattr(self._detokenizer, name)

    def update(self, new_token_ids: list[int], stop_terminated: bool) -> Any:
        """Gives vLLM's `stop_reason`, or None to go on."""
        count = self._rule.feed(new_token_ids)
        if count is None or (stop_terminated and count == len(new_token_ids)):
            return self._detokenizer.update(new_token_ids, stop_terminated)
        stop_string = self._detokenizer.update(new_token_ids[:count], False)
        # An id, since a text would be reported as one of the request's stop strings. vLLM takes 0 for no stop.
        return stop_string or new_token_ids[count - 1] or -1
