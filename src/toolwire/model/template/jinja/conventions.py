"""The shape in which a template wants its messages, and writing them in that shape."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from toolwire.json_text import Json
from toolwire.messages.message import Message, Role
from toolwire.messages.parts import Content, PastCall
from toolwire.model.template.arguments import arguments_object, arguments_text, is_well_formed


class NoContent(Enum):
    """The ways to say that a turn of calls has no content."""

    ABSENT = auto()
    BLANK = auto()
    NULL = auto()


class InContent(Enum):
    """The places for reasoning inside `content`. Any other place is a key of the message."""

    PARTS = auto()  # [{"type": "thinking", ...}, {"type": "text", ...}]
    BLOCKS = auto()  # {"blocks": [{"type": "thoughts", ...}, {"type": "response", ...}]}


ReasoningPlace = str | InContent


@dataclass(frozen=True, kw_only=True)
class Conventions:
    content_as_parts: bool = False
    no_tools_as_list: bool = False  # Otherwise as null.
    prints_calls: bool = False
    flat_calls: bool = False  # The name and the arguments stand beside `function` too.
    object_arguments: bool = True
    text_arguments: bool = False  # Text is printed as it was spelled, so that is better than an object.
    broken_arguments: bool = False  # So is text that is not JSON.
    no_content: tuple[NoContent, ...] = (NoContent.BLANK,)  # Those that work, the best first.
    named_results: bool = False
    reasoning_places: tuple[ReasoningPlace, ...] = ()

    def write(self, messages: Sequence[Message]) -> list[Json]:
        # A template that takes blocks takes them for all of the assistant's turns or for none.
        blocks = InContent.BLOCKS in self.reasoning_places and any(message.reasoning for message in messages)
        return [self._message(message, blocks=blocks) for message in messages]

    def _message(self, message: Message, *, blocks: bool) -> Json:
        text = message.text()
        data: Json = {"role": message.role.value, "content": self._content(text)}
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
        return [{"type": "text", "text": text}] if self.content_as_parts else text

    def _leave_content_out(self, data: Json, message: Message) -> None:
        """A client's own "" stays where it can, so that the prompt is the one that transformers gives."""
        came_blank = any(isinstance(part, Content) for part in message.parts)
        way = NoContent.BLANK if came_blank and NoContent.BLANK in self.no_content else self.no_content[0]
        if way is NoContent.ABSENT:
            del data["content"]
        elif way is NoContent.NULL:
            data["content"] = None

    def _call(self, call: PastCall) -> Json:
        function = {"name": call.name, "arguments": self._arguments(call)}
        data = {"id": call.id, "type": "function", "function": function}
        return data | function if self.flat_calls else data

    def _arguments(self, call: PastCall) -> Json | str:
        given = call.arguments
        if isinstance(given, str) and self.text_arguments and (self.broken_arguments or is_well_formed(call)):
            return given
        return arguments_object(call) if self.object_arguments else arguments_text(call)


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
