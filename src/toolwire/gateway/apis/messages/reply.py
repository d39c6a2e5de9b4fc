"""Writing a Messages reply: each part of the turn is a block."""

import json
from collections.abc import Sequence

from msgspec import Raw

from toolwire.gateway.apis.reading import ApiRequest
from toolwire.gateway.apis.writing import (
    FrameSink,
    Reply,
    SendFrames,
    around_text,
    encode_json,
    event_frame,
    extension,
    extension_for,
    new_id,
)
from toolwire.gateway.failures import Failure
from toolwire.generation.result import GenerationResult, TurnPart, Usage
from toolwire.json_text import Json
from toolwire.messages.parts import Content, Reasoning, ToolCall

# Clients send a thinking block back only if it was signed. Nothing checks the signature.
_SIGNATURE = "dG9vbHdpcmU="
_STOP_REASONS = {"stop": "end_turn", "tool_calls": "tool_use", "length": "max_tokens"}
_ERROR_TYPES = {
    401: "authentication_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    503: "overloaded_error",
    504: "timeout_error",
}
_EMPTY_DELTAS = {
    Reasoning: {"type": "thinking_delta", "thinking": ""},
    Content: {"type": "text_delta", "text": ""},
    ToolCall: {"type": "input_json_delta", "partial_json": ""},
}


class MessagesReply(Reply):
    def __init__(self, request: ApiRequest, model: str) -> None:
        self._identity = {"id": new_id("msg_"), "type": "message", "role": "assistant", "model": model}

    def whole(self, results: Sequence[GenerationResult]) -> Json:
        (result,) = results
        blocks = [_block(part) for part in result.parts]
        return self._message(blocks, result.usage) | _stop(result) | extension_for(result)

    def start(self, prompt_tokens: int) -> bytes:
        return event_frame({"type": "message_start", "message": self._message([], Usage(prompt=prompt_tokens))})

    def sink(self, choice: int, send: SendFrames) -> FrameSink:
        return _BlockSink(send)

    def keep_alive(self) -> bytes:
        return event_frame({"type": "ping"})

    def end(self, results: Sequence[GenerationResult]) -> bytes:
        (result,) = results
        delta = {"type": "message_delta", "delta": _stop(result), "usage": _usage(result.usage)}
        return event_frame(delta | extension_for(result)) + event_frame({"type": "message_stop"})

    def fail(self, failure: Failure) -> bytes:
        return event_frame(error_body(failure))

    def _message(self, blocks: list[Json], usage: Usage) -> Json:
        return {**self._identity, "content": blocks, "stop_reason": None, "stop_sequence": None, "usage": _usage(usage)}


class _BlockSink(FrameSink):
    def __init__(self, send: SendFrames) -> None:
        super().__init__(send)
        self._index = -1
        self._around_text: list[bytes] = []

    def start_part(self, part: TurnPart) -> None:
        self._index += 1
        self.emit(self._event("start", content_block=_block(part)))
        self._around_text = around_text(self._event("delta", delta=_EMPTY_DELTAS[type(part)]))

    def delta(self, text: str) -> bytes:
        return encode_json(text).join(self._around_text)

    def end_part(self, part: TurnPart, *, cut: bool) -> None:
        if isinstance(part, Reasoning):
            self.emit(self._event("delta", delta={"type": "signature_delta", "signature": _SIGNATURE}))
        self.emit(self._event("stop"))

    def abandon_call(self, call: ToolCall) -> None:
        if not call.arguments:  # Clients read a call with no input at all as a whole one without arguments.
            self.add_text("{")
        self.emit(self._event("stop"))

    def _event(self, step: str, **fields: Json) -> bytes:
        return event_frame({"type": f"content_block_{step}", "index": self._index, **fields})


def error_body(failure: Failure) -> Json:
    other = "api_error" if failure.status >= 500 else "invalid_request_error"
    kind = _ERROR_TYPES.get(failure.status, other)
    error = {"type": kind, "message": failure.message, "details": {"error_code": failure.code}}
    return {"type": "error", "error": error, **extension(failure.problems, failure.raw)}


def _block(part: TurnPart) -> Json:
    """From a part with no text yet, this is the block as a stream starts it."""
    match part:
        case Reasoning():
            return {"type": "thinking", "thinking": part.text, "signature": _SIGNATURE if part.text else ""}
        case Content():
            return {"type": "text", "text": part.text}
        case ToolCall():
            arguments = _verbatim(part.arguments or "{}")
            return {"type": "tool_use", "id": new_id("toolu_"), "name": part.name, "input": arguments}


def _verbatim(arguments: str) -> object:
    """Embedded as text, so that numbers keep their digits."""
    try:
        return Raw(arguments.encode())
    except UnicodeEncodeError:
        return json.loads(arguments)


def _stop(result: GenerationResult) -> Json:
    if result.stop_sequence is not None and result.finish_reason == "stop":
        return {"stop_reason": "stop_sequence", "stop_sequence": result.stop_sequence}
    if result.filled_context:
        return {"stop_reason": "model_context_window_exceeded", "stop_sequence": None}
    return {"stop_reason": _STOP_REASONS[result.finish_reason], "stop_sequence": None}


def _usage(usage: Usage) -> Json:
    return {
        "input_tokens": usage.prompt - usage.cached,
        "cache_creation_input_tokens": 0,
        "cache_read_input_tokens": usage.cached,
        "output_tokens": usage.completion,
    }
