"""Reading an output that a person pasted, as the gateway would read it."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from toolwire.errors import InputError
from toolwire.files import decode_json
from toolwire.gateway.inspector.output_view import show_output, show_parts
from toolwire.generation.defaults import RequestDefaults
from toolwire.generation.prompt import render_prompt
from toolwire.generation.reading import OutputReader, ReadingRules
from toolwire.generation.request import GenerationRequest
from toolwire.generation.result import TurnPart
from toolwire.json_text import Json
from toolwire.messages.message import Message, Role
from toolwire.messages.parts import Content, Reasoning
from toolwire.messages.tools import Tool, read_tools
from toolwire.model.model import Model

MAX_CHARACTERS = 1_000_000


class Pasted(Struct, kw_only=True):
    text: str
    finish: Literal["stop", "length"] = "stop"
    model: Annotated[str, Meta(max_length=1024)] | None = None
    tools: str = ""  # As JSON.
    request: str | None = None  # The id of a request whose format, tools and prompt are used, in place of those two.

    def check_size(self) -> None:
        if max(len(self.text), len(self.tools)) > MAX_CHARACTERS:
            raise InputError(f"The page reads up to {MAX_CHARACTERS:,} characters. Use toolwire parse for more.")


def reader_for(pasted: Pasted, model: Model, defaults: RequestDefaults) -> OutputReader:
    """After a short question, since the end of a model's prompt may open its reasoning."""
    tools = _read_tools(pasted.tools)
    request = defaults.fill(GenerationRequest(messages=[Message.of(Role.USER, "Hello")], tools=tools or {}))
    return OutputReader(model.format, tools, render_prompt(request, model).text, ReadingRules())


def read_pasted(pasted: Pasted, reader: OutputReader) -> Json:
    explanation = reader.explain(pasted.text, pasted.finish)
    turn = explanation.turn
    prose: list[TurnPart] = [part for part in (Reasoning(turn.reasoning), Content(turn.content)) if part.text]
    return {
        "format": reader.format.name,
        "finish": turn.finish_reason,
        "output": show_output(pasted.text, explanation, turn.problems),
        "parts": show_parts([*prose, *turn.tool_calls]),
    }


def _read_tools(text: str) -> dict[str, Tool] | None:
    """A list, one tool, or anything that has them as `tools`."""
    if not text.strip():
        return None
    found = decode_json(text.removeprefix("\ufeff"), "The text of the tools")
    if isinstance(found, dict):
        found = found.get("tools", [found])
    if not isinstance(found, list):
        raise InputError('The tools must be a list, one tool, or a request with a "tools" list.')
    return read_tools(found)
