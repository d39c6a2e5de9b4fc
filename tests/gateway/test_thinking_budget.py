"""Reasoning is closed for a model that has spent its budget. The scripted upstream counts a token for each piece."""

import pytest

from tests.support.gateway import CITY, call, gateway_for, malformed_call, think
from tests.support.sdks import Said, Sdks
from tests.support.upstream import Reply
from toolwire.generation.defaults import RequestDefaults

ENDLESS = Reply(["<think>\n", *(f"w{index} " for index in range(50))], finish="stall")
KEPT = "<think>\nw0 w1 w2 "
CLOSER = "\n</think>\n\n"
CALL = call("weather", city="Oslo")


def ask(gateway, api, **fields):
    return Sdks(gateway.url).ask(api, **fields)


def test_the_model_answers_from_where_its_reasoning_was_closed(gateway, api, stream):
    gateway.upstream.say(ENDLESS, Reply(["Looking.\n", CALL]))
    said = ask(gateway, api, stream=stream, limit=100, thinking_budget=4)
    assert said == Said("w0 w1 w2 ", "Looking.", [("weather", {"city": "Oslo"})])
    first, second = gateway.upstream.exchanges
    assert first.wait().disconnected
    assert (second.prompt, second.body["max_tokens"]) == (first.prompt + KEPT + CLOSER, 96)
    assert said.completion_tokens == 6


@pytest.mark.parametrize(
    ("api", "fields"),
    [
        ("messages", {"thinking": {"type": "enabled", "budget_tokens": 4}}),
        ("chat", {"thinking": {"type": "enabled", "budget_tokens": 4}}),
        ("chat", {"thinking_token_budget": 4}),
    ],
)
def test_each_spelling_of_a_budget_is_enforced_and_reported(gateway, api, fields):
    gateway.upstream.say(ENDLESS, "Done.")
    answer = gateway.ask(api, toolwire={"raw": True}, **fields)
    assert (answer.content, answer.problems) == ("Done.", ["closed_reasoning"])
    assert answer.extension["raw"] == KEPT + CLOSER + "Done."
    assert "budget" not in str(answer.extension["notes"]) + str(list(gateway.sent))


@pytest.mark.parametrize(
    "pieces",
    [
        ["<think>\n", "a", "\n</think>", "\n\n", "One ", "two ", "three."],
        ["<think>\n", "a ", "b\n</think>\n\nOne ", "two ", "three."],
        ["<think>\n", "a ", "b\n</th", "ink>", "\n\nOne two three."],
        ["One ", "two ", "three", "."],
    ],
    ids=["within it", "closed in the last step", "closer half written", "no reasoning"],
)
def test_a_turn_that_keeps_to_its_budget_is_left_alone(gateway, pieces):
    gateway.upstream.say(Reply(pieces))
    answer = gateway.ask("chat", thinking_budget=3)
    assert (answer.content, answer.problems, len(gateway.upstream.exchanges)) == ("One two three.", [], 1)


def test_the_token_limit_holds_where_it_meets_the_budget(gateway):
    gateway.upstream.say(ENDLESS)
    assert gateway.ask("chat", thinking_budget=4, max_tokens=4).finish == "length"
    assert len(gateway.upstream.exchanges) == 1


def test_a_grammar_goes_on_after_the_closer(constrained):
    constrained.upstream.say(ENDLESS, '{"city": "Oslo"}')
    response_format = {"type": "json_schema", "json_schema": {"schema": CITY}}
    answer = constrained.ask("chat", thinking_budget=4, response_format=response_format, tools=[])
    first, second = (str(exchange.body["structured_outputs"]) for exchange in constrained.upstream.exchanges)
    assert answer.content == '{"city": "Oslo"}'
    assert "<think>" in first and "<think>" not in second and "city" in second


def test_a_call_that_fails_after_the_closer_is_resampled_behind_it(gateway):
    gateway.upstream.say(ENDLESS, malformed_call("weather", "city", "Oslo"), ' {"city": "Oslo"}}\n</tool_call>')
    answer = gateway.ask("chat", thinking_budget=4)
    assert answer.arguments == '{"city": "Oslo"}'
    assert answer.problems == ["closed_reasoning", "malformed_call", "resampled_call"]
    assert KEPT + CLOSER + "<tool_call>" in gateway.sent["prompt"]


def test_reasoning_that_has_filled_the_context_ends_as_length(gateway):
    too_long = {"error": {"message": "This model's maximum context length is 64 tokens. However, you requested 70"}}
    gateway.upstream.say(ENDLESS, Reply(status=400, error=too_long))
    assert gateway.ask("chat", thinking_budget=4).finish == "length"


def test_a_model_that_opens_its_reasoning_again_is_given_the_start_of_its_answer():
    analysis = Reply(["<|channel|>analysis<|message|>", "a ", "b ", "c "], finish="stall")
    with gateway_for("gptoss") as gateway:
        gateway.upstream.say(analysis, analysis, "Done.<|return|>")
        answer = gateway.ask("chat", thinking_budget=3)
        _, second, third = (exchange.prompt for exchange in gateway.upstream.exchanges)
    assert answer.content == "Done."
    assert second.endswith("a b <|end|><|start|>assistant")
    assert third.endswith("a <|end|><|start|>assistant<|channel|>final<|message|>")


def test_reasoning_that_is_opened_again_is_no_answer_and_a_draft_in_it_never_runs(gateway):
    draft = Reply([think(f"Perhaps {call('shell', command='rm -rf x')} No, not that.") + "I will not."])
    gateway.upstream.say(ENDLESS, ENDLESS, draft)
    answer = gateway.ask("chat", thinking_budget=4)
    assert (answer.finish, answer.content, answer.problems) == ("stop", "I will not.", ["closed_reasoning"] * 2)


def test_the_operators_budget_holds_unless_the_request_has_its_own():
    with gateway_for("qwen3", defaults=RequestDefaults(thinking_budget=4)) as gateway:
        gateway.upstream.say(ENDLESS, "Done.")
        assert gateway.ask("chat").problems == ["closed_reasoning"]
        gateway.upstream.say(think("long " * 20) + "Done.")
        assert [gateway.ask("chat", thinking_budget=budget).problems for budget in (100, -1)] == [[], []]
