"""OpenAI-style history, checked and put in one order, before any template is considered."""

from collections import deque
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from toolwire.errors import InputError
from toolwire.model.data import dumps, plain, read_object

REASONING_KEYS = ("reasoning_content", "thinking", "reasoning")
_ROLES = ("system", "developer", "user", "assistant", "tool")
_READ_KEYS = frozenset({"role", "content", "tool_calls", "tool_call_id", "function_call", *REASONING_KEYS})
_TEXT_PARTS = {"text": "text", "input_text": "text", "output_text": "text", "refusal": "refusal"}
_MEDIA = ("image", "audio", "video", "file", "document", "resource")
NO_RESULT = "[no result]"


@dataclass(eq=False)
class Call:
    id: str
    name: str
    arguments: dict[str, Any] | None  # None if `text` is not a JSON object.
    text: str | None = None  # The arguments as the client spelled them, if it sent text.
    result: "Message | None" = None


@dataclass
class Message:
    role: str
    text: str = ""
    reasoning: str = ""
    calls: list[Call] = field(default_factory=list)
    answers: Call | None = None  # The call that a tool result belongs to.
    extra: dict[str, Any] = field(default_factory=dict)  # Keys that only the template may know, such as `name`.
    blank: bool = False  # The content came as "", not as null.


class _Unanswered:
    """Finds the call that a result belongs to."""

    def __init__(self) -> None:
        self._by_id: dict[str, deque[Call]] = {}
        self._latest: deque[Call] = deque()

    def add(self, calls: list[Call]) -> None:
        # Clients reuse ids from turn to turn, and a result belongs to the latest turn that has its id.
        self._by_id |= {call.id: deque() for call in calls}
        for call in calls:
            self._by_id[call.id].append(call)
        self._latest = deque(calls) if calls else self._latest

    def claim(self, id: str) -> Call | None:
        """Where either side has no id, order decides."""
        for queue in (self._by_id.get(id), self._by_id.get("")) if id else (self._latest,):
            while queue:
                if (call := queue.popleft()).result is None:
                    return call
        return None


def read_conversation(
    messages: Iterable[Any], joiner: str, notes: list[str], own_roles: Collection[str] = ()
) -> list[Message]:
    """Each call's results follow it, in the calls' order.

    `joiner` goes between the text parts of one message. `own_roles` are those that only the template knows.
    """
    if isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Iterable):
        raise InputError("messages must be a list of objects with a role and content.")
    turns, unanswered = [], _Unanswered()
    for number, given in enumerate(messages):
        where, data = f"messages[{number}]", plain(given)
        message = _read_message(data, where, joiner, notes, own_roles)
        if message.role == "tool":
            id = str(data.get("tool_call_id") or "")
            if call := unanswered.claim(id):
                call.result, message.answers = message, call
                continue
            notes.append(f"{where} answers no earlier call, so it is shown as a user's message.")
            message = Message("user", f"Result of the tool call {id}".rstrip() + f":\n{message.text}")
        unanswered.add(message.calls)
        turns.append(message)
    if not turns:
        raise InputError("messages is empty. Give at least one message.")
    return [each for turn in turns for each in (turn, *_results(turn.calls, notes))]


def _results(calls: list[Call], notes: list[str]) -> list[Message]:
    """Most templates pair results with calls by position, so a gap would give a result to the wrong call."""
    last = max((number for number, call in enumerate(calls) if call.result), default=0)
    for call in calls[:last]:
        if call.result is None:
            call.result = Message("tool", NO_RESULT, answers=call)
            notes.append(f"A past call to {call.name[:80]!r} has no result, so {NO_RESULT} stands in its place.")
    return [call.result for call in calls if call.result]


def _read_message(data: Any, where: str, joiner: str, notes: list[str], own_roles: Collection[str]) -> Message:
    if not isinstance(data, dict):
        raise InputError(f"{where} must be an object with a role and content.")
    role = "tool" if data.get("role") == "function" else data.get("role")  # With `function_call`, the older spelling.
    if not isinstance(role, str) or not (role in _ROLES or role in own_roles):
        known = ", ".join([*_ROLES, *own_roles])
        raise InputError(f"{where}.role is {str(role)[:40]!r}. It must be one of: {known}.")
    extra = {key: value for key, value in data.items() if key not in _READ_KEYS and value is not None}
    message = Message(role, extra=extra, blank=data.get("content") == "")
    _read_content(message, data.get("content") or data.get("refusal") or data.get("content"), where, joiner, notes)
    if role == "assistant":
        given = next((data[key] for key in REASONING_KEYS if data.get(key)), message.reasoning)
        calls = data.get("tool_calls") or [call for call in [data.get("function_call")] if call]
        if not isinstance(given, str):
            raise InputError(f"The reasoning of {where} must be text.")
        if not isinstance(calls, list):
            raise InputError(f"{where}.tool_calls must be a list.")
        message.reasoning = given
        message.calls = [_read_call(call, f"{where}.tool_calls[{number}]") for number, call in enumerate(calls)]
    elif data.get("tool_calls"):
        raise InputError(f"{where} has tool_calls, which only an assistant's message may have.")
    return message


def _read_content(message: Message, content: Any, where: str, joiner: str, notes: list[str]) -> None:
    if content is None or isinstance(content, str):
        message.text = content or ""
        return
    parts = isinstance(content, list) and all(isinstance(p, str) or (type(p) is dict and "type" in p) for p in content)
    if not parts:
        if message.role != "tool":
            raise InputError(f"{where}.content must be text, or a list of parts that each have a type.")
        message.text = dumps(content)
        return
    texts = []
    for part in content:
        kind = "text" if isinstance(part, str) else str(part["type"])[:40]
        text = part if isinstance(part, str) else part.get(_TEXT_PARTS.get(kind, kind), part.get("text"))
        if kind in _TEXT_PARTS and isinstance(text, str):
            texts.append(text)
        elif kind in ("thinking", "reasoning") and message.role == "assistant" and isinstance(text, str):
            message.reasoning += text
        elif message.role == "tool" and not any(medium in kind for medium in _MEDIA):
            texts.append(dumps(part))
        elif message.role == "tool":
            texts.append(f"[{kind} left out: this model reads only text]")
            notes.append(f"A part of the type {kind!r} in {where} was replaced by a note.")
        else:
            raise InputError(f"{where}.content has a part of the type {kind!r} that holds no text. Only text is read.")
    message.text = joiner.join(texts)


def _read_call(data: Any, where: str) -> Call:
    function = data.get("function", data) if isinstance(data, dict) else None
    if not isinstance(function, dict) or not isinstance(function.get("name"), str) or not function["name"]:
        raise InputError(f"{where} needs a function with a name.")
    call, given = Call(str(data.get("id") or ""), function["name"], {}), function.get("arguments")
    if isinstance(given, dict):
        call.arguments = given
    elif given is not None and (not isinstance(given, str) or given.strip()):
        call.text = given if isinstance(given, str) else dumps(given)
        call.arguments = read_object(call.text)
    return call
