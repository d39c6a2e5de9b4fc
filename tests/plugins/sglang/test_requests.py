"""What a running server would not show: that no field is ignored, and that each arrives as it was meant."""

import pytest
import xgrammar
from sglang.srt.entrypoints.openai.protocol import (
    CompletionRequest,
)

from tests.support.engine_requests import PLAIN, SAMPLED, SAMPLING, constrained, request_body
from toolwire import format_names


def accepted(folder, generation):
    body = request_body("sglang", folder, generation)
    assert set(body) <= set(CompletionRequest.model_fields)  # It would take an unknown field and ignore it.
    return CompletionRequest.model_validate(body)


def test_a_request_keeps_special_tokens_leaves_bos_to_the_engine_and_has_room(tmp_path):
    request = accepted(tmp_path, PLAIN)
    assert request.prompt == "Hi"
    assert request.stream_options.continuous_usage_stats
    assert (request.skip_special_tokens, request.stop_token_ids, request.max_tokens) == (False, [258], 32702)


def test_ids_and_sampling_are_accepted(tmp_path):
    request = accepted(tmp_path, SAMPLED)
    assert (request.prompt, request.min_tokens) == ([256, 40], 2)
    assert {name: getattr(request, name) for name in SAMPLING} == SAMPLING


@pytest.mark.parametrize("format", format_names())
def test_a_grammar_reaches_xgrammar_unchanged(tmp_path, format):
    generation = constrained(format)
    tags = accepted(tmp_path, generation).response_format.model_dump_json(by_alias=True), generation.grammar
    received, sent = (str(xgrammar.Grammar.from_structural_tag(tag)) for tag in tags)
    assert received == sent
