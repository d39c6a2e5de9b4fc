"""Reading a Chat Completions request."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from toolwire.delivery.handback import ArgumentRules, Carrier
from toolwire.errors import InputError
from toolwire.gateway.apis.openai.request import LABELS, ResponseFormat, checked_choice, thinking_for
from toolwire.gateway.apis.reading import (
    ApiRequest,
    CommonFields,
    ContentPart,
    Count,
    Stop,
    Stops,
    convert,
    ignored_notes,
    other_fields,
    past_call,
    read_parts,
)
from toolwire.generation.request import GenerationRequest
from toolwire.json_text import Json
from toolwire.messages.choice import read_tool_choice
from toolwire.messages.message import Message, Role
from toolwire.messages.parts import Part, Reasoning
from toolwire.messages.tools import Tool, read_tools

# The fields that bear on the prompt, whatever the engine.
PROMPT_FIELDS = (
    "messages",
    "tools",
    "response_format",
    "reasoning_effort",
    "continue_final_message",
    "chat_template_kwargs",
)

_REFUSED = {
    "functions": "Send `tools` instead.",
    "function_call": "Send `tool_choice` instead.",
    "audio": "This server writes only text.",
}
# Unknown fields go to the engine. These must not: a completions endpoint would ignore them without a word, or their
# answer would not survive parsing. Each has the value that asks for what happens anyway.
_IGNORED: Json = {
    **dict.fromkeys(("logprobs", "top_logprobs", "store"), False),
    **dict.fromkeys(("add_generation_prompt", "include_reasoning", "separate_reasoning", "stream_reasoning"), True),
    **dict.fromkeys(("moderation", "prediction", "verbosity", "web_search_options", "chat_template", "documents")),
    **dict.fromkeys(("reasoning", "thinking", "enable_thinking", "reasoning_format")),
    "modalities": ["text"],
}


@dataclass(frozen=True, slots=True, kw_only=True)
class ChatRequest(ApiRequest):
    include_usage: bool  # In a stream.


class _Function(Struct):
    name: str
    arguments: str | Json | None = None


class _Call(Struct):
    function: _Function
    id: str | None = None


class _Message(Struct):
    """Only these keys are read. SDKs send back others, and a template might take one for its own."""

    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[ContentPart] | None = None
    name: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    tool_calls: list[_Call] | None = None
    tool_call_id: str | None = None
    # Older or rarer spellings. Clients also put other things under these names, which are passed over.
    thinking: Any = None
    refusal: Any = None
    function_call: Any = None


class _StreamOptions(Struct):
    include_usage: bool | None = None


class _Body(CommonFields, kw_only=True):
    messages: list[_Message]
    tools: list[Json] | None = None
    tool_choice: str | Json | None = None
    parallel_tool_calls: bool | None = None
    response_format: ResponseFormat | None = None
    max_tokens: Count | None = None
    max_completion_tokens: Count | None = None
    n: Annotated[int, Meta(ge=1, le=128)] | None = None
    stop: Stop | Stops | None = None
    reasoning_effort: str | None = None
    continue_final_message: bool | None = None
    stream_options: _StreamOptions | None = None


def read_request(body: Json) -> ChatRequest:
    fields = convert(body, _Body)
    others = _other_fields(body, fields)
    generation = GenerationRequest(
        messages=[_read_message(sent, f"messages[{index}]") for index, sent in enumerate(fields.messages)],
        tools=_read_functions(fields.tools or []),
        tool_choice=read_tool_choice(
            checked_choice(fields.tool_choice), parallel=fields.parallel_tool_calls is not False
        ),
        response_schema=fields.response_format.response_schema() if fields.response_format else None,
        thinking=thinking_for(fields.reasoning_effort),
        effort=fields.reasoning_effort,
        template_options=fields.chat_template_kwargs or {},
        continues=bool(fields.continue_final_message),
        max_tokens=fields.max_completion_tokens or fields.max_tokens,
        sampling=fields.sampling,
        extra={name: value for name, value in others.items() if name not in _IGNORED},
        stop=[fields.stop] if isinstance(fields.stop, str) else fields.stop or (),
        repair=fields.extension.repair,
        resample=fields.extension.resample,
        argument_rules=ArgumentRules(Carrier.TEXT),
        wants_raw=fields.extension.raw,
        notes=ignored_notes(name for name, value in others.items() if name in _IGNORED and value != _IGNORED[name]),
    )
    return ChatRequest(
        generation=generation,
        model=fields.model,
        stream=bool(fields.stream),
        choices=fields.n or 1,
        include_usage=bool(fields.stream_options and fields.stream_options.include_usage),
    )


def _other_fields(body: Json, fields: _Body) -> Json:
    others = other_fields(body, fields, LABELS)
    for name, advice in _REFUSED.items():
        if others.pop(name, None):
            raise InputError(f"`{name}` is not supported. {advice}")
    if fields.continue_final_message:
        others.pop("add_generation_prompt", None)  # vLLM's clients must turn it off to continue.
    return others


def _read_message(sent: _Message, where: str) -> Message:
    role = Role(sent.role)
    if sent.content is None and role is not Role.ASSISTANT:
        raise InputError(f"{where} has no `content`.")
    if sent.tool_calls and role in (Role.USER, Role.TOOL):
        raise InputError(f"{where} has tool_calls, which only an assistant's message may have.")
    parts = _read_answer(sent, where) if role is Role.ASSISTANT else read_parts(sent.content, role, where)
    return Message(role, parts, sent.tool_call_id or "", {"name": sent.name} if sent.name else {})


def _read_answer(sent: _Message, where: str) -> tuple[Part, ...]:
    parts: list[Part] = []
    reasoning = sent.reasoning_content or sent.reasoning or sent.thinking
    if reasoning and isinstance(reasoning, str):
        parts.append(Reasoning(reasoning))
    is_refusal = not sent.content and isinstance(sent.refusal, str)
    parts += read_parts(sent.refusal if is_refusal else sent.content, Role.ASSISTANT, where)
    calls = sent.tool_calls or []
    if not calls and isinstance(sent.function_call, dict) and sent.function_call.get("name"):
        calls = [_Call(convert(sent.function_call, _Function, f"{where}.function_call"))]
    parts += (past_call(call.id or "", call.function.name, call.function.arguments or "{}", where) for call in calls)
    return tuple(parts)


def _read_functions(tools: list[Json]) -> dict[str, Tool]:
    for index, tool in enumerate(tools):
        if tool.get("type", "function") != "function":
            raise InputError(f"tools[{index}] is not a function. Only /v1/responses takes other kinds of tool.")
    return read_tools(tools) or {}
