"""From a name and arguments as they were read to a call that fits a declared tool. No value's characters change."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from toolwire.json_text import Json, dumps, load_unambiguous
from toolwire.messages.tools import Tool
from toolwire.parsing.limits import MAX_DEPTH
from toolwire.parsing.recovery.framing import WRAPPER_KEYS, Framing
from toolwire.parsing.values.coercion import unquote
from toolwire.parsing.values.schema import Types, ValueSchema, excludes_string
from toolwire.parsing.values.validation import violations

_OBJECT = frozenset({"object"})
_SCHEMA_KEYS = ("type", "properties", "required")
_MAX_WRAPPINGS = 3


class FoundCall(NamedTuple):
    name: str
    arguments: str  # As JSON. Until they have been fitted, they need not be an object.


class Unreadable(Exception):
    """The text has no reading, or more than one."""


def fitted(reading: FoundCall, tools: Mapping[str, Tool]) -> FoundCall:
    """Raises `Unreadable` unless the call fits a declared tool. Arguments that need no change keep their text."""
    try:
        value, has_repeats = load_unambiguous(reading.arguments)
    except (ValueError, RecursionError):
        raise Unreadable from None
    if reading.name not in tools:
        raise Unreadable
    schema = ValueSchema(tools[reading.name].parameters)
    if (arguments := fit(_without_name(value, reading.name, schema), schema)) is None:
        raise Unreadable
    return FoundCall(reading.name, dumps(arguments) if has_repeats or arguments != value else reading.arguments)


def declared_name(written: str, tools: Mapping[str, Tool], framing: Framing) -> str | None:
    """The one tool that this is, but for quotes, a namespace that says nothing, or a space lost or gained."""
    if written in tools:
        return written
    name = written.strip("\"'` ")
    forms = {name, name.replace(" ", "_"), *(name.removesuffix(suffix) for suffix in framing.name_suffixes)}
    forms.update(tool for tool in tools if name.endswith(tool) and framing.is_namespace(name.removesuffix(tool), tool))
    found = [form for form in forms if form in tools]
    return found[0] if len(found) == 1 else None


def fit(value: Any, schema: ValueSchema) -> Json | None:
    """The arguments, unwrapped and unquoted as far as the schema demands, or None if they do not fit even then."""
    for _ in range(_MAX_WRAPPINGS):
        if isinstance(value, str):
            value = _decoded(value, _OBJECT) if value.strip() else {}
        if not isinstance(value, dict):
            return None
        if _echoes_schema(value, schema):
            value = value["properties"]
        if not is_wrapped(value, schema):
            arguments: Json = _unquoted(value, schema, depth=0)
            return None if any(violations(arguments, schema)) else arguments
        [value] = value.values()
    return None


def is_wrapped(arguments: Json, schema: ValueSchema) -> bool:
    return len(arguments) == 1 and all(key in WRAPPER_KEYS and not schema.admits(key) for key in arguments)


def _without_name(value: Any, name: str, schema: ValueSchema) -> Any:
    """A whole envelope may stand in the place of the arguments."""
    if isinstance(value, dict) and value.get("name") == name and not schema.admits("name"):
        rest = {key: member for key, member in value.items() if key != "name"}
        return rest if is_wrapped(rest, schema) else value
    return value


def _echoes_schema(arguments: Json, schema: ValueSchema) -> bool:
    """Whether the values stand where the schema has their types. A definition has types there too, and is no call."""
    inner = arguments.get("properties")
    if not (inner and isinstance(inner, dict)) or any(
        key not in _SCHEMA_KEYS or schema.admits(key) for key in arguments
    ):
        return False
    return not any(isinstance(value, dict) and "type" in value for value in inner.values())


def _unquoted(value: Any, schema: ValueSchema, depth: int) -> Any:
    if isinstance(value, str) and excludes_string(types := schema.types):
        value = _decoded(value, types)
    if depth >= MAX_DEPTH:
        return value
    if isinstance(value, dict):
        return {key: _unquoted(member, schema.child(key), depth + 1) for key, member in value.items()}
    if isinstance(value, list):
        item = schema.item()
        return [_unquoted(member, item, depth + 1) for member in value]
    return value


def _decoded(text: str, types: Types) -> Any:
    """The value that the text spells, or else the text."""
    spelled = unquote(text, types)
    try:
        return load_unambiguous(spelled)[0] if spelled else text
    except ValueError:
        return text
