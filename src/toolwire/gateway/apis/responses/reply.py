"""Writing a Responses reply: each stretch of reasoning or content, and each call, is an output item."""

import time
from collections.abc import Sequence

from toolwire.gateway.apis import openai
from toolwire.gateway.apis.base import Api, dumps, event_frame, extension, new_id
from toolwire.gateway.apis.responses.request import ENCRYPTED, read_request, seal
from toolwire.gateway.apis.responses.tools import Target
from toolwire.gateway.failures import OVERFLOW, Failure
from toolwire.gateway.request import Json, Result, Usage
from toolwire.messages.parts import Content, Reasoning
from toolwire.parsing.events import Arguments, CallEnd, CallStart, Event

# An event's type without "response.", and its own fields.
Step = tuple[str, Json]


class _Item:
    """One output item: how it looks at first and at last, and the events in between."""

    continued_by: type[Event]
    delta: Step | None  # None if its text cannot be streamed.

    def __init__(self, id_prefix: str, **fields: object) -> None:
        self.fields: Json = {"id": new_id(id_prefix), **fields, "status": "in_progress"}

    def opening(self) -> list[Step]:
        return []

    def finish(self, text: str, status: str) -> list[Step]:
        """Makes `fields` the finished item, and returns the events that lead up to it."""
        raise NotImplementedError


class _Text(_Item):
    continued_by = Content
    delta = ("output_text.delta", {"content_index": 0, "logprobs": []})

    def __init__(self) -> None:
        super().__init__("msg_", type="message", role="assistant", content=[])

    def opening(self) -> list[Step]:
        return [("content_part.added", {"content_index": 0, "part": self._part("")})]

    def finish(self, text: str, status: str) -> list[Step]:
        self.fields |= {"content": [self._part(text)], "status": status}
        return [
            ("output_text.done", {"content_index": 0, "text": text, "logprobs": []}),
            ("content_part.done", {"content_index": 0, "part": self._part(text)}),
        ]

    @staticmethod
    def _part(text: str) -> Json:
        return {"type": "output_text", "text": text, "annotations": [], "logprobs": []}


class _Thought(_Item):
    """The whole reasoning goes out as the summary, which is the one form that every client reads."""

    continued_by = Reasoning
    delta = ("reasoning_summary_text.delta", {"summary_index": 0})

    def __init__(self, sealed: bool) -> None:
        super().__init__("rs_", type="reasoning", summary=[])
        self._sealed = sealed

    def opening(self) -> list[Step]:
        return [("reasoning_summary_part.added", {"summary_index": 0, "part": {"type": "summary_text", "text": ""}})]

    def finish(self, text: str, status: str) -> list[Step]:
        part = {"type": "summary_text", "text": text}
        self.fields |= {"summary": [part], "status": status}
        if self._sealed:
            self.fields["encrypted_content"] = seal(text)
        return [
            ("reasoning_summary_text.done", {"summary_index": 0, "text": text}),
            ("reasoning_summary_part.done", {"summary_index": 0, "part": part}),
        ]


class _Call(_Item):
    continued_by = Arguments

    def __init__(self, target: Target) -> None:
        is_custom = target.item_type == "custom_tool_call"
        super().__init__("ctc_" if is_custom else "fc_", type=target.item_type, call_id=new_id("call_"))
        self.fields |= {**target.names(), "input" if is_custom else "arguments": ""}
        self.delta = ("function_call_arguments.delta", {}) if target.item_type == "function_call" else None
        self._target = target

    def finish(self, text: str, status: str) -> list[Step]:
        payload = self._target.payload(text)
        self.fields |= {**payload, "status": status}
        if "input" in payload:
            return [
                ("custom_tool_call_input.delta", {"delta": payload["input"]}),
                ("custom_tool_call_input.done", payload),
            ]
        return [("function_call_arguments.done", {"name": self._target.name, **payload})] if self.delta else []


class Responses(Api):
    name = "responses"
    error = staticmethod(openai.error_body)

    def __init__(self, body: Json, default_model: str) -> None:
        self.request, read, self._toolbox = read_request(body, default_model)
        self._sealed = ENCRYPTED in (read.include or ())
        self._identity = {
            "id": new_id("resp_"),
            "object": "response",
            "created_at": int(time.time()),
            "model": self.request.model,
            "instructions": read.instructions,
            "tools": read.tools or [],
            "tool_choice": read.tool_choice or "auto",
            "parallel_tool_calls": read.parallel_tool_calls is not False,
            "max_output_tokens": read.max_output_tokens,
            "temperature": read.temperature,
            "top_p": read.top_p,
            "metadata": body.get("metadata") or {},
            "store": False,
        }
        self._sequence = -1
        self._output: list[Json] = []
        self._item: _Item | None = None
        self._streaming: type[Event] | None = None  # The kind of event that continues the open item.
        self._pieces: list[str] = []
        self._delta_head = b""

    def start(self, prompt_tokens: int) -> bytes:
        return self._event("response.created", response=self._response("in_progress")) + self.keep_alive()

    def write(self, choice: int, event: Event) -> bytes:
        if type(event) is self._streaming:
            return self._delta(event.text)  # type: ignore[union-attr]
        match event:
            case Content(text):
                return self._open(_Text()) + self._delta(text)
            case Reasoning(text):
                return self._open(_Thought(self._sealed)) + self._delta(text)
            case CallStart(name=name):
                return self._open(_Call(self._toolbox.find(name)))
            case CallEnd(status="complete"):
                return self._close("completed")
            case CallEnd():
                # Codex runs whatever `output_item.done` brings, so a cut call gets none and is not in the output.
                self._item = self._streaming = None
                return self._delta(openai.cut_mark("".join(self._pieces)))
        return b""

    def keep_alive(self) -> bytes:
        return self._event("response.in_progress", response=self._response("in_progress"))

    def end(self, results: Sequence[Result]) -> bytes:
        status = _status(results[0])
        return self._close(status) + self._event(f"response.{status}", response=self._finished(results[0]))

    def fail(self, failure: Failure) -> bytes:
        error = openai.error_fields(failure)
        # Some clients raise at the first event, and others wait for the second. Only that tells them of an overflow.
        notice = b"" if failure.code == OVERFLOW else self._event("error", **error)
        report = extension(failure.problems, failure.raw)
        response = self._response("failed", output=self._output, error=error, **report)
        return notice + self._event("response.failed", response=response)

    def fails_in_stream(self, failure: Failure) -> bool:
        # Codex compacts its history only on `response.failed`.
        return failure.code == OVERFLOW

    def whole(self, results: Sequence[Result]) -> Json:
        turn = results[0].turn
        parts: list[tuple[_Item, str]] = [(_Thought(self._sealed), turn.reasoning), (_Text(), turn.content)]
        parts += [(_Call(self._toolbox.find(call.name)), call.arguments) for call in turn.tool_calls]
        parts = [(item, text) for item, text in parts if text]
        for item, text in parts:
            was_last_written = item is parts[-1][0] and not turn.tool_calls
            item.finish(text, _status(results[0]) if was_last_written else "completed")
            self._output.append(item.fields)
        return self._finished(results[0])

    def _open(self, item: _Item) -> bytes:
        closing = self._close("completed")
        self._item, self._streaming, self._pieces, self._delta_head = item, item.continued_by, [], b""
        if item.delta:
            step, fields = item.delta
            frame = event_frame({"type": f"response.{step}", **self._place(item), **fields})
            self._delta_head = frame.removesuffix(b"}\n\n")
        added = self._event("response.output_item.added", output_index=len(self._output), item=item.fields)
        return closing + added + self._steps(item, item.opening())

    def _delta(self, text: str) -> bytes:
        self._pieces.append(text)
        if not self._delta_head:
            return b""
        self._sequence += 1
        return b'%b,"delta":%b,"sequence_number":%d}\n\n' % (self._delta_head, dumps(text), self._sequence)

    def _close(self, status: str) -> bytes:
        item, self._item, self._streaming = self._item, None, None
        if item is None:
            return b""
        frames = self._steps(item, item.finish("".join(self._pieces), status))
        frames += self._event("response.output_item.done", output_index=len(self._output), item=item.fields)
        self._output.append(item.fields)
        return frames

    def _place(self, item: _Item) -> Json:
        return {"item_id": item.fields["id"], "output_index": len(self._output)}

    def _steps(self, item: _Item, steps: list[Step]) -> bytes:
        return b"".join(self._event(f"response.{step}", **self._place(item), **fields) for step, fields in steps)

    def _event(self, kind: str, /, **fields: object) -> bytes:
        self._sequence += 1
        return event_frame({**fields, "type": kind, "sequence_number": self._sequence})

    def _response(self, status: str, **fields: object) -> Json:
        return {**self._identity, "status": status, "output": [], "error": None, "incomplete_details": None, **fields}

    def _finished(self, result: Result) -> Json:
        status = _status(result)
        return self._response(
            status,
            output=self._output,
            incomplete_details={"reason": "max_output_tokens"} if status == "incomplete" else None,
            usage=_usage(result.usage),
            **self.report(result),
        )


def _status(result: Result) -> str:
    return "incomplete" if result.turn.finish_reason == "length" else "completed"


def _usage(usage: Usage) -> Json:
    return {
        "input_tokens": usage.prompt,
        "input_tokens_details": {"cached_tokens": usage.cached, "cache_write_tokens": 0},
        "output_tokens": usage.completion,
        "output_tokens_details": {"reasoning_tokens": usage.reasoning},
        "total_tokens": usage.prompt + usage.completion,
    }
