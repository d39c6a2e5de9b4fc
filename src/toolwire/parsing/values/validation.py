"""Where a call's arguments break its tool's schema: by a missing, an undeclared or a mistyped argument."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from toolwire.json_schema import narrowest_type_of
from toolwire.json_text import ExactNumber
from toolwire.parsing.limits import MAX_DEPTH
from toolwire.parsing.values.scalars import is_whole
from toolwire.parsing.values.schema import ANYTHING, Types, ValueSchema


class Violation(NamedTuple):
    code: str  # A problem's.
    path: str  # As in `stops[0].town`.


def violations(value: Any, schema: ValueSchema, path: str = "", depth: int = 0) -> Iterator[Violation]:
    if schema is ANYTHING or depth > MAX_DEPTH:
        return
    if depth and not _has_type(value, schema.types):
        yield Violation("type_mismatch", path)
    elif isinstance(value, list):
        item = schema.item()
        for index, member in enumerate(value):
            yield from violations(member, item, f"{path}[{index}]", depth + 1)
    elif isinstance(value, dict):
        prefix = f"{path}." if depth else ""
        if schema.keys or not depth:  # Inside an argument, no properties at all is how a free-form object is declared.
            yield from _key_violations(value, schema, prefix)
        for key, member in value.items():
            yield from violations(member, schema.child(key), prefix + key, depth + 1)


def _key_violations(keys: Collection[str], schema: ValueSchema, prefix: str) -> list[Violation]:
    missing = [Violation("missing_required", prefix + key) for key in schema.required if key not in keys]
    return missing + [Violation("undeclared_argument", prefix + key) for key in keys if not schema.admits(key)]


def _has_type(value: object, types: Types) -> bool:
    if types is None:
        return True
    if isinstance(value, ExactNumber):
        return "number" in types or ("integer" in types and is_whole(value.text))
    return narrowest_type_of(value) in types
