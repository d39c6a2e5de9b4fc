"""`tool_choice` in any API's shape."""

from collections.abc import Mapping
from typing import Any, Literal

from toolwire.errors import InputError
from toolwire.messages.tools import Tool

ToolChoice = str | Mapping[str, Any]
Mode = Literal["auto", "required", "none"]

_MODES: dict[str, Mode] = {"auto": "auto", "required": "required", "none": "none"}


def read_choice(tool_choice: ToolChoice, tools: Mapping[str, Tool]) -> tuple[Mode, list[Tool]]:
    """Whether a call may or must come, and the tools that it may name."""
    if isinstance(tool_choice, str):
        return (
            (_MODES[tool_choice], [*tools.values()])
            if tool_choice in _MODES
            else ("required", [_named(tool_choice, tools)])
        )
    match tool_choice:
        case {"type": "any"}:
            return "required", [*tools.values()]
        case {"type": str(mode)} if mode in _MODES:
            return _MODES[mode], [*tools.values()]
        case {"allowed_tools": {"mode": str(mode), "tools": [*allowed]}} | {"mode": str(mode), "tools": [*allowed]} if (
            mode in _MODES
        ):
            return _MODES[mode], [_named(tool, tools) for tool in allowed]
    return "required", [_named(tool_choice, tools)]


def _named(choice: object, tools: Mapping[str, Tool]) -> Tool:
    match choice:
        case str(name) | {"function": {"name": str(name)}} | {"name": str(name)}:
            if name not in tools:
                raise InputError(f"tool_choice names {name!r}, which is not in tools. Give a declared tool's name.")
            return tools[name]
    raise InputError(f'tool_choice must be "auto", "required", "none" or name a tool, not {choice!r}.')
