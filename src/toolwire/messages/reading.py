"""Messages in the shape of Chat Completions, and the content parts that every API spells much alike."""

from collections.abc import Iterable, Mapping
from typing import Any

from toolwire import json_text
from toolwire.errors import InputError
from toolwire.json_text import Json
from toolwire.messages.data import copy_data
from toolwire.messages.message import STANDARD_ROLES, Message, Role
from toolwire.messages.parts import Content, Media, Part, PastCall, Reasoning

REASONING_KEYS = ("reasoning_content", "thinking", "reasoning")

_READ_KEYS = frozenset({"role", "content", "tool_calls", "tool_call_id", "function_call", *REASONING_KEYS})
_ROLES = {role.value: role for role in Role} | {"function": Role.TOOL}  # With `function_call`, the older spelling.
_MEDIA = ("image", "audio", "video", "file", "document", "resource")


def read_messages(messages: Iterable[Any]) -> list[Message]:
    """From dicts, or from an SDK's objects."""
    if isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Iterable):
        raise InputError("messages must be a list of objects with a role and content.")
    return [_read_message(copy_data(given), f"messages[{index}]") for index, given in enumerate(messages)]


def read_content(content: object, role: Role, where: str) -> list[Part]:
    """Text, or a list of parts. A tool's result may hold anything, since refusing it would end the conversation."""
    if content is None:
        return []
    if isinstance(content, str):
        return [Content(content)]
    if isinstance(content, list) and all(map(_is_part, content)):
        return [Content(part) if isinstance(part, str) else _read_part(part, role, where) for part in content]
    if role is Role.TOOL:
        return [Content(json_text.dumps(content))]
    raise InputError(f"{where}.content must be text, or a list of parts that each have a type.")


def kind_of(type: str) -> str:
    """A part's type without what each API adds to it: `input_image` and `image_url` are both `image`."""
    return type[:40].removeprefix("input_").removeprefix("output_").removesuffix("_url")


def is_media(kind: str) -> bool:
    return any(medium in kind for medium in _MEDIA)


def _is_part(value: object) -> bool:
    return isinstance(value, str) or (isinstance(value, dict) and "type" in value)


def _read_part(part: Json, role: Role, where: str) -> Part:
    kind = kind_of(str(part["type"]))
    if kind in ("thinking", "reasoning") and role is Role.ASSISTANT:
        thought = part.get(kind, part.get("text"))
        if isinstance(thought, str):
            return Reasoning(thought)
    for key in ("text", "refusal"):
        if isinstance(part.get(key), str):
            return Content(part[key])
    if role is Role.TOOL:
        return Media(kind) if is_media(kind) else Content(json_text.dumps(part))
    if kind.endswith("text"):
        raise InputError(f"{where} has a text part without `text`.")
    raise InputError(f"{where} holds content of type {kind!r}, which toolwire cannot show here. Remove it.")


def _read_message(data: Any, where: str) -> Message:
    if not isinstance(data, dict):
        raise InputError(f"{where} must be an object with a role and content.")
    role = _ROLES.get(str(data.get("role")))
    if role is None:
        known = ", ".join(STANDARD_ROLES)
        raise InputError(f"{where}.role is {str(data.get('role'))[:40]!r}. It must be one of: {known}.")
    content = data.get("content")
    if not content and data.get("refusal"):
        content = data["refusal"]
    parts = read_content(content, role, where)
    if role is Role.ASSISTANT:
        parts = [*_with_reasoning(data, parts, where), *_read_calls(data, where)]
    elif data.get("tool_calls"):
        raise InputError(f"{where} has tool_calls, which only an assistant's message may have.")
    extra = {key: value for key, value in data.items() if key not in _READ_KEYS and value is not None}
    return Message(role, tuple(parts), str(data.get("tool_call_id") or ""), extra)


def _with_reasoning(data: Json, parts: list[Part], where: str) -> list[Part]:
    """Some clients send the same reasoning both in a field and as a part, so the field replaces the part."""
    reasoning = next((data[key] for key in REASONING_KEYS if data.get(key)), None)
    if reasoning is None:
        return parts
    if not isinstance(reasoning, str):
        raise InputError(f"The reasoning of {where} must be text.")
    return [Reasoning(reasoning), *(part for part in parts if not isinstance(part, Reasoning))]


def _read_calls(data: Json, where: str) -> list[PastCall]:
    calls = data.get("tool_calls") or []
    if not calls and data.get("function_call"):
        calls = [data["function_call"]]
    if not isinstance(calls, list):
        raise InputError(f"{where}.tool_calls must be a list.")
    return [_read_call(call, f"{where}.tool_calls[{index}]") for index, call in enumerate(calls)]


def _read_call(data: Any, where: str) -> PastCall:
    function = data.get("function", data) if isinstance(data, dict) else None
    if not isinstance(function, dict) or not isinstance(function.get("name"), str) or not function["name"]:
        raise InputError(f"{where} needs a function with a name.")
    arguments = function.get("arguments")
    if arguments is None:
        arguments = {}
    elif not isinstance(arguments, str | dict):
        arguments = json_text.dumps(arguments)
    return PastCall(str(data.get("id") or ""), function["name"], arguments)
