"""A rewritten schema accepts the values that the client's accepts, and no others."""

import copy
import random

import pytest
from jsonschema import Draft202012Validator

from tests.support.models import real_model
from tests.support.templates import trl_template
from tests.support.tool_schemas import SCHEMAS, mcp_tools, tool_with
from toolwire.json_schema import resolve
from toolwire.model.prompt.schemas.references import inline
from toolwire.model.prompt.schemas.spellings import spellings

SCALARS = [None, True, False, 0, 1, 2, 1.5, "", "a", "b", "abc"]
TYPES = ["string", "integer", "number", "boolean", "null", "array", "object"]


def standard(schema):
    """With `nullable`, which validators do not know, spelled out."""
    if isinstance(schema, list):
        return list(map(standard, schema))
    if not isinstance(schema, dict):
        return schema
    plain = {key: standard(value) for key, value in schema.items() if key != "nullable" or value is not True}
    return {"anyOf": [plain, {"type": "null"}]} if schema.get("nullable") is True else plain


def value_near(schema, root, rng, depth=0):
    """A value that mostly fits, with a wrong part now and then."""
    if not isinstance(schema, dict) or depth > 8 or rng.random() < 0.07:
        return rng.choice([*SCALARS, [], {}])

    def near(inner):
        return value_near(inner, root, rng, depth + 1)

    if "$ref" in schema:
        return near(resolve(schema["$ref"], root))
    if "const" in schema or schema.get("enum"):
        return rng.choice(schema.get("enum") or [schema["const"]])
    branches = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf")
    if branches and rng.random() < 0.9:
        return near(rng.choice(branches))
    kind = schema.get("type") or ("object" if "properties" in schema else TYPES)
    kind = rng.choice(kind) if isinstance(kind, list) else kind
    if kind == "object":
        fields = schema.get("properties") or {"a": schema.get("additionalProperties")}
        return {key: near(each) for key, each in fields.items() if rng.random() < 0.9}
    if kind == "array":
        return [near(each) for each in schema.get("prefixItems") or [schema.get("items")] * rng.randrange(3)]
    options = {"string": ["a", "Wcode"], "boolean": [True], "null": [None], "number": [1, 1.5]}
    return rng.choice(options.get(kind, [0, 1, 50, 7305, 7306]))


def verdicts_on_both(schema, rewritten, rng, count):
    ours, theirs = (Draft202012Validator(standard(each)) for each in (rewritten, schema))
    verdicts = set()
    for value in [*SCALARS, *(value_near(schema, schema, rng) for _ in range(count))]:
        assert ours.is_valid(value) == theirs.is_valid(value), (schema, rewritten, value)
        verdicts.add(theirs.is_valid(value))
    return verdicts


def rewritten_for(name, schema):
    fitter = real_model(trl_template(name))._builder_for_tools._tool_fitter
    return fitter.fit([tool_with(schema)], {}).definitions[0]["function"]["parameters"]


def without_dialect(schema):
    return {key: value for key, value in schema.items() if key != "$schema"}


@pytest.mark.parametrize("template", ["gemma4", "gptoss", "qwen3_coder_v2"])
@pytest.mark.parametrize("kind", SCHEMAS)
def test_what_pydantic_and_zod_write_keeps_its_meaning(template, kind):
    schema = without_dialect(SCHEMAS[kind])
    assert verdicts_on_both(schema, rewritten_for(template, schema), random.Random(0), 60) == {True, False}


@pytest.mark.parametrize("template", ["gemma4", "gptoss"])
def test_real_mcp_tools_keep_their_meaning(template):
    for tool in mcp_tools():
        schema = tool["inputSchema"]
        assert True in verdicts_on_both(schema, rewritten_for(template, schema), random.Random(0), 20)


def random_schema(rng, depth, references=()):
    def inner():
        return random_schema(rng, depth - 1, references)

    def several():
        return [inner() for _ in range(rng.randint(1, 3))]

    keywords = {
        "const": lambda: rng.choice(SCALARS),
        "enum": lambda: rng.sample(SCALARS, rng.randint(1, 3)),
        "minimum": lambda: rng.randrange(3),
        "maxLength": lambda: rng.randrange(3),
        "required": lambda: rng.sample("ab", rng.randrange(3)),
        "additionalProperties": lambda: rng.random() < 0.5,
        "description": lambda: "Some words.",
    }
    if references:
        keywords["$ref"] = lambda: rng.choice(references)
    if depth > 0:
        keywords |= {"items": inner, "not": inner, "prefixItems": several, "allOf": several, "oneOf": several}
        keywords["properties"] = lambda: {key: inner() for key in rng.sample("ab", rng.randint(1, 2))}
        keywords["anyOf"] = lambda: [*several(), *rng.choice([[], [{"type": "null"}]])]
    chosen = rng.sample(sorted(keywords), rng.randrange(3))
    if depth > 0 and rng.random() < 0.5:
        chosen.append(rng.choice(["anyOf", "oneOf", "allOf"]))
    schema = {keyword: keywords[keyword]() for keyword in chosen}
    if rng.random() < (0.3 if depth else 0.7):
        schema["type"] = rng.choice([rng.choice(TYPES), rng.sample(TYPES, 2), [rng.choice(TYPES[:3]), "null"]])
    return schema


def test_every_spelling_of_a_random_schema_means_the_same():
    rng = random.Random(1)
    compared = 0
    for _ in range(1500):
        schema = random_schema(rng, rng.randrange(3))
        given = copy.deepcopy(schema)
        for spelling in spellings(schema):
            if spelling != schema:
                verdicts_on_both(schema, spelling, rng, 6)
                compared += 1
        assert schema == given
    assert compared > 300


def test_inlining_the_references_of_a_random_schema_keeps_its_meaning():
    rng = random.Random(2)
    for _ in range(150):
        leaf = random_schema(rng, 1)
        node = {"type": "object", "properties": {"a": random_schema(rng, 1, ["#/$defs/Leaf", "#/$defs/Node", "#"])}}
        field = random_schema(rng, 1, ["#/$defs/Leaf", "#/$defs/Node"])
        properties = {"a": field, "b": random_schema(rng, 0) | {"$ref": "#/properties/a"}}
        schema = {"type": "object", "properties": properties, "$defs": {"Leaf": leaf, "Node": node}}
        verdicts_on_both(schema, inline(schema).schema, rng, 10)
