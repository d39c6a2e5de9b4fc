"""Tools for comparing declarations with a vendor's: pydantic's, zod's, an MCP server's, and random ones."""

import enum
import json
from typing import Annotated, Any, Literal

import pytest
from pydantic import BaseModel, Field

from tests.support.templates import SHARED
from toolwire.messages.tools import read_tools


class Seat(enum.StrEnum):
    """Where to sit."""

    AISLE = "aisle"
    WINDOW = "window"


class Leg(BaseModel):
    """One flight.

    It may be the last.
    """

    to: str = Field(description="A city.", examples=["Zürich"], pattern="^[A-Z]")
    seat: Seat | None = None
    then: "Leg | None" = None


class Trip(BaseModel):
    """A journey."""

    legs: list[Leg] = Field(min_length=1)
    budget: float = Field(0.00001, ge=0)
    speed: Literal["slow", "fast"] = "slow"
    labels: dict[str, list[int]] = {"z": [1], "a": []}


class Cat(BaseModel):
    kind: Literal["cat"]


class Dog(BaseModel):
    kind: Literal["dog"]


class Adoption(BaseModel):
    pet: Annotated[Cat | Dog, Field(discriminator="kind", description="The animal.")]
    extra: Any = None


# What zod 4's toJSONSchema gives for a list of objects, a discriminated union, and an object that holds itself.
ZOD = {
    "edit": {
        "type": "object",
        "properties": {
            "path": {"type": "string", "minLength": 1, "description": "The file."},
            "edits": {
                "minItems": 1,
                "type": "array",
                "items": {
                    "type": "object",
                    "properties": {
                        "old": {"type": "string"},
                        "new": {"type": "string"},
                        "all": {"default": False, "type": "boolean"},
                    },
                    "required": ["old", "new", "all"],
                    "additionalProperties": False,
                },
            },
            "mode": {"anyOf": [{"type": "string", "enum": ["fast", "safe"]}, {"type": "null"}]},
            "limit": {"type": "integer", "minimum": -9007199254740991, "maximum": 9007199254740991},
            "env": {"type": "object", "propertyNames": {"type": "string"}, "additionalProperties": {"type": "string"}},
        },
        "required": ["path", "edits", "mode"],
        "additionalProperties": False,
    },
    "act": {
        "type": "object",
        "properties": {
            "step": {
                "oneOf": [
                    {
                        "type": "object",
                        "properties": {
                            "kind": {"type": "string", "const": "click"},
                            "at": {
                                "type": "array",
                                "prefixItems": [{"type": "number"}, {"type": "number"}],
                                "items": False,
                                "minItems": 2,
                                "maxItems": 2,
                            },
                        },
                        "required": ["kind", "at"],
                        "additionalProperties": False,
                    },
                    {
                        "type": "object",
                        "properties": {"kind": {"type": "string", "const": "type"}, "text": {"type": "string"}},
                        "required": ["kind", "text"],
                        "additionalProperties": False,
                        "description": "Type text.",
                    },
                ],
                "description": "What to do.",
            }
        },
        "required": ["step"],
        "additionalProperties": False,
    },
    "plant": {
        "type": "object",
        "properties": {"name": {"type": "string"}, "children": {"type": "array", "items": {"$ref": "#"}}},
        "required": ["name", "children"],
        "additionalProperties": False,
    },
}
SCHEMAS = {"travel": Trip.model_json_schema(), "adopt": Adoption.model_json_schema(), **ZOD}

_TYPES = ("string", "number", "integer", "boolean", "null", "array", "array", "object", "object", "object")
_TEXTS = ("", "a", "null", 'Zü "q" \\', "one\n\ntwo\r\n")
_VALUES = (*_TEXTS, None, True, 3, 0.5, 1e-5, 2.5e-7, 1e16, [1, "é\n"], {"b": 1e-6, "a": None})


def function(name, parameters, description="Does it.\n\nAnd more.\r\n"):
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


def mcp_tools():
    path = SHARED.parent / "mcp-tools.json"
    if not path.exists():
        pytest.skip("../shared/mcp-tools.json is absent")
    listed = json.loads(path.read_text(encoding="utf-8"))["tools"]
    return [tool.to_openai() for tool in read_tools(listed).values()]


def random_parameters(random, *, damage=0.0):
    """`damage` is the share of keywords whose value is of any type at all."""

    def named(depth):
        return {key: schema(depth) for key in random.sample("zbam", random.randrange(4))}

    def schema(depth):
        if random.random() < 0.05:
            return random.choice([True, False, {}])
        inner = depth - 1
        makers = {
            "type": (0.95, lambda: random.choice(_TYPES) if random.random() < 0.9 else random.sample(_TYPES, 2)),
            "description": (0.4, lambda: random.choice(_TEXTS)),
            "title": (0.2, lambda: random.choice(_TEXTS)),
            "default": (0.3, lambda: random.choice(_VALUES)),
            "examples": (0.1, lambda: random.sample(_VALUES, random.randrange(3))),
            "enum": (0.15, lambda: random.sample(_VALUES[:8], random.randrange(3))),
            "nullable": (0.2, lambda: random.random() < 0.8),
            "required": (0.5, lambda: random.sample("zbam", 2)),
            "$ref": (0.05, lambda: random.choice(["#", "#/$defs/a", "#/$defs/z", "#/properties/a"])),
            **dict.fromkeys(["minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"], (0.1, lambda: 2)),
        }
        if depth:
            makers |= {
                "properties": (0.8, lambda: named(inner)),
                "$defs": (0.05, lambda: named(inner)),
                "items": (0.7, lambda: schema(inner)),
                "additionalProperties": (0.2, lambda: random.choice([True, False, schema(inner)])),
                **dict.fromkeys(["oneOf", "anyOf"], (0.15, lambda: list(named(inner).values()))),
            }
        chosen = {key: make for key, (share, make) in makers.items() if random.random() < share}
        return {key: random.choice(_VALUES) if random.random() < damage else make() for key, make in chosen.items()}

    return {"type": "object", "properties": named(2), "required": ["m"], "$defs": named(1)}


def nested(wrap, depth):
    schema = {"type": "string", "description": "Deepest"}
    for _ in range(depth):
        schema = wrap(schema)
    return {"type": "object", "properties": {"a": schema}}


# Each is about as deep as a request may be.
DEEP_SCHEMAS = {
    "lists": nested(lambda inner: {"type": "array", "items": inner}, 143),
    "objects": nested(lambda inner: {"type": "object", "properties": {"a": inner}}, 71),
    "oneOf": nested(lambda inner: {"oneOf": [inner]}, 71),
    "anyOf": nested(lambda inner: {"anyOf": [inner]}, 71),
}
