"""Reading a Chat Completions conversation."""

from typing import Any, Literal

from msgspec import Struct

from toolwire.errors import InputError
from toolwire.gateway.apis.content import ContentPart, read_parts
from toolwire.gateway.apis.openai.custom import INPUT
from toolwire.gateway.apis.reading import convert, ignored_notes, past_call
from toolwire.json_text import Json
from toolwire.messages.message import Message, Note, Role
from toolwire.messages.parts import Content, Part, PastCall, Reasoning

_ROLES = {role.value: role for role in Role} | {"function": Role.TOOL}


class _Function(Struct):
    name: str
    arguments: str | Json | None = None


class _CustomCall(Struct):
    name: str
    input: str = ""


class _Call(Struct):
    function: _Function | None = None
    custom: _CustomCall | None = None
    id: str | None = None


class ChatMessage(Struct):
    """Only these keys are read. SDKs send back others, and a template might take one for its own."""

    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[ContentPart] | None = None
    name: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    tool_calls: list[_Call] | None = None
    tool_call_id: str | None = None
    # Older or rarer spellings. Clients also put other things under these names, which are passed over.
    thinking: Any = None
    refusal: Any = None
    function_call: Any = None
    audio: Any = None


def read_history(sent: list[ChatMessage], notes: list[Note]) -> list[Message]:
    notes += ignored_notes(f"messages[{index}].audio" for index, message in enumerate(sent) if message.audio)
    return [_read_message(message, f"messages[{index}]") for index, message in enumerate(sent)]


def _read_message(sent: ChatMessage, where: str) -> Message:
    role = _ROLES[sent.role]
    if sent.content is None and sent.role not in ("assistant", "function"):
        raise InputError(f"{where} has no `content`.")
    if sent.tool_calls and sent.role in ("user", "tool", "function"):
        raise InputError(f"{where} has tool_calls, which only an assistant's message may have.")
    parts = _read_answer(sent, where) if sent.role == "assistant" else read_parts(sent.content, role, where)
    return Message(role, parts, sent.tool_call_id or "", {"name": sent.name} if sent.name else {})


def _read_answer(sent: ChatMessage, where: str) -> tuple[Part, ...]:
    parts: list[Part] = []
    reasoning = sent.reasoning_content or sent.reasoning or sent.thinking
    if reasoning and isinstance(reasoning, str):
        parts.append(Reasoning(reasoning))
    refusal = sent.refusal if isinstance(sent.refusal, str) else ""
    if sent.content or not refusal:
        parts += read_parts(sent.content, Role.ASSISTANT, where)
    if refusal:
        parts.append(Content(refusal))
    for call in _all_calls(sent, where):
        parts.append(_read_call(call, where))
    return tuple(parts)


def _all_calls(sent: ChatMessage, where: str) -> list[_Call]:
    """Some clients repeat one of the calls in the older field."""
    calls = sent.tool_calls or []
    if not isinstance(sent.function_call, dict) or not sent.function_call.get("name"):
        return calls
    older = convert(sent.function_call, _Function, f"{where}.function_call")
    is_repeated = any(call.function and call.function.name == older.name for call in calls)
    return calls if is_repeated else [*calls, _Call(older)]


def _read_call(call: _Call, where: str) -> PastCall:
    if call.function:
        return past_call(call.id or "", call.function.name, call.function.arguments or "{}", where)
    if call.custom:
        return past_call(call.id or "", call.custom.name, {INPUT: call.custom.input}, where)
    raise InputError(f"{where} has a call with neither a `function` nor a `custom`.")
