"""A schema in few words, on one line: `{city: string (Where to go), days?: integer (minimum: 1)}[]`.

The types are written much as in TypeScript, which models know and which is far shorter than JSON Schema.
"""

import re
from collections.abc import Collection
from typing import Any

from toolwire.json_text import Json, dumps
from toolwire.model.prompt.schemas.keywords import UNIONS, stated, types_of, values_of, without
from toolwire.model.prompt.schemas.references import section_of
from toolwire.model.prompt.schemas.spellings import simplified

_OF_OBJECTS = {"properties", "additionalProperties"}
_OF_ARRAYS = {"items", "prefixItems"}
STRUCTURE = {*_OF_OBJECTS, *_OF_ARRAYS, *UNIONS, "allOf", "$ref"}
_PLAIN_NAME = re.compile(r"[\w$-]+")


def some_keywords(schema: Json, keywords: Collection[str]) -> str:
    """What these keywords of the schema say."""
    said = stated(schema)
    chosen = {keyword: value for keyword, value in said.items() if keyword in keywords}
    if not chosen.keys() & {*STRUCTURE, "type"}:
        return ", ".join(_facts(chosen))
    context = ("type", "required") if "properties" in chosen else ("type",)
    chosen |= {keyword: said[keyword] for keyword in context if keyword in said}
    return ", ".join([f"type: {_type(chosen)}", *_facts(_beyond_type(chosen))])


def whole_schema(schema: Any) -> str:
    if not isinstance(schema, dict):
        return "never" if schema is False else "any"
    said = stated(simplified(schema))
    facts = ", ".join(_facts(_beyond_type(said)))
    return f"{_type(said)} ({facts})" if facts else _type(said)


def field(name: str, schema: Any, *, required: bool) -> str:
    return f"{field_name(name)}{'' if required else '?'}: {whole_schema(schema)}"


def field_name(name: str) -> str:
    return name if _PLAIN_NAME.fullmatch(name) else dumps(name)


def required_names(schema: Json) -> set[str]:
    return {name for name in stated(schema).get("required", ()) if isinstance(name, str)}


def _type(said: Json) -> str:
    parts = []
    if reference := said.get("$ref"):
        parts.append(reference.rpartition("/")[2] if section_of(reference) else f"$ref {dumps(reference)}")
    parts += [" | ".join(map(whole_schema, said[keyword])) for keyword in UNIONS if keyword in said]
    parts += map(whole_schema, said.get("allOf", ()))
    if values := values_of(said):
        parts.append(" | ".join(map(dumps, values)))
    elif not parts or said.keys() & (_OF_OBJECTS | _OF_ARRAYS):
        parts.append(" | ".join(_of_type(name, said) for name in types_of(said) or [_implied_type(said)]))
    return parts[0] if len(parts) == 1 else " & ".join(map(_grouped, parts))


def _implied_type(said: Json) -> str:
    if said.keys() & _OF_OBJECTS:
        return "object"
    return "array" if said.keys() & _OF_ARRAYS else "any"


def _of_type(name: str, said: Json) -> str:
    if name == "object" and said.keys() & _OF_OBJECTS:
        required = required_names(said)
        fields = [field(key, each, required=key in required) for key, each in said.get("properties", {}).items()]
        if "additionalProperties" in said:
            fields.append(f"[key: string]: {whole_schema(said['additionalProperties'])}")
        return "{" + ", ".join(fields) + "}"
    if name == "array" and said.keys() & _OF_ARRAYS:
        items = said.get("items")
        rest = _grouped(whole_schema(items)) + "[]" if isinstance(items, dict) else ""
        leading = list(map(whole_schema, items if isinstance(items, list) else said.get("prefixItems", ())))
        return "[" + ", ".join([*leading, f"...{rest}"] if rest else leading) + "]" if leading else rest
    return field_name(name)


def _grouped(text: str) -> str:
    """In brackets, unless it is plainly one term."""
    is_one_object = text.startswith("{") and text.endswith("}") and not re.search(r"[})] [|&] ", text)
    return text if " " not in text or is_one_object else f"({text})"


def _beyond_type(said: Json) -> Json:
    """What `_type` has not said."""
    rest = without(said, *STRUCTURE, "type", "enum", "const", "required")
    if unlisted := [name for name in said.get("required", ()) if str(name) not in said.get("properties", ())]:
        rest["required"] = unlisted
    return rest


def _facts(said: Json) -> list[str]:
    facts = [_fact(keyword, value) for keyword, value in without(said, "description").items()]
    if description := " ".join(said.get("description", "").split()):
        return [description.removesuffix(".") if facts else description, *facts]
    return facts


def _fact(keyword: str, value: Any) -> str:
    if keyword == "nullable":
        return "or null"
    if keyword == "pattern" and value.isprintable():
        return f"pattern: /{value}/"  # JSON would double its backslashes.
    return f"{keyword}: {dumps(value)}"
