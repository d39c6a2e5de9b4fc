"""The options under `reasoning` and `text`. The request sets them, and an item of its history may change them."""

from msgspec import Struct

from toolwire.gateway.apis.openai.request import ResponseFormat
from toolwire.gateway.apis.reading import convert, ignored_notes
from toolwire.json_text import Json
from toolwire.messages.message import Note

# Whatever summary is asked for, the whole reasoning is sent as one.
_READ = {"reasoning": ("effort", "summary", "generate_summary"), "text": ("format",)}
_AS_IT_IS = {"reasoning.context": "auto", "reasoning.mode": "standard"}  # These ask for what happens anyway.


class _Reasoning(Struct):
    effort: str | None = None
    summary: str | None = None


class _Text(Struct):
    format: ResponseFormat | None = None


class _Holder(Struct):
    reasoning: _Reasoning | None = None
    text: _Text | None = None


class Options:
    def __init__(self, notes: list[Note]) -> None:
        self.effort: str | None = None
        self.summary: str | None = None
        self.format = ResponseFormat(type="text")
        self.format_as_sent: Json = {"type": "text"}
        self._notes = notes

    def update(self, sent: Json, where: str = "$") -> None:
        holder = convert(sent, _Holder, where)
        if holder.reasoning:
            self.effort = holder.reasoning.effort or self.effort
            self.summary = holder.reasoning.summary or self.summary
        if holder.text and holder.text.format:
            self.format = holder.text.format
            self.format_as_sent = sent["text"]["format"]
        self._notes += ignored_notes(_ignored_names(sent))


def _ignored_names(sent: Json) -> list[str]:
    unread = {
        f"{group}.{name}": value
        for group, read in _READ.items()
        for name, value in (sent.get(group) or {}).items()
        if name not in read
    }
    return [name for name, value in unread.items() if value and value != _AS_IT_IS.get(name)]
