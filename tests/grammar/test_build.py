"""`build_grammar`'s arguments and cache, and `Model.grammar`, which fills some of them in."""

from dataclasses import replace

import llguidance
import pytest

from tests.support.grammars import Constraint, Vocabulary, tool, written
from tests.support.templates import trl_template
from toolwire import InputError, Model, build_grammar, get_format
from toolwire.grammar.build import CACHED_GRAMMARS, LARGEST_CACHED
from toolwire.messages.choice import Mode, ToolChoice

TOOLS = [tool("weather", {"city": {"type": "string"}}), tool("clock", {})]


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


@pytest.mark.parametrize("choice", ["clock", ToolChoice.named("clock")], ids=["a name", "a ToolChoice"])
@pytest.mark.parametrize("parallel", [True, False])
def test_parallel_calls_alone_decides_whether_a_named_tool_may_be_called_twice(choice, parallel):
    grammar = Constraint("lark", "glm", TOOLS, tool_choice=choice, parallel_calls=parallel)
    assert grammar.accepts(written("glm", ("clock", {})))
    assert grammar.accepts(written("glm", ("clock", {}), ("clock", {}))) == parallel


@pytest.mark.parametrize("format", ["glm", "pythonic"])
def test_auto_among_no_tools_is_none(format):
    among_none = build_grammar(format, TOOLS, tool_choice=ToolChoice(Mode.AUTO, names=()))
    assert among_none == build_grammar(format, TOOLS, tool_choice="none")


def test_a_models_grammar_takes_its_own_end_of_turn_by_its_token():
    """Phi-3 is taught a format whose own family never writes `<|end|>`."""
    ids = Vocabulary(replace(get_format("hermes"), end=("<|end|>",)), special=True)
    model = Model.from_template(
        trl_template("phi3").read_text("utf-8"),
        name="phi3",
        eos_token="<|endoftext|>",
        added_tokens={"<|end|>": (ids.special["<|end|>"], True)},
    )
    grammar = model.grammar(TOOLS, prompt=model.render([{"role": "user", "content": "The time?"}], TOOLS))
    tokens = [*written(model.format, ("clock", {})).encode(), ids.special["<|end|>"]]

    matcher = llguidance.LLMatcher(ids.for_llguidance(), grammar.text, log_level=0)
    assert matcher.try_consume_tokens(tokens) == len(tokens)
    assert matcher.is_accepting()
