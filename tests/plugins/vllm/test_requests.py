"""What a running server would not show: that no field is ignored, and that each arrives as it was meant."""

import pytest
import xgrammar
from vllm.entrypoints.openai.completion.protocol import (
    CompletionRequest,
)

from tests.support.engine_requests import PLAIN, SAMPLED, SAMPLING, constrained, request_body
from toolwire import format_names


def accepted(folder, generation):
    body = request_body("vllm", folder, generation)
    assert set(body) <= set(CompletionRequest.model_fields)  # It would take an unknown field and ignore it.
    request = CompletionRequest.model_validate(body)
    return request, request.to_sampling_params(request.max_tokens, {})


def test_a_request_keeps_special_tokens_adds_no_bos_and_has_room(tmp_path):
    request, parameters = accepted(tmp_path, PLAIN)
    assert (request.prompt, request.add_special_tokens) == ("<s>Hi", False)
    assert request.stream_options.continuous_usage_stats
    assert (parameters.skip_special_tokens, parameters.spaces_between_special_tokens) == (False, False)
    assert (parameters.stop_token_ids, parameters.max_tokens) == ([258], 32768)


def test_ids_and_sampling_reach_the_sampler(tmp_path):
    request, parameters = accepted(tmp_path, SAMPLED)
    assert (request.prompt, parameters.min_tokens) == ([256, 40], 2)
    assert {name: getattr(parameters, name) for name in SAMPLING} == SAMPLING | {"logit_bias": {5: -1.0}}


@pytest.mark.parametrize("format", format_names())
def test_a_grammar_reaches_xgrammar(tmp_path, format):
    generation = constrained(format)
    tag = accepted(tmp_path, generation)[1].structured_outputs.structural_tag
    assert tag == generation.grammar
    assert "get_weather" in str(xgrammar.Grammar.from_structural_tag(tag))
