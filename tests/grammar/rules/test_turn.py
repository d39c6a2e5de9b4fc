"""What may stand round the calls: each `tool_choice`, reasoning, and an answer in JSON."""

import json

import jsonschema
import pytest

from tests.support.grammars import Constraint, tool, written
from toolwire import get_format, parse

TOOLS = [tool("weather", {"city": {"type": "string"}}), tool("clock", {"exact": {"type": "boolean"}}, [])]
WEATHER, CLOCK = ("weather", {"city": "Bern"}), ("clock", {})
ANSWER = {
    "type": "object",
    "properties": {"name": {"enum": ["a", "b"]}, "age": {"type": "integer"}},
    "required": ["age"],
}
KINDS = ["hermes", "llama3_json", "cohere_command3", "pythonic", "glm", "harmony", "kimi_k3", "muse"]


@pytest.mark.parametrize("format", KINDS)
def test_one_call_to_a_named_tool(backend, format):
    grammar = Constraint(backend, format, TOOLS, tool_choice="weather", parallel_calls=False)
    assert grammar.accepts(written(format, WEATHER))
    assert not grammar.accepts(written(format, CLOCK))
    assert not grammar.accepts(written(format, WEATHER, WEATHER))
    assert not grammar.accepts(written(format, WEATHER, content="Let me look."))


@pytest.mark.parametrize("format", KINDS)
def test_none_leaves_only_words(backend, format):
    grammar = Constraint(backend, format, TOOLS, tool_choice="none")
    assert grammar.accepts(written(format, content="I would ask for the weather (in Bern)."))
    assert not grammar.accepts(written(format, WEATHER))
    assert not grammar.accepts(written(format, WEATHER, content="Let me look."))
    assert not any(grammar.walked_calls(seed) for seed in range(5))


@pytest.mark.parametrize("format", KINDS)
def test_an_answer_fits_its_schema_beside_tools_and_after_reasoning(backend, format):
    grammar = Constraint(backend, format, TOOLS, tool_choice="auto", response_schema=ANSWER)
    thought = "Let me think." if get_format(format).reasoning.open else ""
    assert grammar.accepts(written(format, content='{"name": "a", "age": 3}', reasoning=thought))
    assert grammar.accepts(written(format, content=json.dumps({"age": 3}, indent=4)))
    assert grammar.accepts(written(format, WEATHER, reasoning=thought))
    assert not grammar.accepts(written(format, content='{"age": "3"}'))
    assert not grammar.accepts(written(format, content="Three."))
    for seed in range(10):
        if not grammar.walked_calls(seed):
            jsonschema.validate(json.loads(parse(grammar.walk(seed), format, TOOLS).content), ANSWER)


def test_an_answer_needs_no_tools_and_need_not_be_an_object(backend):
    grammar = Constraint(backend, "hermes", None, response_schema={"type": "array", "items": {"type": "integer"}})
    assert grammar.accepts("[1, 2]")
    assert not grammar.accepts('["1"]')
    assert Constraint(backend, "hermes", None, response_schema={"type": "object"}).accepts('{"a": [{"b": null}]}')
    assert Constraint(backend, "hermes", None, response_schema={}).accepts('"a"')


def test_the_prompt_says_whether_reasoning_is_open(backend):
    call = written("glm", WEATHER)
    opened = Constraint(backend, "glm", TOOLS, prompt="<|assistant|><think>")
    assert opened.accepts(f"I will look.</think>{call}")
    assert not opened.accepts("It is sunny.")
    assert not opened.accepts("Hm.</think>It is sunny.")
    closed = Constraint(backend, "glm", TOOLS, prompt="<|assistant|></think>")
    assert closed.accepts(call)
    assert not closed.accepts(f"Hm.</think>{call}")
    assert not closed.accepts(f"<think>Hm.</think>{call}")


@pytest.mark.parametrize("backend", ["lark", "xgrammar", "gbnf"])  # Free text holds no special tokens.
def test_reasoning_may_draft_a_call_that_is_not_valid(backend):
    text = written("hermes", WEATHER, reasoning=f"Perhaps {written('hermes', ('rain', {}))}? No.")
    assert Constraint(backend, "hermes", TOOLS).accepts(text)


@pytest.mark.parametrize("backend", ["lark+tokens", "xgrammar", "gbnf"])  # As text, llguidance takes it for reasoning.
def test_calls_may_end_reasoning_that_was_never_closed(backend):
    grammar = Constraint(backend, "apertus", TOOLS)
    assert grammar.accepts("<|inner_prefix|>I should look." + written("apertus", WEATHER))
    assert not grammar.accepts("<|inner_prefix|>I should look." + written("apertus", ("rain", {})))


def test_a_prompt_may_open_the_content(backend):
    grammar = Constraint(backend, "kimi_k3", TOOLS, prompt="<|open|>response<|sep|>")
    rest = written("kimi_k3", WEATHER).removeprefix("<|open|>response<|sep|>")
    assert grammar.accepts(rest + "<|close|>message<|sep|>")


SAMPLED = {
    "glm": ["\n<tool_call>weather\n<arg_key>city</arg_key>\n<arg_value>Bern</arg_value>\n</tool_call><|observation|>"],
    "qwen3_xml": ["<tool_call>\n<function=clock>\n<parameter=exact>\nTrue\n</parameter>\n</function>\n</tool_call>"],
    "hermes": [
        '<tool_call>[{"name": "clock", "arguments": {}}, {"name": "clock", "arguments": {"exact": true}}]</tool_call>',
        '<tool_call>{"name":"weather","arguments":{"city":"Z\\u00fcrich \\ud83d\\ude00"}}</tool_call><|im_end|>',
    ],
    "mistral": [
        "[TOOL_CALLS]clock[ARGS]{}",
        "[TOOL_CALLS]clock[CALL_ID]abcDEF123[ARGS]{}",
        '[TOOL_CALLS] [{"name": "clock", "arguments": {}, "id": "abcDEF123"}]',
    ],
    "harmony": [
        "<|channel|>commentary to=functions.clock <|constrain|>json<|message|>{}<|call|>",
        "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant"
        "<|channel|>commentary to=functions.clock<|message|>{}",
        " to=functions.clock<|channel|>commentary <|constrain|>json<|message|>{}",
    ],
    "lfm2": ["<|tool_call_start|>[weather(city='Bern\\'s'), clock(exact=True)]<|tool_call_end|>"],
}


@pytest.mark.parametrize("format", SAMPLED)
def test_spellings_that_models_sample_are_taken(backend, format):
    for choice in ("required", "auto"):
        grammar = Constraint(backend, format, TOOLS, tool_choice=choice)
        assert [text for text in SAMPLED[format] if not grammar.accepts(text)] == []
