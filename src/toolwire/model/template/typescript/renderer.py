"""A template that is given its tools in TypeScript."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from toolwire.json_text import Json
from toolwire.messages.message import Message, Note
from toolwire.messages.tools import read_tools
from toolwire.model.template import traced
from toolwire.model.template.renderer import Renderer
from toolwire.model.template.typescript.declarations import Undeclarable, declare_all

VARIABLE = "tools_ts_str"


class TypeScriptRenderer:
    def __init__(self, template: Renderer) -> None:
        self._template = template
        self.capabilities = template.capabilities
        self.source = template.source
        self.variables = template.variables

    def render(self, messages: Sequence[Message], tools: list[Json], options: Mapping[str, Any]) -> str:
        if tools and VARIABLE not in options:
            tools = _with_keys_in_order(tools)
            with suppress(Undeclarable):
                options = {**options, VARIABLE: traced.written_from(tools, _declare)}
        return self._template.render(messages, tools, options)

    def notes_on_tools(self, tools: list[Json], options: Mapping[str, Any]) -> list[Note]:
        if tools and VARIABLE not in options:
            try:
                traced.written_from(_with_keys_in_order(tools), _declare)
            except Undeclarable as cause:
                return [f"This model was trained on tools in TypeScript, and gets JSON, since the tool {cause}."]
        return []


def _declare(tools: list[Json]) -> str:
    return declare_all((read_tools(tools) or {}).values())


def _with_keys_in_order(value: Any) -> Any:
    """The vendor sorts them first, for JSON as well."""
    if isinstance(value, dict):
        return {key: _with_keys_in_order(value[key]) for key in sorted(value, key=traced.exact)}
    if isinstance(value, list):
        return [_with_keys_in_order(item) for item in value]
    return value
