"""The shape in which a template wants its messages, and writing them in that shape."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from enum import Enum, auto
from typing import Any

from toolwire.json_text import ExactNumber, Json
from toolwire.messages.message import Message, Role
from toolwire.messages.parts import Content, PastCall
from toolwire.model.template.arguments import arguments_object, arguments_text, is_well_formed
from toolwire.model.template.images import content_parts, images_in
from toolwire.model.template.jinja.tool_passing import ToolSlot


class NoContent(Enum):
    """The ways to say that a turn of calls has no content."""

    ABSENT = auto()
    BLANK = auto()
    NULL = auto()
    BLANK_PART = auto()  # For a template that looks into the first part, and raises if there is none.


class InContent(Enum):
    """The places for reasoning inside `content`. Any other place is a key of the message."""

    PARTS = auto()  # [{"type": "thinking", ...}, {"type": "text", ...}]
    BLOCKS = auto()  # {"blocks": [{"type": "thoughts", ...}, {"type": "response", ...}]}


ReasoningPlace = str | InContent


@dataclass(frozen=True, kw_only=True)
class Conventions:
    content_as_parts: bool = False
    no_tools_as_list: bool = False  # Otherwise as null.
    tool_slot: ToolSlot = field(default_factory=ToolSlot)
    date_variables: tuple[str, ...] = ()  # It raises, or leaves a gap, unless these hold today's date.
    prints_calls: bool = False
    # If set, each call is a message, with its name under this key and its arguments as the content.
    name_key: str = ""
    result_role: Role = Role.TOOL
    flat_calls: bool = False  # The name and the arguments stand beside `function` too.
    object_arguments: bool = True
    text_arguments: bool = False  # Text is printed as it was spelled, so that is better than an object.
    broken_arguments: bool = False  # So is text that is not JSON.
    respelled: tuple[bool | None, ...] = ()  # The constants that it prints as Python does, though its model does not.
    no_content: tuple[NoContent, ...] = (NoContent.BLANK,)  # Those that work, the best first.
    named_results: bool = False
    reasoning_places: tuple[ReasoningPlace, ...] = ()

    def variables(self, messages: list[Json], tools: list[Json] | None, options: Mapping[str, Any]) -> Json:
        """Those of one render, for messages that `write` gave."""
        dates = {name: date.today().isoformat() for name in self.date_variables}
        passed = self.tool_slot.variables(messages, tools)
        # Without tools, an option may hold the template's own variable for them.
        return {**dates, **options, **passed} if tools else {**dates, **passed, **options}

    @property
    def writes_each_alone(self) -> bool:
        """A template that takes blocks takes them for all of the assistant's turns or for none."""
        return InContent.BLOCKS not in self.reasoning_places

    def write(self, messages: Sequence[Message]) -> list[Json]:
        blocks = not self.writes_each_alone and any(message.reasoning for message in messages)
        if self.name_key:
            return [data for message in messages for data in self._with_calls_apart(message)]
        return [self._message(message, blocks=blocks) for message in messages]

    def _with_calls_apart(self, message: Message) -> list[Json]:
        written = []
        if message.text() or not message.calls:
            parts = tuple(part for part in message.parts if not isinstance(part, PastCall))
            written.append(self._message(replace(message, parts=parts), blocks=False))
        for call in message.calls:
            text = call.arguments if isinstance(call.arguments, str) else arguments_text(call)
            written.append({"role": message.role.value, "content": self._content(text), self.name_key: call.name})
        return written

    def _message(self, message: Message, *, blocks: bool) -> Json:
        text = message.text()
        role = self.result_role if message.role is Role.TOOL else message.role
        data: Json = {"role": role.value, "content": self._content(text)}
        if calls := message.calls:
            data["tool_calls"] = [self._call(call) for call in calls]
            if not text:
                self._leave_content_out(data, message)
        if message.role is Role.ASSISTANT and (blocks or message.reasoning):
            for place in self.reasoning_places:
                data |= _reasoning_in(place, message.reasoning, text)
        if message.call_id:
            data["tool_call_id"] = message.call_id
            if self.named_results:
                data["name"] = message.call_name
        return {**message.extra, **data}

    def _content(self, text: str) -> str | list[Json]:
        if images_in(text):
            return content_parts(text)
        return [{"type": "text", "text": text}] if self.content_as_parts else text

    def _leave_content_out(self, data: Json, message: Message) -> None:
        """A client's own "" stays where it can, so that the prompt is the one that transformers gives."""
        came_blank = any(isinstance(part, Content) for part in message.parts)
        way = NoContent.BLANK if came_blank and NoContent.BLANK in self.no_content else self.no_content[0]
        if way is NoContent.ABSENT:
            del data["content"]
        elif way is NoContent.NULL:
            data["content"] = None
        elif way is NoContent.BLANK_PART:
            data["content"] = [{"type": "text", "text": ""}]

    def _call(self, call: PastCall) -> Json:
        function = {"name": call.name, "arguments": self._arguments(call)}
        data = {"id": call.id, "type": "function", "function": function}
        return data | function if self.flat_calls else data

    def _arguments(self, call: PastCall) -> Json | str:
        given = call.arguments
        if isinstance(given, str) and self.text_arguments and (self.broken_arguments or is_well_formed(call)):
            return given
        if not self.object_arguments:
            return arguments_text(call)
        return self._with_json_constants(arguments_object(call)) if self.respelled else arguments_object(call)

    def _with_json_constants(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._with_json_constants(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._with_json_constants(item) for item in value]
        if any(value is constant for constant in self.respelled):
            return ExactNumber(json.dumps(value))  # It prints as it is written, alone or in JSON, and is no string.
        return value


def _reasoning_in(place: ReasoningPlace, reasoning: str, text: str) -> Json:
    if place is InContent.PARTS:
        parts = [{"type": "thinking", "thinking": reasoning}]
        if text:
            parts.append({"type": "text", "text": text})
        return {"content": parts}
    if place is InContent.BLOCKS:
        blocks = [{"type": "thoughts", "text": reasoning}, {"type": "response", "text": text}]
        return {"content": {"blocks": [block for block in blocks if block["text"]]}}
    return {place: reasoning}
