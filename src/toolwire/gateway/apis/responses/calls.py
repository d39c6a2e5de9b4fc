"""From the arguments that a model wrote to what a call's item holds, for the tools that are not functions.

A client runs such an item unchecked. So one is written only for a whole call whose arguments fit.
"""

import msgspec

from toolwire.delivery.handback import MALFORMED, stand_in
from toolwire.errors import InputError
from toolwire.gateway.apis.openai.custom import ONLY_INPUT, custom_input
from toolwire.gateway.apis.responses.builtin import BUILTIN_CALLS
from toolwire.gateway.apis.responses.definitions import CallType
from toolwire.gateway.apis.responses.request import ResponsesRequest
from toolwire.generation.result import TurnPart
from toolwire.json_text import Json
from toolwire.messages.parts import ToolCall


def call_payload(call_type: CallType, arguments: str) -> Json:
    """Raises an `InputError` that tells the model what is wrong."""
    try:
        members = msgspec.json.decode(arguments, type=Json)
    except (ValueError, msgspec.DecodeError, RecursionError):  # A number too long, or half of a surrogate pair.
        raise InputError("Its arguments hold a value that cannot be read.") from None
    if builtin := BUILTIN_CALLS.get(call_type):
        return {builtin.field: builtin.to_field(members)}
    if call_type is CallType.SEARCH:
        return {"arguments": members}
    text = custom_input(arguments)
    if text is None:
        raise InputError(ONLY_INPUT)
    return {"input": text}


def deliverable(part: TurnPart, request: ResponsesRequest) -> TurnPart:
    """The part itself, or a function call that no client can run in place of a call that has no item."""
    if not isinstance(part, ToolCall):
        return part
    call_type = request.toolbox.find(part.name).call_type
    if call_type is CallType.FUNCTION:
        return part
    try:
        call_payload(call_type, part.arguments)
    except InputError as reason:
        generation = request.generation
        return stand_in(part.name, generation.tools, generation.argument_rules, f"{MALFORMED} {reason}")
    return part
