"""Writing a Messages reply: each stretch of reasoning or content, and each call, is a block."""

import json
from collections.abc import Sequence

from msgspec import Raw

from toolwire.gateway.apis.base import Api, dumps, event_frame, extension, new_id, split_frame
from toolwire.gateway.apis.messages.request import read_request
from toolwire.gateway.failures import Failure
from toolwire.gateway.request import Json, Result, Usage
from toolwire.messages.parts import Content, Reasoning
from toolwire.parsing.events import Arguments, CallEnd, CallStart, Event

# Clients send a thinking block back only if it was signed. Nothing checks the signature.
_SIGNATURE = "dG9vbHdpcmU="
_STOP_REASONS = {"stop": "end_turn", "tool_calls": "tool_use", "length": "max_tokens"}
_ERROR_TYPES = {401: "authentication_error", 404: "not_found_error", 413: "request_too_large", 504: "timeout_error"}


class Messages(Api):
    name = "messages"

    def __init__(self, body: Json, default_model: str) -> None:
        self.request = read_request(body, default_model)
        self._id = new_id("msg_")
        self._index = -1
        self._streaming: type[Event] | None = None  # The kind of event that continues the open block.
        self._has_text = False
        self._head = self._tail = b""

    def start(self, prompt_tokens: int) -> bytes:
        message = self._message([], Usage(prompt_tokens, 0, 0, 0))
        return event_frame({"type": "message_start", "message": message})

    def write(self, choice: int, event: Event) -> bytes:
        if type(event) is self._streaming:
            self._has_text = True
            return self._head + dumps(event.text) + self._tail  # type: ignore[union-attr]
        match event:
            case Content():
                opening = self._open(Content, {"type": "text", "text": ""}, {"type": "text_delta", "text": ""})
                return opening + self.write(choice, event)
            case Reasoning():
                block = {"type": "thinking", "thinking": "", "signature": ""}
                opening = self._open(Reasoning, block, {"type": "thinking_delta", "thinking": ""})
                return opening + self.write(choice, event)
            case CallStart(name=name):
                return self._open(Arguments, _tool_use(name, {}), {"type": "input_json_delta", "partial_json": ""})
            case CallEnd(status="complete"):
                return self._close()
            case CallEnd():
                # Clients read a call with no input at all as a whole one without arguments.
                return (b"" if self._has_text else self.write(choice, Arguments(0, "{"))) + self._close()
        return b""

    def keep_alive(self) -> bytes:
        return event_frame({"type": "ping"})

    def end(self, results: Sequence[Result]) -> bytes:
        (result,) = results
        delta = {"type": "message_delta", "delta": _stop(result), "usage": _usage(result.usage), **self.report(result)}
        return self._close() + event_frame(delta) + event_frame({"type": "message_stop"})

    def fail(self, failure: Failure) -> bytes:
        return event_frame(self.error(failure))

    def whole(self, results: Sequence[Result]) -> Json:
        (result,) = results
        turn = result.turn
        blocks: list[Json] = []
        if turn.reasoning:
            blocks.append({"type": "thinking", "thinking": turn.reasoning, "signature": _SIGNATURE})
        if turn.content:
            blocks.append({"type": "text", "text": turn.content})
        blocks += [_tool_use(call.name, _verbatim(call.arguments)) for call in turn.tool_calls]
        return self._message(blocks, result.usage) | _stop(result) | self.report(result)

    @staticmethod
    def error(failure: Failure) -> Json:
        kind = _ERROR_TYPES.get(failure.status, "api_error" if failure.status >= 500 else "invalid_request_error")
        error = {"type": kind, "message": failure.message, "details": {"error_code": failure.code}}
        return {"type": "error", "error": error, **extension(failure.problems, failure.raw)}

    def _message(self, content: list[Json], usage: Usage) -> Json:
        identity = {"id": self._id, "type": "message", "role": "assistant", "model": self.request.model}
        return {**identity, "content": content, "stop_reason": None, "stop_sequence": None, "usage": _usage(usage)}

    def _open(self, kind: type[Event], block: Json, empty_delta: Json) -> bytes:
        closing = self._close()
        self._index += 1
        self._streaming, self._has_text = kind, False
        self._head, self._tail = split_frame(self._block_event("delta", delta=empty_delta))
        return closing + self._block_event("start", content_block=block)

    def _close(self) -> bytes:
        kind, self._streaming = self._streaming, None
        if kind is Reasoning:
            signature = self._block_event("delta", delta={"type": "signature_delta", "signature": _SIGNATURE})
            return signature + self._block_event("stop")
        return self._block_event("stop") if kind else b""

    def _block_event(self, step: str, **fields: Json) -> bytes:
        return event_frame({"type": f"content_block_{step}", "index": self._index, **fields})


def _tool_use(name: str, input: object) -> Json:
    return {"type": "tool_use", "id": new_id("toolu_"), "name": name, "input": input}


def _verbatim(arguments: str) -> object:
    """Embedded as text, so that numbers keep their digits."""
    try:
        return Raw(arguments.encode())
    except UnicodeEncodeError:
        return json.loads(arguments)


def _stop(result: Result) -> Json:
    reason = _STOP_REASONS[result.turn.finish_reason]
    if result.stop_sequence is not None and reason == "end_turn":
        return {"stop_reason": "stop_sequence", "stop_sequence": result.stop_sequence}
    return {"stop_reason": reason, "stop_sequence": None}


def _usage(usage: Usage) -> Json:
    return {
        "input_tokens": usage.prompt - usage.cached,
        "cache_creation_input_tokens": 0,
        "cache_read_input_tokens": usage.cached,
        "output_tokens": usage.completion,
    }
