"""Tools' schemas as pydantic and zod write them. Each word that starts with W must reach the model."""

import json
import re
from enum import Enum
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field, create_model

from tests.support.templates import SHARED


class Colour(Enum):
    RED = "Wred"
    BLUE = "Wblue"


class Address(BaseModel):
    """Wpostal address."""

    Wstreet: str = Field(description="Wnumber first.")
    Wcountry: Literal["Wnorway", "Wchile"]
    Wfloor: int | None = Field(None, le=7301)


class Person(BaseModel):
    Wname: str
    Whome: Address


class Cat(BaseModel):
    kind: Literal["Wcat"]
    Wlives: int


class Dog(BaseModel):
    kind: Literal["Wdog"]
    Wbreed: str


class Tree(BaseModel):
    Wlabel: str = Field(description="Wshown beside it.")
    Wchildren: list["Tree"] = []


def of_pydantic(**fields):
    return create_model("Arguments", **fields).model_json_schema()


def of_zod(**properties):
    required = list(properties)
    dialect = "http://json-schema.org/draft-07/schema#"
    return {
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": False,
        "$schema": dialect,
    }


def record(**properties):
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


TEXT = {"type": "string"}
Pet = Annotated[Cat | Dog, Field(discriminator="kind")]

SCHEMAS = {
    "$ref": of_pydantic(owner=(Person, Field(description="Wholder of the account."))),
    "$ref to an enum": of_pydantic(colour=(Colour, Colour.RED)),
    "nullable enum": of_pydantic(colour=(Colour | None, None), size=(Literal["Wsmall", "Wlarge"] | None, None)),
    "nullable model": of_pydantic(address=(Address | None, None)),
    "list of models": of_pydantic(stops=(list[Address], ...)),
    "map of models": of_pydantic(homes=(dict[str, Address], ...)),
    "tuple": of_pydantic(pair=(tuple[Colour, Cat], ...)),
    "const": of_pydantic(mode=(Literal["Wonly"], ...)),
    "enum of numbers": of_pydantic(level=(Literal[7302, 7303], 7302)),
    "discriminated union": of_pydantic(pet=(Pet, ...)),
    "nullable union": of_pydantic(pet=(Pet | None, None)),
    "recursive model": of_pydantic(tree=(Tree, ...)),
    "recursive root": Tree.model_json_schema(),
    "default": of_pydantic(order=(str, "Wnewest"), size=(int, 7304)),
    "bounds": of_pydantic(
        size=(int, Field(ge=7305, lt=7306)),
        code=(str, Field(pattern="^Wcode", max_length=7307)),
        tags=(list[str], Field(max_length=7308)),
    ),
    "allOf and definitions": {
        "type": "object",
        "properties": {"to": {"allOf": [{"$ref": "#/definitions/Place"}], "description": "Wwhere to go."}},
        "definitions": {"Place": record(Wtown=TEXT)},
    },
    "keywords as names": of_zod(
        **{
            name: {"type": "string", "enum": [f"W{name}value"], "description": f"W{name}meaning."}
            for name in ("type", "description", "properties", "required", "nullable", "items")
        },
        inner=record(type={"type": "string", "const": "Winner"}),
    ),
    "type list": of_zod(state={"type": ["string", "null"], "enum": ["Wopen", "Wshut", None]}),
    "nested object": of_zod(outer=record(Wmiddle=record(Wleaf=TEXT | {"description": "Wdeep down."}))),
    "list of objects": of_zod(
        edits={"type": "array", "items": record(Wpath=TEXT, Wold=TEXT, Wnew=TEXT | {"description": "Wreplacement."})}
    ),
    "list of an enum": of_zod(flags={"type": "array", "items": {"type": "string", "enum": ["Wfast", "Wsafe"]}}),
    "union": of_zod(target={"anyOf": [TEXT | {"description": "Wby name."}, record(Wid={"type": "number"})]}),
    "union of constants": of_zod(way={"anyOf": [TEXT | {"const": "Wup"}, TEXT | {"const": "Wdown"}]}),
    "pointer": of_zod(
        start={"anyOf": [record(Wline={"type": "integer"}), {"type": "null"}]},
        end={"$ref": "#/properties/start/anyOf/0", "description": "Wlast place."},
    ),
    "pointer to the root": of_zod(Wtitle=TEXT, Wparts={"type": "array", "items": {"$ref": "#"}}),
    "union at the root": {"type": "object", "anyOf": [record(Wurl=TEXT), record(Wfile=TEXT)]},
}


def words_in(schema):
    """Its W-words and its numbers from 7300 on, other than in titles."""
    text = re.sub(r'"title": "[^"]*"', "", json.dumps(schema))
    return set(re.findall(r"\bW[a-z]+|\b73\d\d\b", text))


def tool_with(schema, name="act", description="Acts."):
    return {"type": "function", "function": {"name": name, "description": description, "parameters": schema}}


def mcp_tools():
    path = SHARED.parent / "mcp-tools.json"
    if not path.exists():
        pytest.skip("../shared/mcp-tools.json is absent")
    return json.loads(path.read_text(encoding="utf-8"))["tools"]
