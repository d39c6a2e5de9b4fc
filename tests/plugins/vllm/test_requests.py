import pytest
import xgrammar
from vllm.entrypoints.openai.completion.protocol import (
    CompletionRequest,
    CompletionResponseStreamChoice,
    CompletionStreamResponse,
)
from vllm.entrypoints.serve.engine.protocol import ModelCard, PromptTokenUsageInfo, UsageInfo
from vllm.entrypoints.serve.tokenize.protocol import TokenizeCompletionRequest

from tests.support.engine_requests import PLAIN, SAMPLED, SAMPLING, constrained, exchange
from tests.support.engines import Opened, byte_model
from tests.support.upstream import Upstream
from toolwire import format_names
from toolwire.engines.base import Outcome


def accepted(folder, generation):
    body, _, _ = exchange("vllm", folder, generation)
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


def test_its_own_chunks_are_read(tmp_path):
    def event(*choices, **fields):
        return CompletionStreamResponse(model="m", choices=list(choices), **fields).model_dump_json()

    details = PromptTokenUsageInfo(cached_tokens=2)
    events = [
        event(CompletionResponseStreamChoice(index=0, text="Hello")),
        event(CompletionResponseStreamChoice(index=0, text="!", finish_reason="stop", stop_reason=258)),
        event(usage=UsageInfo(prompt_tokens=3, completion_tokens=4, prompt_tokens_details=details)),
    ]
    assert exchange("vllm", tmp_path, PLAIN, events)[1:] == ("Hello!", Outcome("stop", 3, 2, 4))


def test_it_is_recognised_by_its_own_model_card_and_counts_tokens(tmp_path):
    card = ModelCard(id="alias", root=byte_model(tmp_path), max_model_len=999)
    with Upstream() as upstream:
        upstream.routes["/v1/models"] = {"data": [card.model_dump()]}
        upstream.routes["/tokenize"] = lambda body: {"tokens": [1] * len(TokenizeCompletionRequest(**body).prompt)}
        with Opened(upstream=upstream.url) as opened:
            assert (opened.engine.name, opened.engine.context_length) == ("vllm", 999)
            assert opened.run(opened.engine.count_tokens("abc")) == 3
