"""A model knows only functions, so the other kinds of tool are shown to it as functions and turned back afterwards."""

import json
from dataclasses import dataclass

from msgspec import Struct

from toolwire.errors import InputError
from toolwire.gateway.apis.reading import convert, function_tool, hosted_tool_note
from toolwire.gateway.failures import Failure
from toolwire.gateway.request import Json

SEARCH = "tool_search"


class _TextFormat(Struct):
    syntax: str = ""
    definition: str = ""


class _Tool(Struct):
    type: str
    name: str = ""
    description: str | None = None
    parameters: Json | None = None
    strict: bool | None = None
    format: _TextFormat | None = None
    execution: str | None = None
    tools: list[Json] = []


@dataclass(frozen=True, slots=True)
class Target:
    """A tool as the client knows it."""

    item_type: str
    name: str
    namespace: str | None = None

    def names(self) -> Json:
        if self.item_type == "tool_search_call":
            return {"execution": "client"}
        return {"name": self.name, "namespace": self.namespace} if self.namespace else {"name": self.name}

    def payload(self, arguments: str) -> Json:
        """The field of a finished item that holds the call's arguments."""
        if self.item_type == "function_call":
            return {"arguments": arguments}
        if self.item_type == "tool_search_call":
            return {"arguments": json.loads(arguments)}
        match json.loads(arguments):
            case {"input": str(text)}:
                return {"input": text}
            case dict(fields) if [type(value) for value in fields.values()] == [str]:
                return {"input": fields.popitem()[1]}
        message = f"The model called the custom tool {self.name!r} without its one text argument."
        raise Failure(502, "malformed_tool_call", message)


def flat_name(name: str, namespace: str | None) -> str:
    return f"{namespace.removesuffix('__')}__{name}" if namespace else name


class Toolbox:
    def __init__(self) -> None:
        self.functions: dict[str, Json] = {}
        self.notes: list[str] = []
        self._targets: dict[str, Target] = {}

    def add(self, tools: list[Json], where: str, group: _Tool | None = None) -> list[str]:
        """Returns the names that the model will see. A tool that is added again keeps its place."""
        names = []
        for at, definition in enumerate(tools):
            place = f"{where}[{at}]"
            tool = convert(definition, _Tool, place)
            if not tool.name and tool.type in ("function", "custom", "namespace"):
                raise InputError(f"{place} has no `name`. In this API it stands beside `type`.")
            if tool.type == "namespace":
                names += self.add(tool.tools, f"{place}.tools", tool)
            elif tool.type == "function":
                names.append(self._offer("function_call", tool, tool.parameters, group))
            elif tool.type == "custom":
                names.append(self._offer("custom_tool_call", tool, self._text_parameter(tool), group))
            elif tool.type == SEARCH and tool.execution == "client":
                tool.name = SEARCH
                names.append(self._offer("tool_search_call", tool, tool.parameters, None))
            else:
                self.notes.append(hosted_tool_note(tool.type))
        return names

    def find(self, name: str) -> Target:
        """Models drop the namespace at times, which is harmless while only one tool has that name."""
        if name in self._targets:
            return self._targets[name]
        alike = [target for target in self._targets.values() if target.name == name]
        return alike[0] if len(alike) == 1 else Target("function_call", name)

    def _offer(self, item_type: str, tool: _Tool, parameters: Json | None, group: _Tool | None) -> str:
        target = Target(item_type, tool.name, group.name if group else None)
        name = flat_name(target.name, target.namespace)
        if self._targets.setdefault(name, target) != target:
            raise InputError(f"Two different tools would both be named {name!r} for the model. Rename one.")
        description = "\n\n".join(filter(None, (group.description if group else None, tool.description)))
        self.functions[name] = function_tool(name, description or None, parameters, tool.strict)
        return name

    def _text_parameter(self, tool: _Tool) -> Json:
        description = "The tool's whole input, as plain text."
        if tool.format and tool.format.definition:
            description += f" It must follow this {tool.format.syntax} grammar:\n{tool.format.definition}"
            self.notes.append(f"The grammar of the custom tool {tool.name!r} is shown to the model, but not enforced.")
        text = {"type": "string", "description": description}
        return {"type": "object", "properties": {"input": text}, "required": ["input"]}
