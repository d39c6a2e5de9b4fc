"""Checking JSON text against a client's schema. Nothing is ever fetched for a `$ref`."""

import json
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote

import jsonschema_rs

from toolwire.errors import InputError

MAX_BRANCHES = 10_000


class SchemaCheck:
    def __init__(self, schema: Mapping[str, Any], subject: str) -> None:
        try:
            _check_branches(schema)
            self._validator = jsonschema_rs.validator_for(dict(schema), offline=True)
        except RecursionError:
            raise InputError(f"{subject} cannot be used: its chain of references is too long.") from None
        except (ValueError, jsonschema_rs.ReferencingError) as cause:
            raise InputError(f"{subject} cannot be used: {_first_line(cause)}.") from None

    def fault(self, text: str) -> str | None:
        """What is wrong with the text, as the rest of a sentence about it."""
        try:
            self._validator.validate(json.loads(text, parse_constant=_refuse_constant))
        except jsonschema_rs.ValidationError as cause:
            place = "".join(f"/{step}" for step in cause.instance_path) or "the top"
            return f"does not fit its schema at {place}: {_first_line(cause)}."
        except (ValueError, RecursionError) as cause:
            return f"is not the JSON that was demanded: {_first_line(cause)}."
        return None


def _check_branches(root: Mapping[str, Any]) -> None:
    """Forty definitions that each name the next twice make 2**40 checks of one value, and a check cannot be stopped."""
    counted: dict[int, int] = {}

    def count(node: object) -> int:
        if not isinstance(node, dict):
            return 0
        if id(node) not in counted:
            counted[id(node)] = 1  # What a cycle counts for: the validator goes round it once.
            counted[id(node)] = 1 + sum(map(count, _same_value_schemas(node, root)))
        return counted[id(node)]

    pending: list[Any] = [root]
    while pending:
        node = pending.pop()
        if count(node) > MAX_BRANCHES:
            raise ValueError(f"it applies more than {MAX_BRANCHES} subschemas to one value")
        pending += node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()


def _same_value_schemas(node: dict[str, Any], root: Any) -> Iterator[object]:
    for keyword in ("allOf", "anyOf", "oneOf", "not", "if", "then", "else"):
        inner = node.get(keyword)
        yield from inner if isinstance(inner, list) else [inner]
    if isinstance(reference := node.get("$ref"), str) and reference.partition("/")[0] == "#":
        for step in unquote(reference).split("/")[1:]:
            children = {str(at): item for at, item in enumerate(root)} if isinstance(root, list) else root
            root = children.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(children, dict) else None
        yield root


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is no JSON value")


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0][:500].rstrip(".")
