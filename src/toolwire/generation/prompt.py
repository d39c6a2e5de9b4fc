"""The prompt that a request becomes. `toolwire render` prints it, so nothing here needs an engine."""

import json
from collections.abc import Mapping
from dataclasses import replace

from toolwire.engines.base import ImageInput
from toolwire.errors import InputError
from toolwire.generation.media import with_fitting_media
from toolwire.generation.request import GenerationRequest
from toolwire.json_text import Json
from toolwire.messages.images import MEDIA_TYPES
from toolwire.messages.message import Message, Note
from toolwire.messages.tools import Tool
from toolwire.model.model import Model
from toolwire.model.prompt.plain import plain_conversation
from toolwire.model.prompt.prompt import Prompt
from toolwire.model.template.capabilities import RESPONSE_FORMAT, Capabilities
from toolwire.model.template.renderer import Rejected

_ANSWER_RULE = "Give your final answer as JSON that fits this schema, with no other text round it:\n"
_ANY_IMAGE = ImageInput(MEDIA_TYPES)


def render_prompt(
    request: GenerationRequest,
    model: Model,
    *,
    hide_tools: bool = False,
    image_input: ImageInput = _ANY_IMAGE,
    with_ids: bool = False,
) -> Prompt:
    check_conversation(request)
    tools = None if hide_tools else _listed_tools(request) or None
    capabilities = model.capabilities(with_tools=tools is not None)
    notes: list[Note] = []
    messages = with_fitting_media(request.messages, capabilities, image_input, notes)
    conversation = _conversation(replace(request, messages=messages), capabilities)
    try:
        prompt = model.prompt(
            conversation,
            tools,
            thinking=request.thinking,
            effort=request.effort,
            options=_template_options(request, capabilities),
            image_markers=image_input.markers,
            with_ids=with_ids,
        )
    except Rejected:
        if not any(message.has_images for message in messages):
            raise
        no_images = ImageInput(lack="the chat template cannot show the images of this conversation")
        return render_prompt(request, model, hide_tools=hide_tools, image_input=no_images, with_ids=with_ids)
    prompt.notes = [*dict.fromkeys(notes), *prompt.notes]
    prompt.roles = [message.role for message in conversation]
    return prompt


def check_conversation(request: GenerationRequest) -> None:
    if not request.messages:
        raise InputError("The request has no messages.")
    if request.continues and request.messages[-1].calls:
        raise InputError("A message with tool calls cannot be continued. Send their results after it.")
    if request.continues and request.response_schema is not None:
        raise InputError("A response format needs an answer from its start. End the messages with the user's turn.")


def _listed_tools(request: GenerationRequest) -> Mapping[str, Tool]:
    """With an empty list a template would not say how to call a tool, so then the loaded ones are listed too."""
    listed = {name: tool for name, tool in request.tools.items() if name not in request.loaded_tools}
    return listed or request.tools


def _template_options(request: GenerationRequest, capabilities: Capabilities) -> Json:
    switched = capabilities.thinking.options(request.thinking, request.effort, notes=[])
    defaults = {name: value for name, value in request.default_options.items() if name not in switched}
    continuing = {"continue_final_message": True} if request.continues else {}
    return defaults | request.template_options | continuing


def _conversation(request: GenerationRequest, capabilities: Capabilities) -> list[Message]:
    """A grammar keeps the model to the answer's schema, but does not tell it what the fields mean."""
    schema = request.response_schema
    if schema and capabilities.response_format:
        return plain_conversation(request.messages, capabilities, extra={RESPONSE_FORMAT: schema})
    rule = "" if schema is None else _ANSWER_RULE + json.dumps(schema, ensure_ascii=False)
    return plain_conversation(request.messages, capabilities, rule)
