"""Tool definitions in any API's shape, read into one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from toolwire.errors import InputError
from toolwire.json_schema import OBJECT

_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema")
UNSTATED_PARAMETERS: Mapping[str, Any] = {"type": "object", "properties": {}}  # For a definition that has no schema.


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    parameters: Mapping[str, Any]
    strict: bool = False
    # The definition itself, if it came in Chat Completions' shape.
    given: Mapping[str, Any] | None = field(default=None, compare=False, repr=False)

    def to_openai(self) -> Mapping[str, Any]:
        """Templates print a definition whole, so one in this shape stays as it is, down to the order of its keys."""
        if self.given is not None:
            return self.given
        function = {"name": self.name, "description": self.description, "parameters": self.parameters}
        return {"type": "function", "function": function}


Tools = Iterable[Mapping[str, Any] | Tool] | Mapping[str, Tool] | None


def read_tools(tools: Tools) -> dict[str, Tool] | None:
    """Tools by name, from the shapes of Chat Completions, Responses, Anthropic or MCP. `None` stays `None`."""
    if tools is None:
        return None
    if not isinstance(tools, list):
        if isinstance(tools, Mapping) and all(isinstance(tool, Tool) for tool in tools.values()):
            return dict(tools)
        if isinstance(tools, str | bytes | Mapping) or not isinstance(tools, Iterable):
            raise InputError(f"tools must be a list of tool definitions, not a {type(tools).__name__}.")
    named: dict[str, Tool] = {}
    for position, definition in enumerate(tools):
        tool = definition if isinstance(definition, Tool) else _read_tool(definition, position)
        if named.setdefault(tool.name, tool) is not tool and named[tool.name] != tool:
            raise InputError(f"tools[{position}] defines {tool.name!r} a second time. Give each tool its own name.")
    return named


def _read_tool(definition: object, position: int) -> Tool:
    function = definition.get("function", definition) if isinstance(definition, OBJECT) else None
    if not isinstance(function, OBJECT):
        raise InputError(f"tools[{position}] must be an object with a name and a JSON Schema of its parameters.")
    name = function.get("name")
    if not name or not isinstance(name, str):
        raise InputError(f"tools[{position}] has no name. Only function tools, with a string as their name, work here.")
    for key in _SCHEMA_KEYS:
        if (parameters := function.get(key)) is not None:
            break
    else:
        parameters = UNSTATED_PARAMETERS
    if not isinstance(parameters, OBJECT):
        raise InputError(f"tools[{position}].{key} must be a JSON Schema object, not a {type(parameters).__name__}.")
    description = function.get("description") or ""
    if not isinstance(description, str):
        raise InputError(f"tools[{position}].description must be a string.")
    given = definition if isinstance(definition, OBJECT) and function is not definition else None
    return Tool(name, description, parameters, bool(function.get("strict")), given)
