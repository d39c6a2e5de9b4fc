"""Reading a Responses conversation: a flat list of items becomes messages."""

from itertools import groupby
from typing import Literal

from msgspec import Struct

from toolwire.errors import InputError
from toolwire.gateway.apis.content import ContentPart, SentContent, read_parts
from toolwire.gateway.apis.openai.custom import INPUT
from toolwire.gateway.apis.reading import convert, ignored_notes, past_call
from toolwire.gateway.apis.responses.builtin import BUILTIN_CALLS, BuiltinTool
from toolwire.gateway.apis.responses.definitions import SEARCH, CallType, flat_name
from toolwire.gateway.apis.responses.options import Options
from toolwire.gateway.apis.responses.results import patch_result, shell_result
from toolwire.gateway.apis.responses.sealing import unseal
from toolwire.gateway.apis.responses.tools import ResponsesToolbox
from toolwire.json_text import Json
from toolwire.messages.message import INSTRUCTION_ROLES, Message, Note, Role
from toolwire.messages.parts import Part, Reasoning


class _Item(Struct):
    """What any item may have. The rest is read once its kind is known, since an unknown kind must be readable too."""

    type: str | None = None
    id: str | None = None
    call_id: str | None = None
    role: str | None = None

    @property
    def kind(self) -> str:
        """A message may leave its type out, and so may a reference."""
        return self.type or ("item_reference" if self.id and not self.role else "message")

    @property
    def call(self) -> str:
        """The id of its call. The SDK's type for a local shell's result has that as `id`."""
        return self.call_id or self.id or ""


class _MessageItem(Struct):
    role: Literal["system", "developer", "user", "assistant"] | None = None
    content: str | list[ContentPart] | None = None


class _ReasoningItem(Struct):
    content: str | list[ContentPart] | None = None
    summary: list[ContentPart] | None = None
    encrypted_content: str | None = None


class _CallItem(Struct):
    name: str | None = None
    namespace: str | None = None
    arguments: str | Json | None = None
    input: str = ""


class _ResultItem(Struct):
    output: str | list[ContentPart] | None = None


class _ToolsItem(Struct):
    tools: list[Json] = []


class _ToolEntry(Struct):
    definition: Json | None = None


class _ToolChanges(Struct):
    add: list[_ToolEntry] = []
    remove: list[Json] = []
    replace: list[Json] | None = None


class _UpdateItem(Struct):
    tools: _ToolChanges | None = None


class ItemReader:
    """Items may also bring tools, which go to the toolbox, and change the options."""

    def __init__(self, toolbox: ResponsesToolbox, options: Options, notes: list[Note]) -> None:
        self._toolbox = toolbox
        self._options = options
        self._notes = notes
        self._has_begun = False  # There has been more than instructions.

    def read(self, items: list[Json]) -> list[Message]:
        read = []
        for index, item in enumerate(items):
            if message := self._read_item(item, f"input[{index}]"):
                read.append(message)
                self._has_begun |= message.role not in INSTRUCTION_ROLES
        messages: list[Message] = []
        for role, run in groupby(read, lambda message: message.role):
            if role is Role.ASSISTANT:  # The items of one turn add up to one message.
                messages.append(Message(role, tuple(part for message in run for part in message.parts)))
            else:
                messages += run
        return messages

    def _read_item(self, sent: Json, where: str) -> Message | None:
        item = convert(sent, _Item, where)
        match item.kind:
            case "message":
                return _read_message(convert(sent, _MessageItem, where), where)
            case "reasoning":
                return self._read_reasoning(convert(sent, _ReasoningItem, where), where)
            case CallType.FUNCTION | CallType.CUSTOM | CallType.SEARCH:
                return _read_call(item, convert(sent, _CallItem, where), where)
            case kind if kind in BUILTIN_CALLS:
                return _read_builtin_call(item, BUILTIN_CALLS[kind], sent, where)
            case "function_call_output" | "custom_tool_call_output" | "local_shell_call_output":
                return _result(item, convert(sent, _ResultItem, where).output, where)
            case "shell_call_output":
                return _result(item, shell_result(sent, where), where)
            case "apply_patch_call_output":
                return _result(item, patch_result(sent, where), where)
            case "tool_search_output":
                found = convert(sent, _ToolsItem, where).tools
                return _result(item, self._toolbox.load(found, f"{where}.tools"), where)
            case "additional_tools":
                return self._add_tools(convert(sent, _ToolsItem, where).tools, f"{where}.tools")
            case "configuration_update":
                return self._read_update(sent, where)
            case "item_reference":
                raise InputError(f"{where} refers to a stored item, which is not at hand. Send the item itself.")
        self._notes.append(f"{where} has the unsupported type {item.kind!r} and was left out.")
        return None

    def _read_reasoning(self, item: _ReasoningItem, where: str) -> Message | None:
        shown = Message(Role.ASSISTANT, read_parts(item.content or item.summary, Role.ASSISTANT, where))
        if text := shown.text() or unseal(item.encrypted_content):
            return _from_assistant(Reasoning(text))
        if item.encrypted_content:
            self._notes.append("Reasoning that another service has encrypted cannot be read, and was left out.")
        return None

    def _add_tools(self, definitions: list[Json], where: str) -> Message | None:
        if not self._has_begun:
            self._toolbox.declare(definitions, where)
            return None
        text = self._toolbox.add(definitions, where)
        return Message.of(Role.DEVELOPER, text) if text else None

    def _read_update(self, sent: Json, where: str) -> Message | None:
        self._options.update(sent, where)
        changes = convert(sent, _UpdateItem, where).tools or _ToolChanges()
        definitions = [entry.definition for entry in changes.add if entry.definition is not None]
        ignored = {
            "add.reference": len(definitions) < len(changes.add),
            "remove": bool(changes.remove),
            "replace": changes.replace is not None,
        }
        self._notes += ignored_notes(f"{where}.tools.{name}" for name, is_set in ignored.items() if is_set)
        return self._add_tools(definitions, f"{where}.tools.add")


def _read_message(item: _MessageItem, where: str) -> Message:
    if item.role is None or item.content is None:
        raise InputError(f"{where} needs a `role` and `content`.")
    role = Role(item.role)
    message = Message(role, read_parts(item.content, role, where))
    # An empty text would put a blank line between its neighbours in a turn.
    return message if message.text() else Message(role)


def _read_call(item: _Item, call: _CallItem, where: str) -> Message:
    name = SEARCH if item.kind == CallType.SEARCH else call.name and flat_name(call.name, call.namespace)
    arguments = {INPUT: call.input} if item.kind == CallType.CUSTOM else call.arguments or "{}"
    return _from_assistant(past_call(item.call, name or "", arguments, where))


def _read_builtin_call(item: _Item, tool: BuiltinTool, sent: Json, where: str) -> Message:
    arguments = tool.to_arguments(convert(sent.get(tool.field), Json, f"{where}.{tool.field}"))
    return _from_assistant(past_call(item.call, tool.name, arguments, where))


def _from_assistant(part: Part) -> Message:
    return Message(Role.ASSISTANT, (part,))


def _result(item: _Item, content: SentContent, where: str) -> Message:
    return Message(Role.TOOL, read_parts(content, Role.TOOL, where), item.call)
