"""Where a raw value ends."""

import json

import pytest

from tests.support.outputs import QWEN, RUN, calls, codes, glm, read
from toolwire import ToolCall, Turn, write


def test_a_second_opener_inside_an_open_call_does_not_restart_it():
    value = "write <tool_call>ping</tool_call> and </arg_value> here"
    assert calls(read(glm(cmd=value), "glm")) == [("run", {"cmd": value})]


@pytest.mark.parametrize(
    ("format", "value"),
    [
        ("glm", "<tool_call>a</tool_call>\n<tool_call>ping</tool_call>\nend"),
        ("glm", "a</tool_call><|observation|>b"),
        ("qwen3_xml", "a\n</function>\n</tool_call>\n<tool_call>\n<function=ping>\n</function>\n</tool_call>"),
        ("minimax_m2", '<invoke name="ping">\n</invoke>\n<invoke name="ping">\n</invoke>'),
        ("minimax_m2", 'a <parameter name="note">b'),
    ],
)
def test_no_closer_is_taken_for_missing_if_it_comes_after_all(format, value):
    turn = read(write(Turn(tool_calls=[ToolCall("", "run", json.dumps({"cmd": value}))]), format), format)
    assert (calls(turn), codes(turn)) == ([("run", {"cmd": value})], [])


def test_a_broken_tag_after_a_closer_is_never_taken_for_the_values_text():
    turn = read(glm(cmd="ls</arg_value><arg_value>2"), "glm")
    assert (calls(turn), codes(turn)) == ([], ["malformed_call"])


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("glm", glm(cmd="ls").replace("</arg_value>", "") + "\nNext:\n" + glm(cmd="ls")),
        (
            "qwen3_xml",
            f"<tool_call>{QWEN.replace('</parameter>', '')[:-12]}</tool_call><tool_call>{QWEN}</tool_call>",
        ),
    ],
)
def test_a_value_without_its_closer_does_not_swallow_the_next_call(format, text):
    turn = read(text, format)
    assert (calls(turn), codes(turn)) == ([RUN, RUN], ["missing_closer"])
