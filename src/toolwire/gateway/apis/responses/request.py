"""Reading a Responses request: a flat list of items becomes messages."""

import base64
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from toolwire.errors import InputError
from toolwire.gateway.apis import openai
from toolwire.gateway.apis.reading import Common, Count, Part, convert, function_call, ignored, other_fields, text_of
from toolwire.gateway.apis.responses.tools import SEARCH, Toolbox, flat_name
from toolwire.gateway.request import Json, Request

_SEND_HISTORY = "Set `store` to false and send the whole conversation in `input`."
_REFUSED = {
    "previous_response_id": f"Leave it out. {_SEND_HISTORY}",
    "conversation": f"Leave it out. {_SEND_HISTORY}",
    "prompt": "Send the prompt's text as `instructions`.",
    "background": "Set it to false.",
}
_SEALED = "toolwire:"
ENCRYPTED = "reasoning.encrypted_content"


class _Item(Struct):
    type: str | None = None
    id: str | None = None
    role: Literal["system", "developer", "user", "assistant"] | None = None
    content: str | list[Part] | None = None
    summary: list[Part] | None = None
    encrypted_content: str | None = None
    call_id: str | None = None
    name: str = ""
    namespace: str | None = None
    arguments: str | Json | None = None
    input: str = ""
    output: str | list[Part] | None = None
    tools: list[Json] = []


class _Named(Struct):
    name: str
    namespace: str | None = None


class _Reasoning(Struct):
    effort: str | None = None


class _Text(Struct):
    format: openai.AnswerFormat | None = None
    verbosity: str | None = None


class Body(Common, kw_only=True):
    input: str | list[_Item]
    instructions: str | None = None
    tools: list[Json] | None = None
    tool_choice: str | Json | None = None
    parallel_tool_calls: bool | None = None
    max_output_tokens: Count | None = None
    reasoning: _Reasoning | None = None
    text: _Text | None = None
    include: list[str] | None = None
    truncation: str | None = None


def read_request(body: Json, default_model: str) -> tuple[Request, Body, Toolbox]:
    for name, advice in _REFUSED.items():
        if body.get(name):
            raise InputError(f"`{name}` is not supported, because this server stores nothing. {advice}")
    read = convert(body, Body)
    toolbox = Toolbox()
    toolbox.add(read.tools or [], "tools")
    messages: list[Json] = [{"role": "system", "content": read.instructions}] if read.instructions else []
    items = [_Item(role="user", content=read.input)] if isinstance(read.input, str) else read.input
    for at, item in enumerate(items):
        for message in _messages(item, f"input[{at}]", toolbox):
            _append(messages, message)
    text = read.text or _Text()
    effort = read.reasoning.effort if read.reasoning else None
    unread = other_fields(body, read, openai.LABELS | {"client_metadata", "stream_options"})
    unread |= {"text.verbosity": text.verbosity, "truncation": read.truncation == "auto"}
    unread |= {f"include: {name}": name != ENCRYPTED for name in read.include or ()}
    request = Request(
        **read.shared_fields(default_model),
        messages=messages,
        tools=list(toolbox.functions.values()),
        tool_choice=openai.read_tool_choice(read.tool_choice, read.parallel_tool_calls, _chosen_name),
        response_schema=text.format.response_schema() if text.format else None,
        max_tokens=read.max_output_tokens,
        thinking=openai.thinking_for(effort),
        effort=effort,
        notes=ignored(name for name, value in unread.items() if value) + toolbox.notes,
    )
    return request, read, toolbox


def seal(reasoning: str) -> str:
    """Clients that store nothing replay reasoning only if it has this opaque form. It is encoded, not encrypted."""
    return _SEALED + base64.b64encode(reasoning.encode(errors="replace")).decode()


def _unseal(sealed: str | None) -> str:
    """Another vendor's reasoning cannot be read, and reads as none."""
    if not sealed or not sealed.startswith(_SEALED):
        return ""
    try:
        return base64.b64decode(sealed.removeprefix(_SEALED)).decode()
    except ValueError:
        raise InputError("A reasoning item's `encrypted_content` is damaged. Send it back as it came.") from None


def _messages(item: _Item, where: str, toolbox: Toolbox) -> Iterator[Json]:
    match item.type or ("item_reference" if item.id and not item.role else "message"):
        case "message":
            if item.role is None or item.content is None:
                raise InputError(f"{where} needs a `role` and `content`.")
            yield {"role": item.role, "content": text_of(item.content, where)}
        case "reasoning":
            if reasoning := text_of(item.content or item.summary, where) or _unseal(item.encrypted_content):
                yield {"role": "assistant", "content": "", "reasoning_content": reasoning}
        case "function_call":
            yield _call(item, flat_name(item.name, item.namespace), item.arguments or "{}")
        case "custom_tool_call":
            yield _call(item, flat_name(item.name, item.namespace), {"input": item.input})
        case "tool_search_call":
            yield _call(item, SEARCH, item.arguments or "{}")
        case "function_call_output" | "custom_tool_call_output":
            yield _result(item, text_of(item.output, where, tool_result=True))
        case "tool_search_output":
            names = toolbox.add(item.tools, f"{where}.tools")
            yield _result(item, f"These tools are now available: {', '.join(names)}" if names else "No tool was found.")
        case "additional_tools":
            toolbox.add(item.tools, f"{where}.tools")
        case "item_reference":
            raise InputError(f"{where} is an `item_reference`, but this server stores nothing. {_SEND_HISTORY}")
        case other:
            toolbox.notes.append(f"{where} has the unsupported type {other!r} and was left out.")


def _call(item: _Item, name: str, arguments: str | Json) -> Json:
    return {"role": "assistant", "content": "", "tool_calls": [function_call(item.call_id or "", name, arguments)]}


def _result(item: _Item, text: str) -> Json:
    return {"role": "tool", "tool_call_id": item.call_id or "", "content": text}


def _append(messages: list[Json], message: Json) -> None:
    """The items of one assistant turn add up to one message."""
    if not (messages and messages[-1]["role"] == message["role"] == "assistant"):
        messages.append(message)
        return
    turn = messages[-1]
    for key in ("reasoning_content", "content"):
        if message.get(key):
            turn[key] = "\n".join(filter(None, (turn.get(key), message[key])))
    if "tool_calls" in message:
        turn.setdefault("tool_calls", []).extend(message["tool_calls"])


def _chosen_name(choice: Json) -> str:
    named = convert(choice, _Named, "tool_choice")
    return flat_name(named.name, named.namespace)
