"""Every format's own markers, before a vLLM that holds grammars back. tests/servers has the real one, with Qwen's."""

from types import SimpleNamespace

import pytest

from tests.support.grammars import STRING, Constraint, tool, written
from toolwire import format_names, get_format, parse
from toolwire.engines.base import Generation
from toolwire.engines.remote.deferral import with_closed_reasoning
from toolwire.format.markers import exact_stems, fill, is_present
from toolwire.format.state import PromptState
from toolwire.grammar.opening import after_reasoning, closing

TOOLS = [tool("f", {"a": STRING})]
REASONING_FORMATS = [name for name in format_names() if is_present(get_format(name).reasoning.close)]


def closed(format, prompt, kept=None):
    model = SimpleNamespace(format=get_format(format), tokenizer=SimpleNamespace(encode=lambda text: [*text.encode()]))
    text = prompt + (kept or "")
    generation = with_closed_reasoning(Generation(text, [*text.encode()], kept=kept), model)
    assert bytes(generation.prompt_ids).decode() == generation.prompt
    return generation.prompt


@pytest.mark.parametrize("name", REASONING_FORMATS)
def test_a_thought_and_then_what_the_later_grammar_forces_read_as_one_turn(name):
    format = get_format(name)
    turn = written(name, ("f", {"a": "b"}), reasoning="Hm.")
    closer = next(closer for closer in exact_stems(format.reasoning.close) if closer in turn)
    thought = turn[: turn.index(closer)] + closer + after_reasoning(format)
    grammar = Constraint("lark", name, TOOLS, prompt=closing(format, PromptState.REASONING), parallel_calls=False)
    assert grammar.accepts(turn.removeprefix(thought))
    read = parse(thought + grammar.walk(0), format, TOOLS)
    assert read.reasoning.startswith("Hm.") and [call.name for call in read.tool_calls] == ["f"]


@pytest.mark.parametrize(
    ("prompt", "kept", "expected"),
    [
        ("A:", None, "A:<think></think>"),
        ("A:", "", "A:<think></think>"),
        ("A:", "Let me.", "A:<think></think>Let me."),
        ("A:", "<think>Hm.", "A:<think>Hm.</think>"),
        ("A:", "<think>Hm.</think>Let me.", "A:<think>Hm.</think>Let me."),
        ("A:\n<think>", "Hm.", "A:\n<think>Hm.</think>"),
        ("A:</think>", "Let me.", "A:</think>Let me."),
        ("A:<think>Old.</think>Done. A:", None, "A:<think>Old.</think>Done. A:<think></think>"),
    ],
)
def test_reasoning_is_closed_once_and_where_it_belongs(prompt, kept, expected):
    assert closed("glm", prompt, kept) == expected


def test_an_empty_thought_goes_before_content_that_the_prompt_opened():
    format = get_format("cohere_command3")
    content, thought = fill(format.content.open), fill(format.reasoning.open) + fill(format.reasoning.close)
    assert closed(format, "A:" + content) == closed(format, "A:" + thought + content) == "A:" + thought + content
