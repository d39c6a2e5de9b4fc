"""The envelope whose first key is the tool's name."""

from tests.support.outputs import RUN, calls, codes, read
from toolwire import Format
from toolwire.format.syntax import EnvelopeBody, Pair, Syntax

KEYED = Format("keyed", (Syntax(EnvelopeBody(name=(), arguments=()), call=Pair(("<call>",), ("</call>",))),))


def test_the_first_key_is_the_name():
    turn = read('<call>{"run": {"cmd": "ls"}}</call>', KEYED)
    assert (calls(turn), codes(turn)) == ([RUN], [])


def test_a_second_key_is_noise_and_not_a_second_call():
    turn = read('<call>{"run": {"cmd": "ls"}, "ping": {}}</call>', KEYED)
    assert (calls(turn), codes(turn)) == ([RUN], ["noise"])


def test_a_parameter_outside_the_arguments_makes_the_call_malformed():
    turn = read('<call>{"run": {"cmd": "ls"}, "tries": 2}</call>', KEYED)
    assert (calls(turn), codes(turn)) == ([], ["malformed_call"])
