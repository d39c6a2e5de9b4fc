"""The parser as its caller sees it."""

import pytest

from tests.support.outputs import RUN, TOOLS, calls, glm, hermes, read
from tests.support.streaming import tool
from toolwire import Arguments, InputError, Parser, parse


def test_two_parsers_share_no_state():
    first, second = Parser("glm", TOOLS), Parser("glm", TOOLS)
    for one, other in zip(glm(cmd="ls"), glm(cmd="id"), strict=True):
        first.feed(one)
        second.feed(other)
    assert (calls(first.turn), calls(second.turn)) == ([RUN], [("run", {"cmd": "id"})])


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("hermes", '<tool_call>{"name": "run", "arguments": {"cmd": "'),
        ("glm", "<tool_call>run<arg_key>cmd</arg_key><arg_value>"),
        ("glm", "<tool_call>run<arg_key>note</arg_key><arg_value>"),
        ("olmo3", '<function_calls>run(cmd="'),
        ("llama3_json", '{"name": "run", "parameters": {"cmd": "'),
        ("pythonic", "[run(cmd='"),
        ("gemma4", '<|tool_call>call:run{cmd:<|"|>'),
    ],
)
def test_arguments_arrive_while_they_are_written(format, text):
    parser = Parser(format, TOOLS)
    assert parser.feed(text + "ls")[0].name == "run"
    assert list(parser.feed(" -l")) == [Arguments(0, " -l")]


def test_prose_that_is_cut_after_whole_calls_still_ends_as_tool_calls():
    assert read(hermes() + "And so", "hermes", finish="length").finish_reason == "tool_calls"
    assert read("And so", "hermes", finish="length").finish_reason == "length"


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Parser("hermes").feed(b"bytes"), "decoded text"),
        (lambda: Parser("hermes").finish("tool_calls"), '"stop" or "length"'),
        (lambda: Parser("hermes", prompt=[1, 2]), "rendered text"),
        (lambda: Parser("hermes", max_trailing_prose=-1), "from 0 up"),
        (lambda: Parser("hermes", {"name": "f"}), "must be a list"),
        (lambda: Parser("hermes", [{"type": "web_search"}]), r"tools\[0\] has no name"),
        (lambda: Parser("hermes", [tool("f"), tool("f", x="string")]), "a second time"),
    ],
)
def test_a_callers_mistake_is_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()


def test_a_finished_parser_takes_no_more_text():
    parser = Parser("hermes")
    parser.feed("Hi")
    parser.finish()
    with pytest.raises(InputError, match="new one"):
        parser.feed("more")


@pytest.mark.parametrize("key", ["parameters", "input_schema", "inputSchema"])
def test_tools_may_have_the_shape_of_any_api(key):
    tools = [{"name": "run", key: {"properties": {"cmd": {"type": "string"}}}}]
    assert calls(parse(glm(cmd="1"), "glm", tools)) == [("run", {"cmd": "1"})]
