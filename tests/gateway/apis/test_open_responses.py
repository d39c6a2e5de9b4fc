"""What the Open Responses specification asks for beyond the types of the `openai` SDK."""

import openai
import pytest

from tests.support.gateway import CITY, call, gateway_for, think
from tests.support.responses import said
from tests.support.upstream import Reply
from toolwire.generation.defaults import RequestDefaults

NULL = type(None)
# Every response has each of these, from its first event to its last.
REQUIRED = {
    str: ["id", "object", "status", "model", "truncation", "service_tier"],
    int: ["created_at", "top_logprobs"],
    float: ["temperature", "top_p", "presence_penalty", "frequency_penalty"],
    bool: ["parallel_tool_calls", "store", "background"],
    list: ["output", "tools"],
    dict: ["text", "metadata"],
    str | dict: ["tool_choice"],
    str | NULL: ["previous_response_id", "instructions", "safety_identifier", "prompt_cache_key"],
    int | NULL: ["completed_at", "max_output_tokens", "max_tool_calls"],
    dict | NULL: ["incomplete_details", "error", "reasoning", "usage"],
}
OVERFLOW = Reply(status=400, error={"error": {"message": "This model's maximum context length is 100 tokens."}})
ENDINGS = {
    "completed": Reply(think("Hm.") + "Looking.\n" + call("weather", city="Oslo")),
    "incomplete": Reply("Once upon", finish="length"),
    "failed": Reply("Once upon", finish="die"),
}


def check_response(response):
    wrong = [name for kind, names in REQUIRED.items() for name in names if not isinstance(response[name], kind)]
    assert not wrong
    assert (response["completed_at"] is not None) == (response["status"] == "completed")
    assert all(tool.keys() >= {"name", "description", "parameters", "strict"} for tool in response["tools"])
    assert response["reasoning"].keys() == {"effort", "summary"} and response["text"]["format"] == {"type": "text"}


@pytest.mark.parametrize("status", ENDINGS)
def test_each_response_in_a_stream_has_every_field_and_the_stream_says_that_it_is_done(gateway, status):
    gateway.upstream.say(ENDINGS[status])
    answer = gateway.ask("responses", stream=True)
    responses = [event["response"] for event in answer.events if "response" in event]
    assert [response["status"] for response in responses] == ["in_progress", "in_progress", status]
    for response in responses:
        check_response(response)
    assert answer.text.endswith("}\n\ndata: [DONE]\n\n")


def test_a_whole_response_has_every_field(gateway):
    check_response(gateway.ask("responses").json())


def test_a_response_repeats_what_was_in_force():
    repeated = {
        "top_p": 0.5,
        "reasoning": {"effort": "low", "summary": "auto"},
        "metadata": {"run": "7"},
        "safety_identifier": "a",
        "prompt_cache_key": "b",
    }
    shape = {"type": "json_schema", "name": "place", "schema": CITY}
    choice = {"type": "allowed_tools", "tools": [{"type": "function", "name": "weather"}]}
    with gateway_for(defaults=RequestDefaults(sampling={"temperature": 0.6})) as gateway:
        gateway.upstream.say('{"city": "Oslo"}')
        fields = {"text": {"format": shape}, "tool_choice": choice, "truncation": "auto", **repeated}
        response = gateway.ask("responses", **fields).json()
    assert response.items() >= {**repeated, "temperature": 0.6, "truncation": "disabled"}.items()
    assert response["text"]["format"] == shape | {"description": None, "strict": True}
    assert response["tool_choice"] == choice | {"mode": "auto"}


def test_a_hosted_tools_credentials_are_not_repeated(gateway):
    server = {"type": "mcp", "server_label": "a", "authorization": "secret", "headers": {"key": "secret"}}
    answer = gateway.ask("responses", tools=[server, {"type": "shell"}])
    assert answer.status == 200 and "secret" not in answer.text


def test_a_conversation_may_open_with_the_assistants_messages_in_phases(gateway):
    phases = [{"role": "assistant", "phase": phase, "content": phase} for phase in ("commentary", "final_answer")]
    assert gateway.ask("responses", [*phases, said("user", "Again.")]).extension is None
    assert "commentary\nfinal_answer" in gateway.sent["prompt"]


def test_an_error_event_has_its_error_both_flat_and_nested(gateway):
    gateway.upstream.say(ENDINGS["failed"])
    notice, failed = gateway.ask("responses", stream=True).events[-2:]
    assert notice["error"].keys() == {"type", "code", "message", "param"}
    assert (notice["type"], notice["message"]) == ("error", failed["response"]["error"]["message"])


@pytest.mark.parametrize(
    ("reply", "code"), [(ENDINGS["failed"], "upstream_error"), (OVERFLOW, "context_length_exceeded")]
)
def test_a_failed_stream_raises_in_the_sdk(gateway, reply, code):
    gateway.upstream.say(reply)
    with pytest.raises(openai.APIError) as raised:
        list(gateway.openai().responses.create(model="any", input="Hi", stream=True))
    assert raised.value.code == code
