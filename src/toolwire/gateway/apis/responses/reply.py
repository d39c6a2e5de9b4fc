"""Writing a Responses reply: each part of the turn is an output item, and a stream's events are numbered."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from toolwire.gateway.apis.openai.reply import cut_mark, error_fields
from toolwire.gateway.apis.responses.calls import deliverable
from toolwire.gateway.apis.responses.echo import echo
from toolwire.gateway.apis.responses.items import ItemEvent, OutputItem, Progress, can_stream, item_for, text_of
from toolwire.gateway.apis.responses.request import ResponsesRequest
from toolwire.gateway.apis.writing import (
    FrameSink,
    Reply,
    SendFrames,
    encode_json,
    event_frame,
    extension,
    extension_for,
    new_id,
    with_parts_handed_back,
)
from toolwire.gateway.failures import Failure, FailureCode
from toolwire.generation.result import GenerationResult, TurnPart, Usage
from toolwire.json_text import Json
from toolwire.messages.parts import ToolCall

_DONE = b"data: [DONE]\n\n"


@dataclass(slots=True)
class _EventLog:
    """What the stream has said so far. The reply and its sink both write events, and must count them as one."""

    sequence_number: int = -1
    output: list[Json] = field(default_factory=list)  # The items that are done.

    def frame(self, kind: str, /, **fields: object) -> bytes:
        self.sequence_number += 1
        return event_frame({**fields, "type": kind, "sequence_number": self.sequence_number})


class ResponsesReply(Reply):
    def __init__(self, request: ResponsesRequest, model: str) -> None:
        self._request = request
        self._identity = {"id": new_id("resp_"), "object": "response", "created_at": int(time.time()), "model": model}
        self._echo = echo(request)
        self._log = _EventLog()
        self.response: Json | None = None  # As the client gets it, once it is finished.

    def whole(self, results: Sequence[GenerationResult]) -> Json:
        (result,) = results
        parts = result.parts
        output = [
            item_for(part, self._request).finished(part, cut=result.last_part_is_cut and part is parts[-1])
            for part in parts
        ]
        self.response = self._finished(result, output)
        return self.response

    def start(self, prompt_tokens: int) -> bytes:
        return self._log.frame("response.created", response=self._response(Progress.IN_PROGRESS)) + self.keep_alive()

    def sink(self, choice: int, send: SendFrames) -> FrameSink:
        return _ItemSink(self._request, self._log, send)

    def keep_alive(self) -> bytes:
        return self._log.frame("response.in_progress", response=self._response(Progress.IN_PROGRESS))

    def conclude(self, results: Sequence[GenerationResult]) -> Json:
        """A stream's finished response, for a caller that needs it before `end` sends it."""
        (result,) = results
        self.response = self._finished(result, self._log.output)
        return self.response

    def end(self, results: Sequence[GenerationResult]) -> bytes:
        response = self.response or self.conclude(results)
        return self._log.frame(f"response.{response['status']}", response=response) + _DONE

    def fail(self, failure: Failure) -> bytes:
        error = error_fields(failure)
        # Some clients raise at the first event, and others wait for the second. Only that tells them of an overflow.
        notice = b"" if _is_overflow(failure) else self._log.frame("error", **error, error=error)
        told = extension(failure.problems, failure.raw)
        response = self._response(Progress.FAILED, output=self._log.output, error=error, **told)
        # The `openai` SDK raises only at an event that has an `error` object of its own.
        return notice + self._log.frame("response.failed", response=response, error=error) + _DONE

    def as_delivered(self, result: GenerationResult) -> GenerationResult:
        return with_parts_handed_back(result, [deliverable(part, self._request) for part in result.parts])

    def fails_in_stream(self, failure: Failure) -> bool:
        return _is_overflow(failure)  # Codex compacts its history only on `response.failed`.

    def _response(self, status: Progress, **fields: object) -> Json:
        defaults: Json = {"output": [], "error": None, "incomplete_details": None, "usage": None, "completed_at": None}
        return {**self._identity, **self._echo, "status": status, **defaults, **fields}

    def _finished(self, result: GenerationResult, output: list[Json]) -> Json:
        fields = {"output": output, "usage": _usage(result.usage), **extension_for(result)}
        if result.finish_reason == "length":
            return self._response(Progress.INCOMPLETE, incomplete_details={"reason": "max_output_tokens"}, **fields)
        return self._response(Progress.COMPLETED, completed_at=int(time.time()), **fields)


class _ItemSink(FrameSink):
    _item: OutputItem  # The open one.

    def __init__(self, request: ResponsesRequest, log: _EventLog, send: SendFrames) -> None:
        super().__init__(send)
        self._request = request
        self._log = log
        self._delta_start = b""  # A delta's frame up to its text. Empty if the item has no deltas.

    def start_part(self, part: TurnPart) -> None:
        self._delta_start = b""
        if can_stream(part, self._request):
            self._announce(part)

    def _announce(self, part: TurnPart) -> None:
        self._item = item_for(part, self._request)
        self._emit_item("response.output_item.added", self._item.started)
        self._emit_events(self._item.opening_events())
        if event := self._item.delta_event:
            frame = event_frame({"type": f"response.{event.name}", **self._place(), **event.fields})
            self._delta_start = frame.removesuffix(b"}\n\n")

    def delta(self, text: str) -> bytes:
        if not self._delta_start:
            return b""
        log = self._log
        log.sequence_number += 1
        return b'%b,"delta":%b,"sequence_number":%d}\n\n' % (self._delta_start, encode_json(text), log.sequence_number)

    def end_part(self, part: TurnPart, *, cut: bool) -> None:
        if not can_stream(part, self._request):
            part = deliverable(part, self._request)
            self._announce(part)
            self.add_text(text_of(part))
        finished = self._item.finished(part, cut=cut)
        self._emit_events(self._item.closing_events(finished))
        self._emit_item("response.output_item.done", finished)
        self._log.output.append(finished)

    def abandon_call(self, call: ToolCall) -> None:
        # Codex runs whatever `output_item.done` brings, so a cut call gets none and is not in the output.
        self.add_text(cut_mark(call.arguments))

    def _emit_item(self, kind: str, item: Json) -> None:
        self.emit(self._log.frame(kind, output_index=len(self._log.output), item=item))

    def _emit_events(self, events: list[ItemEvent]) -> None:
        for event in events:
            self.emit(self._log.frame(f"response.{event.name}", **self._place(), **event.fields))

    def _place(self) -> Json:
        return {"item_id": self._item.id, "output_index": len(self._log.output)}


def _is_overflow(failure: Failure) -> bool:
    return failure.code is FailureCode.CONTEXT_LENGTH_EXCEEDED


def _usage(usage: Usage) -> Json:
    return {
        "input_tokens": usage.prompt,
        "input_tokens_details": {"cached_tokens": usage.cached, "cache_write_tokens": 0},
        "output_tokens": usage.completion,
        "output_tokens_details": {"reasoning_tokens": usage.reasoning},
        "total_tokens": usage.prompt + usage.completion,
    }
