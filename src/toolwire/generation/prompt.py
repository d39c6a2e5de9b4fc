"""The prompt that a request becomes. `toolwire render` prints it, so nothing here knows an engine."""

import json
from dataclasses import replace
from itertools import takewhile

from toolwire.errors import InputError
from toolwire.generation.request import GenerationRequest
from toolwire.messages.message import INSTRUCTION_ROLES, Message, Role
from toolwire.messages.parts import Content, Reasoning
from toolwire.model.model import Model
from toolwire.model.prompt.prompt import Prompt

_ANSWER_RULE = "Give your final answer as JSON that fits this schema, with no other text round it:\n"


def render_prompt(request: GenerationRequest, model: Model, *, hide_tools: bool = False) -> Prompt:
    check_conversation(request)
    options = request.template_options
    if request.continues:
        options = options | {"continue_final_message": True}
    return model.prompt(
        _conversation(request),
        None if hide_tools else request.tools or None,
        thinking=request.thinking,
        effort=request.effort,
        options=options,
    )


def check_conversation(request: GenerationRequest) -> None:
    if not request.messages:
        raise InputError("The request has no messages.")
    if request.continues and request.messages[-1].calls:
        raise InputError("A message with tool calls cannot be continued. Send their results after it.")
    if request.continues and request.response_schema is not None:
        raise InputError("A response format needs an answer from its start. End the messages with the user's turn.")


def _conversation(request: GenerationRequest) -> list[Message]:
    """The opening instructions become one system message. Later ones keep their place, and so the cached prefix."""
    opening = list(takewhile(lambda message: message.role in INSTRUCTION_ROLES, request.messages))
    rest = [_plain(message) for message in request.messages[len(opening) :]]
    instructions = [message.text() for message in opening]
    if request.response_schema is not None:
        # A grammar keeps the model to the schema, but does not tell it what the fields mean.
        instructions.append(_ANSWER_RULE + json.dumps(request.response_schema, ensure_ascii=False))
    if not instructions:
        return rest
    return [Message.of(Role.SYSTEM, "\n\n".join(instructions)), *rest]


def _plain(message: Message) -> Message:
    """With a standard role and exactly one text, so that the prompt does not depend on the API that it came through.

    A client's parts are separate blocks, such as a reminder and a question. Many templates would run them together, so
    they are joined here, each on its own line.
    """
    role = Role.SYSTEM if message.role is Role.DEVELOPER else message.role
    if role is message.role and len(message.parts) == 1 and isinstance(message.parts[0], Content):
        return message
    reasoning = (part for part in message.parts if isinstance(part, Reasoning))
    return replace(message, role=role, parts=(*reasoning, Content(message.text("\n")), *message.calls))
