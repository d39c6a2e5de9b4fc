"""What is special to arguments as tags, flat or nested."""

from tests.support.grammars import INTEGER, Constraint, tool, written


def test_single_quotes_hold_only_what_the_parser_reads_between_them(backend):
    grammar = Constraint(backend, "minimax_m2", [tool("a b", {"it's": INTEGER, "n": INTEGER})])
    text = written("minimax_m2", ("a b", {"it's": 1, "n": 2}))
    assert grammar.accepts(text.replace('"n"', "'n'"))
    assert not grammar.accepts(text.replace('"a b"', "'a b'"))
    assert not grammar.accepts(text.replace('"it\'s"', "'it's'"))


def test_an_empty_tag_is_null_only_where_no_container_may_stand(backend):
    null = {"type": "null"}
    record = {"type": "object", "properties": {"b": INTEGER}, "required": ["b"]}
    tools = [tool("f", {"a": {"anyOf": [INTEGER, null]}}), tool("g", {"a": {"anyOf": [record, null]}})]
    grammar = Constraint(backend, "minimax_m3", tools)
    plain, nested = (written("minimax_m3", (name, {"a": None})) for name in "fg")
    assert grammar.accepts(plain.replace("null", ""))
    assert grammar.accepts(nested)
    assert not grammar.accepts(nested.replace("null", ""))
