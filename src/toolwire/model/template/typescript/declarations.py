"""Tools as Kimi K2.5 was trained to read them, with the vendor's oddities, such as `None` in an enum."""

from collections.abc import Iterable
from typing import Any, TypeVar

from toolwire.json_text import ExactNumber, Json, dumps
from toolwire.messages.tools import Tool

_Kind = TypeVar("_Kind")

_INDENT = "  "
_ROOT = "parameters"  # The name of a schema that refers to itself.
_BOUNDS = {
    "string": ("maxLength", "minLength", "pattern"),
    "number": ("maximum", "minimum"),
    "integer": ("maximum", "minimum"),
    "array": ("maxItems", "minItems"),
}
_IN_LIST_OF_TYPES = {
    "string": "string",
    "number": "number",
    "integer": "number",
    "boolean": "boolean",
    "null": "null",
    "object": "{}",
    "array": "Array<any>",
}
_MEMBER_TYPES: dict[str, type | tuple[type, ...]] = {
    "string": str,
    "number": (int, float, ExactNumber),
    "integer": int,
    "boolean": bool,
}


class Undeclarable(Exception):
    """The vendor's TypeScript has no way to say this. The message names the tool and the cause."""


def declare_all(tools: Iterable[Tool]) -> str:
    """The keys of each object in the schemas must be in order."""
    declarations = []
    for tool in tools:
        try:
            declarations.append(_Declaration().write(tool))
        except Undeclarable as cause:
            raise Undeclarable(f"{tool.name[:80]!r} has {cause}") from None
    return "# Tools\n\n## functions\nnamespace functions {\n" + "".join(declarations) + "}\n"


class _Declaration:
    """Of one tool. A `$ref` is written as a name, and never followed, so each part of the schema is read once."""

    def __init__(self) -> None:
        self._definitions: Json = {}  # Those met so far.
        self._refers_to_root = False

    def write(self, tool: Tool) -> str:
        schema = dict(tool.parameters)
        fields, rest = self._members(schema, "")
        if self._refers_to_root:
            interfaces = [f"interface {_ROOT} {_braced(list(fields.values()), '')}\n"]
            parameter = _ROOT
        else:
            interfaces = []
            parameter = _braced(_required_first(fields, schema) + rest, "")
        for name, definition in list(self._definitions.items()):
            description = _comment(_expect(definition, dict, "$defs").get("description"), "")
            interfaces.append(f"{description}interface {name} {self._type(definition, '')}\n")
        return f"{''.join(interfaces)}{_comment(tool.description, '')}type {tool.name} = (_: {parameter}) => any;\n"

    def _type(self, schema: Any, indent: str) -> str:
        if schema is False:
            return "null"
        if schema is True or schema == {}:
            return "any"
        if "$ref" in _expect(schema, dict, "schema"):
            return self._name_of(_expect(schema["$ref"], str, "$ref"))
        if "anyOf" in schema:
            return " | ".join([self._type(variant, indent) for variant in _expect(schema["anyOf"], list, "anyOf")])
        if "enum" in schema:
            return _enum(schema)
        if "type" not in schema:
            raise Undeclarable("a schema with none of type, enum, anyOf and $ref")
        return self._named_type(schema, indent)

    def _named_type(self, schema: Json, indent: str) -> str:
        match schema["type"]:
            case list(names):
                if not all(isinstance(name, str) and name in _IN_LIST_OF_TYPES for name in names):
                    raise Undeclarable("an unknown type")
                return " | ".join(_IN_LIST_OF_TYPES[name] for name in names)
            case "object":
                fields, rest = self._members(schema, indent)
                return _braced(_required_first(fields, schema) + rest, indent)
            case "array":
                return self._array(schema.get("items") or True, indent)
            case "integer":
                return "number"
            case name:
                return _expect(name, str, "type")

    def _name_of(self, reference: str) -> str:
        if reference == "#":
            self._refers_to_root = True
            return _ROOT
        name = reference.rpartition("/")[2]
        if not reference.startswith("#/$defs/") or name not in self._definitions:
            raise Undeclarable("a $ref to something that is not in $defs")
        return name

    def _array(self, items: Any, indent: str) -> str:
        inner = indent + _INDENT
        if comments := _comments(items, inner):
            return f"Array<\n{comments}{inner}{self._type(items, inner)}\n{indent}>"
        return f"Array<{self._type(items, indent)}>"

    def _members(self, schema: Json, indent: str) -> tuple[dict[str, str], list[str]]:
        """An object's fields by name, and its line for any other key, if it has one."""
        inner = indent + _INDENT
        self._definitions |= _expect(schema.get("$defs") or {}, dict, "$defs")
        rest = []
        if (others := schema.get("additionalProperties")) is not None:
            rest.append(f"{inner}[k: string]: {'never' if others is False else self._type(others, inner)}")
        required = _required(schema)
        fields = {}
        for key, field in _expect(schema.get("properties", {}), dict, "properties").items():
            label = key if key in required else f"{key}?"
            fields[key] = f"{_comments(field, inner)}{_default(field, inner)}{inner}{label}: {self._type(field, inner)}"
        return fields, rest


def _expect(value: Any, kind: type[_Kind], name: str) -> _Kind:
    if not isinstance(value, kind):
        raise Undeclarable(f"a malformed {name}")
    return value


def _required(schema: Json) -> set[str]:
    keys = _expect(schema.get("required", []), list, "required") if "properties" in schema else []
    return {_expect(key, str, "required") for key in keys}


def _required_first(fields: dict[str, str], schema: Json) -> list[str]:
    required = _required(schema)
    return [fields[key] for key in sorted(fields, key=lambda key: key not in required)]


def _braced(members: list[str], indent: str) -> str:
    return "{\n" + ",\n".join(members) + f"\n{indent}}}" if members else "{}"


def _enum(schema: Json) -> str:
    members = _expect(schema["enum"], list, "enum")
    name = schema.get("type")
    if isinstance(name, list):
        if len(name) != 1 and (len(name) != 2 or "null" not in name):
            raise Undeclarable("an enum of several types")
        name = name[-1] if name[0] == "null" else name[0]
    allowed = _MEMBER_TYPES.get(name, object) if isinstance(name, str) else object
    if not all(member is None or isinstance(member, allowed) for member in members):
        raise Undeclarable("an enum with a member of the wrong type")
    return " | ".join(f'"{member}"' if isinstance(member, str) else str(member) for member in members)


def _comments(schema: Any, indent: str) -> str:
    """The description, and then the bounds, which only a schema of one plain type shows."""
    if not isinstance(schema, dict):
        return ""
    description = _comment(schema.get("description"), indent)
    name = schema.get("type")
    if not isinstance(name, str) or schema.keys() & {"$ref", "anyOf", "enum"}:
        return description
    bounds = ", ".join(f"{key}: {schema[key]}" for key in _BOUNDS.get(name, ()) if key in schema)
    return f"{description}{indent}// {bounds}\n" if bounds else description


def _comment(description: Any, indent: str) -> str:
    lines = _expect(description, str, "description").split("\n") if description else []
    return "".join(f"{indent}// {line}\n" if line else "\n" for line in lines)


def _default(field: Any, indent: str) -> str:
    value = field.get("default") if isinstance(field, dict) else None
    if value is None:
        return ""
    return f"{indent}// Default: {value if isinstance(value, int | float) else dumps(value)}\n"
