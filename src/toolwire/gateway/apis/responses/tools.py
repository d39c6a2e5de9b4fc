"""A model knows only functions, so the other kinds of tool are shown to it as functions and turned back afterwards."""

from dataclasses import dataclass
from enum import StrEnum

from msgspec import Struct

from toolwire.errors import InputError
from toolwire.gateway.apis.reading import convert, function_tool, vendor_tool_note
from toolwire.json_text import Json
from toolwire.messages.message import Note
from toolwire.messages.tools import Tool, read_tools

SEARCH = "tool_search"  # The tool's type, and the name under which the model sees it.


class CallType(StrEnum):
    """The type of the item in which a client expects a call."""

    FUNCTION = "function_call"
    CUSTOM = "custom_tool_call"
    SEARCH = "tool_search_call"


@dataclass(frozen=True, slots=True)
class ClientTool:
    """A tool as the client knows it."""

    call_type: CallType
    name: str
    namespace: str | None = None


class _TextFormat(Struct):
    syntax: str = ""
    definition: str = ""


class _Definition(Struct):
    type: str
    name: str = ""
    description: str | None = None
    parameters: Json | None = None
    strict: bool | None = None
    format: _TextFormat | None = None
    execution: str | None = None
    tools: list[Json] = []


def flat_name(name: str, namespace: str | None) -> str:
    """The name that the model sees."""
    return f"{namespace.removesuffix('__')}__{name}" if namespace else name


class Toolbox:
    """The tools of one request. Some may arrive in its history."""

    def __init__(self, notes: list[Note]) -> None:
        self._notes = notes
        self._functions: dict[str, Json] = {}
        self._client_tools: dict[str, ClientTool] = {}

    def add(self, definitions: list[Json], where: str, namespace: _Definition | None = None) -> list[str]:
        """Returns the names that the model will see. A tool that is added again keeps its place."""
        names = []
        for index, definition in enumerate(definitions):
            place = f"{where}[{index}]"
            names += self._add_one(convert(definition, _Definition, place), place, namespace)
        return names

    def functions(self) -> dict[str, Tool]:
        """What the model is offered."""
        return read_tools(list(self._functions.values())) or {}

    def not_functions(self) -> frozenset[str]:
        """The names of the tools that the model sees as functions, and the client does not."""
        return frozenset(name for name, tool in self._client_tools.items() if tool.call_type is not CallType.FUNCTION)

    def find(self, name: str) -> ClientTool:
        """Models drop the namespace at times, which is harmless while only one tool has that name."""
        if name in self._client_tools:
            return self._client_tools[name]
        alike = [tool for tool in self._client_tools.values() if tool.name == name]
        return alike[0] if len(alike) == 1 else ClientTool(CallType.FUNCTION, name)

    def _add_one(self, tool: _Definition, where: str, namespace: _Definition | None) -> list[str]:
        if not tool.name and tool.type in ("function", "custom", "namespace"):
            raise InputError(f"{where} has no `name`. In this API it stands beside `type`.")
        if tool.type == "namespace":
            return self.add(tool.tools, f"{where}.tools", tool)
        if tool.type == "function":
            return [self._offer(CallType.FUNCTION, tool, tool.parameters, namespace)]
        if tool.type == "custom":
            return [self._offer(CallType.CUSTOM, tool, self._text_parameter(tool), namespace)]
        if tool.type == SEARCH and tool.execution == "client":
            tool.name = SEARCH
            return [self._offer(CallType.SEARCH, tool, tool.parameters, namespace=None)]
        self._notes.append(vendor_tool_note(tool.type))
        return []

    def _offer(
        self, call_type: CallType, tool: _Definition, parameters: Json | None, namespace: _Definition | None
    ) -> str:
        client_tool = ClientTool(call_type, tool.name, namespace.name if namespace else None)
        name = flat_name(client_tool.name, client_tool.namespace)
        if self._client_tools.setdefault(name, client_tool) != client_tool:
            raise InputError(f"Two different tools would both be named {name!r} for the model. Rename one.")
        descriptions = (namespace.description if namespace else None, tool.description)
        description = "\n\n".join(filter(None, descriptions))
        self._functions[name] = function_tool(name, description or None, parameters, tool.strict)
        return name

    def _text_parameter(self, tool: _Definition) -> Json:
        description = "The tool's whole input, as plain text."
        if tool.format and tool.format.definition:
            description += f" It must follow this {tool.format.syntax} grammar:\n{tool.format.definition}"
            self._notes.append(f"The grammar of the custom tool {tool.name!r} is shown to the model, but not enforced.")
        text = {"type": "string", "description": description}
        return {"type": "object", "properties": {"input": text}, "required": ["input"]}
