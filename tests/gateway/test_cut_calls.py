"""On request, a call that the token limit cuts is handed back, so that an agent goes on."""

import json

import pytest

from tests.support.gateway import LONG, call
from tests.support.upstream import Reply

ASKED = {"hand_back_cut": True}
CODEX = {"x-codex-window-id": "1"}


def cut_call(command):
    return Reply(call("shell", command=f"rm -rf build/{command}").partition("/cache")[0], finish="length")


def can_run(arguments):
    try:
        return isinstance(json.loads(arguments).get("command"), str)
    except ValueError:
        return False


@pytest.mark.parametrize("command", ["cache", f"{LONG}/cache"], ids=["held", "long"])
def test_the_turn_ends_in_a_call_that_cannot_be_run_and_says_why(constrained, api, stream, command):
    constrained.upstream.say(cut_call(command))
    answer = constrained.ask(api, stream=stream, toolwire=ASKED)
    assert (answer.finish, answer.problems) == ("tool_calls", ["truncated_call", "handed_back_call"])
    assert "cut by the token limit" in answer.arguments
    assert not can_run(answer.arguments)
    assert len(constrained.upstream.exchanges) == 1


def test_a_whole_call_before_it_stands(gateway, api, stream):
    gateway.upstream.say(Reply(call("weather", city="Oslo") + "\n" + cut_call("cache").text, finish="length"))
    assert gateway.ask(api, stream=stream, toolwire=ASKED).arguments.startswith('{"city": "Oslo"}')


def test_cut_prose_still_ends_at_the_limit(gateway, api, stream):
    gateway.upstream.say(Reply("It is a long", finish="length"))
    assert gateway.ask(api, stream=stream, toolwire=ASKED).finish == "length"


def test_a_client_that_demands_a_call_is_still_told_of_the_limit(constrained):
    constrained.upstream.say(cut_call("cache"))
    assert constrained.ask("chat", tool_choice="required", toolwire=ASKED).finish == "length"


@pytest.mark.parametrize(
    ("fields", "finish"),
    [
        ({}, "length"),
        ({"client_metadata": CODEX}, "tool_calls"),
        ({"client_metadata": CODEX, "toolwire": {"hand_back_cut": False}}, "length"),
    ],
)
def test_codex_need_not_ask(gateway, fields, finish):
    gateway.upstream.say(cut_call("cache"))
    assert gateway.ask("responses", stream=True, **fields).finish == finish
