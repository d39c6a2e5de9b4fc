"""A well-formed call beside its tool's schema."""

import pytest

from tests.support.damage import written
from tests.support.outputs import TOOLS, calls, codes, hermes, read
from tests.support.streaming import stream, tool
from toolwire import CallEnd, format_names
from toolwire.parsing.limits import MAX_CHECKED

STOP = {"type": "object", "properties": {"town": {"type": "string"}, "nights": {"type": "integer"}}}
PLAN = [tool("plan", stops={"type": "array", "items": STOP | {"required": ["town"]}})]


@pytest.mark.parametrize("format", format_names())
@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"tries": 2}, "missing_required"),
        ({"cmd": "ls", "shell": "zsh"}, "undeclared_argument"),
        ({"cmd": "ls", "tries": "many"}, "type_mismatch"),
    ],
)
def test_a_call_that_breaks_its_schema_is_passed_on_and_reported(format, arguments, code):
    turn = read(written(format, [("run", arguments)]), format)
    assert (calls(turn), codes(turn)) == ([("run", arguments)], [code])


@pytest.mark.parametrize(
    ("arguments", "code", "path"),
    [
        ('{"stops": [{"nights": 1}]}', "missing_required", "stops[0].town"),
        ('{"stops": [{"town": "Ayr"}, {"town": 5}]}', "type_mismatch", "stops[1].town"),
        ('{"stops": [{"town": "Ayr", "days": 1}]}', "undeclared_argument", "stops[0].days"),
    ],
)
def test_a_fault_inside_an_argument_is_named_by_its_path(arguments, code, path):
    [problem] = read(hermes(arguments, "plan"), "hermes", PLAN).problems
    assert problem.code == code
    assert repr(path) in problem.message


def test_the_arguments_of_a_long_call_are_still_checked():
    turn = read(hermes(f'{{"cmd": "{"a" * 2 * MAX_CHECKED}", "tries": 1.5}}'), "hermes")
    assert codes(turn) == ["type_mismatch"]


@pytest.mark.parametrize(
    "parameters",
    [
        {"type": "object"},
        {"properties": {}, "additionalProperties": True},
        {"properties": {"a": {}}, "patternProperties": {"^x": {}}},
        {"anyOf": [{"properties": {"a": {}}, "required": ["a"]}, {"properties": {"x": {}}, "required": ["x"]}]},
        {"properties": {"x": {"type": "integer"}}, "required": ["x"]},
    ],
)
def test_what_the_schema_allows_is_not_reported(parameters):
    assert codes(read(hermes('{"x": 1.0}', "f"), "hermes", [{"name": "f", "parameters": parameters}])) == []


@pytest.mark.parametrize(
    "text",
    [hermes('{"cmd": "3", "tries": "3"}'), '<tool_call>{"arguments": {"cmd": "3", "tries": "3"}, "name": "run"}'],
)
def test_a_quoted_number_loses_its_quotes_while_the_call_streams(text):
    turn, events = stream(text, "hermes", TOOLS)
    assert calls(turn) == [("run", {"cmd": "3", "tries": 3})]
    assert [event.status for event in events if isinstance(event, CallEnd)] == ["complete"]


def test_a_call_that_is_mended_after_it_was_sent_ends_and_comes_again():
    text = hermes('{"stops": [{"town": "Ayr", "nights": "2"}]}', "plan")
    for hold, ends in [(0, ["malformed", "complete"]), (1024, ["complete"])]:
        turn, events = stream(text, "hermes", PLAN, hold=hold)
        assert calls(turn) == [("plan", {"stops": [{"town": "Ayr", "nights": 2}]})]
        assert [event.status for event in events if isinstance(event, CallEnd)] == ends


def test_values_in_the_shape_of_the_schema_are_unwrapped_but_the_schema_itself_is_not():
    assert calls(read(hermes('{"type": "object", "properties": {"cmd": "ls"}}'), "hermes")) == [("run", {"cmd": "ls"})]
    definition = '{"name": "f", "parameters": {"type": "object", "properties": {"o": {"type": "object"}}}}'
    assert calls(read(definition, "hermes", [tool("f", o="object")])) == []


def test_a_name_in_a_namespace_stands_for_a_tool_only_if_the_arguments_fit_it():
    turn = read(hermes('{"query": "ls"}', "functions.run"), "hermes")
    assert (calls(turn), codes(turn)) == ([("functions.run", {"query": "ls"})], ["undeclared_tool"])
