"""The start of a forced call, to put in the model's mouth where an engine takes no grammar."""

import json
import os

from toolwire.errors import InputError
from toolwire.format.markers import Marker, fill, split_holes
from toolwire.format.registry import get_format
from toolwire.format.spec import Format
from toolwire.format.syntax import EnvelopeBody, Syntax
from toolwire.grammar.markers import offered, present, stems
from toolwire.grammar.tags import attribute
from toolwire.grammar.turn import start_after
from toolwire.messages.choice import Mode, ToolChoiceLike, read_tool_choice
from toolwire.messages.tools import Tools, read_tools


def forced_opening(
    format: Format | str | os.PathLike[str], tools: Tools, tool_choice: ToolChoiceLike = "required", prompt: str = ""
) -> str:
    """Text to append to the prompt, and to feed the parser as the start of the output. Empty if no call is demanded.

    It closes whatever the prompt left open, and runs up to the tool's name, or past it if only one tool may be called.
    """
    format = get_format(format)
    choice = read_tool_choice(tool_choice)
    allowed = choice.allowed(read_tools(tools) or {})
    if choice.mode is not Mode.REQUIRED:
        return ""
    if not allowed:
        raise InputError("tool_choice demands a call, but there are no tools. Give at least one.")
    closers = {"reasoning": format.reasoning.close, "content": present(format.content.close) or format.message.close}
    closer = closers.get(start_after(format, prompt), ())
    text = fill(closer)
    if closer and format.message.open:
        text += fill(format.message.close) * (stems(closer) != stems(format.message.close)) + fill(format.message.open)
    return text + _opening(format, format.calls[0], allowed[0].name if len(allowed) == 1 else None)


def _opening(format: Format, syntax: Syntax, name: str | None) -> str:
    values = {"index": "0", "number": "1", "any": ""}
    if name is not None:
        values["name"] = attribute(syntax.body, name)
    spelling = _first(syntax.section.open, name) + "[" * syntax.array + _first(syntax.call.open, name)
    spelling = spelling.replace("{id}", format.call_id or "call0")
    text = ""
    for position, part in enumerate(split_holes(spelling)):
        if position % 2 and part not in values:
            return text
        text += values[part] if position % 2 else part
    if not isinstance(body := syntax.body, EnvelopeBody):
        return text
    text += "{" + (f'"{body.name[0]}": ' if body.name else "")
    if name is None:
        return text + '"'
    return text + json.dumps(name, ensure_ascii=False) + (f', "{body.arguments[0]}":' if body.name else ":")


def _first(marker: Marker, name: str | None) -> str:
    """The written spelling, unless that starts with a name which is the model's to choose and another does not."""
    spellings = offered(marker) or ("",)
    return next((text for text in spellings if name is not None or stems((text,))), spellings[0])
