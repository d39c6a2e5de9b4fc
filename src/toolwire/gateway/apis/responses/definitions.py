"""Reading tool definitions. A model knows only functions, so each kind of tool is shown to it as one."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from msgspec import Struct, field

from toolwire.errors import InputError
from toolwire.gateway.apis.openai.custom import TextGrammar, text_parameters
from toolwire.gateway.apis.reading import convert
from toolwire.gateway.apis.responses.builtin import BUILTIN_TOOLS, BuiltinTool
from toolwire.gateway.apis.tools import function_tool
from toolwire.json_text import Json
from toolwire.messages.message import Note

SEARCH = "tool_search"  # The tool's type, and the name under which the model sees it.
MAX_REPEATED = 32 << 20  # Characters of namespaces' names and descriptions, which each of their tools repeats.

# A client would run these, but only OpenAI's models are trained to use them.
_UNSUPPORTED = ("computer", "computer_use", "computer_use_preview", "video_read")
_SEARCH_DESCRIPTION = "Find more tools. You can call those that it finds."
_SEARCH_PARAMETERS = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}


class CallType(StrEnum):
    """The type of the item in which a client expects a call."""

    FUNCTION = "function_call"
    CUSTOM = "custom_tool_call"
    SEARCH = "tool_search_call"
    SHELL = "shell_call"
    LOCAL_SHELL = "local_shell_call"
    APPLY_PATCH = "apply_patch_call"


@dataclass(frozen=True, slots=True)
class ClientTool:
    """A tool as the client knows it."""

    call_type: CallType
    name: str
    namespace: str | None = None


@dataclass(frozen=True, slots=True)
class OfferedTool:
    """A tool as the model is to know it."""

    tool: ClientTool
    name: str
    description: str | None
    parameters: Json | None
    strict: bool | None = None
    is_deferred: bool = False

    @property
    def function(self) -> Json:
        return function_tool(self.name, self.description, self.parameters, self.strict)


class _Definition(Struct):
    type: str
    name: str = ""
    description: str | None = None
    parameters: Json | None = None
    strict: bool | None = None
    defer_loading: bool | None = None
    allowed_callers: list[str] | None = None
    output_schema: Json | None = None
    is_async: bool | None = field(default=None, name="async")
    format: TextGrammar | None = None
    execution: str | None = None
    environment: Any = None  # An object for a shell, and a string for a computer.
    tools: list[Json] = []


class _Skill(Struct):
    name: str
    description: str
    path: str


class _Environment(Struct):
    type: str = "local"
    skills: list[Json] | None = None


def flat_name(name: str, namespace: str | None) -> str:
    """The name that the model sees."""
    return f"{namespace.removesuffix('__')}__{name}" if namespace else name


class DefinitionReader:
    """Reads all the definitions of one request, and keeps count of those that it cannot offer."""

    def __init__(self, notes: list[Note]) -> None:
        self.hosted: dict[str, None] = {}  # The types of the tools that only the vendor can run, in order.
        self.has_own_tools = False
        self._notes = notes
        self._repeated = 0

    def read(self, definitions: list[Json], where: str, namespace: _Definition | None = None) -> Iterator[OfferedTool]:
        for index, definition in enumerate(definitions):
            place = f"{where}[{index}]"
            sent = convert(definition, _Definition, place)
            if not sent.name and sent.type in ("function", "custom", "namespace"):
                raise InputError(f"{place} has no `name`. In this API it stands beside `type`.")
            if sent.type == "namespace":
                self._count_repeats(sent)
                yield from self.read(sent.tools, f"{place}.tools", sent)
            elif _is_hosted(sent, place):
                self.hosted[sent.type] = None
            else:
                self.has_own_tools = True
                if offer := self._offer(sent, place, namespace):
                    yield offer

    def _count_repeats(self, namespace: _Definition) -> None:
        self._repeated += len(namespace.tools) * (len(namespace.name) + len(namespace.description or ""))
        if self._repeated > MAX_REPEATED:
            raise InputError(
                f"Each tool repeats the description of its namespace, and that comes to over {MAX_REPEATED >> 20} MiB. "
                "Shorten the descriptions."
            )

    def _offer(self, sent: _Definition, where: str, namespace: _Definition | None) -> OfferedTool | None:
        if sent.type in _UNSUPPORTED:
            self._notes.append(f"The tool of type {sent.type!r} is not supported, so the model was not offered it.")
            return None
        if sent.allowed_callers and "direct" not in sent.allowed_callers:
            name = sent.name or sent.type
            self._notes.append(f"The tool {name!r} may be called only from code that its vendor's service runs.")
            return None
        if sent.type == SEARCH:
            description = sent.description or _SEARCH_DESCRIPTION
            parameters = _SEARCH_PARAMETERS if sent.parameters is None else sent.parameters
            return OfferedTool(ClientTool(CallType.SEARCH, SEARCH), SEARCH, description, parameters)
        if builtin := BUILTIN_TOOLS.get(sent.type):
            return _builtin_offer(builtin, sent, where)
        return self._named_offer(sent, namespace)

    def _named_offer(self, sent: _Definition, namespace: _Definition | None) -> OfferedTool:
        for option, value in {"output_schema": sent.output_schema, "async": sent.is_async}.items():
            if value:
                self._notes.append(f"A tool's `{option}` is not supported and was ignored.")
        is_custom = sent.type == "custom"
        call_type = CallType.CUSTOM if is_custom else CallType.FUNCTION
        tool = ClientTool(call_type, sent.name, namespace.name if namespace else None)
        descriptions = (namespace.description if namespace else None, sent.description)
        return OfferedTool(
            tool,
            flat_name(tool.name, tool.namespace),
            "\n\n".join(filter(None, descriptions)) or None,
            text_parameters(sent.name, sent.format, self._notes) if is_custom else sent.parameters,
            strict=sent.strict,
            is_deferred=bool(sent.defer_loading),
        )


def _is_hosted(sent: _Definition, where: str) -> bool:
    if sent.type in (SEARCH, "video_read"):
        return sent.execution != "client"
    if sent.type in BUILTIN_TOOLS:
        return _environment(sent, where).type != "local"
    return sent.type not in ("function", "custom", *_UNSUPPORTED)


def _environment(sent: _Definition, where: str) -> _Environment:
    return convert(sent.environment or {}, _Environment, f"{where}.environment")


def _builtin_offer(builtin: BuiltinTool, sent: _Definition, where: str) -> OfferedTool:
    lines = [builtin.description]
    if skills := convert(_environment(sent, where).skills or [], list[_Skill], f"{where}.environment.skills"):
        lines.append("Each of these skills is a directory. Before a task that one fits, read its SKILL.md.")
        lines += [f"- {skill.name}, in {skill.path}: {skill.description}" for skill in skills]
    tool = ClientTool(CallType(f"{builtin.name}_call"), builtin.name)
    return OfferedTool(tool, builtin.name, "\n".join(lines), builtin.parameters)
