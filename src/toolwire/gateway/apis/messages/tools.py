"""The tools of a Messages request. A deferred one stays out of the list, and is shown where the history loads it."""

import json
from collections.abc import Iterable, Sequence

from msgspec import Struct

from toolwire.gateway.apis.messages.client_tools import UNOFFERED_TYPES, known_tool
from toolwire.gateway.apis.tools import function_tool, hosted_tool_notes, loaded_tools_text
from toolwire.json_text import Json
from toolwire.messages.choice import Mode, ToolChoice
from toolwire.messages.message import Note
from toolwire.messages.tools import Tool, read_tools

_HOSTED_SEARCH = "tool_search_tool_"


class ToolDefinition(Struct):
    name: str = ""
    type: str | None = None
    description: str | None = None
    input_schema: Json | None = None
    input_examples: list[Json] | None = None
    strict: bool | None = None
    defer_loading: bool | None = None
    allowed_callers: list[str] | None = None


class MessagesToolbox:
    def __init__(self, definitions: Sequence[ToolDefinition], choice: ToolChoice, notes: list[Note]) -> None:
        self._notes = notes
        self._hosted: list[str] = []
        offered = [(sent, function) for sent in definitions if (function := self._as_function(sent))]
        self._declared = read_tools([function for _, function in offered]) or {}
        deferred = {function["function"]["name"] for sent, function in offered if sent.defer_loading}
        # With the vendor's own search, or with no other tool, nothing here could ever load a deferred one.
        if any(kind.startswith(_HOSTED_SEARCH) for kind in self._hosted) or deferred == self._declared.keys():
            deferred.clear()
        self._listed = self._declared.keys() - deferred.difference(choice.names or ())
        self._loaded: set[str] = set()
        self._shown = set(self._listed)  # A definition is shown once, however often the history refers to it.
        self._hosted_is_wanted = choice.mode is not Mode.NONE
        self._has_own_tools = len(self._hosted) < len(definitions)

    def load(self, names: Iterable[str]) -> str:
        """What the model reads at this place in the history."""
        found = []
        lines = []
        for name in names:
            if name in self._declared and name not in self._listed:
                self._loaded.add(name)
            if name in self._shown:
                lines.append(f"The tool {name} is available.")
            elif name in self._declared:
                self._shown.add(name)
                found.append(dict(self._declared[name].to_openai()))
            else:
                self._notes.append(f"The history refers to the tool {name!r}, which the model cannot be offered.")
                lines.append(f"The tool {name} is not available.")
        return "\n".join([loaded_tools_text(found), *lines] if found else lines)

    def define(self, definition: ToolDefinition) -> str:
        """For a tool that the history itself defines. Returns its name."""
        function = self._as_function(definition)
        defined = read_tools([function] if function else []) or {}
        self._declared |= defined
        self._shown -= defined.keys() - self._listed
        return next(iter(defined), definition.name or definition.type or "")

    def withdraw(self, name: str) -> str:
        """What the model reads there. A listed tool stays listed, or the start of the prompt would change."""
        self._loaded.discard(name)
        return f"The tool {name} can no longer be called."

    @property
    def loaded(self) -> frozenset[str]:
        return frozenset(self._loaded)

    def finish(self) -> dict[str, Tool]:
        """All that the model may call, once the history has been read."""
        tools = {name: tool for name, tool in self._declared.items() if name in self._listed or name in self._loaded}
        is_alone = self._hosted_is_wanted and not (tools or self._has_own_tools)
        self._notes += hosted_tool_notes(self._hosted, is_alone=is_alone)
        return tools

    def _as_function(self, sent: ToolDefinition) -> Json | None:
        """None for a tool that the model is not offered."""
        if sent.allowed_callers and "direct" not in sent.allowed_callers:
            self._notes.append(f"The tool {sent.name!r} may be called only from code that its vendor's service runs.")
            return None
        if sent.type is None or sent.type == "custom":
            return function_tool(sent.name, _described(sent.description, sent), sent.input_schema, sent.strict)
        if known := known_tool(sent.type):
            description = _described(known.description, sent)
            return function_tool(sent.name or known.name, description, known.parameters, sent.strict)
        if sent.type.startswith(UNOFFERED_TYPES):
            self._notes.append(f"The tool of type {sent.type!r} is not supported, so the model was not offered it.")
        else:
            self._hosted.append(sent.type)
        return None


def _described(description: str | None, sent: ToolDefinition) -> str | None:
    """No template has a place for examples but the description."""
    if not sent.input_examples:
        return description
    examples = [json.dumps(example, ensure_ascii=False) for example in sent.input_examples]
    return "\n".join([*filter(None, [description]), "Examples of its arguments:", *examples])
