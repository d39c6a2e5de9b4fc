"""Writing a Chat Completions reply. A message has one content and one reasoning, so parts of a kind run together."""

import time
from collections.abc import Sequence

from toolwire.gateway.apis.chat.request import ChatRequest
from toolwire.gateway.apis.openai.reply import cut_mark, error_body
from toolwire.gateway.apis.writing import FrameSink, Reply, SendFrames, around_text, encode_json, extension_for, new_id
from toolwire.gateway.failures import Failure
from toolwire.generation.result import GenerationResult, TurnPart
from toolwire.json_text import Json
from toolwire.messages.parts import Content, Reasoning, ToolCall


class ChatReply(Reply):
    def __init__(self, request: ChatRequest, model: str) -> None:
        self._request = request
        self._identity = {"id": new_id("chatcmpl-"), "created": int(time.time()), "model": model}
        self._sinks: list[_ChoiceSink] = []

    def whole(self, results: Sequence[GenerationResult]) -> Json:
        choices = [_choice(index, result) for index, result in enumerate(results)]
        return {**self._identity, "object": "chat.completion", "choices": choices, "usage": _usage(results)}

    def start(self, prompt_tokens: int) -> bytes:
        choices = range(self._request.choices)
        return b"".join(_delta_chunk(self._identity, choice, {"role": "assistant"}) for choice in choices)

    def sink(self, choice: int, send: SendFrames) -> FrameSink:
        self._sinks.append(_ChoiceSink(self._identity, choice, send))
        return self._sinks[choice]

    def keep_alive(self) -> bytes:
        return b": keep-alive\n\n"

    def end(self, results: Sequence[GenerationResult]) -> bytes:
        frames = [sink.last_chunk(result) for sink, result in zip(self._sinks, results, strict=True)]
        if self._request.include_usage:
            frames.append(_chunk(self._identity, choices=[], usage=_usage(results)))
        return b"".join(frames) + b"data: [DONE]\n\n"

    def fail(self, failure: Failure) -> bytes:
        return _frame(error_body(failure))


class _ChoiceSink(FrameSink):
    def __init__(self, identity: Json, choice: int, send: SendFrames) -> None:
        super().__init__(send)
        self._identity = identity
        self._choice = choice
        self._call_index = -1
        self._around_text: list[bytes] = []
        self._last_delta: Json = {}

    def start_part(self, part: TurnPart) -> None:
        match part:
            case Content():
                self._around_text = around_text(self._chunk({"content": ""}))
            case Reasoning():
                # Clients know it by one name or the other.
                self._around_text = around_text(self._chunk({"reasoning_content": "", "reasoning": ""}), places=2)
            case ToolCall():
                self._call_index += 1
                self.emit(self._chunk({"tool_calls": [{"index": self._call_index, **_call(part)}]}))
                self._around_text = around_text(self._chunk(self._arguments_delta("")))

    def delta(self, text: str) -> bytes:
        return encode_json(text).join(self._around_text)

    def abandon_call(self, call: ToolCall) -> None:
        # Sent with the finish reason, so that a client which parses as it reads sees `length` first.
        self._last_delta = self._arguments_delta(cut_mark(call.arguments))

    def last_chunk(self, result: GenerationResult) -> bytes:
        return self._chunk(self._last_delta, finish_reason=result.finish_reason, **extension_for(result))

    def _arguments_delta(self, text: str) -> Json:
        return {"tool_calls": [{"index": self._call_index, "function": {"arguments": text}}]}

    def _chunk(self, delta: Json, **fields: object) -> bytes:
        return _delta_chunk(self._identity, self._choice, delta, **fields)


def _choice(index: int, result: GenerationResult) -> Json:
    turn = result.to_turn()
    message = turn.to_openai()
    if turn.reasoning:
        message["reasoning"] = turn.reasoning
    if turn.tool_calls:
        message["tool_calls"] = [_call(call) for call in turn.tool_calls]
    choice = {"index": index, "message": message, "logprobs": None, "finish_reason": result.finish_reason}
    return choice | extension_for(result)


def _call(call: ToolCall) -> Json:
    """The id is ours. A model's own may repeat from turn to turn, and hold characters that clients refuse."""
    return {"id": new_id("call_"), "type": "function", "function": {"name": call.name, "arguments": call.arguments}}


def _usage(results: Sequence[GenerationResult]) -> Json:
    first = results[0].usage  # All choices share the prompt.
    completion = sum(result.usage.completion for result in results)
    return {
        "prompt_tokens": first.prompt,
        "completion_tokens": completion,
        "total_tokens": first.prompt + completion,
        "prompt_tokens_details": {"cached_tokens": first.cached},
        "completion_tokens_details": {"reasoning_tokens": sum(result.usage.reasoning for result in results)},
    }


def _delta_chunk(identity: Json, choice: int, delta: Json, **fields: object) -> bytes:
    return _chunk(identity, choices=[{"index": choice, "delta": delta, "finish_reason": None, **fields}])


def _chunk(identity: Json, **fields: object) -> bytes:
    return _frame({**identity, "object": "chat.completion.chunk", **fields})


def _frame(data: Json) -> bytes:
    return b"data: %b\n\n" % encode_json(data)
