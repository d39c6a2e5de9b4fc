"""Ends a generation at the end of its turn, where SGLang's scheduler looks for stop tokens.

That is after drafts have been verified, and the scheduler drops the rest of the step's tokens.
"""

from collections.abc import Callable
from typing import Any

from sglang.srt.runtime_context import get_serving

from toolwire.errors import InputError
from toolwire.plugins.stopping import STOP_RULE, StopRule


def check_end_of_turn(check_stop_tokens: Callable[..., bool], request: Any, *args: Any, **kwargs: Any) -> bool:
    """Stands around SGLang's own check of a step's tokens, and likewise says whether the request has ended."""
    if not hasattr(request, "_toolwire_stop_rule"):
        request._toolwire_stop_rule = _start_rule(request)
    rule = request._toolwire_stop_rule
    found_stop_token = check_stop_tokens(request, *args, **kwargs)
    if rule is None or rule.feed(request.output_ids[rule.tokens_read :]) is None:
        return found_stop_token
    if not (found_stop_token and request.finished_len <= rule.tokens_read):
        # Imported late, since the parsers are also used where a scheduler's libraries are absent.
        from sglang.srt.managers.req_types import FINISH_MATCHED_TOKEN

        request.finished_reason = FINISH_MATCHED_TOKEN(matched=None)  # Whatever is named would be cut off the text.
        request.finished_len = rule.tokens_read
    return True


def _start_rule(request: Any) -> StopRule | None:
    params = request.sampling_params
    description = (params.custom_params or {}).get(STOP_RULE)
    if description is None or request.tokenizer is None or get_serving().tool_call_parser != "toolwire":
        return None
    try:
        rule = StopRule(description, request.tokenizer, request.origin_input_ids_unpadded, params.min_new_tokens)
    except InputError:  # A client wrote it. An error here would stop the whole server.
        return None
    params.stop_token_ids = set(params.stop_token_ids or ()) - rule.closer_ids
    return rule
