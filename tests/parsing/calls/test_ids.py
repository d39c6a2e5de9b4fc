"""A tool's name inside its call's id."""

from tests.support.outputs import TOOLS, codes, kimi, read, section
from tests.support.streaming import tool
from toolwire import Arguments, CallEnd, CallStart, Parser


def test_an_id_that_fits_two_tools_is_not_guessed():
    turn = read(section(kimi("{}", "functions_get_1")), "kimi_k2", [tool("get"), tool("get_1")])
    assert codes(turn) == ["malformed_call"]


def test_a_dotted_kimi_id_names_the_whole_tool_when_a_piece_ends_right_after_it():
    parser = Parser("kimi_k2", TOOLS)
    assert not parser.feed("<|tool_calls_section_begin|><|tool_call_begin|>functions.weather.get:0")
    assert list(parser.feed('<|tool_call_argument_begin|>{"city": "Ayr"}<|tool_call_end|>')) == [
        CallStart(0, "functions.weather.get:0", "weather.get"),
        Arguments(0, '{"city": "Ayr"'),
        Arguments(0, "}"),
        CallEnd(0, "complete"),
    ]
