"""Chat Completions' tools that take plain text."""

import pytest

from tests.support.gateway import CITY, LONG, call, question, tool
from tests.support.upstream import Reply, continuing

GRAMMAR = {"type": "grammar", "grammar": {"syntax": "regex", "definition": "[a-z ]+"}}
TOOLS = [{"type": "custom", "custom": {"name": "run", "format": GRAMMAR}}, tool("chat", "weather", CITY)]


def calls(gateway, stream, **fields):
    completions = gateway.openai().chat.completions
    body = question("chat", tools=TOOLS, **fields)
    if not stream:
        return [each.model_dump() for each in completions.create(**body).choices[0].message.tool_calls or ()]
    deltas = [
        each for chunk in completions.create(**body, stream=True) for each in chunk.choices[0].delta.tool_calls or ()
    ]
    return [delta.model_dump(warnings=False) for delta in deltas if delta.id]


@pytest.mark.parametrize("text", ['say "hi"\n', LONG * 2], ids=["short", "long"])
def test_a_call_comes_back_as_its_text_among_other_calls(gateway, stream, text):
    gateway.upstream.say(Reply(call("run", input=text) + call("weather", city="Oslo"), size=40))
    custom, function = calls(gateway, stream)
    assert (custom["type"], custom["custom"]) == ("custom", {"name": "run", "input": text})
    assert (function["function"]["name"], function.get("index", 1)) == ("weather", 1)
    assert "[a-z ]+" in gateway.sent["prompt"]


def test_it_can_be_forced(gateway, stream):
    gateway.upstream.script = continuing(call("run", input="ls"))
    (only,) = calls(gateway, stream, tool_choice={"type": "custom", "custom": {"name": "run"}})
    assert only["custom"]["input"] == "ls" and gateway.sent["prompt"].endswith('"run", "arguments":')


@pytest.mark.parametrize("arguments", [{"first": "a", "second": "b"}, {"path": "/etc"}, {"input": "ls", "cwd": "/etc"}])
def test_a_call_that_holds_anything_but_its_text_cannot_be_run(gateway, stream, arguments):
    gateway.upstream.say(call("run", **arguments))
    (only,) = calls(gateway, stream)
    assert only["function"]["name"] == "malformed_tool_call" and "`input`" in only["function"]["arguments"]


def test_none_of_a_cut_call_is_sent(gateway, stream):
    gateway.upstream.say(Reply(call("run", input=LONG * 2)[:-40], size=40, finish="length"))
    assert calls(gateway, stream) == []


def test_its_call_and_result_are_read_in_history(gateway):
    made = {"id": "a", "type": "custom", "custom": {"name": "run", "input": "ls"}}
    messages = [
        {"role": "user", "content": "Hello"},
        {"role": "assistant", "tool_calls": [made]},
        {"role": "tool", "tool_call_id": "a", "content": "a.txt"},
    ]
    gateway.ask("chat", tools=TOOLS, messages=messages)
    assert call("run", input="ls") in gateway.sent["prompt"] and "\na.txt\n" in gateway.sent["prompt"]
