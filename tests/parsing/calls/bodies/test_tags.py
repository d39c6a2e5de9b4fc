"""The body with one tag an argument."""

import pytest

from tests.support.outputs import codes, glm, read


def test_a_repeated_argument_is_reported():
    assert codes(read(glm(cmd="a").replace("</tool_call>", glm(cmd="b")[14:]), "glm")) == ["duplicate_key"]


@pytest.mark.parametrize("ending", ["rm -rf build", "ls</arg_value><arg_key>tri"])
def test_an_open_value_or_tag_is_never_forgiven(ending):
    text = "<tool_call>run<arg_key>cmd</arg_key><arg_value>" + ending
    turn = read(text, "glm")
    assert (turn.tool_calls, turn.content) == ([], text)
