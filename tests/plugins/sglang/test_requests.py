import pytest
import xgrammar
from sglang.srt.entrypoints.openai.protocol import (
    CompletionRequest,
    CompletionResponseStreamChoice,
    CompletionStreamResponse,
    ModelCard,
    TokenizeRequest,
    UsageInfo,
)

from tests.support.engine_requests import PLAIN, SAMPLED, SAMPLING, constrained, exchange
from tests.support.engines import Opened, byte_model
from tests.support.upstream import Upstream
from toolwire import format_names
from toolwire.engines.base import Outcome


def accepted(folder, generation):
    body, _, _ = exchange("sglang", folder, generation)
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


def test_its_own_chunks_are_read(tmp_path):
    def event(*choices, **fields):
        return CompletionStreamResponse(id="1", model="m", choices=list(choices), **fields).model_dump_json()

    events = [
        event(CompletionResponseStreamChoice(index=0, text="Hello")),
        event(CompletionResponseStreamChoice(index=0, text="!", finish_reason="stop", matched_stop=258)),
        event(usage=UsageInfo(prompt_tokens=3, completion_tokens=4, prompt_tokens_details={"cached_tokens": 2})),
    ]
    assert exchange("sglang", tmp_path, PLAIN, events)[1:] == ("Hello!", Outcome("stop", 3, 2, 4))


def test_it_is_recognised_by_its_own_model_card_and_counts_tokens(tmp_path):
    card = ModelCard(id="alias", root=byte_model(tmp_path), max_model_len=999)
    with Upstream() as upstream:
        upstream.routes["/v1/models"] = {"data": [card.model_dump()]}
        upstream.routes["/tokenize"] = lambda body: {"tokens": [1] * len(TokenizeRequest(**body).prompt)}
        with Opened(upstream=upstream.url) as opened:
            assert (opened.engine.name, opened.engine.context_length) == ("sglang", 999)
            assert opened.run(opened.engine.count_tokens("abc")) == 3
