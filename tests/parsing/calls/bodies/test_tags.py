"""The body with one tag an argument."""

import pytest

from tests.support.outputs import codes, glm, read


def test_an_argument_that_is_repeated_exactly_is_passed_on_once():
    turn = read(glm(cmd="ls").replace("</tool_call>", glm(cmd="ls")[14:]), "glm")
    assert ([call.arguments for call in turn.tool_calls], codes(turn)) == (['{"cmd": "ls"}'], ["duplicate_key"])


def test_an_argument_with_two_values_has_no_reading():
    turn = read(glm(cmd="a").replace("</tool_call>", glm(cmd="b")[14:]), "glm")
    assert (turn.tool_calls, codes(turn)) == ([], ["malformed_call"])


@pytest.mark.parametrize("ending", ["rm -rf build", "ls</arg_value><arg_key>tri"])
def test_an_open_value_or_tag_is_never_forgiven(ending):
    text = "<tool_call>run<arg_key>cmd</arg_key><arg_value>" + ending
    turn = read(text, "glm")
    assert (turn.tool_calls, turn.content) == ([], text)
