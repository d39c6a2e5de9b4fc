"""A request's tools, as one renderer can show them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from toolwire.json_schema import OBJECT
from toolwire.json_text import Json, dumps
from toolwire.messages.data import copy_data
from toolwire.messages.message import Note
from toolwire.model.prompt.schemas.fitting import fit_parameters, with_asides
from toolwire.model.prompt.schemas.probing import SchemaProbe, falls_back, prints_whole
from toolwire.model.prompt.schemas.wording import STRUCTURE
from toolwire.model.template.renderer import Renderer

_KEPT_TOOLS = 512
_LARGEST_KEPT = 50_000  # Characters of JSON.

_TEXT = {"type": "string"}
_RECORD = {"type": "object", "properties": {"first_field": _TEXT, "second_field": _TEXT, "third_field": _TEXT}}
# For `losses`: the parameters of a tool with each feature.
_SAMPLES: dict[str, Json] = {
    "$ref": {"properties": {"value": {"$ref": "#/$defs/Record"}}, "$defs": {"Record": _RECORD}},
    "a union of parameters": {"anyOf": [_RECORD, {"type": "object", "properties": {"value": _TEXT}}]},
    "a parameter called type": {"properties": {"type": _TEXT}},
    **{
        feature: {"properties": {"value": schema}}
        for feature, schema in {
            "enum": _TEXT | {"enum": ["one", "two"]},
            "a nullable enum": {"anyOf": [_TEXT | {"enum": ["one", "two"]}, {"type": "null"}]},
            "const": _TEXT | {"const": "one"},
            "a union": {"anyOf": [_TEXT, _RECORD]},
            "a nested object": _RECORD,
            "a nested description": {"type": "object", "properties": {"field": _TEXT | {"description": "A field."}}},
            "a list of objects": {"type": "array", "items": _RECORD},
            "a default": _TEXT | {"default": "one"},
            "a bound": {"type": "integer", "minimum": 1},
            "a pattern": _TEXT | {"pattern": "^a+$"},
        }.items()
    },
}


class ShownTools(NamedTuple):
    definitions: Sequence[Mapping[str, Any]]  # Requests share parts of them, so a renderer must be given a copy.
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True)
class _Function:
    """Compared by its text, in which the order of keys counts, as it does in a prompt."""

    text: str
    data: Json = field(compare=False)


class _Changes(NamedTuple):
    keys: Json  # Of the function.
    note: Note = ""
    falls_back: bool = False  # Even so, the renderer will give up its declarations and print all the tools as JSON.


class ToolFitter:
    """Nothing is probed until tools come. Threads may share it: two that ask the same at once get the same answer."""

    def __init__(self, renderer: Renderer) -> None:
        self._renderer = renderer
        self._kept_changes = lru_cache(_KEPT_TOOLS)(self._changes)

    def fit(self, definitions: Sequence[Mapping[str, Any]], options: Mapping[str, Any]) -> ShownTools:
        """`options` are the request's variables, one of which may make a template print JSON."""
        if not any(self._may_lose(tool["function"]) for tool in definitions):
            return ShownTools(definitions)
        if not self._prints_whole and self._prints_whole_given(options):
            return ShownTools(definitions)
        tools: list[Json] = copy_data(definitions)
        notes = []
        for tool in tools:
            changes = self._changes_to(tool["function"])
            if changes.falls_back:
                return ShownTools(definitions)
            tool["function"] = tool["function"] | changes.keys
            if changes.note:
                notes.append(changes.note)
        return ShownTools(tools, tuple(notes))

    def losses(self) -> list[str]:
        """The features of schemas that the renderer would not show without help."""
        functions = {key: {"name": "sample", "parameters": {"type": "object"} | _SAMPLES[key]} for key in _SAMPLES}
        return [feature for feature, function in functions.items() if self._changes_to(function) != _Changes({})]

    @cached_property
    def _prints_whole(self) -> bool:
        return prints_whole(self._renderer, {})

    @cached_property
    def _probe(self) -> SchemaProbe:
        return SchemaProbe(self._renderer)

    def _prints_whole_given(self, options: Mapping[str, Any]) -> bool:
        return bool(options.keys() & self._renderer.variables) and prints_whole(self._renderer, copy_data(options))

    def _may_lose(self, function: Mapping[str, Any]) -> bool:
        """Even a template that prints JSON may take parameters with no `properties` for none at all."""
        parameters = function.get("parameters")
        if not isinstance(parameters, OBJECT):
            return False
        if not self._prints_whole:
            return True
        return not parameters.get("properties") and any(parameters.get(keyword) for keyword in STRUCTURE)

    def _changes_to(self, data: Json) -> _Changes:
        if not self._may_lose(data):
            return _Changes({})
        function = _Function(dumps(data), data)
        return self._kept_changes(function) if len(function.text) <= _LARGEST_KEPT else self._changes(function)

    def _changes(self, function: _Function) -> _Changes:
        parameters = function.data["parameters"]
        description = function.data.get("description") or ""
        fitted = fit_parameters(parameters, description, self._probe)
        if falls_back(self._renderer, fitted.schema, {}):
            return _Changes({}, falls_back=True)
        keys: Json = {} if fitted.schema == parameters else {"parameters": fitted.schema}
        if not fitted.asides:
            return _Changes(keys)
        if self._probe.shows_tool_description():
            return _Changes(keys | {"description": with_asides(description, fitted.asides)})
        name = function.data["name"][:80]
        return _Changes(keys, f"The chat template leaves out part of the schema of the tool {name!r}.")
