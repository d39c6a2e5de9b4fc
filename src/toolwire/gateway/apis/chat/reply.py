"""Writing a Chat Completions reply. A message has one content and one reasoning, so parts of a kind run together."""

import time
from collections.abc import Sequence

from toolwire.delivery.handback import MALFORMED, stand_in
from toolwire.gateway.apis.chat.request import ChatRequest
from toolwire.gateway.apis.openai.custom import ONLY_INPUT, custom_input
from toolwire.gateway.apis.openai.reply import cut_mark, error_body
from toolwire.gateway.apis.writing import (
    FrameSink,
    Reply,
    SendFrames,
    around_text,
    encode_json,
    extension_for,
    new_id,
    with_parts_handed_back,
)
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
        choices = [_choice(index, result, self._request) for index, result in enumerate(results)]
        reply = {**self._identity, "object": "chat.completion", "choices": choices, "usage": _usage(results)}
        return reply | _prompt_ids(results[0], self._request)

    def start(self, prompt_tokens: int) -> bytes:
        choices = range(self._request.choices)
        return b"".join(_delta_chunk(self._identity, choice, {"role": "assistant"}) for choice in choices)

    def sink(self, choice: int, send: SendFrames) -> FrameSink:
        self._sinks.append(_ChoiceSink(self._request, self._identity, choice, send))
        return self._sinks[choice]

    def keep_alive(self) -> bytes:
        # Qwen Code does not count a comment as a sign of life.
        return _delta_chunk(self._identity, 0, {})

    def end(self, results: Sequence[GenerationResult]) -> bytes:
        frames = [sink.last_chunk(result) for sink, result in zip(self._sinks, results, strict=True)]
        if self._request.include_usage:
            frames.append(_chunk(self._identity, choices=[], usage=_usage(results)))
        return b"".join(frames) + b"data: [DONE]\n\n"

    def fail(self, failure: Failure) -> bytes:
        return _frame(error_body(failure))

    def as_delivered(self, result: GenerationResult) -> GenerationResult:
        parts = [_deliverable(part, self._request) if isinstance(part, ToolCall) else part for part in result.parts]
        return with_parts_handed_back(result, parts)


class _ChoiceSink(FrameSink):
    def __init__(self, request: ChatRequest, identity: Json, choice: int, send: SendFrames) -> None:
        super().__init__(send)
        self._request = request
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
            case ToolCall() if part.name in self._request.custom_tools:
                self._around_text = []  # Its input is one of the arguments, so it is known only when they are whole.
            case ToolCall():
                self._start_call(part)
                self._around_text = around_text(self._chunk(self._arguments_delta("")))

    def delta(self, text: str) -> bytes:
        return encode_json(text).join(self._around_text)

    def end_part(self, part: TurnPart, *, cut: bool) -> None:
        if isinstance(part, ToolCall) and part.name in self._request.custom_tools:
            self._start_call(_deliverable(part, self._request))

    def abandon_call(self, call: ToolCall) -> None:
        # Sent with the finish reason, so that a client which parses as it reads sees `length` first.
        self._last_delta = self._arguments_delta(cut_mark(call.arguments))

    def last_chunk(self, result: GenerationResult) -> bytes:
        choice = {"index": self._choice, "delta": self._last_delta, "finish_reason": result.finish_reason}
        choice |= _tokens(result, self._request) | extension_for(result)
        return _chunk(self._identity, choices=[choice], **_prompt_ids(result, self._request))

    def _start_call(self, call: ToolCall) -> None:
        self._call_index += 1
        self.emit(self._chunk({"tool_calls": [{"index": self._call_index, **_call(call, self._request)}]}))

    def _arguments_delta(self, text: str) -> Json:
        return {"tool_calls": [{"index": self._call_index, "function": {"arguments": text}}]}

    def _chunk(self, delta: Json, **fields: object) -> bytes:
        return _delta_chunk(self._identity, self._choice, delta, **fields)


def _choice(index: int, result: GenerationResult, request: ChatRequest) -> Json:
    turn = result.to_turn()
    message = turn.to_openai()
    if turn.reasoning:
        message["reasoning"] = turn.reasoning
    if turn.tool_calls:
        message["tool_calls"] = [_call(call, request) for call in turn.tool_calls]
    choice = {"index": index, "message": message, "logprobs": None, "finish_reason": result.finish_reason}
    return choice | _tokens(result, request) | extension_for(result)


def _tokens(result: GenerationResult, request: ChatRequest) -> Json:
    """All that were sampled, with those of the reasoning, the calls and the end of the turn."""
    fields: Json = {"token_ids": result.rollout.ids} if request.ids_as_engines_give else {}
    if result.rollout.scored is not None:
        content = [
            _logprob(token.text, token.logprob) | {"top_logprobs": [_logprob(*rival) for rival in token.rivals]}
            for token in result.rollout.scored
        ]
        fields["logprobs"] = {"content": content, "refusal": None}
    return fields


def _logprob(text: str, logprob: float | None) -> Json:
    """Engines do not tell the bytes of a token that holds part of a character."""
    data = None if "\ufffd" in text else list(text.encode(errors="replace"))
    return {"token": text, "logprob": logprob, "bytes": data}


def _prompt_ids(result: GenerationResult, request: ChatRequest) -> Json:
    return {"prompt_token_ids": result.rollout.prompt_ids} if request.ids_as_engines_give else {}


def _deliverable(call: ToolCall, request: ChatRequest) -> ToolCall:
    if call.name not in request.custom_tools or custom_input(call.arguments) is not None:
        return call
    generation = request.generation
    return stand_in(call.name, generation.tools, generation.argument_rules, f"{MALFORMED} {ONLY_INPUT}")


def _call(call: ToolCall, request: ChatRequest) -> Json:
    """The id is ours. A model's own may repeat from turn to turn, and hold characters that clients refuse."""
    if call.name in request.custom_tools:
        custom = {"name": call.name, "input": custom_input(call.arguments)}
        return {"id": new_id("call_"), "type": "custom", "custom": custom}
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
