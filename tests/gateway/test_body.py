"""Requests that are broken, hostile or too large get a quick, clear refusal."""

import json

import pytest

from tests.support.gateway import CITY, PATHS, question, tool
from toolwire.gateway.body import MAX_BYTES, MAX_DEPTH, MAX_MESSAGES, MAX_TOOLS, decode_body


def with_field(api, value):
    return json.dumps(question(api))[:-1].encode() + b', "metadata": {"value": ' + value + b"}}"


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (b"[" * 100_000 + b"]" * 100_000, "nested"),
        (b"[" * MAX_DEPTH + b"]" * MAX_DEPTH, "nested"),
        (b"9" * 100_000, "number"),
        (b"1e999", "number"),
        (b"NaN", "not valid JSON"),
        (b'"\xff"', "not valid JSON"),
        (b"{", "not valid JSON"),
    ],
    ids=["very deep", "deep", "long number", "large number", "NaN", "not UTF-8", "cut"],
)
def test_json_that_cannot_be_read_is_refused(gateway, api, value, cause):
    answer = gateway.post(api, with_field(api, value))
    assert answer.status == 400 and cause in answer.error["message"]


@pytest.mark.parametrize("body", [b"", b"[]", b"null", b"{}"])
def test_a_body_that_is_no_request_is_refused(gateway, api, body):
    assert gateway.post(api, body).status == 400


def test_a_schema_nested_nearly_to_the_limit_is_served(gateway, api):
    schema = CITY
    for _ in range(MAX_DEPTH // 2 - 5):
        schema = {"type": "object", "properties": {"inner": schema}}
    assert gateway.ask(api, tools=[tool(api, "deep", schema, strict=True)]).finish == "stop"


@pytest.mark.parametrize(
    ("fields", "place"),
    [
        ({"temperature": -1}, "temperature"),
        ({"max_tokens": 10**30}, "max_tokens"),
        ({"max_tokens": 0}, "max_tokens"),
        ({"n": 10**6}, "n"),
        ({"stop": [1]}, "stop[0]"),
        ({"tool_choice": "always"}, "tool_choice"),
        ({"tools": [{"type": "function", "function": {}}]}, "tools[0]"),
        ({"functions": [{"name": "old"}]}, "`functions`"),
        ({"messages": [{"role": "robot", "content": ""}]}, "messages[0].role"),
        ({"messages": [{"role": "user"}]}, "messages[0]"),
    ],
)
def test_a_refusal_names_the_field(gateway, fields, place):
    answer = gateway.ask("chat", stream=True, **fields)
    assert (answer.status, answer.error["type"]) == (400, "invalid_request_error")
    assert answer.error["message"].startswith(place)


def test_lone_surrogates_are_replaced_and_reported(gateway, api):
    answer = gateway.ask(api, "cut \ud83d, whole \U0001f600, low \udc00, spelled \\ud83d")
    assert "cut \ufffd, whole \U0001f600, low \ufffd, spelled \\ud83d" in gateway.sent["prompt"]
    assert "surrogates" in answer.extension["notes"][0]


def test_a_byte_order_mark_is_harmless():
    assert decode_body(b'\xef\xbb\xbf{"a": 1}') == ({"a": 1}, [])


def test_an_oversized_body_is_refused_before_it_is_sent(gateway, api):
    answer = gateway.send("POST", PATHS[api], headers={"content-length": str(MAX_BYTES + 1)})
    assert answer.status == 413 and "32 MiB" in answer.error["message"]


def test_an_oversized_body_of_unknown_length_is_refused_too(gateway):
    assert gateway.post("chat", iter([b" " * 2**20] * 33)).status == 413


def test_too_many_tools_or_messages_are_refused(gateway, api):
    tools = [tool(api, f"tool{number}", CITY) for number in range(MAX_TOOLS + 1)]
    assert f"limit is {MAX_TOOLS}" in gateway.ask(api, tools=tools).error["message"]
    assert gateway.ask(api, tools=tools[1:]).finish == "stop"
    many = {"input" if api == "responses" else "messages": [{"role": "user", "content": "a"}] * (MAX_MESSAGES + 1)}
    assert f"limit is {MAX_MESSAGES}" in gateway.ask(api, **many).error["message"]


def test_ten_times_a_large_request_is_served(gateway, api):
    text = "word " * 400_000
    assert gateway.ask(api, text).finish == "stop"
    assert text in gateway.sent["prompt"]


def variants(value):
    """`value` with each of its parts in turn left out, or swapped for one of another type."""
    yield from (None, True, -1, "", [], {}, [None], {"type": []})
    if isinstance(value, dict):
        for key, item in value.items():
            yield {other: kept for other, kept in value.items() if other != key}
            yield from ({**value, key: variant} for variant in variants(item))
    elif isinstance(value, list):
        for at, item in enumerate(value):
            yield from ([*value[:at], variant, *value[at + 1 :]] for variant in variants(item))


MADE = {"id": "a", "function": {"name": "weather", "arguments": "{}"}}
RICH = {
    "chat": {
        "messages": [
            {"role": "user", "content": [{"type": "text", "text": "a"}]},
            {"role": "assistant", "tool_calls": [MADE]},
            {"role": "tool", "tool_call_id": "a", "content": "b"},
        ],
        "tools": [tool("chat", "weather", CITY, strict=True)],
        "tool_choice": {"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": [MADE]}},
        "response_format": {"type": "json_schema", "json_schema": {"schema": {"type": "object"}}},
    },
    "responses": {
        "input": [
            {"role": "user", "content": "a"},
            {"type": "reasoning", "encrypted_content": "toolwire:YQ=="},
            {"type": "custom_tool_call", "call_id": "a", "name": "b", "namespace": "c", "input": "d"},
            {"type": "tool_search_output", "call_id": "a", "tools": [{"type": "function", "name": "e"}]},
        ],
        "tools": [{"type": "namespace", "name": "c", "tools": [{"type": "custom", "name": "b"}]}],
        "text": {"format": {"type": "json_object"}},
    },
    "messages": {
        "system": [{"type": "text", "text": "a"}],
        "messages": [
            {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "weather", "input": {}}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": [{"type": "image"}]}]},
        ],
        "tools": [tool("messages", "weather", CITY, strict=True)],
        "tool_choice": {"type": "auto"},
    },
}


def test_no_wrong_type_anywhere_in_a_request_is_our_own_failure(constrained, api):
    constrained.upstream.say("{}")
    statuses = {constrained.post(api, json.dumps(body).encode()).status for body in variants(RICH[api])}
    assert statuses == {200, 400}
