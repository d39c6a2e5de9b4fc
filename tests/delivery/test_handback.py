"""Whatever part of a call has gone out, no client can make a usable call of what follows."""

import json

import jiter
import pytest
from langchain_core.utils.json import parse_partial_json

from tests.support.templates import trl_templates
from toolwire import Model, ToolCall
from toolwire.delivery.handback import STAND_IN, ArgumentRules, Carrier, can_be_spoiled, spoiling, stand_in
from toolwire.messages.reading import read_messages
from toolwire.messages.tools import Tool

WRITE = Tool("write", "", {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]})
VALUES = {"text": 'a "b" \\ é😀\n', "n": [-1.5e-30, True, False, None, [], {}], "in": {"k": [{"q": "e"}], "r": 10}}
ARGUMENTS = [json.dumps(VALUES | {"path": "a"}), json.dumps({"path": "a"} | VALUES, separators=(",", ":"))]
AS_OBJECT = ArgumentRules()
AS_TEXT = ArgumentRules(Carrier.TEXT)


def beginnings(text):
    return [text[:length] for length in range(len(text))]


@pytest.mark.parametrize("arguments", ARGUMENTS)
def test_a_client_that_completes_json_finds_no_value_that_it_could_use(arguments):
    for sent in beginnings(arguments):
        spoiled = sent + spoiling(sent, WRITE, AS_OBJECT)
        completed = json.loads(sent + spoiling(sent, WRITE, ArgumentRules(Carrier.OBJECT)))
        assert jiter.from_json(spoiled.encode(), partial_mode=True) == completed
        assert "not run" in completed.pop(STAND_IN) and completed["path"] == {"malformed": True}
        assert [value for value in completed.values() if value not in (None, {"malformed": True})] == []


@pytest.mark.parametrize("arguments", ARGUMENTS)
def test_where_arguments_are_any_text_langchain_cannot_complete_them(arguments):
    for sent in beginnings(arguments):
        assert parse_partial_json(sent + spoiling(sent, WRITE, AS_TEXT)) is None


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "object", "properties": {"path": {"type": "string"}}},
        {"type": "object", "properties": {"options": {"type": "object"}}, "required": ["options"]},
        {"type": "object", "required": ["anything"]},
    ],
)
def test_a_tool_that_a_client_might_run_all_the_same_is_never_named(schema):
    tools = {"loose": Tool("loose", "", schema)}
    assert not can_be_spoiled("loose", tools, AS_TEXT)
    assert stand_in("loose", tools, AS_TEXT).name == STAND_IN


def test_a_tool_keeps_its_name_only_where_its_arguments_need_not_parse():
    tools = {"write": WRITE}
    as_text, as_object = stand_in("write", tools, AS_TEXT), stand_in("write", tools, AS_OBJECT)
    assert (as_text.name, parse_partial_json(as_text.arguments)) == ("write", None)
    assert as_object.name == STAND_IN and "write" in json.loads(as_object.arguments)["error"]


def test_the_stand_in_is_never_a_declared_tool():
    tools = {STAND_IN: Tool(STAND_IN, "", {})}
    assert stand_in("", tools, AS_OBJECT).name not in tools


@pytest.mark.parametrize("template", trl_templates(), ids=lambda path: path.stem)
def test_a_history_that_holds_a_handed_back_call_renders(template):
    model = Model.load(template)
    tools = {"write": WRITE}
    sent = '{"path": "a'
    for carrier in (Carrier.TEXT, Carrier.OPEN_OBJECT, Carrier.OBJECT):
        rules = ArgumentRules(carrier)
        spoiled = ToolCall("", "write", sent + spoiling(sent, WRITE, rules))
        for call in (stand_in("write", tools, rules), stand_in("", tools, rules), spoiled):
            made = {"id": "a", "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            history = [
                {"role": "user", "content": "Write it."},
                {"role": "assistant", "tool_calls": [made]},
                {"role": "tool", "tool_call_id": "a", "content": "Bad input."},
            ]
            prompt = model.prompt(read_messages(history), tools).text
            assert "Write it again." in prompt and "Bad input." in prompt
