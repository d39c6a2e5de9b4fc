import pytest

from tests.support.grammars import Constraint, tool, written
from tests.support.vocabulary import tokenizer_for
from toolwire.format.catalog import FORMATS
from toolwire.messages.tools import read_tools
from toolwire.plugins.detection import detect_model
from toolwire.plugins.grammars import answer_grammar, with_only_strict_schemas


@pytest.mark.parametrize("schema", [{"type": "array", "uniqueItems": True}, {"$ref": "#/nowhere"}])
def test_a_schema_that_our_grammar_would_weaken_is_left_to_the_engine(schema):
    model = detect_model(tokenizer_for("hermes", "qwen3"))
    assert answer_grammar(model, {"type": "array"}, "") is not None
    assert answer_grammar(model, schema, "") is None


@pytest.mark.parametrize("name", [name for name, format in FORMATS.items() if format.calls])
def test_a_tool_that_is_not_strict_takes_its_arguments_in_any_order(name):
    kinds = {"a": {"type": "string"}, "b": {"type": "integer"}, "c": {"type": "array", "items": {"type": "string"}}}
    arguments = {"a": "one\ntwo", "b": 2, "c": ["x"]}
    tools = with_only_strict_schemas(read_tools([tool("note", kinds)]), FORMATS[name])
    constraint = Constraint("xgrammar", name, tools)
    assert constraint.accepts(written(name, ("note", arguments)))
    if name != "minimax_m3":  # Its closer repeats the key.
        assert constraint.accepts(written(name, ("note", dict(reversed(arguments.items())))))
