"""What happens at the parser's bounds."""

import pytest

from tests.support.outputs import TOOLS, calls, glm, hermes, olmo, read
from toolwire import Content, Parser, parse
from toolwire.parsing.limits import MAX_DEPTH, MAX_NUMBER


@pytest.mark.parametrize(("format", "form"), [("hermes", hermes('{"x": %s}')), ("olmo3", olmo("run(x=%s)"))])
def test_nesting_and_numbers_are_read_up_to_their_limits(format, form):
    def reads(value):
        return bool(read(form % value, format).tool_calls)

    assert reads("[" * (MAX_DEPTH - 1) + "]" * (MAX_DEPTH - 1))
    assert not reads("[" * MAX_DEPTH + "]" * MAX_DEPTH)
    assert reads("9" * MAX_NUMBER)
    assert not reads("9" * (MAX_NUMBER + 1))


@pytest.mark.parametrize("value", ["[" * 100_000, "9" * 100_000, "1e-" + "9" * 999, "\ud800"], ids=len)
def test_a_hostile_raw_value_stays_text(value):
    assert calls(parse(glm(tries=value, files=value), "glm", TOOLS)) == [("run", {"tries": value, "files": value})]


def test_an_endless_name_is_not_held():
    assert Parser("glm", TOOLS).feed("<tool_call>" + "x" * 2000)[0] == Content("<tool_call>")
