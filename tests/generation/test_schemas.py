"""A client's schema can neither stall nor crash the worker that checks it."""

import json

import pytest

from toolwire.errors import InputError
from toolwire.generation import schemas
from toolwire.generation.schemas import SchemaCheck, begins_json

DEEP = '{"a": ' * 60 + "1" + "}" * 60


def chain(links, link, last):
    definitions = {f"d{at}": link({"$ref": f"#/$defs/d{at + 1}"}) for at in range(links)}
    return {"$ref": "#/$defs/d0", "$defs": {**definitions, f"d{links}": last}}


def twice(reference):
    return {"type": "object", "anyOf": [{"properties": {"a": reference}}] * 2}


EXPLOSIONS = {
    "oneOf": (chain(60, lambda to: {"oneOf": [to, to]}, False), "1"),
    "anyOf": (chain(60, lambda to: {"anyOf": [to, to]}, False), "1"),
    "recursion": (twice({"$ref": "#"}), DEEP),
    "anchor": ({"$anchor": "top", **twice({"$ref": "#top"})}, DEEP),
    "dynamic anchor": ({"$dynamicAnchor": "top", **twice({"$dynamicRef": "#top"})}, DEEP),
    "draft 4": ({"$schema": "http://json-schema.org/draft-04/schema#", **twice({"$ref": "#"})}, DEEP),
    "inside an example": ({"$ref": "#/examples/0", "examples": [twice({"$ref": "#/examples/0"})]}, DEEP),
}


@pytest.mark.parametrize("kind", EXPLOSIONS)
def test_a_miss_is_found_though_it_has_more_reasons_than_could_be_listed(kind):
    schema, text = EXPLOSIONS[kind]
    assert SchemaCheck(schema, "It").fault(text) == "does not fit its schema."


def test_a_check_that_runs_out_of_time_is_given_up_and_does_not_spoil_the_next(monkeypatch):
    """Which schemas take too long depends on the validator's version, so here no time is allowed at all."""
    check = SchemaCheck(chain(3, lambda to: {"allOf": [to, to]}, {}), "It")
    with monkeypatch.context() as patch:
        patch.setattr(schemas, "MAX_SECONDS", -1)
        assert "too long to check" in check.fault("{}")
    assert check.fault("{}") is None


def test_references_that_would_overflow_the_validators_stack_are_not_followed():
    with pytest.raises(InputError, match="more than 2000 references"):
        SchemaCheck(chain(5000, lambda to: to, {}), "It")
    with pytest.raises(InputError, match="more than 200 references"):
        SchemaCheck(chain(990, lambda to: {**to, "unevaluatedProperties": False}, {}), "It")
    check = SchemaCheck(chain(500, lambda to: to, {"items": {"$ref": "#"}}), "It")
    assert check.fault("[" * 39 + "]" * 39) is None
    assert "nested too deeply" in check.fault("[" * 200 + "]" * 200)


@pytest.mark.parametrize(
    "draft", ["http://json-schema.org/draft-07/schema#", "https://json-schema.org/draft/2020-12/schema"]
)
def test_ordinary_references_mean_what_they_did(draft):
    properties = {"$ref": {"type": "string"}, "all": {"items": {"$ref": "#/definitions/count"}}}
    schema = {"$schema": draft, "properties": properties, "definitions": {"count": {"type": "integer"}}}
    untouched = json.dumps(schema)
    check = SchemaCheck(schema, "It")
    assert check.fault(json.dumps({"$ref": "text", "all": [1] * 5000})) is None
    assert "at /all/1" in check.fault('{"all": [1, "two"]}')
    assert "at /$ref" in check.fault('{"$ref": 1}')
    assert json.dumps(schema) == untouched


def test_the_start_of_json_is_told_from_prose():
    text = r'{"a": [true, null, -1.5e+3, "x\u00e9\ud83d\ude00\n"], "b": false}'
    assert all(begins_json(text[:end]) for end in range(1, len(text) + 1))
    assert not any(map(begins_json, ["{} and more", "{as I said", "[Note] It", "Sure", '"Well', ""]))
