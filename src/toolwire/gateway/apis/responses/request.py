"""Reading a Responses request."""

from dataclasses import dataclass

from msgspec import Struct

from toolwire.delivery.handback import ArgumentRules, Carrier
from toolwire.errors import InputError
from toolwire.gateway.apis.openai.request import LABELS, ResponseFormat, checked_choice, thinking_for
from toolwire.gateway.apis.reading import ApiRequest, CommonFields, Count, convert, ignored_notes, other_fields
from toolwire.gateway.apis.responses.history import SEND_HISTORY, InputItem, read_history
from toolwire.gateway.apis.responses.tools import Toolbox, flat_name
from toolwire.generation.request import GenerationRequest
from toolwire.json_text import Json
from toolwire.messages.choice import read_tool_choice
from toolwire.messages.message import Message, Note, Role

_LABELS = LABELS | {"client_metadata", "stream_options"}
_REFUSED = {
    "previous_response_id": f"Leave it out. {SEND_HISTORY}",
    "conversation": f"Leave it out. {SEND_HISTORY}",
    "prompt": "Send the prompt's text as `instructions`.",
    "background": "Set it to false.",
}
_INCLUDE_SEALED = "reasoning.encrypted_content"


@dataclass(frozen=True, slots=True, kw_only=True)
class ResponsesRequest(ApiRequest):
    toolbox: Toolbox
    seals_reasoning: bool
    echo: Json  # The fields that a response repeats.


class _ChosenTool(Struct):
    name: str
    namespace: str | None = None


class _ReasoningOptions(Struct):
    effort: str | None = None


class _TextOptions(Struct):
    format: ResponseFormat | None = None
    verbosity: str | None = None


class _Body(CommonFields, kw_only=True):
    input: str | list[InputItem]
    instructions: str | None = None
    tools: list[Json] | None = None
    tool_choice: str | Json | None = None
    parallel_tool_calls: bool | None = None
    max_output_tokens: Count | None = None
    reasoning: _ReasoningOptions | None = None
    text: _TextOptions | None = None
    include: list[str] | None = None
    truncation: str | None = None


def read_request(body: Json) -> ResponsesRequest:
    for name, advice in _REFUSED.items():
        if body.get(name):
            raise InputError(f"`{name}` is not supported, because this server stores nothing. {advice}")
    fields = convert(body, _Body)
    notes = ignored_notes(_ignored_names(body, fields))
    toolbox = Toolbox(notes)
    toolbox.add(fields.tools or [], "tools")
    messages = _read_conversation(fields, toolbox, notes)
    effort = fields.reasoning.effort if fields.reasoning else None
    parallel = fields.parallel_tool_calls is not False
    generation = GenerationRequest(
        messages=messages,
        tools=toolbox.functions(),
        tool_choice=read_tool_choice(checked_choice(fields.tool_choice), parallel=parallel, name_of=_chosen_name),
        response_schema=fields.text.format.response_schema() if fields.text and fields.text.format else None,
        thinking=thinking_for(effort),
        effort=effort,
        template_options=fields.chat_template_kwargs or {},
        max_tokens=fields.max_output_tokens,
        sampling=fields.sampling,
        repair=fields.extension.repair,
        resample=fields.extension.resample,
        argument_rules=ArgumentRules(Carrier.TEXT, unchecked=toolbox.not_functions()),
        wants_raw=fields.extension.raw,
        notes=notes,
    )
    return ResponsesRequest(
        generation=generation,
        model=fields.model,
        stream=bool(fields.stream),
        toolbox=toolbox,
        seals_reasoning=_INCLUDE_SEALED in (fields.include or ()),
        echo=_echo(body, fields),
    )


def _read_conversation(fields: _Body, toolbox: Toolbox, notes: list[Note]) -> list[Message]:
    instructions = [Message.of(Role.SYSTEM, fields.instructions)] if fields.instructions else []
    if isinstance(fields.input, str):
        return [*instructions, Message.of(Role.USER, fields.input)]
    return [*instructions, *read_history(fields.input, toolbox, notes)]


def _ignored_names(body: Json, fields: _Body) -> list[str]:
    """A field that is false or empty, such as `store`, asks for what happens anyway."""
    names = [name for name, value in other_fields(body, fields, _LABELS).items() if value]
    if fields.text and fields.text.verbosity:
        names.append("text.verbosity")
    if fields.truncation == "auto":
        names.append("truncation")
    return names + [f"include: {name}" for name in dict.fromkeys(fields.include or ()) if name != _INCLUDE_SEALED]


def _chosen_name(choice: object) -> str:
    tool = convert(choice, _ChosenTool, "tool_choice")
    return flat_name(tool.name, tool.namespace)


def _echo(body: Json, fields: _Body) -> Json:
    return {
        "instructions": fields.instructions,
        "tools": fields.tools or [],
        "tool_choice": fields.tool_choice or "auto",
        "parallel_tool_calls": fields.parallel_tool_calls is not False,
        "max_output_tokens": fields.max_output_tokens,
        "temperature": fields.temperature,
        "top_p": fields.top_p,
        "metadata": body.get("metadata") or {},
        "store": False,
    }
