"""What is special to llguidance: tokens by their ids, and a lexer that never backs up."""

import pytest

from tests.support.grammars import INTEGER, STRING, Constraint, tool, written
from toolwire import build_grammar, format_names


def test_a_users_text_is_never_written_as_a_token():
    tokens = {"<tool_call>": 7, "<arg_value>": 8, "<unused>": 9, "\n": 10}
    text = build_grammar("glm", [tool("f", {"a": {"enum": ["<arg_value>"]}})], tokens=tokens).text
    assert "<[7]>" in text
    assert '"<arg_value>"' in text
    assert "<[9]>" not in text


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("llama3_json", '{ "name": "f", "parameters": {"a": 1}}'),
        ("xlam", '[\n{"name": "f", "arguments": {"a": 1}}]'),
        ("pythonic", "[ f(a=1)]"),
    ],
)
def test_free_text_gives_way_to_a_call_whose_opener_holds_a_blank(format, text):
    grammar = Constraint("lark", format, [tool("f", {"a": INTEGER})], tool_choice="auto")
    assert grammar.accepts(f"Let me look.\n{text}")
    assert not grammar.accepts(f"Let me look.\n{text.replace('1', 'true')}")


@pytest.mark.parametrize("backend", ["lark", "lark+tokens"])
@pytest.mark.parametrize("format", format_names())
def test_a_string_may_end_far_short_of_its_greatest_length_and_not_past_it(backend, format):
    bounded = {
        "short": STRING | {"maxLength": 64},
        "long": STRING | {"minLength": 2, "maxLength": 1024},
        "listed": {"type": "array", "items": STRING | {"maxLength": 1024}},
    }
    grammar = Constraint(backend, format, [tool("f", bounded)], parallel_calls=False)
    arguments = {"short": "x" * 64, "long": "a <b> c", "listed": ["é"]}
    assert grammar.accepts(written(format, ("f", arguments)))
    assert grammar.accepts(written(format, ("f", arguments | {"short": "x", "long": "x" * 1024})))
    assert not grammar.accepts(written(format, ("f", arguments | {"short": "x" * 65})))
    assert len(grammar.walked_calls(0)) == 1  # This works out the mask at every step.
