"""A past call's arguments as an object or as text, whichever way they came."""

from toolwire import json_text
from toolwire.errors import InputError
from toolwire.json_text import Json
from toolwire.messages.data import copy_data
from toolwire.messages.parts import PastCall
from toolwire.model.template import traced


def is_well_formed(call: PastCall) -> bool:
    """False if they came as text that is not a JSON object."""
    return not isinstance(call.arguments, str) or _decoded(call.arguments) is not None


def arguments_object(call: PastCall) -> Json:
    if not isinstance(call.arguments, str):
        return call.arguments
    decoded = _decoded(call.arguments)
    if decoded is None:
        return {"invalid_arguments": call.arguments}
    arguments: Json = traced.map_text(decoded, traced.like(call.arguments))
    return arguments


def arguments_text(call: PastCall) -> str:
    """Always a JSON object, and as the client spelled it where that is one."""
    if isinstance(call.arguments, str) and is_well_formed(call):
        return call.arguments
    text: str = traced.derive(json_text.dumps, arguments_object(call))
    return text


def _decoded(text: str) -> Json | None:
    try:
        decoded: Json = copy_data(json_text.load_object(traced.exact(text)))  # The copy holds it to our limits.
    except (ValueError, RecursionError, InputError):
        return None
    return decoded
