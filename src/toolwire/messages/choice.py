"""`tool_choice` in any API's shape, read into one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from toolwire.errors import InputError
from toolwire.messages.tools import Tool

NO_TOOL_TO_CALL = "tool_choice demands a call, but there are no tools that the model could call. Give at least one."


class Mode(StrEnum):
    AUTO = "auto"
    REQUIRED = "required"
    NONE = "none"


@dataclass(frozen=True, slots=True)
class ToolChoice:
    mode: Mode = Mode.AUTO
    names: tuple[str, ...] | None = None  # None allows every tool.
    parallel: bool = True

    @staticmethod
    def named(name: str) -> "ToolChoice":
        """The APIs all mean exactly one call by this."""
        return ToolChoice(Mode.REQUIRED, (name,), parallel=False)

    def allowed(self, tools: Mapping[str, Tool]) -> list[Tool]:
        """The tools that the choice is among, in the order of their definitions."""
        if self.names is None:
            return list(tools.values())
        for name in self.names:
            if name not in tools:
                raise InputError(f"tool_choice names {name!r}, which is not among the tools. Name a declared one.")
        chosen = set(self.names)
        return [tool for name, tool in tools.items() if name in chosen]


ToolChoiceLike = ToolChoice | str | Mapping[str, Any]

_MODES = {mode.value: mode for mode in Mode}
_TYPES = _MODES | {"any": Mode.REQUIRED}  # Anthropic's, which come as {"type": ...}.


def chosen_name(choice: object) -> str:
    match choice:
        case str(name) | {"function": {"name": str(name)}} | {"name": str(name)}:
            return name
    raise InputError(f'tool_choice must be "auto", "required", "none" or name one of your tools, not {choice!r:.80}.')


def read_tool_choice(
    choice: ToolChoiceLike, *, parallel: bool = True, name_of: Callable[[Any], str] = chosen_name
) -> ToolChoice:
    """`name_of` is for an API in which more than a name picks a tool."""
    match choice:
        case ToolChoice():
            return choice
        case str(mode) if mode in _MODES:
            return ToolChoice(_MODES[mode], None, parallel)
        case {"type": str(kind)} if kind in _TYPES:
            return ToolChoice(_TYPES[kind], None, parallel)
        case {"allowed_tools": {"mode": str(mode), "tools": [*tools]}} | {"mode": str(mode), "tools": [*tools]}:
            if mode in _MODES:
                return ToolChoice(_MODES[mode], tuple(map(name_of, tools)), parallel)
    return ToolChoice.named(name_of(choice))
