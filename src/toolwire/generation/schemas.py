"""Checking JSON text against a client's schema, in bounded time. Nothing is ever fetched for a `$ref`."""

import json
from collections.abc import Callable, Mapping
from time import thread_time
from typing import Any, TypeVar

import jsonschema_rs
import msgspec

from toolwire.errors import InputError
from toolwire.generation.nesting import nests_deeper
from toolwire.json_text import Json, refuse_constant

T = TypeVar("T")

MAX_LINKS = 2000  # Subschemas that hand their value on to others.
MAX_UNEVALUATED_LINKS = 200  # Compiling `unevaluatedItems` or `unevaluatedProperties` recurses through them all.
MAX_STACK = 20_000  # Links times a value's levels. The validator recurses, and past its stack the process dies.
MAX_SECONDS = 0.25  # Of the processor.
_EXPLAINING_SECONDS = 0.02  # Less, since to explain a miss the validator keeps the error of every branch.

_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_LINKS = frozenset({*_REFERENCES, "allOf", "anyOf", "oneOf", "not", "if", "dependentSchemas", "dependencies"})
_IN_TIME = "x-toolwire-in-time"


class SchemaCheck:
    """Forty definitions that each name the next twice can make 2**40 checks of one value, and nothing stops a check.

    Only references multiply the work so. Each is therefore put behind a keyword of ours that fails once time is up.
    """

    def __init__(self, schema: Mapping[str, Any], subject: str) -> None:
        """`subject` names the schema in the `InputError` that is raised if it cannot be used."""
        self._clock = _Clock()
        self._links = 0
        self._has_references = False
        try:
            self._validator = self._compile(dict(schema))
        except (ValueError, jsonschema_rs.ReferencingError) as cause:
            raise InputError(f"{subject} cannot be used: {_first_line(cause)}.") from None

    def fault(self, text: str) -> str | None:
        """What is wrong with the text, as the rest of a sentence about it."""
        try:
            return self._fault_of(json.loads(text, parse_constant=refuse_constant))
        except (ValueError, RecursionError) as cause:
            return f"is not the JSON that was demanded: {_first_line(cause)}."

    def _compile(self, schema: Json) -> jsonschema_rs.Validator:
        text = json.dumps(schema)
        gated = json.loads(text, object_hook=self._gate)
        if self._has_references:
            limit = MAX_UNEVALUATED_LINKS if '"unevaluated' in text else MAX_LINKS
            if self._links > limit:
                raise ValueError(f"it has more than {limit} references and combinations of subschemas")
            schema = gated
        clock = self._clock  # Not `self`: the collector cannot see a cycle through the validator.
        keywords: dict[str, Any] = {_IN_TIME: lambda *_: clock}
        return jsonschema_rs.validator_for(schema, offline=True, keywords=keywords)

    def _gate(self, node: Json) -> Json:
        """Every object is taken for a schema, since a pointer may lead anywhere. Each keeps its place."""
        if not _LINKS.isdisjoint(node):
            self._links += 1
        if str(node.get("$schema")).rstrip("#").endswith(("draft-04/schema", "draft-06/schema")):
            node["$schema"] = "http://json-schema.org/draft-07/schema#"  # The first that has `if`.
        references = {keyword: node.pop(keyword) for keyword in _REFERENCES if isinstance(node.get(keyword), str)}
        if references and isinstance(parts := node.setdefault("allOf", []), list):
            parts.append({"if": {_IN_TIME: True}, "then": references})
            self._has_references = True
        return node

    def _fault_of(self, value: object) -> str | None:
        if self._has_references and nests_deeper(value, MAX_STACK // self._links):
            return "is nested too deeply to be checked against so large a schema."
        fits = self._clock.run(self._validator.is_valid, value, MAX_SECONDS)
        if self._clock.ran_out:
            return "takes too long to check against its schema. Simplify the schema."
        return None if fits else self._explain_miss(value)

    def _explain_miss(self, value: object) -> str:
        try:
            self._clock.run(self._validator.validate, value, _EXPLAINING_SECONDS)
        except jsonschema_rs.ValidationError as cause:
            if not self._clock.ran_out:
                place = "".join(f"/{step}" for step in cause.instance_path) or "the top"
                return f"does not fit its schema at {place}: {_first_line(cause)}."
        return "does not fit its schema."


class _Clock:
    """Our keyword, as the validator calls it. It counts this thread's own time, so a busy machine changes nothing."""

    ran_out = False
    _deadline = 0.0

    def run(self, check: Callable[[Any], T], value: object, seconds: float) -> T:
        self._deadline = thread_time() + seconds
        self.ran_out = False
        return check(value)

    def validate(self, instance: object) -> None:
        if thread_time() > self._deadline:
            self.ran_out = True
            raise TimeoutError


def begins_json(text: str) -> bool:
    """Whether the text is an object or an array, or the start of one."""
    try:
        # A number that is cut after a sign, a point or an exponent's letter would be called invalid.
        msgspec.json.decode(text.rstrip("+-.eE").encode(errors="replace"), type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError) as cause:
        if "truncated" not in str(cause):
            return False
    return text.startswith(("{", "["))


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0][:500].rstrip(".")
