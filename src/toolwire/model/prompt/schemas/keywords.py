"""Which keywords tell a model something, and where a schema holds other schemas."""

from collections.abc import Callable
from typing import Any

from toolwire.json_text import ExactNumber, Json

UNIONS = ("anyOf", "oneOf")
DEFINITIONS = ("$defs", "definitions")

_HOLD_ONE = {
    *("items", "additionalItems", "unevaluatedItems", "contains", "not", "if", "then", "else"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
}
_HOLD_A_LIST = {*UNIONS, "allOf", "prefixItems", "items"}
_HOLD_BY_NAME = {"properties", "patternProperties", "dependentSchemas", "dependencies"}

_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems", "minContains", "maxContains")
_NUMBER = (int, float, ExactNumber)

# With the types of value that make sense. Left out are `title`, `$schema`, `additionalProperties: false` and the like,
# which generators add by themselves.
MEANINGFUL: dict[str, type | tuple[type, ...]] = {
    **dict.fromkeys(sorted(_HOLD_ONE | _HOLD_BY_NAME), dict),
    **dict.fromkeys(sorted(_HOLD_A_LIST), list),
    **dict.fromkeys((*_BOUNDS, *_COUNTS, "minProperties", "maxProperties", "multipleOf"), _NUMBER),
    **dict.fromkeys(("$ref", "description", "pattern", "format", "contentEncoding", "contentMediaType"), str),
    **dict.fromkeys(("enum", "required", "examples"), list),
    **dict.fromkeys(("nullable", "uniqueItems", "deprecated"), bool),
    **dict.fromkeys(("const", "default"), object),
    "type": (str, list),
    "items": (dict, list),
    "dependentRequired": dict,
}

_LARGEST_SAFE_INTEGER = 2**53 - 1  # zod bounds every integer by it.
_LONG_PATTERN = 60  # zod spells out each `format` as a pattern too, in up to hundreds of characters.


def stated(schema: Json) -> Json:
    """The keywords that say something of a value. One whose own value is malformed does not."""
    return {
        keyword: value
        for keyword, value in schema.items()
        if isinstance(value, MEANINGFUL.get(keyword, ())) and not _is_idle(keyword, value, schema)
    }


def _is_idle(keyword: str, value: Any, schema: Json) -> bool:
    if keyword in _BOUNDS:
        return value is False or value in (_LARGEST_SAFE_INTEGER, -_LARGEST_SAFE_INTEGER)
    if keyword == "const" or keyword.startswith("max"):
        return False
    if keyword == "default":
        return value is None
    if keyword == "propertyNames" and value == {"type": "string"}:
        return True
    if keyword == "pattern" and schema.get("format") and len(value) > _LONG_PATTERN:
        return True
    return not value


def types_of(schema: Json) -> list[str]:
    """Those that `type` names."""
    names = schema.get("type")
    return [name for name in (names if isinstance(names, list) else [names]) if isinstance(name, str)]


def values_of(schema: Json) -> list[Any]:
    """Those that `const` or `enum` lists."""
    if "const" in schema:
        return [schema["const"]]
    values = schema.get("enum")
    return values if isinstance(values, list) else []


def map_subschemas(schema: Json, change: Callable[[Any], Any]) -> Json:
    """A copy, with `change` applied to each schema directly inside it. Definitions are left as they are."""
    changed = dict(schema)
    for keyword, value in schema.items():
        if keyword in _HOLD_A_LIST and isinstance(value, list):
            changed[keyword] = list(map(change, value))
        elif keyword in _HOLD_BY_NAME and isinstance(value, dict):
            changed[keyword] = dict(zip(value, map(change, value.values()), strict=True))
        elif keyword in _HOLD_ONE:
            changed[keyword] = change(value)
    return changed


def without_anywhere(schema: Any, keyword: str) -> Any:
    if not isinstance(schema, dict):
        return schema
    return map_subschemas(without(schema, keyword), lambda each: without_anywhere(each, keyword))


def without(schema: Json, *keywords: str) -> Json:
    return {keyword: value for keyword, value in schema.items() if keyword not in keywords}
