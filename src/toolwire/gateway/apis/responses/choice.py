"""Reading `tool_choice`. Here more than a name picks a tool: it may have a namespace, or be known by its type alone."""

from typing import Literal

from msgspec import Struct

from toolwire.errors import InputError
from toolwire.gateway.apis.openai.request import checked_choice
from toolwire.gateway.apis.reading import convert
from toolwire.gateway.apis.responses.builtin import BUILTIN_TOOLS
from toolwire.gateway.apis.responses.definitions import SEARCH, flat_name
from toolwire.gateway.apis.responses.tools import ResponsesToolbox
from toolwire.json_text import Json
from toolwire.messages.choice import Mode, ToolChoice, read_tool_choice

_NAMED_BY_TYPE = (SEARCH, *BUILTIN_TOOLS)


class _Reference(Struct):
    type: str = "function"
    name: str = ""
    namespace: str | None = None


class _AllowedTools(Struct):
    tools: list[_Reference]
    mode: Literal["auto", "required", "none"] = "auto"


def read_choice(choice: str | Json | None, toolbox: ResponsesToolbox, *, parallel: bool) -> ToolChoice:
    match choice:
        case {"type": "allowed_tools"}:
            allowed = convert(choice, _AllowedTools, "tool_choice")
            return ToolChoice(Mode(allowed.mode), _allowed_names(allowed.tools, toolbox), parallel)
        case {"type": str(kind)} if kind in ("function", "custom", *_NAMED_BY_TYPE):
            return ToolChoice.named(_name(convert(choice, _Reference, "tool_choice")))
    return read_tool_choice(checked_choice(choice), parallel=parallel)


def _name(reference: _Reference) -> str:
    if reference.type in _NAMED_BY_TYPE:
        return reference.type
    if not reference.name:
        raise InputError("tool_choice has a tool without a `name`. In this API it stands beside `type`.")
    return flat_name(reference.name, reference.namespace)


def _allowed_names(references: list[_Reference], toolbox: ResponsesToolbox) -> tuple[str, ...]:
    """A hosted tool is passed over here, as it is among the tools."""
    names = toolbox.names_in({reference.name for reference in references if reference.type == "namespace"})
    for reference in references:
        is_offered = reference.type in _NAMED_BY_TYPE and toolbox.is_declared(reference.type)
        if is_offered or reference.type in ("function", "custom"):
            names.append(_name(reference))
    if references and not names:
        raise InputError("tool_choice allows no tool that the model can be offered. Allow one that the client runs.")
    return tuple(dict.fromkeys(names))
