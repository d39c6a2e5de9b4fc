"""A part of the turn as an output item: how it looks at first and at last, and the events in between."""

from abc import ABC, abstractmethod
from enum import StrEnum
from typing import ClassVar, NamedTuple

from toolwire.gateway.apis.responses.calls import call_payload
from toolwire.gateway.apis.responses.definitions import CallType, ClientTool
from toolwire.gateway.apis.responses.request import ResponsesRequest
from toolwire.gateway.apis.responses.sealing import seal
from toolwire.gateway.apis.writing import new_id
from toolwire.generation.result import TurnPart
from toolwire.json_text import Json
from toolwire.messages.parts import Content, Reasoning, ToolCall

_ID_PREFIXES = {
    CallType.SEARCH: "tsc_",
    CallType.SHELL: "sh_",
    CallType.LOCAL_SHELL: "lsh_",
    CallType.APPLY_PATCH: "apc_",
}


class Progress(StrEnum):
    """The `status` of an item, or of the whole response."""

    IN_PROGRESS = "in_progress"
    COMPLETED = "completed"
    INCOMPLETE = "incomplete"
    FAILED = "failed"


class ItemEvent(NamedTuple):
    name: str  # Its type, without "response.".
    fields: Json  # Beside those that say which item it concerns.


class OutputItem(ABC):
    delta_event: ClassVar[ItemEvent | None] = None  # None if the item's text cannot be streamed.

    def __init__(self, id_prefix: str, **fields: object) -> None:
        self.id = new_id(id_prefix)
        self.started: Json = {"id": self.id, **fields, "status": Progress.IN_PROGRESS}

    def finished(self, part: TurnPart, *, cut: bool) -> Json:
        status = Progress.INCOMPLETE if cut else Progress.COMPLETED
        return self.started | self._payload(text_of(part)) | {"status": status}

    def opening_events(self) -> list[ItemEvent]:
        return []

    def closing_events(self, finished: Json) -> list[ItemEvent]:
        return []

    @abstractmethod
    def _payload(self, text: str) -> Json:
        """The fields that hold the part's text."""


class _MessageItem(OutputItem):
    delta_event = ItemEvent("output_text.delta", {"content_index": 0, "logprobs": []})

    def __init__(self) -> None:
        super().__init__("msg_", type="message", role="assistant", content=[])

    def opening_events(self) -> list[ItemEvent]:
        return [ItemEvent("content_part.added", {"content_index": 0, "part": _output_text("")})]

    def closing_events(self, finished: Json) -> list[ItemEvent]:
        (part,) = finished["content"]
        return [
            ItemEvent("output_text.done", {"content_index": 0, "text": part["text"], "logprobs": []}),
            ItemEvent("content_part.done", {"content_index": 0, "part": part}),
        ]

    def _payload(self, text: str) -> Json:
        return {"content": [_output_text(text)]}


class _ReasoningItem(OutputItem):
    """The whole reasoning goes out as the summary, which is the one form that every client reads."""

    delta_event = ItemEvent("reasoning_summary_text.delta", {"summary_index": 0})

    def __init__(self, *, sealed: bool) -> None:
        super().__init__("rs_", type="reasoning", summary=[])
        self._sealed = sealed

    def opening_events(self) -> list[ItemEvent]:
        return [ItemEvent("reasoning_summary_part.added", {"summary_index": 0, "part": _summary_text("")})]

    def closing_events(self, finished: Json) -> list[ItemEvent]:
        (part,) = finished["summary"]
        return [
            ItemEvent("reasoning_summary_text.done", {"summary_index": 0, "text": part["text"]}),
            ItemEvent("reasoning_summary_part.done", {"summary_index": 0, "part": part}),
        ]

    def _payload(self, text: str) -> Json:
        payload: Json = {"summary": [_summary_text(text)]}
        if self._sealed:
            payload["encrypted_content"] = seal(text)
        return payload


class _FunctionCallItem(OutputItem):
    delta_event = ItemEvent("function_call_arguments.delta", {})

    def __init__(self, tool: ClientTool) -> None:
        super().__init__("fc_", **_call_fields(tool), **_names(tool), arguments="")

    def closing_events(self, finished: Json) -> list[ItemEvent]:
        fields = {"name": finished["name"], "arguments": finished["arguments"]}
        return [ItemEvent("function_call_arguments.done", fields)]

    def _payload(self, text: str) -> Json:
        return {"arguments": text}


class _CustomCallItem(OutputItem):
    """Its input is one argument of the model's call, so it is known only when the call is whole."""

    def __init__(self, tool: ClientTool) -> None:
        super().__init__("ctc_", **_call_fields(tool), **_names(tool), input="")

    def closing_events(self, finished: Json) -> list[ItemEvent]:
        return [
            ItemEvent("custom_tool_call_input.delta", {"delta": finished["input"]}),
            ItemEvent("custom_tool_call_input.done", {"input": finished["input"]}),
        ]

    def _payload(self, text: str) -> Json:
        return call_payload(CallType.CUSTOM, text)


class _ObjectCallItem(OutputItem):
    """It holds its arguments as an object, which clients check even as the item begins. So it begins whole."""

    def __init__(self, tool: ClientTool, arguments: str) -> None:
        execution = {"execution": "client"} if tool.call_type is CallType.SEARCH else {}
        payload = call_payload(tool.call_type, arguments)
        super().__init__(_ID_PREFIXES[tool.call_type], **_call_fields(tool), **execution, **payload)

    def _payload(self, text: str) -> Json:
        return {}


def can_stream(part: TurnPart, request: ResponsesRequest) -> bool:
    """Any other part waits for its end, which may show that it must be an item of another type."""
    return not isinstance(part, ToolCall) or request.toolbox.find(part.name).call_type is CallType.FUNCTION


def item_for(part: TurnPart, request: ResponsesRequest) -> OutputItem:
    """A part that cannot stream must be whole, and `deliverable`."""
    if isinstance(part, Reasoning):
        return _ReasoningItem(sealed=request.seals_reasoning)
    if isinstance(part, Content):
        return _MessageItem()
    tool = request.toolbox.find(part.name)
    if tool.call_type is CallType.FUNCTION:
        return _FunctionCallItem(tool)
    if tool.call_type is CallType.CUSTOM:
        return _CustomCallItem(tool)
    return _ObjectCallItem(tool, part.arguments)


def text_of(part: TurnPart) -> str:
    return part.arguments if isinstance(part, ToolCall) else part.text


def _output_text(text: str) -> Json:
    return {"type": "output_text", "text": text, "annotations": [], "logprobs": []}


def _summary_text(text: str) -> Json:
    return {"type": "summary_text", "text": text}


def _call_fields(tool: ClientTool) -> Json:
    return {"type": tool.call_type, "call_id": new_id("call_")}


def _names(tool: ClientTool) -> Json:
    return {"name": tool.name, "namespace": tool.namespace} if tool.namespace else {"name": tool.name}
