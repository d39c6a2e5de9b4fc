"""Reading a Messages request."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from toolwire.gateway.apis.messages.history import BlockMessage, read_history
from toolwire.gateway.apis.reading import (
    ApiRequest,
    CommonFields,
    ContentPart,
    Count,
    Stops,
    convert,
    function_tool,
    ignored_notes,
    other_fields,
    vendor_tool_note,
)
from toolwire.gateway.failures import Failure, FailureCode
from toolwire.generation.request import GenerationRequest
from toolwire.json_text import Json
from toolwire.messages.choice import ToolChoice, read_tool_choice
from toolwire.messages.message import Message, Note, Role
from toolwire.messages.tools import Tool, read_tools

_LABELS = frozenset({"metadata", "service_tier", "cache_control"})
_THINKING = {"enabled": True, "disabled": False}  # Any other type leaves the template's default.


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

    def read(self) -> ToolChoice:
        return read_tool_choice({"type": self.type, "name": self.name}, parallel=not self.disable_parallel_tool_use)


class _Thinking(Struct):
    type: str = "adaptive"
    budget_tokens: int | None = None
    display: str | None = None


class _OutputFormat(Struct):
    schema: Json


class _OutputConfig(Struct):
    effort: str | None = None
    format: _OutputFormat | None = None


class _Body(CommonFields, kw_only=True):
    messages: list[BlockMessage]
    system: str | list[ContentPart] | None = None
    tools: list[_Tool] | None = None
    tool_choice: _ToolChoice | None = None
    max_tokens: Count | None = None
    stop_sequences: Stops | None = None
    thinking: _Thinking | None = None
    output_config: _OutputConfig | None = None
    output_format: _OutputFormat | None = None  # The older place of `output_config.format`.


def read_request(body: Json) -> ApiRequest:
    if body.get("thread"):
        refusal = "`thread` is not supported, because this server stores nothing. Leave it out and send all `messages`."
        raise Failure(FailureCode.THREAD_UNSUPPORTED_REQUEST, refusal)
    fields = convert(body, _Body)
    notes = ignored_notes(other_fields(body, fields, _LABELS))
    tools = _read_own_tools(fields.tools or [], notes)
    thinking = _read_thinking(fields.thinking or _Thinking(), notes)
    messages = read_history(fields.system, fields.messages, notes)
    config = fields.output_config or _OutputConfig()
    output_format = config.format or fields.output_format
    generation = GenerationRequest(
        messages=messages,
        tools=tools,
        tool_choice=(fields.tool_choice or _ToolChoice()).read(),
        response_schema=output_format.schema if output_format else None,
        thinking=thinking,
        effort=config.effort,
        template_options=fields.chat_template_kwargs or {},
        continues=_ends_in_begun_answer(messages),
        max_tokens=fields.max_tokens,
        sampling=fields.sampling,
        stop=fields.stop_sequences or (),
        repair=fields.extension.repair,
        resample=fields.extension.resample,
        wants_raw=fields.extension.raw,
        notes=notes,
    )
    return ApiRequest(generation=generation, model=fields.model, stream=bool(fields.stream))


def _read_own_tools(tools: list[_Tool], notes: list[Note]) -> dict[str, Tool]:
    functions = []
    for tool in tools:
        if tool.type is None or tool.type == "custom":
            functions.append(function_tool(tool.name, tool.description, tool.input_schema, tool.strict))
        else:
            notes.append(vendor_tool_note(tool.type))
    return read_tools(functions) or {}


def _read_thinking(thinking: _Thinking, notes: list[Note]) -> bool | None:
    if thinking.budget_tokens:
        notes += ignored_notes(["thinking.budget_tokens"])
    if thinking.display == "omitted":
        notes += ignored_notes(["thinking.display"])
    return _THINKING.get(thinking.type)


def _ends_in_begun_answer(messages: Sequence[Message]) -> bool:
    return bool(messages) and messages[-1].role is Role.ASSISTANT and not messages[-1].calls
