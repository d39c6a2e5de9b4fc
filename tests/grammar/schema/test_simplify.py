"""What becomes of a schema: what is reported, what is refused, and how large the rest may grow."""

import json

import pytest

from tests.support.grammars import INTEGER, Constraint, tool, written
from toolwire import InputError, build_grammar


@pytest.mark.parametrize(
    ("schema", "keyword"),
    [
        ({"type": "array", "uniqueItems": True}, "uniqueItems"),
        ({"type": "integer", "multipleOf": 3}, "multipleOf"),
        ({"type": "string", "not": {"const": "a"}}, "not"),
        ({"type": "string", "pattern": "^(?!a)"}, "pattern"),
        ({"type": "string", "pattern": "(a*)*"}, "pattern"),
        ({"type": "string", "pattern": "a", "maxLength": 3}, "maxLength"),
        ({"type": "string", "format": "colour"}, "format"),
        ({"type": "string", "maxLength": 10**6}, "maxLength"),
        ({"type": "number", "minimum": 1e300}, "minimum"),
        ({"type": "object", "patternProperties": {"^a": INTEGER}, "additionalProperties": False}, "patternProperties"),
        ({"oneOf": [INTEGER, {"type": "number"}]}, "oneOf"),
        ({"$ref": "other.json"}, "$ref"),
        ({"type": "float"}, "type"),
        ({"type": "object", "required": True}, "required"),
    ],
    ids=json.dumps,
)
def test_a_keyword_that_cannot_be_enforced_is_reported_and_breaks_nothing(backend, schema, keyword):
    constraint = Constraint(backend, "hermes", [tool("f", {"a": schema})])
    assert constraint.grammar.unenforced == (f"tool 'f': {keyword} at #/properties/a",)
    assert '"f"' in constraint.walk(0)


def nested(depth):
    return {"type": "object", "properties": {"a": {"anyOf": [nested(depth - 1), INTEGER]}}} if depth else INTEGER


def chain(length, link):
    """Definitions of which each refers to the next, as `link` says."""
    definitions = {f"d{n}": link({"$ref": f"#/$defs/d{n + 1}"}) for n in range(length)} | {f"d{length}": INTEGER}
    return tool("f", {"a": {"$ref": "#/$defs/d0"}}, **{"$defs": definitions})


@pytest.mark.parametrize("format", ["hermes", "olmo3", "glm", "minimax_m3"])
@pytest.mark.parametrize(
    "link",
    [
        lambda next: {"type": "object", "properties": {"y": next, "x": next}},
        lambda next: {"anyOf": [next, next]},
        lambda next: {"allOf": [next, next]},
    ],
    ids=["properties", "anyOf", "allOf"],
)
def test_references_that_double_at_each_step_stay_linear(backend, format, link):
    short, long = (Constraint(backend, format, [chain(length, link)]).grammar.text for length in (18, 36))
    assert len(long) < 3 * len(short)


def test_the_deepest_schema_that_is_taken_compiles(backend):
    assert Constraint(backend, "hermes", [tool("f", {"a": nested(19)})]).accepts(
        written("hermes", ("f", {"a": {"a": 1}}))
    )


def test_inline_schemas_stay_linear_in_nested_tags(backend):
    def arrays(depth):
        return {"type": "array", "items": {"properties": {"b": arrays(depth - 1), "a": INTEGER}}} if depth else INTEGER

    for format in ("minimax_m3", "functiongemma", "olmo3"):
        short, long = (Constraint(backend, format, [tool("f", {"a": arrays(depth)})]).grammar.text for depth in (9, 18))
        assert len(long) < 3 * len(short)


@pytest.mark.parametrize(
    ("definition", "cause"),
    [
        (tool("f", {"a": nested(30)}), "deeper than 40"),
        (chain(3000, lambda next: {"type": "array", "items": next}), "deeper than 40"),
        (tool("f", {"a": {"$ref": "#"}}), "without end"),
        (tool("f", {"a": {"anyOf": [{"$ref": "#/properties/a"}, INTEGER]}}), "without end"),
        (tool("f", {"a": {"$ref": "#/$defs/gone"}}), "points at nothing"),
        (tool("f", {"a": {"allOf": [{"anyOf": [{"minimum": n}, {"maximum": -n}]} for n in range(30)]}}), "multiply"),
        (tool("f", {"a": {"type": "integer", "minimum": 2, "maximum": 1}}), "no object fits"),
        (tool("f", {"a": {"enum": []}}), "no object fits"),
        (tool("f", {"a": {"enum": [float("nan")]}}), "not JSON"),
        (tool("f", {"a": {"enum": ["\ud800"]}}), "not JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_schema_is_refused_by_name(definition, cause):
    with pytest.raises(InputError, match=f"tool 'f'.*{cause}"):
        build_grammar("hermes", [definition])


def test_a_schema_too_deep_for_python_is_refused():
    schema = INTEGER
    for _ in range(50_000):
        schema = {"items": schema}
    with pytest.raises(InputError, match="deeper than 40"):
        build_grammar("hermes", [tool("f", {"a": schema})])
