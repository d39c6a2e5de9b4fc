"""Calls that may be only talk, or that lack their wrapper."""

import pytest

from tests.support.outputs import PING, QWEN, RUN, TOOLS, calls, codes, glm, hermes, read
from tests.support.streaming import stream
from toolwire import Content
from toolwire.parsing.limits import MAX_HELD


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("qwen3_xml", QWEN.replace("=run", "=other") + " is one."),
        ("qwen3_xml", "As in\n" + QWEN.removesuffix("</function>") + "and so on."),
        ("hermes", 'Send this:\n{"name": "run", "arguments": {"cmd": "ls"}}'),
        ("llama3_json", '{"example": {"name": "ping", "parameters": {}}}'),
        ("llama3_json", '{"name": "run", "description": "Runs it.", "parameters": {"type": "object"}}'),
        ("llama3_json", 'I would send {"name": "ping", "parameters": {}} for that.'),
        ("pythonic", "[other(x=1)] and [run(it)]"),
        ("pythonic", "See [ping()](ping.md), or table[ping()] + 1"),
    ],
)
def test_amid_prose_and_without_its_wrapper_a_call_must_be_closed_and_declared(format, text):
    assert stream(text, format, TOOLS)[1] == [Content(text)]


@pytest.mark.parametrize("after", ["", "\n</think>\n", "</think><|im_end|>"])
def test_a_call_that_ends_the_reasoning_is_real(after):
    turn = read("<think>Go." + hermes() + after, "hermes")
    assert (turn.reasoning, calls(turn)) == ("Go.", [RUN])


def test_a_call_in_reasoning_is_a_draft_if_another_follows_the_close():
    turn = read("<think>" + hermes() + "</think>" + hermes("{}", "ping"), "hermes")
    assert (turn.reasoning, calls(turn)) == (hermes(), [PING])


@pytest.mark.parametrize("after", ["", hermes()[:-20]])
def test_a_whole_call_in_reasoning_stands_before_a_cut_and_the_reason_is_length(after):
    turn = read("<think>Go." + hermes() + after, "hermes", finish="length")
    assert (turn.reasoning, calls(turn), turn.finish_reason) == ("Go.", [RUN], "length")


def test_a_cut_call_in_reasoning_stays_reasoning():
    turn = read("<think>" + hermes()[:-20], "hermes", finish="length")
    assert (turn.reasoning, turn.tool_calls, codes(turn)) == (hermes()[:-20], [], ["undecided_call"])


def test_an_abandoned_draft_does_not_swallow_the_real_call():
    assert calls(read('<think><tool_call>{"name": "ping", "arguments": {"x": "</think>' + hermes(), "hermes")) == [RUN]


def test_nor_does_one_that_was_abandoned_in_a_raw_value():
    draft = "<tool_call>run<arg_key>cmd</arg_key><arg_value>l.. no."
    turn = read(draft + "</think>" + glm(cmd="ls"), "glm", prompt="<think>")
    assert (turn.reasoning, calls(turn)) == (draft, [RUN])


def test_past_the_limit_on_held_text_a_call_is_text():
    text = glm(cmd="x" * MAX_HELD)
    turn, events = stream([text], "glm", TOOLS, prompt="<think>")
    assert (turn.reasoning, codes(turn)) == (text, ["undecided_call"])
    assert stream((text[at : at + 999] for at in range(0, len(text), 999)), "glm", TOOLS, prompt="<think>")[1] == events
