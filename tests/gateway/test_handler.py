"""What holds in all three APIs, streamed or not."""

import json
import logging
import re

import pytest

from tests.support.gateway import LONG, call, gateway_for, think, tool
from tests.support.upstream import Reply
from toolwire.generation import loop

CUT = call("shell", command=f"rm -rf build {LONG}/cache").partition("/cache")[0]


def test_reasoning_content_and_calls_arrive_apart(gateway, api, stream):
    gateway.upstream.say(think("Two cities.") + "Looking.\n" + call("weather", city="Zürich") + "<|im_end|>")
    answer = gateway.ask(api, stream=stream)
    assert (answer.status, answer.finish, answer.content.strip()) == (200, "tool_calls", "Looking.")
    assert json.loads(answer.arguments) == {"city": "Zürich"}


SEARCH = {
    "$defs": {"Query": {"type": "string"}},
    "type": "object",
    "properties": {"query": {"$ref": "#/$defs/Query"}},
    "required": ["query"],
}
INVENTED = '\n<|im_start|>environment\n• A book\n• Another<function_calls>search(query="more")</function_calls>'


@pytest.fixture(scope="module")
def olmo():
    with gateway_for("olmo3_instruct") as client:
        yield client


@pytest.mark.parametrize("size", [4, 23])
def test_a_model_that_runs_on_after_its_call_is_cut_off(olmo, caplog, api, stream, size):
    wanted = '<function_calls>search(query="book")</function_calls>'
    olmo.upstream.say(Reply(wanted + INVENTED, size=size, finish="stall"))
    stops = olmo.metric("toolwire_early_stops_total")
    answer = olmo.ask(api, tools=[tool(api, "search", SEARCH)], stream=stream)
    assert (answer.finish, answer.content, json.loads(answer.arguments)) == ("tool_calls", "", {"query": "book"})
    exchange = olmo.upstream.exchanges[-1].wait()
    assert exchange.disconnected
    assert "stop" not in exchange.body
    assert olmo.metric("toolwire_early_stops_total") == stops + 1
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


def test_usage_counts_the_tokens_up_to_our_cut(constrained):
    pieces = ["<tool_call>\n", '{"name": "weather", "arguments": {"city": "Oslo"}}', "\n</tool_call>"]
    constrained.upstream.say(Reply([*pieces, "<|im_start|>", *["more"] * 500], prompt_tokens=77))
    usage = constrained.ask("chat").json()["usage"]
    assert usage["prompt_tokens"] == 77
    assert usage["completion_tokens"] == 4


def test_an_end_of_turn_marker_does_not_cost_the_engines_usage(gateway, monkeypatch):
    monkeypatch.setattr(loop, "LAST_WORD_WAIT", 600)
    gateway.upstream.say(Reply("Hi.<|im_end|>", prompt_tokens=50, cached_tokens=32))
    assert gateway.ask("chat").json()["usage"]["prompt_tokens_details"] == {"cached_tokens": 32}


def test_an_engine_that_goes_on_after_the_end_of_the_turn_is_not_waited_for(gateway):
    gateway.upstream.say(Reply("Hi.<|im_end|>", finish="stall"))
    assert gateway.ask("chat").content == "Hi."
    assert gateway.upstream.exchanges[0].wait().disconnected


def test_a_prompt_that_nobody_counted_is_estimated_and_the_client_is_told(gateway):
    gateway.upstream.say(Reply(call("weather", city="Oslo") + "<|im_start|>" + "more" * 500))
    answer = gateway.ask("chat")
    assert answer.json()["usage"]["prompt_tokens"] > 100
    assert "estimated" in answer.extension["notes"][0]


def test_a_cut_call_ends_as_length_and_its_arguments_never_parse(gateway, api, stream):
    gateway.upstream.say(Reply(CUT, finish="length"))
    answer = gateway.ask(api, stream=stream)
    assert (answer.finish, answer.content) == ("length", "")
    assert ("rm -rf build" in answer.arguments) == stream
    with pytest.raises(json.JSONDecodeError):
        json.loads(answer.arguments)
    assert [problem["code"] for problem in answer.extension["problems"]] == ["truncated_call"]


def test_a_call_that_is_cut_while_it_is_held_is_never_seen(gateway, api):
    gateway.upstream.say(Reply(call("shell", command="rm -rf build/cache").partition("/cache")[0], finish="length"))
    answer = gateway.ask(api, stream=True)
    assert (answer.finish, answer.arguments, answer.problems) == ("length", "", ["truncated_call"])


def test_with_whole_calls_a_client_sees_only_complete_ones(api):
    with gateway_for(whole_calls=True) as gateway:
        gateway.upstream.say(Reply(call("weather", city="Oslo") + "\n" + CUT, finish="length"))
        cut = gateway.ask(api, stream=True)
    assert (cut.finish, json.loads(cut.arguments)) == ("length", {"city": "Oslo"})


def test_the_token_limit_after_a_whole_call_still_ends_as_a_call(gateway, api, stream):
    gateway.upstream.say(Reply(call("weather", city="Oslo") + "\nNow I wait for", finish="length"))
    assert gateway.ask(api, stream=stream).finish == "tool_calls"


def test_the_raw_text_comes_on_request_beside_the_problems(gateway, api, stream):
    raw = '<tool_call>\n{"name": "weather", "arguments": {"city": "Oslo",}}\n</tool_call>'
    gateway.upstream.say(raw)
    extension = gateway.ask(api, stream=stream, toolwire={"raw": True}).extension
    assert extension["raw"] == raw
    assert [problem["code"] for problem in extension["problems"]] == ["trailing_comma"]


def test_one_call_at_most_when_parallel_calls_are_off(gateway, api, stream):
    gateway.upstream.say(call("weather", city="Oslo") + "\n" + call("weather", city="Rome"))
    off = {"tool_choice": {"type": "auto", "disable_parallel_tool_use": True}}
    answer = gateway.ask(api, stream=stream, **(off if api == "messages" else {"parallel_tool_calls": False}))
    assert json.loads(answer.arguments) == {"city": "Oslo"}


def test_numbers_keep_their_digits(gateway, api, stream):
    digits = '{"city": "x", "at": 0.10000000000000000000001, "id": 123456789012345678901234567890}'
    gateway.upstream.say(f'<tool_call>\n{{"name": "weather", "arguments": {digits}}}\n</tool_call>')
    answer = gateway.ask(api, stream=stream)
    assert "0.10000000000000000000001" in (answer.arguments if stream else answer.text)


def test_text_that_looks_like_a_frame_stays_text(gateway, api, stream):
    text = 'a""b\n\ndata: [DONE]\n\nevent: error\r\u2028 %b %d'
    gateway.upstream.say(text)
    answer = gateway.ask(api, stream=stream, model='my""model\n%b')
    assert (answer.finish, answer.content) == ("stop", text)


def test_a_lone_surrogate_in_a_call_reaches_the_client_as_an_escape(gateway, api, stream):
    gateway.upstream.say(call("weather", city="\ud800"))
    assert json.loads(gateway.ask(api, stream=stream).arguments) == {"city": "\ud800"}


def test_text_that_cannot_fit_is_refused_without_asking_the_engine(constrained, api, stream):
    answer = constrained.ask(api, "word " * 900_000, stream=stream)
    assert re.match(r"prompt is too long: \d+ tokens > 32768 maximum", answer.error["message"])
    assert answer.status == (200 if api == "responses" and stream else 400)
    assert not constrained.upstream.exchanges
