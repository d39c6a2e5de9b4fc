"""Schemas as agents send them, in one format of each kind of body."""

import pytest

from tests.support.grammars import INTEGER, STRING, Constraint, tool, written

KINDS = ["hermes", "olmo3", "gemma4", "glm", "qwen3_xml", "deepseek_v32", "kimi_k3", "minimax_m3", "minicpm5"]
NODE = {"$ref": "#/$defs/node"}
DEFINITIONS = {
    "node": {
        "type": "object",
        "properties": {"size": INTEGER, "children": {"type": "array", "items": NODE, "maxItems": 2}},
        "required": ["size"],
    },
    "a/b": {"type": "object", "properties": {"a": INTEGER}, "required": ["a"]},
}


def shape(kind, **properties):
    return {"type": "object", "properties": {"kind": {"const": kind}} | properties, "required": ["kind", *properties]}


# A schema, values that fit it, and values that do not.
VALUES = {
    "tree": (
        NODE,
        [{"size": 1, "children": [{"size": 2, "children": [{"size": 3}]}]}],
        [{"size": 1, "children": [{"size": "x"}]}],
    ),
    "merged": (
        {"allOf": [{"$ref": "#/$defs/a~1b"}, {"properties": {"b": {"type": "boolean"}}, "required": ["b"]}]},
        [{"a": 1, "b": True}],
        [{"a": 1}, {"b": True}],
    ),
    "union": (
        {"oneOf": [shape("circle", radius=INTEGER), shape("label", text=STRING)]},
        [{"kind": "circle", "radius": 2}, {"kind": "label", "text": 'a </b> "c"\n'}],
        [{"kind": "circle", "text": "a"}],
    ),
    "nullable": ({"anyOf": [INTEGER, {"type": "null"}]}, [7, None], ["x", True]),
    "undefined": ({"anyOf": [{"not": {}}, {"type": "boolean"}]}, [True], [7]),
    "listed": (
        {"enum": ['a"b', "c\\d", "it's", "/x/ | %json {", "é\n😀", "a<b", "a", 2.5, False]},
        ['a"b', "c\\d", "it's", "/x/ | %json {", "é\n😀", "a<b", "a", 2.5, False],
        ["b", 2, True],
    ),
    "fixed": ({"const": {"a": [1, "x"]}}, [{"a": [1, "x"]}], [{"a": [1, "y"]}]),
    "count": ({"type": "integer", "minimum": -12, "exclusiveMaximum": 250}, [-12, 0, 99, 249], [-13, 250, 1.5]),
    "ratio": ({"type": "number", "exclusiveMinimum": 0, "maximum": 1.5}, [0.001, 1, 1.25, 1.5], [0, -1, 1.51]),
    "short": ({"type": "string", "minLength": 2, "maxLength": 6}, ["ab", 'a\n"é😀f', "<b>c"], ["a", "abcdefg"]),
    "brief": ({"type": "string", "maxLength": 3}, ["", "a<b"], ["abcd"]),
    "line": ({"type": "string", "minLength": 1, "maxLength": 20}, ["é" * 20, "a\n<b>"], ["a" * 21, "a\n" * 11]),
    "lines": ({"type": "array", "items": {"type": "string", "maxLength": 20}}, [["é" * 20, "\n"]], [["a" * 21]]),
    "filled": ({"type": "string", "minLength": 1}, ["a", "<html>\n</html>"], [""]),
    "code": ({"type": "string", "pattern": r"^[A-Z]{2}-\d+$"}, ["AB-12"], ["AB-", "AB-1x"]),
    "link": ({"type": "string", "pattern": "^https?://"}, ['http://a/"b'], ["ftp://a"]),
    "day": ({"type": "string", "format": "date"}, ["2024-02-29"], ["2023-02-29", "today"]),
    "few": (
        {"type": "array", "items": {"type": "string", "minLength": 1, "maxLength": 9}, "minItems": 1, "maxItems": 2},
        [["a\n"], ["a", "<b>c"]],
        [["a", "b", "c"], [""]],
    ),
    "pair": ({"type": "array", "prefixItems": [INTEGER, {"type": "boolean"}], "items": False}, [[1, True]], [[1, 2]]),
}


@pytest.mark.parametrize("format", KINDS)
def test_values_are_held_to_their_schemas(backend, format):
    tools = [tool(name, {"value": schema}, **{"$defs": DEFINITIONS}) for name, (schema, _, _) in VALUES.items()]
    grammar = Constraint(backend, format, tools, parallel_calls=False)
    assert grammar.grammar.unenforced == ()
    wrong = [
        (name, value)
        for name, (_, fitting, others) in VALUES.items()
        for value, fits in [*((value, True) for value in fitting), *((value, False) for value in others)]
        if grammar.accepts(written(format, (name, {"value": value}))) != fits
    ]
    assert wrong == []
    for seed in range(30):
        assert len(grammar.walked_calls(seed)) == 1


@pytest.mark.parametrize("format", [name for name in KINDS if name != "minimax_m3"])
def test_undeclared_keys_come_only_where_the_schema_asks_for_them(backend, format):
    tools = [
        tool("open", {"size": INTEGER}, [], additionalProperties={"type": "boolean"}),
        tool("free", {"data": {"type": "object"}, "any": {}}),
    ]
    grammar = Constraint(backend, format, tools)
    assert grammar.accepts(written(format, ("open", {"size": 1, "sizes": True, "s": False})))
    assert not grammar.accepts(written(format, ("open", {"size": True})))
    assert not grammar.accepts(written(format, ("open", {"other": 1})))
    free = {"data": {"a": [1, {"b": None}], "c": "d"}, "any": [1.5, "x"]}
    assert grammar.accepts(written(format, ("free", free)))
    assert not grammar.accepts(written(format, ("free", free | {"other": 1})))
    for seed in range(5):
        assert grammar.walked_calls(seed)


@pytest.mark.parametrize("format", ["hermes", "apertus", "kimi_k3", "qwen3_xml"])
def test_names_and_keys_with_grammar_syntax_stay_text(backend, format):
    name, key = 'a"|b\\*{name}', 'k" ::= [^x]&'
    grammar = Constraint(backend, format, [tool(name, {key: INTEGER})])
    assert grammar.accepts(written(format, (name, {key: 1})))
    assert not grammar.accepts(written(format, ("a", {key: 1})))
    assert {call.name for call in grammar.walked_calls(0)} == {name}


def test_arguments_come_as_declared_or_required_first_or_sorted(backend):
    keys = ["b", "D", "a", "c"]
    for format in ("hermes", "gemma4", "glm"):
        grammar = Constraint(backend, format, [tool("f", dict.fromkeys(keys, INTEGER), ["c", "D"])])
        for order in (keys, "Dcba", sorted(keys), sorted(keys, key=str.lower)):
            assert grammar.accepts(written(format, ("f", dict.fromkeys(order, 1))))


@pytest.mark.parametrize("format", ["hermes", "olmo3", "glm"])
def test_tools_that_look_alike_keep_their_own_schemas(backend, format):
    def alike(name, constant, required):
        properties = {"a": NODE, "b": {"const": constant}, "c": INTEGER}
        return tool(name, properties, required, **{"$defs": {"node": {"const": constant}}})

    grammar = Constraint(backend, format, [alike("f", 1, []), alike("g", True, ["c"])])
    assert grammar.accepts(written(format, ("f", {"a": 1, "b": 1}), ("g", {"a": True, "b": True, "c": 0})))
    for wrong in ({"a": 1, "c": 0}, {"b": 1, "c": 0}, {"a": True}):
        assert not grammar.accepts(written(format, ("g", wrong)))


def test_the_arguments_may_be_a_reference_or_a_union(backend):
    def function(name, parameters):
        return {"type": "function", "function": {"name": name, "parameters": parameters}}

    either = tool("f", {"a": INTEGER, "b": INTEGER}, [], anyOf=[{"required": ["a"]}, {"required": ["b"]}])
    nested = function("g", {"properties": {"next": {"$ref": "#"}, "n": INTEGER}})
    for format in ("hermes", "olmo3", "glm"):
        grammar = Constraint(backend, format, [either, nested, function("h", NODE | {"$defs": DEFINITIONS})])
        assert grammar.accepts(
            written(format, ("f", {"b": 1}), ("g", {"next": {"next": {"n": 1}}}), ("h", {"size": 1}))
        )
        assert not grammar.accepts(written(format, ("f", {})))
        assert not grammar.accepts(written(format, ("h", {})))
