"""Lists and objects that are written as tags, which do not say which of the two they are."""

from toolwire.format.syntax import TaggedBody
from toolwire.parsing.values.schema import NOT_STRING, Types, ValueSchema

_EMPTY = {"array": "[]", "object": "{}", "null": "null"}


def is_list(body: TaggedBody, schema: ValueSchema, first_key: str) -> bool:
    """The schema decides if it can, since an object may have a member with the name of a list's items."""
    kinds = (schema.types or NOT_STRING) & {"array", "object"}
    if len(kinds) == 1:
        return "array" in kinds
    return first_key == body.item


def empty_element(types: Types) -> str:
    """As JSON, what an element with nothing in it means, unless that is the empty string."""
    if types is None or "string" in types:
        return ""
    return next((spelled for kind, spelled in _EMPTY.items() if kind in types), "")
