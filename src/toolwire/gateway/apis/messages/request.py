"""Reading a Messages request."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from toolwire.gateway.apis.content import ContentPart
from toolwire.gateway.apis.messages.history import BlockMessage, BlockReader
from toolwire.gateway.apis.messages.tools import MessagesToolbox, ToolDefinition
from toolwire.gateway.apis.reading import (
    THINKING_TYPES,
    ApiRequest,
    CommonFields,
    CountOrZero,
    Stops,
    convert,
    ignored_notes,
    other_fields,
    read_budget,
)
from toolwire.gateway.failures import Failure, FailureCode
from toolwire.generation.request import GenerationRequest
from toolwire.json_text import Json
from toolwire.messages.choice import ToolChoice, read_tool_choice
from toolwire.messages.message import Message, Note, Role

_LABELS = frozenset({"metadata", "service_tier", "cache_control"})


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
    task_budget: Json | None = None


class _Body(CommonFields, kw_only=True):
    messages: list[BlockMessage]
    system: str | list[ContentPart] | None = None
    tools: list[ToolDefinition] | None = None
    tool_choice: _ToolChoice | None = None
    max_tokens: CountOrZero | None = None
    stop_sequences: Stops | None = None
    thinking: _Thinking | None = None
    output_config: _OutputConfig | None = None
    output_format: _OutputFormat | None = None  # The older place of `output_config.format`.


def read_request(body: Json) -> ApiRequest:
    if body.get("thread"):
        refusal = (
            "`thread` is not supported, because this server stores no messages. Leave it out and send all `messages`."
        )
        raise Failure(FailureCode.THREAD_UNSUPPORTED_REQUEST, refusal)
    fields = convert(body, _Body)
    notes = ignored_notes(other_fields(body, fields, _LABELS))
    choice = (fields.tool_choice or _ToolChoice()).read()
    toolbox = MessagesToolbox(fields.tools or [], choice, notes)
    messages = BlockReader(toolbox, notes).read(fields.system, fields.messages)
    thinking = fields.thinking or _Thinking()
    config = fields.output_config or _OutputConfig()
    if config.task_budget:
        notes += ignored_notes(["output_config.task_budget"])
    output_format = config.format or fields.output_format
    generation = GenerationRequest(
        messages=messages,
        tools=toolbox.finish(),
        loaded_tools=toolbox.loaded,
        tool_choice=choice,
        response_schema=output_format.schema if output_format else None,
        thinking=_read_thinking(thinking, notes),
        thinking_budget=read_budget(fields.thinking_budget, thinking.budget_tokens),
        effort=_read_effort(fields),
        template_options=fields.chat_template_kwargs or {},
        continues=_ends_in_begun_answer(messages),
        max_tokens=fields.max_tokens,
        sampling=fields.sampling,
        stop=fields.stop_sequences or (),
        repair=fields.extension.repair,
        resample=fields.extension.resample,
        hand_back_cut=bool(fields.extension.hand_back_cut),
        token_wishes=fields.extension.token_wishes,
        wants_raw=fields.extension.raw,
        notes=notes,
    )
    return ApiRequest(generation=generation, model=fields.model, stream=bool(fields.stream))


def _read_thinking(thinking: _Thinking, notes: list[Note]) -> bool | None:
    if thinking.display not in (None, "summarized"):
        notes += ignored_notes(["thinking.display"])
    if thinking.type != "adaptive" and thinking.type not in THINKING_TYPES:
        notes += ignored_notes(["thinking.type"])
    return THINKING_TYPES.get(thinking.type)


def _read_effort(fields: _Body) -> str | None:
    """A system message may change it from there on."""
    changes = (message.output_config.effort for message in reversed(fields.messages) if message.output_config)
    return next(filter(None, changes), fields.output_config.effort if fields.output_config else None)


def _ends_in_begun_answer(messages: Sequence[Message]) -> bool:
    return bool(messages) and messages[-1].role is Role.ASSISTANT and not messages[-1].calls
