"""Formats that put quotes round any value."""

from tests.support.outputs import calls, olmo, read
from tests.support.streaming import tool


def test_quotes_state_a_type_only_where_the_format_does_not_put_them_round_everything():
    assert calls(read(olmo('run(tries="3")'), "olmo3", repair=False)) == [("run", {"tries": "3"})]
    assert calls(read('[run(cmd="3", tries="3")]', "pythonic", repair=False)) == [("run", {"cmd": "3", "tries": 3})]


def test_nested_quoted_values_follow_the_nested_schema():
    flags = {"type": "object", "additionalProperties": {"type": "array", "items": {"type": "boolean"}}}
    text = "<start_function_call>call:f{o:{<escape>k<escape>:[<escape>true<escape>]}}<end_function_call>"
    assert calls(read(text, "functiongemma", [tool("f", o=flags)])) == [("f", {"o": {"k": [True]}})]
