"""A walk through the `openai` SDK's types: all that a request can hold is honoured, a label, a note or a 400."""

import pytest
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming

from tests.support.sdk_types import Walk, fields_of, name_of, shapes
from toolwire.errors import InputError
from toolwire.gateway.apis.chat.request import read_request

LABELS = {
    # They label a request, or tune the vendor's billing and caches.
    *("user", "metadata", "safety_identifier", "service_tier"),
    *("prompt_cache_key", "prompt_cache_retention", "prompt_cache_options", "prompt_cache_breakpoint"),
    "stream_options.include_obfuscation",  # Padding for the events.
    "json_schema.name",
}
ASKED = {"role": "user", "content": "Hi"}
REQUEST = fields_of(CompletionCreateParamsStreaming)


def outcome(body):
    try:
        request = read_request({"messages": [ASKED], **body})
    except InputError as error:
        return str(error)
    return request.generation, request


WALK = Walk(outcome, LABELS)


def test_each_field_of_a_request_has_an_effect():
    assert WALK.silent_fields(CompletionCreateParamsStreaming, dict, skipped={"messages"}) == []


@pytest.mark.parametrize("shape", shapes(REQUEST["messages"]), ids=name_of)
def test_each_field_of_a_message_has_an_effect(shape):
    assert WALK.silent_fields(shape, lambda message: {"messages": [ASKED, message]}) == []


@pytest.mark.parametrize("shape", shapes(REQUEST["tools"]), ids=name_of)
def test_each_field_of_a_tool_has_an_effect(shape):
    assert WALK.silent_fields(shape, lambda tool: {"tools": [tool]}) == []
