"""Tools as `openai-harmony` declares them, with its oddities, since those are what the model has seen.

A keyword whose value has the wrong type counts as absent, so any schema can be declared.
"""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from toolwire.json_text import Json, dumps
from toolwire.messages.tools import UNSTATED_PARAMETERS, Tool

_FIELD_INDENT = " " * 4
_VARIANT_INDENT = " " * 3
_LINE_END = re.compile(r"\r?\n")
_SCALARS = {"number": "number", "integer": "number", "boolean": "boolean"}


def declare(tool: Tool) -> str:
    lines = _LINE_END.split(tool.description)
    if not lines[-1]:
        lines.pop()
    comments = "".join(f"// {line}\n" for line in lines)
    parameter = "" if tool.parameters is UNSTATED_PARAMETERS else f"_: {_type(tool.parameters, '')}"
    return f"{comments}type {tool.name} = ({parameter}) => any;\n\n"


def _keyword(schema: Any, name: str, kind: type) -> Any:
    value = schema.get(name) if isinstance(schema, dict) else None
    return value if isinstance(value, kind) else None


def _strings(schema: Any, name: str) -> list[str]:
    return [item for item in _keyword(schema, name, list) or () if isinstance(item, str)]


def _type(schema: Any, indent: str) -> str:
    if (variants := _keyword(schema, "oneOf", list)) is not None:
        return "".join(
            "\n" + _variant(each, indent, _keyword(each, "description", str), _default(each, quote_member=True))
            for each in variants
        )
    if names := _strings(schema, "type"):
        return " | ".join(_SCALARS.get(name, name) for name in names)
    match _keyword(schema, "type", str):
        case "object":
            return "".join(_object(schema, indent))
        case "array":
            return _type(schema["items"], indent) + "[]" if "items" in schema else "Array<any>"
        case "string":
            return " | ".join(f'"{member}"' for member in _strings(schema, "enum")) or "string"
        case name:
            return _SCALARS.get(name, "any")


def _type_or_null(schema: Any, indent: str) -> str:
    written = _type(schema, indent)
    return f"{written} | null" if _keyword(schema, "nullable", bool) and "null" not in written else written


def _object(schema: Json, indent: str) -> Iterator[str]:
    yield _comment(_keyword(schema, "description", str), indent)
    yield "{\n"
    required = set(_strings(schema, "required"))
    for key, field in (_keyword(schema, "properties", dict) or {}).items():
        label = key if key in required else f"{key}?"
        if (title := _keyword(field, "title", str)) is not None:
            yield f"{indent}// {title}\n{indent}//\n"
        if _keyword(field, "oneOf", list) is None:
            yield from _plain_field(label, field, indent)
        else:
            yield from _union_field(label, field, indent)
    yield indent + "}"


def _plain_field(label: str, field: Any, indent: str) -> Iterator[str]:
    remarks = {} if isinstance(field, dict) and "oneOf" in field else field  # Even a malformed `oneOf` hides them.
    yield _comment(_keyword(remarks, "description", str), indent)
    yield from _examples(field, indent)
    yield f"{indent}{label}: {_type_or_null(field, indent + _FIELD_INDENT)},{_trailing(_default(remarks))}\n"


def _union_field(label: str, field: Json, indent: str) -> Iterator[str]:
    """The field's own description takes the place of its first variant's, and where they are equal neither shows."""
    variants = field["oneOf"]
    shared = _keyword(field, "description", str)
    descriptions = [_keyword(variant, "description", str) for variant in variants]
    yield from _examples(field, indent)
    if descriptions[:1] != [shared]:
        yield _comment(shared, indent)
    yield _comment(_default(field), indent)
    yield f"{indent}{label}:\n"
    for position, (variant, description) in enumerate(zip(variants, descriptions, strict=True)):
        hidden = shared is not None and (position == 0 or description == shared)
        yield _variant(variant, indent, None if hidden else description, _default(variant)) + "\n"
    yield f"{indent},\n"


def _variant(schema: Any, indent: str, description: str | None, default: str | None) -> str:
    return f"{indent} | {_type_or_null(schema, indent + _VARIANT_INDENT)}{_trailing(description, default)}"


def _examples(field: Any, indent: str) -> Iterator[str]:
    if _keyword(field, "examples", list):
        yield _comment("Examples:", indent)
        yield from (_comment(f'- "{example}"', indent) for example in _strings(field, "examples"))


def _comment(text: str | None, indent: str) -> str:
    return "" if text is None else f"{indent}// {text}\n"


def _trailing(*remarks: str | None) -> str:
    present = [remark for remark in remarks if remark is not None]
    return " // " + " ".join(present) if present else ""


def _default(schema: Any, *, quote_member: bool = False) -> str | None:
    """A string is quoted but not escaped. An enum's member is bare, or with `quote_member` is JSON."""
    if not isinstance(schema, dict) or "default" not in schema:
        return None
    value = schema["default"]
    if isinstance(value, str) and not _keyword(schema, "enum", list):
        return f'default: "{value}"'
    if isinstance(value, str) and not quote_member:
        return f"default: {value}"
    return f"default: {_compact_json(value)}"


def _compact_json(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join([f"{dumps(key)}:{_compact_json(item)}" for key, item in value.items()]) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_compact_json, value)) + "]"
    return _float(value) if isinstance(value, float) else dumps(value)


def _float(value: float) -> str:
    """As Rust writes it: with no sign or zero to pad an exponent, and with none at all for 0.00001."""
    digits, _, exponent = dumps(value).partition("e")
    if not exponent:
        return digits
    return format(Decimal(repr(value)), "f") if int(exponent) == -5 else f"{digits}e{int(exponent)}"
