"""The few rules of JSON Schema that the parser, the writer and the grammar must agree on."""

from collections.abc import Mapping
from typing import Any, Final

from toolwire.json_text import ExactNumber

OBJECT: Final = (dict, Mapping)  # For `isinstance`. `dict` comes first, since the test for a `Mapping` is slow.

_TYPE_NAMES = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    ExactNumber: "number",
    list: "array",
    dict: "object",
}


def type_of(value: object) -> str:
    """The name of a value's type, going by how it is written: 1.0 is a number."""
    return _TYPE_NAMES.get(type(value), "null")


def narrowest_type_of(value: object) -> str:
    """The same as a validator sees it: 1.0 is an integer."""
    return "integer" if isinstance(value, float) and value.is_integer() else type_of(value)


def is_local(reference: object) -> bool:
    """Whether a `$ref` is a pointer into its own schema. No other kind is ever followed."""
    return isinstance(reference, str) and (reference == "#" or reference.startswith("#/"))


def resolve(reference: str, root: object) -> Any:
    """What a local `$ref` points at. Raises a `LookupError` if that is nothing."""
    if "%" in reference:
        from urllib.parse import unquote  # Rarely needed, and a tenth of the time that importing the parser takes.

        reference = unquote(reference)
    node = root
    for step in reference.split("/")[1:]:
        if isinstance(node, OBJECT):
            node = node[step.replace("~1", "/").replace("~0", "~")]
        elif isinstance(node, list) and step.isdecimal() and len(step) < 10:
            node = node[int(step)]
        else:
            raise LookupError(step)
    return node
