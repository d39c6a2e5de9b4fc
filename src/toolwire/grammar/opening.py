"""The start of a forced or resampled call, to put in the model's mouth where an engine takes no grammar."""

import os

from toolwire.errors import InputError
from toolwire.format.markers import Marker, exact_stems, fill, present, split_holes, stem
from toolwire.format.registry import get_format
from toolwire.format.spec import Format
from toolwire.format.spelling import write_attribute
from toolwire.format.state import PromptState, state_after
from toolwire.grammar.rewind import CallSite
from toolwire.grammar.rules.bodies import body_rules
from toolwire.grammar.rules.markers import offered
from toolwire.messages.choice import NO_TOOL_TO_CALL, Mode, ToolChoiceLike, read_tool_choice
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
        raise InputError(NO_TOOL_TO_CALL)
    name = allowed[0].name if len(allowed) == 1 else None
    return closing(format, state_after(format, prompt)) + call_opening(format, CallSite(name))


def closing(format: Format, state: PromptState) -> str:
    """What leads from the part that the prompt left open to where a call may begin."""
    match state:
        case PromptState.REASONING:
            closer = format.reasoning.close
        case PromptState.CONTENT:
            closer = present(format.content.close) or format.message.close
        case _:
            return ""
    return fill(closer) + _to_next_message(format, closer)


def after_reasoning(format: Format) -> str:
    """What leads from the reasoning's closer to where the next part may begin."""
    return _to_next_message(format, format.reasoning.close)


def _to_next_message(format: Format, closer: Marker) -> str:
    if not closer or not format.routed:
        return ""
    closes_message = exact_stems(closer) == exact_stems(format.message.close)
    return ("" if closes_message else fill(format.message.close)) + fill(format.message.open)


def call_opening(format: Format, site: CallSite) -> str:
    """The text that a call at this place is sure to start with."""
    name = site.name
    syntax = site.inside or format.calls[0]
    spelling = _spelling_to_force(syntax.call.open, name)
    if site.inside is None:
        bracket = "[" if syntax.array else ""
        spelling = _spelling_to_force(syntax.section.open, name) + bracket + spelling
    spelling = spelling.replace("{id}", format.call_id or "call{index}")
    known = {"index": str(site.position), "number": str(site.position + 1), "any": ""}
    if name is not None:
        known["name"] = write_attribute(syntax.body, name)

    text, *rest = split_holes(spelling)
    for hole, after in zip(rest[::2], rest[1::2], strict=True):
        if hole not in known:
            return text  # From here on, it is the model's to write.
        text += known[hole] + after
    return text + body_rules(syntax).opening(name)


def _spelling_to_force(marker: Marker, name: str | None) -> str:
    """The written spelling, unless that starts with a name which is the model's to choose and another does not."""
    spellings = offered(marker) or ("",)
    if name is None:
        return next(filter(stem, spellings), spellings[0])
    return spellings[0]
