"""Reading a Messages request: blocks become messages."""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from toolwire.gateway.apis.reading import (
    Common,
    Count,
    Part,
    Stops,
    convert,
    function_call,
    function_tool,
    hosted_tool_note,
    ignored,
    other_fields,
    text_of,
)
from toolwire.gateway.failures import Failure
from toolwire.gateway.request import Json, Request, ToolChoice

_LABELS = frozenset({"metadata", "service_tier", "cache_control"})
# Claude Code starts its system prompt with this block. It may change on each request, which defeats prefix caches.
_ATTRIBUTION = "x-anthropic-billing-header:"
# Told this, the SDK's tool runner sends the whole history by itself.
_NO_THREADS = "thread_unsupported_request"


class _Block(Part):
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


class _Message(Struct):
    role: Literal["system", "user", "assistant"]
    content: str | list[_Block]


class _Tool(Struct):
    name: str = ""
    type: str | None = None
    description: str | None = None
    input_schema: Json | None = None
    strict: bool | None = None


class _ToolChoice(Struct):
    type: Literal["auto", "any", "tool", "none"] = "auto"
    name: str = ""
    disable_parallel_tool_use: bool | None = None


class _Thinking(Struct):
    type: str = "adaptive"
    budget_tokens: int | None = None
    display: str | None = None


class _AnswerFormat(Struct):
    schema: Json


class _OutputConfig(Struct):
    effort: str | None = None
    format: _AnswerFormat | None = None


class _Body(Common, kw_only=True):
    messages: list[_Message]
    system: str | list[Part] | None = None
    tools: list[_Tool] | None = None
    tool_choice: _ToolChoice | None = None
    max_tokens: Count | None = None
    stop_sequences: Stops | None = None
    thinking: _Thinking | None = None
    output_config: _OutputConfig | None = None
    output_format: _AnswerFormat | None = None


def read_request(body: Json, default_model: str) -> Request:
    if body.get("thread"):
        refusal = "`thread` is not supported, because this server stores nothing. Leave it out and send all `messages`."
        raise Failure(400, _NO_THREADS, refusal)
    read = convert(body, _Body)
    notes = ignored(other_fields(body, read, _LABELS))
    tools = []
    for tool in read.tools or ():
        if tool.type in (None, "custom"):
            tools.append(function_tool(tool.name, tool.description, tool.input_schema, tool.strict))
        else:
            notes.append(hosted_tool_note(str(tool.type)))
    thinking = read.thinking or _Thinking()
    if thinking.budget_tokens:
        notes += ignored(["thinking.budget_tokens"])
    if thinking.display == "omitted":
        notes += ignored(["thinking.display"])
    config = read.output_config or _OutputConfig()
    answer_format = config.format or read.output_format
    messages = [{"role": "system", "content": system}] if (system := _system(read.system, notes)) else []
    for at, message in enumerate(read.messages):
        messages += _messages(message, f"messages[{at}]", notes)
    return Request(
        **read.shared_fields(default_model),
        messages=messages,
        tools=tools,
        tool_choice=_tool_choice(read.tool_choice or _ToolChoice()),
        response_schema=answer_format.schema if answer_format else None,
        max_tokens=read.max_tokens,
        stop=read.stop_sequences or [],
        thinking={"enabled": True, "disabled": False}.get(thinking.type),
        effort=config.effort,
        continues=bool(messages) and messages[-1]["role"] == "assistant" and "tool_calls" not in messages[-1],
        notes=notes,
    )


def _system(system: str | list[Part] | None, notes: list[str]) -> str:
    if isinstance(system, list) and system and (first := system[0].text or "").startswith(_ATTRIBUTION):
        notes.append("The attribution line was left out of the system prompt, to keep the prompt's prefix stable.")
        rest = first.partition("\n")[2]
        system = ([Part("text", rest)] if rest else []) + system[1:]
    return text_of(system, "system")


def _messages(message: _Message, where: str, notes: list[str]) -> Iterator[Json]:
    """Each tool result becomes a message of its own, ahead of what else the user says."""
    if isinstance(message.content, str):
        yield {"role": message.role, "content": message.content}
        return
    parts, thoughts, calls, has_results = [], [], [], False
    for block in message.content:
        if block.type == "tool_result":
            has_results = True
            yield {"role": "tool", "tool_call_id": block.tool_use_id, "content": _result_text(block, where)}
        elif block.type == "tool_use":
            calls.append(function_call(block.id, block.name, block.input or {}))
        elif block.type == "thinking":
            thoughts.append(block.thinking)
        elif message.role == "assistant" and block.type != "text":
            # Such as a vendor's own search, in a conversation that began there. Refusing would end it for good.
            notes.append(f"{where} has a block of the unsupported type {block.type!r}, which was left out.")
        else:
            parts += _as_parts(block, where)
    if parts or not has_results:
        fields = {"reasoning_content": "\n".join(thoughts), "tool_calls": calls}
        yield {"role": message.role, "content": text_of(parts, where)} | {k: v for k, v in fields.items() if v}


def _result_text(result: _Block, where: str) -> str:
    parts = _inner_parts(result.content, f"{where}.tool_result")
    return ("Error: " if result.is_error else "") + text_of(parts, where, tool_result=True)


def _inner_parts(content: object, where: str) -> list[Part]:
    if content is None or isinstance(content, str):
        return [Part("text", content or "")]
    return [part for block in convert(content, list[_Block], f"{where}.content") for part in _as_parts(block, where)]


def _as_parts(block: _Block, where: str) -> list[Part]:
    """Blocks that wrap text are unwrapped."""
    title = [Part("text", block.title)] if block.title else []
    match block.type, block.source:
        case "document", {"type": "text", "data": content} | {"type": "content", "content": content}:
            return title + _inner_parts(content, f"{where}.document")
        case "search_result", str(source):
            return [*title, Part("text", source), *_inner_parts(block.content, f"{where}.search_result")]
        case "tool_reference", _:
            return [Part("text", f"The tool {block.tool_name} is available.")]
    return [block]


def _tool_choice(choice: _ToolChoice) -> ToolChoice:
    if choice.type == "tool":
        return ToolChoice.named(choice.name)
    return ToolChoice("required" if choice.type == "any" else choice.type, None, not choice.disable_parallel_tool_use)
