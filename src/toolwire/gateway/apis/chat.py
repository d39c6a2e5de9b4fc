"""OpenAI's Chat Completions."""

import time
from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct

from toolwire.errors import InputError
from toolwire.gateway.apis import openai
from toolwire.gateway.apis.base import Api, dumps, new_id, split_frame
from toolwire.gateway.apis.reading import (
    Common,
    Count,
    Part,
    Stop,
    Stops,
    convert,
    function_call,
    ignored,
    other_fields,
    text_of,
)
from toolwire.gateway.failures import Failure
from toolwire.gateway.request import Json, Request, Result
from toolwire.messages.parts import Content, Reasoning
from toolwire.parsing.events import Arguments, CallEnd, CallStart, Event

_REFUSED = {
    "functions": "Send `tools` instead.",
    "function_call": "Send `tool_choice` instead.",
    "audio": "This server writes only text.",
}
# Unknown fields go to the engine. These must not: a completions endpoint would ignore them without a word, or their
# answer would not survive parsing. Each has the value that asks for what happens anyway.
_IGNORED: Json = {
    **dict.fromkeys(("logprobs", "top_logprobs", "store"), False),
    **dict.fromkeys(("add_generation_prompt", "include_reasoning", "separate_reasoning", "stream_reasoning"), True),
    **dict.fromkeys(("moderation", "prediction", "verbosity", "web_search_options", "chat_template", "documents")),
    **dict.fromkeys(("reasoning", "thinking", "enable_thinking", "reasoning_format")),
    "modalities": ["text"],
}


class _Function(Struct):
    name: str
    arguments: str | Json | None = None


class _Call(Struct):
    function: _Function
    id: str | None = None


class _Message(Struct):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[Part] | None = None
    name: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    tool_calls: list[_Call] | None = None
    tool_call_id: str | None = None


class _StreamOptions(Struct):
    include_usage: bool | None = None


class _Body(Common, kw_only=True):
    messages: list[_Message]
    tools: list[Json] | None = None
    tool_choice: str | Json | None = None
    parallel_tool_calls: bool | None = None
    response_format: openai.AnswerFormat | None = None
    max_tokens: Count | None = None
    max_completion_tokens: Count | None = None
    n: Annotated[int, Meta(ge=1, le=128)] | None = None
    stop: Stop | Stops | None = None
    reasoning_effort: str | None = None
    continue_final_message: bool | None = None
    stream_options: _StreamOptions | None = None


class Chat(Api):
    name = "chat"
    error = staticmethod(openai.error_body)

    def __init__(self, body: Json, default_model: str) -> None:
        read = convert(body, _Body)
        others = other_fields(body, read, openai.LABELS)
        for name, advice in _REFUSED.items():
            if others.pop(name, None):
                raise InputError(f"`{name}` is not supported. {advice}")
        if read.continue_final_message:
            others.pop("add_generation_prompt", None)  # vLLM's clients must turn it off to continue.
        self.request = Request(
            **read.shared_fields(default_model),
            messages=[_message(message, f"messages[{at}]") for at, message in enumerate(read.messages)],
            tools=[_tool(tool, f"tools[{at}]") for at, tool in enumerate(read.tools or ())],
            tool_choice=openai.read_tool_choice(read.tool_choice, read.parallel_tool_calls, _chosen_name),
            response_schema=read.response_format.response_schema() if read.response_format else None,
            n=read.n or 1,
            max_tokens=read.max_completion_tokens or read.max_tokens,
            stop=[read.stop] if isinstance(read.stop, str) else read.stop or [],
            extra={name: value for name, value in others.items() if name not in _IGNORED},
            thinking=openai.thinking_for(read.reasoning_effort),
            effort=read.reasoning_effort,
            continues=bool(read.continue_final_message),
            notes=ignored(name for name, value in others.items() if value != _IGNORED.get(name, value)),
        )
        self._include_usage = bool(read.stream_options and read.stream_options.include_usage)
        self._identity = {"id": new_id("chatcmpl-"), "created": int(time.time()), "model": self.request.model}
        self._streams: list[_Stream] = []

    def start(self, prompt_tokens: int) -> bytes:
        self._streams = [_Stream(self._identity, choice) for choice in range(self.request.n)]
        return b"".join(stream.chunk({"role": "assistant"}) for stream in self._streams)

    def write(self, choice: int, event: Event) -> bytes:
        stream = self._streams[choice]
        if type(event) is Content:
            head, tail = stream.content
            return head + dumps(event.text) + tail
        if type(event) is Arguments:
            stream.open_arguments.append(event.text)
            head, tail = stream.arguments
            return head + dumps(event.text) + tail
        if type(event) is Reasoning:
            return dumps(event.text).join(stream.reasoning)
        if type(event) is CallStart:
            return stream.start_call(event.name)
        if type(event) is CallEnd:
            stream.end_call(event.status == "complete")
        return b""

    def keep_alive(self) -> bytes:
        return b": keep-alive\n\n"

    def end(self, results: Sequence[Result]) -> bytes:
        frames = [
            stream.chunk(stream.last_delta, finish_reason=result.turn.finish_reason, **self.report(result))
            for stream, result in zip(self._streams, results, strict=True)
        ]
        if self._include_usage:
            frames.append(_chunk(self._identity, choices=[], usage=_usage(results)))
        return b"".join(frames) + b"data: [DONE]\n\n"

    def fail(self, failure: Failure) -> bytes:
        return _frame(self.error(failure))

    def whole(self, results: Sequence[Result]) -> Json:
        choices = []
        for index, result in enumerate(results):
            message = result.turn.to_openai()
            if result.turn.reasoning:
                message["reasoning"] = result.turn.reasoning
            for call in message.get("tool_calls", ()):
                call["id"] = new_id("call_")
            choice = {"index": index, "message": message, "logprobs": None, "finish_reason": result.turn.finish_reason}
            choices.append(choice | self.report(result))
        return {**self._identity, "object": "chat.completion", "choices": choices, "usage": _usage(results)}


class _Stream:
    """The chunks of one choice."""

    def __init__(self, identity: Json, choice: int) -> None:
        self._identity = identity
        self._choice = choice
        self._call = -1
        self.content = split_frame(self.chunk({"content": ""}))
        self.reasoning = self.chunk({"reasoning_content": "", "reasoning": ""}).rsplit(b'""', 2)
        self.arguments = (b"", b"")
        self.open_arguments: list[str] = []
        self.last_delta: Json = {}

    def chunk(self, delta: Json, **fields: object) -> bytes:
        return _chunk(
            self._identity, choices=[{"index": self._choice, "delta": delta, "finish_reason": None, **fields}]
        )

    def start_call(self, name: str) -> bytes:
        self._call += 1
        self.arguments = split_frame(self.chunk(self._arguments_delta("")))
        return self.chunk({"tool_calls": [{"index": self._call, **function_call(new_id("call_"), name, "")}]})

    def end_call(self, complete: bool) -> None:
        if not complete:
            # Sent with the finish reason, so that a client which parses as it reads sees `length` first.
            self.last_delta = self._arguments_delta(openai.cut_mark("".join(self.open_arguments)))
        self.open_arguments.clear()

    def _arguments_delta(self, text: str) -> Json:
        return {"tool_calls": [{"index": self._call, "function": {"arguments": text}}]}


def _message(read: _Message, where: str) -> Json:
    if read.content is None and read.role != "assistant":
        raise InputError(f"{where} has no `content`.")
    message: Json = {"role": read.role, "content": text_of(read.content, where, tool_result=read.role == "tool")}
    if read.name:
        message["name"] = read.name
    if reasoning := read.reasoning_content or read.reasoning:
        message["reasoning_content"] = reasoning
    if read.tool_calls:
        message["tool_calls"] = [
            function_call(call.id or "", call.function.name, call.function.arguments or "{}")
            for call in read.tool_calls
        ]
    if read.tool_call_id is not None:
        message["tool_call_id"] = read.tool_call_id
    return message


def _tool(tool: Json, where: str) -> Json:
    if tool.get("type", "function") != "function":
        raise InputError(f"{where} is not a function. Only /v1/responses takes other kinds of tool.")
    return tool


def _chosen_name(choice: Json) -> str:
    return convert(choice.get("function", choice), _Function, "tool_choice.function").name


def _usage(results: Sequence[Result]) -> Json:
    first = results[0].usage
    completion = sum(result.usage.completion for result in results)
    return {
        "prompt_tokens": first.prompt,
        "completion_tokens": completion,
        "total_tokens": first.prompt + completion,
        "prompt_tokens_details": {"cached_tokens": first.cached},
        "completion_tokens_details": {"reasoning_tokens": sum(result.usage.reasoning for result in results)},
    }


def _chunk(identity: Json, **fields: object) -> bytes:
    return _frame({**identity, "object": "chat.completion.chunk", **fields})


def _frame(data: Json) -> bytes:
    return b"data: %b\n\n" % dumps(data)
