"""Reading a Chat Completions request."""

from dataclasses import dataclass
from typing import Annotated, Any

from msgspec import Meta, Struct

from toolwire.delivery.handback import ArgumentRules, Carrier
from toolwire.engines.base import TokenWishes
from toolwire.errors import InputError
from toolwire.gateway.apis.chat.history import ChatMessage, read_history
from toolwire.gateway.apis.openai.custom import TextGrammar, text_parameters
from toolwire.gateway.apis.openai.request import LABELS, ResponseFormat, checked_choice, thinking_for
from toolwire.gateway.apis.reading import (
    THINKING_TYPES,
    ApiRequest,
    CommonFields,
    Count,
    Stop,
    Stops,
    convert,
    ignored_notes,
    other_fields,
    read_budget,
)
from toolwire.gateway.apis.tools import function_tool
from toolwire.generation.request import GenerationRequest
from toolwire.json_text import Json
from toolwire.messages.choice import chosen_name, read_tool_choice
from toolwire.messages.message import Note
from toolwire.messages.tools import Tool, read_tools

# The fields that bear on the prompt, whatever the engine.
PROMPT_FIELDS = (
    "messages",
    "tools",
    "response_format",
    "reasoning_effort",
    "thinking",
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
    "store": False,
    **dict.fromkeys(("add_generation_prompt", "include_reasoning", "separate_reasoning", "stream_reasoning"), True),
    **dict.fromkeys(("moderation", "prediction", "verbosity", "web_search_options", "chat_template", "documents")),
    **dict.fromkeys(("reasoning", "enable_thinking", "reasoning_format")),
    "modalities": ["text"],
}


@dataclass(frozen=True, slots=True, kw_only=True)
class ChatRequest(ApiRequest):
    include_usage: bool  # In a stream.
    ids_as_engines_give: bool  # Beside our own field.
    custom_tools: frozenset[str]  # The names of those that take plain text.


class _CustomFormat(Struct):
    grammar: TextGrammar | None = None


class _CustomTool(Struct):
    name: str
    description: str | None = None
    format: _CustomFormat | None = None


class _StreamOptions(Struct):
    include_usage: bool | None = None


class _Body(CommonFields, kw_only=True):
    messages: list[ChatMessage]
    tools: list[Json] | None = None
    tool_choice: str | Json | None = None
    parallel_tool_calls: bool | None = None
    response_format: ResponseFormat | None = None
    max_tokens: Count | None = None
    max_completion_tokens: Count | None = None
    n: Annotated[int, Meta(ge=1, le=128)] | None = None
    stop: Stop | Stops | None = None
    reasoning_effort: str | None = None
    thinking: Any = None  # No field of OpenAI's, so it comes in many shapes.
    thinking_token_budget: int | None = None  # vLLM's name for `thinking_budget`.
    continue_final_message: bool | None = None
    stream_options: _StreamOptions | None = None
    logprobs: bool | None = None
    top_logprobs: Annotated[int, Meta(ge=0, le=20)] | None = None
    return_token_ids: bool | None = None  # vLLM's and SGLang's.


def read_request(body: Json) -> ChatRequest:
    fields = convert(body, _Body)
    others = _other_fields(body, fields)
    notes = ignored_notes(name for name, value in others.items() if name in _IGNORED and value != _IGNORED[name])
    thinking = _read_thinking(fields, notes)
    tools, custom_tools = _read_tools(fields.tools or [], notes)
    parallel = fields.parallel_tool_calls is not False
    generation = GenerationRequest(
        messages=read_history(fields.messages, notes),
        tools=tools,
        tool_choice=read_tool_choice(checked_choice(fields.tool_choice), parallel=parallel, name_of=_chosen_name),
        response_schema=fields.response_format.response_schema() if fields.response_format else None,
        lenient_response=bool(fields.response_format and fields.response_format.is_lenient),
        thinking=thinking,
        thinking_budget=_read_budget(fields),
        effort=fields.reasoning_effort,
        template_options=fields.chat_template_kwargs or {},
        continues=bool(fields.continue_final_message),
        max_tokens=fields.max_completion_tokens or fields.max_tokens,
        sampling=fields.sampling,
        extra={name: value for name, value in others.items() if name not in _IGNORED},
        stop=[fields.stop] if isinstance(fields.stop, str) else fields.stop or (),
        repair=fields.extension.repair,
        resample=fields.extension.resample,
        hand_back_cut=bool(fields.extension.hand_back_cut),
        argument_rules=ArgumentRules(Carrier.TEXT, custom_tools),
        token_wishes=_token_wishes(fields),
        wants_raw=fields.extension.raw,
        notes=notes,
    )
    return ChatRequest(
        generation=generation,
        model=fields.model,
        stream=bool(fields.stream),
        choices=fields.n or 1,
        include_usage=bool(fields.stream_options and fields.stream_options.include_usage),
        ids_as_engines_give=bool(fields.return_token_ids),
        custom_tools=custom_tools,
    )


def _token_wishes(fields: _Body) -> TokenWishes:
    own = fields.extension
    logprobs = bool(fields.logprobs or fields.top_logprobs or own.logprobs)
    return TokenWishes(bool(fields.return_token_ids or own.token_ids), logprobs, fields.top_logprobs or 0)


def _other_fields(body: Json, fields: _Body) -> Json:
    others = other_fields(body, fields, LABELS)
    for name, advice in _REFUSED.items():
        if others.pop(name, None):
            raise InputError(f"`{name}` is not supported. {advice}")
    if fields.continue_final_message:
        others.pop("add_generation_prompt", None)  # vLLM's clients must turn it off to continue.
    return others


def _read_thinking(fields: _Body, notes: list[Note]) -> bool | None:
    """The clients of DeepSeek, GLM and Kimi send a switch like that of Messages. It wins over the effort."""
    match fields.thinking:
        case {"type": str(kind), **settings} if kind in THINKING_TYPES:
            others = (name for name, value in settings.items() if value is not None and name != "budget_tokens")
            notes += ignored_notes(f"thinking.{name}" for name in others)
            return THINKING_TYPES[kind]
    if fields.thinking is not None:
        notes += ignored_notes(["thinking"])
    return thinking_for(fields.reasoning_effort)


def _read_budget(fields: _Body) -> int | None:
    switch = fields.thinking if isinstance(fields.thinking, dict) else {}
    in_switch = switch.get("budget_tokens")
    if not isinstance(in_switch, int | None):
        raise InputError("thinking.budget_tokens must be a whole number of tokens.")
    return read_budget(fields.thinking_budget, fields.thinking_token_budget, in_switch)


def _read_tools(sent: list[Json], notes: list[Note]) -> tuple[dict[str, Tool], frozenset[str]]:
    """All of them as functions, and the names of the custom ones."""
    functions = []
    custom_names = set()
    for index, definition in enumerate(sent):
        kind = definition.get("type", "function")
        if kind == "function":
            functions.append(definition)
        elif kind == "custom":
            tool = convert(definition.get("custom"), _CustomTool, f"tools[{index}].custom")
            parameters = text_parameters(tool.name, tool.format.grammar if tool.format else None, notes)
            functions.append(function_tool(tool.name, tool.description, parameters, strict=None))
            custom_names.add(tool.name)
        else:
            raise InputError(f"tools[{index}] is neither a function nor a custom tool. This API has no other kind.")
    return read_tools(functions) or {}, frozenset(custom_names)


def _chosen_name(choice: object) -> str:
    return chosen_name(choice.get("custom", choice) if isinstance(choice, dict) else choice)
