"""A template's opening and generation prompt, round the declarations and the turns that `openai-harmony` writes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from toolwire.json_text import Json
from toolwire.messages.message import INSTRUCTION_ROLES, Message
from toolwire.messages.tools import Tool, read_tools
from toolwire.model.template import traced
from toolwire.model.template.harmony.declarations import declare
from toolwire.model.template.harmony.evidence import DEVELOPER, NAMESPACE_CLOSE, NAMESPACE_OPEN, Imitation
from toolwire.model.template.harmony.turns import END, MARKERS, write_message, write_turns
from toolwire.model.template.renderer import Rejected, Renderer
from toolwire.model.template.sentinels import ASK, QUESTION

_PLACE_OF_TURNS = write_message("user", ASK)
_BLANK_LINE = "\n\n"


class HarmonyRenderer:
    def __init__(self, template: Renderer, imitation: Imitation) -> None:
        self._template = template
        self._imitation = imitation
        self.source = "\n".join([template.source, *MARKERS])
        self.variables = template.variables
        self.capabilities = replace(
            template.capabilities,
            calls=True,
            parallel_calls=True,
            broken_arguments=True,
            long_ids=True,
            content_beside_calls=True,
            content_beside_reasoned_calls=True,
            results=True,
            user_after_result=True,
            reasoning=True,
            several_systems=False,
            late_roles=frozenset(INSTRUCTION_ROLES),
            repeated_roles=True,
            empty_answer=True,
        )

    def render(self, messages: Sequence[Message], tools: list[Json], options: Mapping[str, Any]) -> str:
        instructions = [message for message in messages[:1] if message.role in INSTRUCTION_ROLES]
        generation_prompt = options["add_generation_prompt"]
        turns = write_turns(messages[len(instructions) :], self._imitation.heading, generation_prompt=generation_prompt)
        if tools and self._imitation.usual_declarations:
            outlines = [_outline(tool) for tool in _read(tools)]
            frame = self._template.render([*instructions, QUESTION], outlines, options)
            frame = _with_declarations(frame, traced.written_from(tools, _declare_all))
        else:
            frame = self._template.render([*instructions, QUESTION], tools, options)
        at = _find(frame, _PLACE_OF_TURNS)
        return traced.concat([_without_blank_lines(frame[:at]), turns, frame[at + len(_PLACE_OF_TURNS) :]])


def _read(tools: list[Json]) -> list[Tool]:
    return list((read_tools(tools) or {}).values())


def _outline(tool: Tool) -> Json:
    """The template is spared the schema, over which it may fail."""
    return {"type": "function", "function": {"name": tool.name, "description": tool.description, "parameters": {}}}


def _declare_all(tools: list[Json]) -> str:
    return "".join(map(declare, _read(tools)))


def _with_declarations(frame: str, declarations: str) -> str:
    start = _find(frame, NAMESPACE_OPEN) + len(NAMESPACE_OPEN)
    end = _find(frame, NAMESPACE_CLOSE, start)
    return traced.concat([frame[:start], declarations, frame[end:]])


def _find(frame: str, text: str, start: int = 0) -> int:
    """Only among the template's own words, since instructions may quote them."""
    at = traced.own_text(frame).find(text, start)
    if at < 0:
        raise Rejected("The chat template leaves out the tools or the messages of this conversation.")
    return at


def _without_blank_lines(opening: str) -> str:
    """Templates put a blank line between the instructions and the tools, even where one of those is missing."""
    own = traced.own_text(opening)
    if own.endswith(_BLANK_LINE + END):
        opening = opening.removesuffix(_BLANK_LINE + END) + END
    at = own.find(DEVELOPER + _BLANK_LINE)
    return opening if at < 0 else opening[:at] + opening[at:].replace(DEVELOPER + _BLANK_LINE, DEVELOPER, 1)
