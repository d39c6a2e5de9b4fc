"""A walk through the `anthropic` SDK's types: all that a request can hold is honoured, a label, a note or a 400."""

import pytest
from anthropic.types.message_create_params import MessageCreateParamsStreaming

from tests.support.sdk_types import Walk, fields_of, least, name_of, shapes
from toolwire.errors import InputError
from toolwire.gateway.apis.messages.request import read_request
from toolwire.gateway.failures import Failure

LABELS = {
    # They label a request, or tune the vendor's billing, routing and caches.
    *("metadata", "service_tier", "cache_control"),
    # They record where a past block came from.
    *("text.citations", "thinking.signature", "tool_use.caller", "toolset_name"),
    "tool.disable_parallel_tool_use",  # A named tool is called once in any case.
    "eager_input_streaming",  # A long call always streams.
    "max_characters",  # It is the client that cuts a file to this length.
}
ASKED = {"role": "user", "content": "Hi"}
WEATHER = {"name": "weather", "input_schema": {"type": "object"}}
REQUEST = fields_of(MessageCreateParamsStreaming)
# The SDK's type for a user's message allows the assistant's blocks too, which the API does not.
USERS_BLOCKS = ("text", "image", "document", "search_result", "tool_result", "container_upload")
MESSAGES = shapes(REQUEST["messages"])
BLOCKS = [(least(message)["role"], block) for message in MESSAGES for block in shapes(fields_of(message)["content"])]


def outcome(body):
    try:
        request = read_request({"messages": [ASKED], "tools": [WEATHER], **body})
    except (InputError, Failure) as error:
        return str(error)
    return request.generation, request


WALK = Walk(outcome, LABELS)


def test_each_field_of_a_request_has_an_effect():
    assert WALK.silent_fields(MessageCreateParamsStreaming, dict, skipped={"messages", "tools"}) == []


@pytest.mark.parametrize("shape", MESSAGES, ids=name_of)
def test_each_field_of_a_message_has_an_effect(shape):
    def with_message(message):
        return {"messages": [ASKED, message, ASKED]}

    assert WALK.silent_fields(shape, with_message, skipped={"content"}) == []


@pytest.mark.parametrize(("role", "shape"), BLOCKS, ids=lambda value: getattr(value, "__name__", value))
def test_each_block_is_accepted_and_is_either_noted_or_read_whole(role, shape):
    """A block stays in the history, so a 400 would end the conversation for good."""

    def with_block(block):
        return {"messages": [ASKED, {"role": role, "content": [block]}]}

    if role != "user" or least(shape)["type"] in USERS_BLOCKS:
        assert not isinstance(refusal := outcome(with_block(least(shape))), str), refusal
    if not WALK.is_declined(with_block(least(shape)), {}):
        assert WALK.silent_fields(shape, with_block) == []


@pytest.mark.parametrize("shape", shapes(REQUEST["tools"]), ids=name_of)
def test_each_tool_is_accepted_and_is_either_noted_or_read_whole(shape):
    def with_tool(tool):
        return {"tools": [WEATHER, tool]}

    generation, _ = outcome(with_tool(least(shape)))
    if not generation.notes:
        assert len(generation.tools) == 2 and WALK.silent_fields(shape, with_tool) == []
