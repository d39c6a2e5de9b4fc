"""Reading a Messages conversation: blocks become messages."""

from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Literal

from msgspec import Struct

from toolwire.errors import InputError
from toolwire.gateway.apis.content import ContentPart, read_parts
from toolwire.gateway.apis.messages.tools import MessagesToolbox, ToolDefinition
from toolwire.gateway.apis.reading import convert, ignored_notes, past_call
from toolwire.json_text import Json
from toolwire.messages.message import Message, Note, Role
from toolwire.messages.parts import Content, Part, PastCall, Reasoning

# Claude Code starts its system prompt with this block. It may change on each request, which defeats prefix caches.
_ATTRIBUTION = "x-anthropic-billing-header:"
_TEXT_BLOCKS = ("text", "compaction")  # Those of an assistant's message.


class _ChangedTool(Struct):
    name: str = ""
    server_name: str = ""
    definition: ToolDefinition | None = None


class _Block(ContentPart):
    """Every kind of block in one, since a kind that we do not know must be readable too."""

    thinking: str = ""
    id: str = ""
    name: str = ""
    input: Json | None = None
    tool_use_id: str = ""
    content: Any = None
    is_error: bool | None = None
    status: Any = None
    tool_name: str = ""
    tool: Any = None
    tool_changes: Any = None
    context: Any = None
    citations: Any = None
    title: str | None = None


class _MessageConfig(Struct):
    effort: str | None = None


class BlockMessage(Struct):
    role: Literal["system", "user", "assistant"]
    content: str | list[_Block] | None = None
    clear_at: str | None = None
    output_config: _MessageConfig | None = None


@dataclass(slots=True)
class _SortedBlocks:
    results: list[Message] = field(default_factory=list)
    thoughts: list[str] = field(default_factory=list)
    content: list[_Block] = field(default_factory=list)
    calls: list[PastCall] = field(default_factory=list)


class BlockReader:
    """It reads in order, since a block may load or withdraw a tool."""

    def __init__(self, toolbox: MessagesToolbox, notes: list[Note]) -> None:
        self._toolbox = toolbox
        self._notes = notes

    def read(self, system: str | list[ContentPart] | None, sent: list[BlockMessage]) -> list[Message]:
        if isinstance(system, list):
            system = self._without_attribution(system)
        instructions = Message(Role.SYSTEM, read_parts(system, Role.SYSTEM, "system"))
        messages = [instructions] if instructions.text() else []
        last_user = max((index for index, message in enumerate(sent) if message.role == "user"), default=-1)
        for index, message in enumerate(sent):
            read = self._read_message(message, f"messages[{index}]")
            is_cleared = message.role == "system" and message.clear_at == "next_user_message" and index < last_user
            if not is_cleared:
                messages += read
        return messages

    def _without_attribution(self, system: list[ContentPart]) -> list[ContentPart]:
        first = system[0].text if system else None
        if first is None or not first.startswith(_ATTRIBUTION):
            return system
        self._note("The attribution line was left out of the system prompt, to keep the prompt's prefix stable.")
        rest = first.partition("\n")[2]
        return [_text(rest), *system[1:]] if rest else system[1:]

    def _read_message(self, message: BlockMessage, where: str) -> list[Message]:
        """Each tool result becomes a message of its own, ahead of what else the user says."""
        role = Role(message.role)
        if role is Role.SYSTEM and message.output_config and not message.content:
            return []
        if message.content is None:
            raise InputError(f"{where} has no `content`.")
        if isinstance(message.content, str):
            return [Message.of(role, message.content)]
        blocks = self._sort_blocks(message.content, role, where)
        if blocks.results and not blocks.content:
            return blocks.results
        parts = read_parts(self._unwrap_all(blocks.content, where), role, where)
        if role is Role.ASSISTANT:
            reasoning = [Reasoning("\n".join(blocks.thoughts))] if blocks.thoughts else []
            parts = (*reasoning, *parts, *blocks.calls)
        elif blocks.calls and role is Role.USER:
            raise InputError(f"{where} has a `tool_use` block, which only an assistant's message may have.")
        return [*blocks.results, Message(role, parts)]

    def _sort_blocks(self, content: list[_Block], role: Role, where: str) -> _SortedBlocks:
        blocks = _SortedBlocks()
        for block in content:
            if block.type == "tool_result":
                blocks.results.append(self._read_result(block, where))
            elif block.type == "tool_use":
                blocks.calls.append(past_call(block.id, block.name, block.input or {}, where))
            elif block.type == "thinking" and role is Role.ASSISTANT:
                blocks.thoughts.append(block.thinking)
            elif block.type == "thinking":
                self._note(f"{where} has a `thinking` block, which was left out since it is not the assistant's.")
            elif role is Role.ASSISTANT and block.type not in _TEXT_BLOCKS:
                # Such as a vendor's own search, in a conversation that began there. Refusing would end it for good.
                self._note(f"{where} has a block of the unsupported type {block.type!r}, which was left out.")
            else:
                blocks.content.append(block)
        return blocks

    def _read_result(self, block: _Block, where: str) -> Message:
        parts = read_parts(self._inner_parts(block.content, f"{where}.tool_result"), Role.TOOL, where)
        # No template has a field for a result's state.
        if block.is_error or block.status == "failed":
            parts = _labelled("Error: ", parts)
        elif block.status == "running":
            parts = _labelled("Still running: ", parts)
        return Message(Role.TOOL, parts, block.tool_use_id)

    def _inner_parts(self, content: object, where: str) -> list[ContentPart]:
        if content is None or isinstance(content, str):
            return [_text(content or "")]
        return self._unwrap_all(convert(content, list[_Block], f"{where}.content"), where)

    def _unwrap_all(self, blocks: list[_Block], where: str) -> list[ContentPart]:
        parts = []
        for are_references, run in groupby(blocks, lambda block: block.type == "tool_reference"):
            if are_references:
                parts.append(_text(self._toolbox.load(block.tool_name for block in run)))
            else:
                parts += [part for block in run for part in self._unwrap(block, where)]
        return parts

    def _unwrap(self, block: _Block, where: str) -> list[ContentPart]:
        """The text in a block that only wraps it. Any other block is itself."""
        if isinstance(block.citations, dict) and block.citations.get("enabled"):
            self._note(*ignored_notes(["citations"]))
        heading = [_text(text) for text in (block.title, block.context) if text and isinstance(text, str)]
        match block.type, block.source:
            case "document", {"type": "text", "data": content} | {"type": "content", "content": content}:
                return [*heading, *self._inner_parts(content, f"{where}.document")]
            case "search_result", str(source):
                return [*heading, _text(source), *self._inner_parts(block.content, f"{where}.search_result")]
            case "compaction", _:
                summary = self._inner_parts(block.content, f"{where}.compaction")
                return summary + self._inner_parts(block.tool_changes or [], f"{where}.compaction")
            case (("tool_addition" | "tool_removal"), _):
                return [_text(self._change_tools(block, where))]
        return [block]

    def _change_tools(self, block: _Block, where: str) -> str:
        tool = convert(block.tool, _ChangedTool, f"{where}.{block.type}.tool")
        name = self._toolbox.define(tool.definition) if tool.definition else tool.name or tool.server_name
        return self._toolbox.load([name]) if block.type == "tool_addition" else self._toolbox.withdraw(name)

    def _note(self, note: Note) -> None:
        if note not in self._notes[-1:]:
            self._notes.append(note)


def _labelled(label: str, parts: tuple[Part, ...]) -> tuple[Part, ...]:
    if parts and isinstance(parts[0], Content):
        return (Content(label + parts[0].text), *parts[1:])
    return (Content(label), *parts)


def _text(text: str) -> ContentPart:
    return ContentPart("text", text)
