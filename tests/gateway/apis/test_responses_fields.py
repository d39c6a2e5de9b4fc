"""A walk through the `openai` SDK's types: all that a request can hold is honoured, a label, a note or a 400."""

from types import NoneType
from typing import get_args

import pytest
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

from tests.support.responses import said
from tests.support.sdk_types import Walk, fields_of, least, name_of, samples, shapes
from toolwire.errors import InputError
from toolwire.gateway.apis.responses.request import read_request

LABELS = {
    # They label a request, or tune the vendor's billing, routing and caches.
    *("user", "metadata", "safety_identifier", "service_tier", "access_programs", "storage_routing", "stream_options"),
    *("prompt_cache_key", "prompt_cache_retention", "prompt_cache_options", "prompt_cache_breakpoint"),
    # They record where a past item came from, and how it went.
    *("id", "status", "phase", "caller", "annotations", "logprobs"),
    *("function_call.async", "custom_tool_call.async", "shell_call.environment", "shell_call_output.max_output_length"),
    *("function_call_output.name", "function_call_output.namespace"),
    *("tool_search_call.execution", "tool_search_output.execution"),
    # The whole reasoning is always sent.
    *("reasoning.summary", "reasoning.generate_summary"),
    "json_schema.name",
    "reasoning.encrypted_content",  # It is read only if the item has no text beside it.
}
ECHOED = {"previous_response_id"}  # The store has acted on it before the request is read.
WALKED_ELSEWHERE = {"input", "tools", "tool_choice"}


def outcome(body):
    """All that a request leads to, but what is only repeated in its response."""
    try:
        request = read_request({"input": "Hi", **body})
    except InputError as error:
        return str(error)
    return request.generation, request.model, request.stream, request.store, request.seals_reasoning


def with_item(item):
    return {"input": [said("user", "Hi"), item], "tools": [FUNCTION]}


def with_tool(tool):
    return {"tools": [FUNCTION, SEARCH, tool]}


WALK = Walk(outcome, LABELS)
FUNCTION = {"type": "function", "name": "weather"}
SEARCH = {"type": "tool_search", "execution": "client"}
REQUEST = fields_of(ResponseCreateParamsStreaming)
ITEMS = [shape for shape in shapes(REQUEST["input"]) if least(shape)["type"] != "item_reference"]


def test_each_field_of_a_request_has_an_effect():
    assert WALK.silent_fields(ResponseCreateParamsStreaming, dict, skipped=WALKED_ELSEWHERE | ECHOED) == []


@pytest.mark.parametrize("shape", ITEMS, ids=name_of)
def test_each_item_is_accepted_and_is_either_noted_or_read_whole(shape):
    """An item stays in the history, so a 400 would end the conversation for good."""
    for name, hint in fields_of(shape).items():
        nulls = [None] if NoneType in get_args(hint) else []
        for value in [*samples(hint), *nulls]:
            assert not isinstance(refusal := outcome(with_item(least(shape) | {name: value})), str), refusal
    if not WALK.is_declined(with_item(least(shape)), {}):
        assert WALK.silent_fields(shape, with_item) == []


@pytest.mark.parametrize("shape", shapes(REQUEST["tools"]), ids=name_of)
def test_each_tool_is_accepted_and_is_either_noted_or_read_whole(shape):
    generation, *_ = outcome(with_tool(least(shape)))
    if not generation.notes:
        assert len(generation.tools) == 3 and WALK.silent_fields(shape, with_tool) == []


@pytest.mark.parametrize("choice", samples(REQUEST["tool_choice"]), ids=str)
def test_each_tool_choice_is_honoured_or_refused(choice):
    assert (outcome({"tools": [FUNCTION], "tool_choice": choice}) == outcome({"tools": [FUNCTION]})) == (
        choice == "auto"
    )


def test_the_walk_finds_a_field_that_is_dropped():
    assert WALK.silent_fields(ResponseCreateParamsStreaming, dict, skipped=WALKED_ELSEWHERE) == list(ECHOED)
