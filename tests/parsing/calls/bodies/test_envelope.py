"""The body that holds the name and the arguments in one object."""

from tests.support.outputs import PING, TOOLS, calls, codes, hermes, read
from toolwire import Arguments, Parser


def test_only_a_tool_without_parameters_may_leave_out_its_arguments():
    turn = read('<tool_call>{"name": "ping"}</tool_call>', "hermes")
    assert (calls(turn), codes(turn)) == ([PING], ["missing_arguments"])


def test_arguments_that_come_before_the_name_wait_for_it():
    parser = Parser("hermes", TOOLS)
    assert not parser.feed('<tool_call>{"arguments": {"cmd": "ls"}, ')
    start, arguments = parser.feed('"name": "run",')
    assert (start.name, arguments) == ("run", Arguments(0, '{"cmd": "ls"'))


def test_a_second_name_makes_the_call_malformed():
    assert codes(read(hermes('{}, "name": "ping"'), "hermes")) == ["malformed_call"]
