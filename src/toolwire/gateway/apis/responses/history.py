"""Reading a Responses conversation: a flat list of items becomes messages."""

from itertools import groupby
from typing import Literal

from msgspec import Struct

from toolwire.errors import InputError
from toolwire.gateway.apis.reading import ContentPart, SentContent, past_call, read_parts
from toolwire.gateway.apis.responses.sealing import unseal
from toolwire.gateway.apis.responses.tools import SEARCH, CallType, Toolbox, flat_name
from toolwire.json_text import Json
from toolwire.messages.message import Message, Note, Role
from toolwire.messages.parts import Part, Reasoning

SEND_HISTORY = "Set `store` to false and send the whole conversation in `input`."


class InputItem(Struct):
    """Every kind of item in one, since a kind that we do not know must be readable too."""

    type: str | None = None
    id: str | None = None
    role: Literal["system", "developer", "user", "assistant"] | None = None
    content: str | list[ContentPart] | None = None
    summary: list[ContentPart] | None = None
    encrypted_content: str | None = None
    call_id: str | None = None
    name: str = ""
    namespace: str | None = None
    arguments: str | Json | None = None
    input: str = ""
    output: str | list[ContentPart] | None = None
    tools: list[Json] = []

    @property
    def kind(self) -> str:
        """A message may leave its type out, and so may a reference."""
        return self.type or ("item_reference" if self.id and not self.role else "message")


def read_history(items: list[InputItem], toolbox: Toolbox, notes: list[Note]) -> list[Message]:
    """Tools that the items bring are added to the toolbox."""
    read = (_read_item(item, f"input[{index}]", toolbox, notes) for index, item in enumerate(items))
    messages: list[Message] = []
    for role, run in groupby(filter(None, read), lambda message: message.role):
        if role is Role.ASSISTANT:  # The items of one turn add up to one message.
            messages.append(Message(role, tuple(part for message in run for part in message.parts)))
        else:
            messages += run
    return messages


def _read_item(item: InputItem, where: str, toolbox: Toolbox, notes: list[Note]) -> Message | None:
    match item.kind:
        case "message":
            return _read_message(item, where)
        case "reasoning":
            return _read_reasoning(item, where)
        case CallType.FUNCTION:
            return _call(item, flat_name(item.name, item.namespace), item.arguments or "{}", where)
        case CallType.CUSTOM:
            return _call(item, flat_name(item.name, item.namespace), {"input": item.input}, where)
        case CallType.SEARCH:
            return _call(item, SEARCH, item.arguments or "{}", where)
        case "function_call_output" | "custom_tool_call_output":
            return _result(item, item.output, where)
        case "tool_search_output":
            names = toolbox.add(item.tools, f"{where}.tools")
            text = f"These tools are now available: {', '.join(names)}" if names else "No tool was found."
            return _result(item, text, where)
        case "additional_tools":
            toolbox.add(item.tools, f"{where}.tools")
        case "item_reference":
            raise InputError(f"{where} is an `item_reference`, but this server stores nothing. {SEND_HISTORY}")
        case other:
            notes.append(f"{where} has the unsupported type {other!r} and was left out.")
    return None


def _read_message(item: InputItem, where: str) -> Message:
    if item.role is None or item.content is None:
        raise InputError(f"{where} needs a `role` and `content`.")
    role = Role(item.role)
    message = Message(role, read_parts(item.content, role, where))
    # An empty text would put a blank line between its neighbours in a turn.
    return message if message.text() else Message(role)


def _read_reasoning(item: InputItem, where: str) -> Message | None:
    shown = Message(Role.ASSISTANT, read_parts(item.content or item.summary, Role.ASSISTANT, where))
    text = shown.text() or unseal(item.encrypted_content)
    return _from_assistant(Reasoning(text)) if text else None


def _call(item: InputItem, name: str, arguments: str | Json, where: str) -> Message:
    return _from_assistant(past_call(item.call_id or "", name, arguments, where))


def _from_assistant(part: Part) -> Message:
    return Message(Role.ASSISTANT, (part,))


def _result(item: InputItem, content: SentContent, where: str) -> Message:
    return Message(Role.TOOL, read_parts(content, Role.TOOL, where), item.call_id or "")
