"""A call that cannot be read is resampled, and else handed back. A run of identical calls is ended."""

import json

import pytest

from tests.support.gateway import LONG, call, gateway_for, malformed_call, think, tool
from tests.support.manual import ROOT
from tests.support.upstream import Reply, continuing
from toolwire.delivery.gate import MAX_REPEATS
from toolwire.delivery.problems import CODES

BEFORE = think("Two things.") + "Looking.\n" + call("weather", city="Oslo") + "\n"
BAD = malformed_call("shell", "command", "rm -rf build")
GOOD = call("shell", command="ls")
OPENING = '<tool_call>\n{"name": "shell", "arguments":'
BOTH = '{"city": "Oslo"}{"command": "ls"}'
TRIED = ["malformed_call", "resampled_call"]


def prompts(gateway):
    return [exchange.prompt for exchange in gateway.upstream.exchanges]


def test_a_call_is_written_again_under_a_grammar_and_what_came_before_it_stands(constrained, api, stream):
    constrained.upstream.say(BEFORE + BAD, GOOD)
    answer = constrained.ask(api, stream=stream)
    assert (answer.finish, answer.content, answer.arguments) == ("tool_calls", "Looking.", BOTH)
    assert answer.problems == TRIED
    first, second = constrained.upstream.exchanges
    assert second.prompt == first.prompt + BEFORE
    assert "structured_outputs" not in first.body and "structured_outputs" in second.body


def test_an_engine_with_no_grammar_goes_on_from_the_opener_and_the_name(gateway, api, stream):
    gateway.upstream.say(BEFORE + BAD, GOOD.removeprefix(OPENING))
    assert gateway.ask(api, stream=stream).arguments == BOTH
    first, second = prompts(gateway)
    assert second == first + BEFORE + OPENING


def test_reasoning_is_not_sent_twice(constrained):
    constrained.upstream.say(BEFORE + BAD, GOOD)
    deltas = [event["choices"][0]["delta"] for event in constrained.ask("chat", stream=True).events]
    assert "".join(delta.get("reasoning", "") for delta in deltas) == "Two things."


def test_a_name_that_is_not_declared_is_the_models_to_choose_again(gateway):
    gateway.upstream.say(malformed_call("bash", "command", "ls"), "")
    gateway.ask("chat")
    assert prompts(gateway)[1].endswith('<tool_call>\n{"name": "')


@pytest.mark.parametrize("name", ["cat", "npm run build"])
def test_a_call_to_an_unknown_tool_that_has_one_reading_is_not_turned_into_another(constrained, name):
    constrained.upstream.say(
        f"<tool_call>\n{json.dumps({'name': name, 'arguments': json.dumps({'n': 1})})}\n</tool_call>"
    )
    answer = constrained.ask("chat")
    assert (answer.arguments, answer.problems) == ('{"n": 1}', ["recovered_call", "undeclared_tool"])


def test_a_call_that_is_recovered_needs_no_second_generation(constrained, api, stream):
    constrained.upstream.say('<tool_call>\n{"name": "shell", "arguments": "{\\"command\\": \\"ls\\"}"}\n</tool_call>')
    answer = constrained.ask(api, stream=stream)
    assert (answer.finish, answer.arguments, answer.problems) == ("tool_calls", '{"command": "ls"}', ["recovered_call"])


def test_a_long_call_that_is_recovered_at_its_end_goes_on_as_the_same_call(constrained, api):
    constrained.upstream.say(call("shell", command=LONG).replace("}}", "}"))
    answer = constrained.ask(api, stream=True)
    assert (json.loads(answer.arguments), answer.problems) == ({"command": LONG}, ["recovered_call"])


def test_sound_output_and_well_formed_mistakes_take_one_generation(constrained):
    constrained.upstream.say(GOOD + call("bash", command="ls") + call("weather", town=1))
    assert constrained.ask("chat").arguments == '{"command": "ls"}{"command": "ls"}{"town": 1}'
    assert len(constrained.upstream.exchanges) == 1


def test_the_upstream_is_stopped_as_soon_as_the_failure_is_known(constrained):
    constrained.upstream.say(Reply(BAD + "\nNow I wait for the result.", finish="stall"), GOOD)
    assert constrained.ask("chat").arguments == '{"command": "ls"}'
    assert constrained.upstream.exchanges[0].wait().disconnected


def test_usage_counts_every_token_and_the_limit_is_a_budget_for_all_attempts(constrained):
    resamples = constrained.metric("toolwire_resamples_total")
    constrained.upstream.say(Reply(["Hm.", BAD + "\nSo"], prompt_tokens=70), Reply([GOOD], prompt_tokens=90))
    usage = constrained.ask("chat", max_tokens=50, seed=7).json()["usage"]
    assert (usage["prompt_tokens"], usage["completion_tokens"]) == (70, 3)
    assert (constrained.sent["max_tokens"], constrained.sent["seed"]) == (48, 8)
    assert constrained.metric("toolwire_resamples_total") == resamples + 1


def test_with_no_tokens_left_the_call_is_handed_back_at_once(constrained):
    constrained.upstream.say(Reply([BAD + "\nSo"]))
    assert constrained.ask("chat", max_tokens=1).problems == ["malformed_call", "handed_back_call"]


def test_a_later_call_of_a_resample_can_be_resampled_in_its_turn(constrained, stream):
    constrained.upstream.say(malformed_call("weather", "city", "Oslo"), call("weather", city="Oslo") + BAD, GOOD)
    assert constrained.ask("chat", stream=stream).arguments == BOTH
    first, _, third = prompts(constrained)
    assert third == first + call("weather", city="Oslo")


def test_after_two_resamples_the_call_is_handed_back(constrained, api, stream):
    calls = constrained.metric("toolwire_tool_calls_total")
    constrained.upstream.say("Looking." + BAD, BAD)
    answer = constrained.ask(api, stream=stream)
    assert (answer.status, answer.finish, answer.content) == (200, "tool_calls", "Looking.")
    assert "rm -rf" not in answer.arguments and "Write it again" in answer.arguments
    assert answer.problems == [*TRIED, *TRIED, "malformed_call", "handed_back_call"]
    assert constrained.metric("toolwire_tool_calls_total") == calls


@pytest.mark.parametrize(
    "reply",
    [Reply(status=400), Reply(status=500), Reply(GOOD[:30], finish="die"), Reply(GOOD[:-20], finish="length"), "No."],
    ids=["refused", "failed", "broken off", "cut", "prose"],
)
def test_a_resample_that_brings_no_call_ends_in_a_hand_back(constrained, reply, stream):
    constrained.upstream.say(BAD, reply)
    answer = constrained.ask("chat", stream=stream)
    assert (answer.finish, answer.content, answer.problems[-1]) == ("tool_calls", "", "handed_back_call")


def test_a_call_that_has_begun_to_stream_is_handed_back_and_never_parses(constrained, api):
    constrained.upstream.say(malformed_call("shell", "command", LONG) + GOOD)
    answer = constrained.ask(api, stream=True)
    assert (answer.finish, answer.problems) == ("tool_calls", ["malformed_call", "handed_back_call"])
    assert answer.arguments.startswith('{"command": "' + LONG) and len(constrained.upstream.exchanges) == 1
    with pytest.raises(json.JSONDecodeError):
        json.loads(answer.arguments)


def test_a_long_call_that_the_client_has_not_seen_is_resampled(constrained, api):
    optional = [tool(api, "shell", {"type": "object", "properties": {"command": {"type": "string"}}})]
    for fields in ({"stream": False}, {"stream": True, "tools": optional}):
        constrained.upstream.say(malformed_call("shell", "command", LONG), GOOD)
        assert constrained.ask(api, **fields).arguments == '{"command": "ls"}'


def test_a_tool_whose_schema_makes_no_grammar_is_resampled_from_its_opener(constrained):
    constrained.upstream.say(BAD, GOOD.removeprefix(OPENING))
    answer = constrained.ask("chat", tools=[tool("chat", "shell", {"$ref": "#/nowhere"})])
    assert answer.arguments == '{"command": "ls"}' and prompts(constrained)[1].endswith(OPENING)


def test_a_request_can_turn_resampling_and_repairs_off(constrained, api):
    constrained.upstream.say(GOOD.replace('"}', '",}'))
    assert constrained.ask(api, toolwire={"resample": False}).problems == ["trailing_comma"]
    answer = constrained.ask(api, toolwire={"resample": False, "repair": False})
    assert answer.problems == ["malformed_call", "handed_back_call"]
    assert len(constrained.upstream.exchanges) == 2


@pytest.mark.parametrize("limit", [0, 3])
def test_the_operator_sets_how_often_a_turn_resamples(limit):
    with gateway_for(max_resamples=limit) as gateway:
        gateway.upstream.script = continuing(BAD)
        assert gateway.ask("chat").problems.count("resampled_call") == limit
        assert len(gateway.upstream.exchanges) == limit + 1


def test_the_raw_text_has_every_attempt(constrained):
    constrained.upstream.say(Reply([BAD]), GOOD)
    assert constrained.ask("chat", toolwire={"raw": True}).extension["raw"] == BAD + GOOD


@pytest.mark.parametrize("command", ["ls", LONG], ids=["short", "long"])
def test_a_run_of_identical_calls_ends_the_turn(gateway, api, stream, command):
    gateway.upstream.say(Reply((call("shell", command=command) + "\n") * 30, size=40, finish="stall"))
    answer = gateway.ask(api, stream=stream)
    assert (answer.finish, answer.problems) == ("tool_calls", ["repeated_call"])
    assert answer.arguments == json.dumps({"command": command}) * MAX_REPEATS
    assert gateway.upstream.exchanges[0].wait().disconnected


def test_the_manual_gives_each_problem_code():
    page = (ROOT / "docs/gateway.md").read_text("utf-8")
    assert [code for code, meaning in CODES.items() if f"| `{code}` | {meaning} |" not in page] == []


def test_calls_that_differ_or_take_turns_are_no_run(gateway, stream):
    gateway.upstream.say(Reply((GOOD * MAX_REPEATS + call("shell", command="pwd")) * 2, size=40))
    answer = gateway.ask("chat", stream=stream)
    assert (answer.arguments.count("command"), answer.problems) == (2 * MAX_REPEATS + 2, [])
