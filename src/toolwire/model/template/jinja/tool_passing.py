"""Where a template looks for its tools, and in what shape."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import product
from typing import Any

from toolwire import json_text
from toolwire.json_text import Json
from toolwire.model.template import traced
from toolwire.model.template.jinja.names import names_for_tools
from toolwire.model.template.jinja.sandbox import Template


class ToolPassing(Enum):
    VARIABLE = auto()
    SYSTEM_KEY = auto()  # Under a key of the system message.
    OWN_SYSTEM_KEY = auto()  # Under a key of a system message that holds nothing else.
    ROLE = auto()  # As the content of a message with a role of their own, after the system's.
    WITHHELD = auto()  # The template raises on any.


@dataclass(frozen=True)
class ToolSlot:
    """By default, as transformers passes them."""

    passing: ToolPassing = ToolPassing.VARIABLE
    name: str = "tools"  # Of the variable, the key or the role.
    flat: bool = False  # Each is only what stands under its `function`.
    as_text: bool = False  # One string of JSON, in place of the list.

    def variables(self, messages: list[Json], tools: list[Json] | None) -> dict[str, Any]:
        """`tools` is empty or None where there are none, as the template prefers."""
        variables = {"messages": messages, "tools": None if tools else tools}
        if self.passing is ToolPassing.VARIABLE:
            return variables | {self.name: self._shaped(tools)}
        return variables | {"messages": self._within(messages, tools)}

    def _within(self, messages: list[Json], tools: list[Json] | None) -> list[Json]:
        has_system = messages[0]["role"] == "system"
        if self.passing is ToolPassing.ROLE:
            at = 1 if has_system else 0
            return [*messages[:at], {"role": self.name, "content": self._shaped(tools)}, *messages[at:]]
        if self.passing is ToolPassing.WITHHELD or not tools:
            return messages
        if self.passing is ToolPassing.OWN_SYSTEM_KEY or not has_system:
            messages = [{"role": "system", "content": ""}, *messages]
        return [messages[0] | {self.name: self._shaped(tools)}, *messages[1:]]

    def _shaped(self, tools: list[Json] | None) -> Any:
        if tools and self.flat:
            tools = [tool["function"] for tool in tools]
        if self.as_text and (tools or self.name != "tools"):
            return traced.derive(json_text.dumps, tools or [])
        return tools


def other_slots(template: Template) -> Iterator[ToolSlot]:
    """For a template that does not show tools that come the usual way. The likeliest come first."""
    for name in names_for_tools(template.variables, template.source):
        shapes = (True, False) if "function" in name.lower() else (False, True)
        for flat, as_text in product(shapes, (False, True)):
            if (slot := ToolSlot(name=name, flat=flat, as_text=as_text)) != ToolSlot():
                yield slot
    # Only a template that checks the roles shows that its model knows this one.
    if "raise_exception" in template.variables and not template.strings.isdisjoint({"functions", "FUNCTIONS"}):
        yield ToolSlot(ToolPassing.ROLE, "functions", flat=True, as_text=True)
    for name in names_for_tools(template.strings | template.attributes, template.source):
        for passing in (ToolPassing.SYSTEM_KEY, ToolPassing.OWN_SYSTEM_KEY):
            yield ToolSlot(passing, name)
            yield ToolSlot(passing, name, flat=True)
            yield ToolSlot(passing, name, flat=True, as_text=True)
