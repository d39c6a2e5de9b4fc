"""What is special to llguidance: tokens by their ids, and a lexer that never backs up."""

import pytest

from tests.support.grammars import INTEGER, Constraint, tool
from toolwire import build_grammar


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
