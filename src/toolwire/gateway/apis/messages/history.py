"""Reading a Messages conversation: blocks become messages."""

from dataclasses import dataclass, field
from typing import Any, Literal

from msgspec import Struct

from toolwire.errors import InputError
from toolwire.gateway.apis.reading import ContentPart, convert, past_call, read_parts
from toolwire.json_text import Json
from toolwire.messages.message import Message, Note, Role
from toolwire.messages.parts import Content, PastCall, Reasoning

# Claude Code starts its system prompt with this block. It may change on each request, which defeats prefix caches.
_ATTRIBUTION = "x-anthropic-billing-header:"


class _Block(ContentPart):
    """Every kind of block in one, since a kind that we do not know must be readable too."""

    thinking: str = ""
    id: str = ""
    name: str = ""
    input: Json | None = None
    tool_use_id: str = ""
    content: Any = None
    is_error: bool | None = None
    tool_name: str = ""
    source: Any = None
    title: str | None = None


class BlockMessage(Struct):
    role: Literal["system", "user", "assistant"]
    content: str | list[_Block]


@dataclass(slots=True)
class _SortedBlocks:
    results: list[Message] = field(default_factory=list)
    thoughts: list[str] = field(default_factory=list)
    content: list[ContentPart] = field(default_factory=list)
    calls: list[PastCall] = field(default_factory=list)


def read_history(system: str | list[ContentPart] | None, sent: list[BlockMessage], notes: list[Note]) -> list[Message]:
    if isinstance(system, list):
        system = _without_attribution(system, notes)
    instructions = Message(Role.SYSTEM, read_parts(system, Role.SYSTEM, "system"))
    messages = [instructions] if instructions.text() else []
    for index, message in enumerate(sent):
        messages += _read_message(message, f"messages[{index}]", notes)
    return messages


def _without_attribution(system: list[ContentPart], notes: list[Note]) -> list[ContentPart]:
    first = system[0].text if system else None
    if first is None or not first.startswith(_ATTRIBUTION):
        return system
    notes.append("The attribution line was left out of the system prompt, to keep the prompt's prefix stable.")
    rest = first.partition("\n")[2]
    return [_text(rest), *system[1:]] if rest else system[1:]


def _read_message(message: BlockMessage, where: str, notes: list[Note]) -> list[Message]:
    """Each tool result becomes a message of its own, ahead of what else the user says."""
    role = Role(message.role)
    if isinstance(message.content, str):
        return [Message.of(role, message.content)]
    blocks = _sort_blocks(message.content, role, where, notes)
    if blocks.results and not blocks.content:
        return blocks.results
    parts = read_parts(blocks.content, role, where)
    if role is Role.ASSISTANT:
        reasoning = [Reasoning("\n".join(blocks.thoughts))] if blocks.thoughts else []
        parts = (*reasoning, *parts, *blocks.calls)
    elif blocks.calls and role is Role.USER:
        raise InputError(f"{where} has a `tool_use` block, which only an assistant's message may have.")
    return [*blocks.results, Message(role, parts)]


def _sort_blocks(content: list[_Block], role: Role, where: str, notes: list[Note]) -> _SortedBlocks:
    blocks = _SortedBlocks()
    for block in content:
        if block.type == "tool_result":
            blocks.results.append(_read_result(block, where))
        elif block.type == "tool_use":
            blocks.calls.append(past_call(block.id, block.name, block.input or {}, where))
        elif block.type == "thinking":
            blocks.thoughts.append(block.thinking)
        elif role is Role.ASSISTANT and block.type != "text":
            # Such as a vendor's own search, in a conversation that began there. Refusing would end it for good.
            notes.append(f"{where} has a block of the unsupported type {block.type!r}, which was left out.")
        else:
            blocks.content += _unwrap(block, where)
    return blocks


def _read_result(block: _Block, where: str) -> Message:
    parts = read_parts(_inner_parts(block.content, f"{where}.tool_result"), Role.TOOL, where)
    result = Message(Role.TOOL, parts, block.tool_use_id)
    if block.is_error:  # No template has a field for this.
        return Message(Role.TOOL, (Content(f"Error: {result.text()}"),), block.tool_use_id)
    return result


def _unwrap(block: _Block, where: str) -> list[ContentPart]:
    """The text in a block that only wraps it. Any other block is itself."""
    title = [_text(block.title)] if block.title else []
    match block.type, block.source:
        case "document", {"type": "text", "data": content} | {"type": "content", "content": content}:
            return [*title, *_inner_parts(content, f"{where}.document")]
        case "search_result", str(source):
            return [*title, _text(source), *_inner_parts(block.content, f"{where}.search_result")]
        case "tool_reference", _:
            return [_text(f"The tool {block.tool_name} is available.")]
    return [block]


def _inner_parts(content: object, where: str) -> list[ContentPart]:
    if content is None or isinstance(content, str):
        return [_text(content or "")]
    blocks = convert(content, list[_Block], f"{where}.content")
    return [part for block in blocks for part in _unwrap(block, where)]


def _text(text: str) -> ContentPart:
    return ContentPart("text", text)
