"""Reading a Responses request."""

from dataclasses import dataclass

from toolwire.delivery.handback import ArgumentRules, Carrier
from toolwire.errors import InputError
from toolwire.gateway.apis.openai.request import LABELS, thinking_for
from toolwire.gateway.apis.reading import ApiRequest, CommonFields, Count, convert, ignored_notes, other_fields
from toolwire.gateway.apis.responses.choice import read_choice
from toolwire.gateway.apis.responses.history import ItemReader
from toolwire.gateway.apis.responses.options import Options
from toolwire.gateway.apis.responses.tools import ResponsesToolbox
from toolwire.generation.request import GenerationRequest
from toolwire.json_text import Json
from toolwire.messages.message import Message, Role

_LABELS = LABELS | {"client_metadata", "stream_options", "access_programs", "storage_routing"}
_REFUSED = {
    "conversation": "Use `previous_response_id`, or send the whole conversation in `input`.",
    "prompt": "Send the prompt's text as `instructions`.",
    "background": "Set it to false.",
}
_INCLUDE_SEALED = "reasoning.encrypted_content"


class Fields(CommonFields, kw_only=True):
    input: str | list[Json] | None = None
    instructions: str | None = None
    tools: list[Json] | None = None
    tool_choice: str | Json | None = None
    parallel_tool_calls: bool | None = None
    max_output_tokens: Count | None = None
    reasoning: Json | None = None
    text: Json | None = None
    include: list[str] | None = None
    truncation: str | None = None
    store: bool | None = None

    # These are only echoed. What the previous response stands for is already in `input`.
    previous_response_id: str | None = None
    metadata: Json | None = None
    safety_identifier: str | None = None
    prompt_cache_key: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class ResponsesRequest(ApiRequest):
    fields: Fields
    options: Options
    toolbox: ResponsesToolbox
    store: bool
    seals_reasoning: bool


def read_request(body: Json) -> ResponsesRequest:
    for name, advice in _REFUSED.items():
        if body.get(name):
            raise InputError(f"`{name}` is not supported. {advice}")
    fields = convert(body, Fields)
    notes = ignored_notes(_ignored_names(body, fields))
    options = Options(notes)
    options.update(body)
    toolbox = ResponsesToolbox(notes)
    toolbox.declare(fields.tools or [], "tools")
    messages = _read_conversation(fields, ItemReader(toolbox, options, notes))
    choice = read_choice(fields.tool_choice, toolbox, parallel=fields.parallel_tool_calls is not False)
    tools, choice = toolbox.finish(choice)
    generation = GenerationRequest(
        messages=messages,
        tools=tools,
        loaded_tools=toolbox.loaded,
        tool_choice=choice,
        response_schema=options.format.response_schema(),
        lenient_response=options.format.is_lenient,
        thinking=thinking_for(options.effort),
        effort=options.effort,
        thinking_budget=fields.thinking_budget,
        template_options=fields.chat_template_kwargs or {},
        max_tokens=fields.max_output_tokens,
        sampling=fields.sampling,
        repair=fields.extension.repair,
        resample=fields.extension.resample,
        hand_back_cut=_hands_back_cut(body, fields),
        argument_rules=ArgumentRules(Carrier.TEXT, unchecked=toolbox.not_functions()),
        token_wishes=fields.extension.token_wishes,
        wants_raw=fields.extension.raw,
        notes=list(dict.fromkeys(notes)),
    )
    return ResponsesRequest(
        generation=generation,
        model=fields.model,
        stream=bool(fields.stream),
        fields=fields,
        options=options,
        toolbox=toolbox,
        store=fields.store is not False,
        seals_reasoning=_INCLUDE_SEALED in (fields.include or ()),
    )


def _read_conversation(fields: Fields, history: ItemReader) -> list[Message]:
    if fields.input is None and not fields.instructions:
        raise InputError("The request needs `input` or `instructions`.")
    instructions = [Message.of(Role.SYSTEM, fields.instructions)] if fields.instructions else []
    if isinstance(fields.input, str):
        return [*instructions, Message.of(Role.USER, fields.input)]
    return [*instructions, *history.read(fields.input or [])]


def _ignored_names(body: Json, fields: Fields) -> list[str]:
    """A field that is false or empty, such as `background`, asks for what happens anyway."""
    names = [name for name, value in other_fields(body, fields, _LABELS).items() if value]
    if fields.truncation == "auto":
        names.append("truncation")
    return names + [f"include: {name}" for name in fields.include or () if name != _INCLUDE_SEALED]


def _hands_back_cut(body: Json, fields: Fields) -> bool:
    """Codex exits at `response.incomplete`, and has no setting for a request's fields. So it is known by its labels."""
    if fields.extension.hand_back_cut is not None:
        return fields.extension.hand_back_cut
    labels = body.get("client_metadata")
    return isinstance(labels, dict) and any(name.startswith("x-codex-") for name in labels)
