"""`build_grammar`'s arguments and cache, and the prefill for engines without grammars."""

import pytest

from tests.support.grammars import tool, written
from toolwire import InputError, build_grammar, get_format, parse
from toolwire.format.catalog import FORMATS
from toolwire.grammar import forced_opening
from toolwire.grammar.build import CACHED_GRAMMARS, LARGEST_CACHED
from toolwire.messages.choice import Mode, ToolChoice

TOOLS = [tool("weather", {"city": {"type": "string"}}), tool("clock", {})]
WEATHER = ("weather", {"city": "Bern"})


@pytest.mark.parametrize(
    ("choice", "same"),
    [
        ({"type": "function", "function": {"name": "clock"}}, "clock"),
        ({"type": "function", "name": "clock"}, "clock"),
        ({"type": "tool", "name": "clock"}, "clock"),
        ({"type": "allowed_tools", "mode": "required", "tools": [{"type": "function", "name": "clock"}]}, "clock"),
        ({"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": TOOLS}}, "auto"),
        ({"type": "any"}, "required"),
        ({"type": "auto"}, "auto"),
        ({"type": "none"}, "none"),
        (ToolChoice.named("clock"), "clock"),
        (ToolChoice(Mode.REQUIRED), "required"),
    ],
)
def test_tool_choice_comes_in_each_apis_shape(choice, same):
    assert build_grammar("glm", TOOLS, tool_choice=choice) == build_grammar("glm", TOOLS, tool_choice=same)


@pytest.mark.parametrize(
    ("tools", "options", "cause"),
    [
        (TOOLS, {"syntax": "peg"}, "syntax must be"),
        (TOOLS, {"tool_choice": "rain"}, "'rain', which is not among the tools"),
        (TOOLS, {"tool_choice": {"type": "web"}}, "tool_choice must be"),
        (TOOLS, {"tool_choice": "auto", "response_schema": "{}"}, "response_schema must be"),
        (TOOLS, {"prompt": [1, 2]}, "prompt must be"),
        (TOOLS, {"tokens": ["<tool_call>"]}, "tokens must map"),
        ([tool("a\ud800", {})], {}, "cannot be written"),
        ([], {}, "no tools"),
        (None, {}, "no tools"),
    ],
)
def test_a_mistake_is_named(tools, options, cause):
    with pytest.raises(InputError, match=cause):
        build_grammar("glm", tools, **options)


@pytest.mark.parametrize(("format", "name"), [("olmo3", "get weather"), ("glm", "a<b"), ("minimax_m2", 'a"b')])
def test_a_name_that_the_format_cannot_carry_is_refused(format, name):
    with pytest.raises(InputError, match="cannot be written"):
        build_grammar(format, [tool(name, {})])


def test_a_key_that_the_format_cannot_carry_is_reported():
    tools = [tool("f", {"a>b": {}, "a b": {}})]
    lost = "tool 'f': the key 'a>b', which the format qwen3_xml cannot carry"
    assert build_grammar("qwen3_xml", tools).unenforced == (lost,)
    assert build_grammar("glm", tools).unenforced == build_grammar("hermes", tools).unenforced == ()


def test_a_repeat_comes_from_the_cache_whatever_the_conversation():
    first = build_grammar("glm", TOOLS, prompt="One.<|assistant|><think>")
    assert build_grammar("glm", TOOLS, prompt="Two.<|assistant|><think>") is first
    assert build_grammar("glm", TOOLS, prompt="Two.<|assistant|></think>") != first


def test_a_changed_schema_is_not_served_from_the_cache():
    tools = [tool("f", {"a": {"const": 1}})]
    first = build_grammar("glm", tools)
    tools[0]["function"]["parameters"]["properties"]["a"]["const"] = True
    assert build_grammar("glm", tools) != first


def test_the_cache_is_bounded_in_number_and_in_size():
    first = build_grammar("glm", TOOLS)
    for number in range(CACHED_GRAMMARS):
        build_grammar("glm", [tool(f"tool{number}", {})])
    assert build_grammar("glm", TOOLS) is not first
    large = [tool("f", {"a": {"const": "x" * LARGEST_CACHED}})]
    assert build_grammar("glm", large) is not build_grammar("glm", large)


def test_a_users_text_is_never_written_as_a_token():
    tokens = {"<tool_call>": 7, "<arg_value>": 8, "<unused>": 9, "\n": 10}
    text = build_grammar("glm", [tool("f", {"a": {"enum": ["<arg_value>"]}})], tokens=tokens).text
    assert "<[7]>" in text
    assert '"<arg_value>"' in text
    assert "<[9]>" not in text


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("choice", ["required", "weather"])
def test_the_rest_of_a_call_completes_the_forced_opening(name, choice):
    format = get_format(name)
    whole = written(format, WEATHER)
    prompts = ["", *(["<|user|>Hi\n" + format.reasoning.open[0]] if format.reasoning.open else [])]
    for prompt in prompts:
        opening = forced_opening(format, TOOLS, choice, prompt)
        assert opening.strip()
        assert ("weather" in opening) == (choice == "weather")
        turn = parse(opening + whole[_shared_end(opening, whole) :], format, TOOLS, prompt=prompt)
        assert ([call.name for call in turn.tool_calls], turn.content.strip(), turn.problems) == (["weather"], "", [])


def _shared_end(opening, whole):
    """Where in the whole call the opening stops."""
    shared = next(opening[start:] for start in range(len(opening)) if opening[start:] in whole)
    return whole.index(shared) + len(shared)


def test_nothing_is_forced_unless_a_call_is_demanded():
    assert forced_opening("glm", TOOLS, "auto", "") == forced_opening("glm", TOOLS, "none", "") == ""
