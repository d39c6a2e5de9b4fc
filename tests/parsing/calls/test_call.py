"""Which names a call may have."""

from tests.support.outputs import calls, codes, hermes, read


def test_a_wrapped_call_to_an_undeclared_tool_is_passed_on():
    turn = read(hermes(name="other"), "hermes")
    assert (calls(turn), codes(turn)) == ([("other", {"cmd": "ls"})], ["undeclared_tool"])


def test_without_tools_nothing_is_undeclared():
    assert codes(read(hermes(name="other"), "hermes", None)) == []
    assert calls(read("[other(x=1)]", "pythonic", None)) == [("other", {"x": 1})]
