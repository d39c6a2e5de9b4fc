"""Whether a template imitates `openai-harmony`, going by what it renders.

The published templates differ from the library, and from each other, in a few known ways. Any other difference in how
a turn is written is somebody's edit, and that template is left to do as it says.
"""

import re
from dataclasses import dataclass

from toolwire.json_text import Json, dumps
from toolwire.messages.message import Message, Role
from toolwire.messages.parts import Content, Reasoning
from toolwire.messages.tools import read_tools
from toolwire.model.template.harmony.declarations import declare
from toolwire.model.template.harmony.turns import BODY, CALL, CHANNEL, CONSTRAIN, END, START, write_message
from toolwire.model.template.renderer import EndlessRecursion, ProbeBudget, Renderer
from toolwire.model.template.sentinels import (
    AGAIN,
    ANSWER,
    ASK,
    INSTRUCTIONS,
    LATE,
    NAMES,
    QUESTION,
    REMARK,
    REPLY,
    RESULT,
    SECOND_QUESTION,
    THOUGHT,
    probe_call,
    probe_round,
    probe_tools,
)

DEVELOPER = f"{START}developer{BODY}"
NAMESPACE_OPEN = "namespace functions {\n\n"
NAMESPACE_CLOSE = "} // namespace functions"

_HEADING = re.compile(re.escape(DEVELOPER) + r"(#.{1,80}\n\n)")
_LAYOUT = re.compile(r"[\s,]")
_PADDED_QUESTION = f" {AGAIN} "  # It shows a template that trims.
_LONG_RESULT = RESULT * 20_000  # It shows one that shortens results.
_NOT_OPTIONS = frozenset({"messages", "tools", "add_generation_prompt"})

# Each is what some published template writes, and what it stands for.
_KNOWN_SPELLINGS = (
    (f"{CONSTRAIN}json", "json"),
    ("}" + END, "}" + CALL),
    (f'"{RESULT}', RESULT),
    (f'{RESULT}"', RESULT),
    (write_message(f"assistant{CHANNEL}analysis", THOUGHT), ""),
    (f"assistant{BODY}{ANSWER}", f"assistant{CHANNEL}final{BODY}{ANSWER}"),
    (f"analysis{BODY}{ANSWER}", f"final{BODY}{ANSWER}"),
)


@dataclass(frozen=True)
class Imitation:
    heading: str  # What the template puts above instructions.
    usual_declarations: bool  # Otherwise it has its own way to declare tools, which it keeps.


def find_imitation(template: Renderer, budget: ProbeBudget) -> Imitation | None:
    if not _writes_usual_turns(template, budget, RESULT, {}):
        return None
    if _has_edited_turns(template, budget) or _has_more_roles(template, budget) or _ends_by_role(template, budget):
        return None
    opening = _render(template, budget, [INSTRUCTIONS, QUESTION]) or ""
    heading = _HEADING.search(opening)
    return Imitation(heading[1] if heading else "", _has_usual_declarations(opening))


def _render(
    template: Renderer, budget: ProbeBudget, messages: list[Message], options: Json | None = None
) -> str | None:
    try:
        return budget.run(template.render, messages, probe_tools(), {**(options or {}), "add_generation_prompt": True})
    except EndlessRecursion:
        return None


def _has_more_roles(template: Renderer, budget: ProbeBudget) -> bool:
    """The published ones drop late instructions, or take them for a user's words."""
    text = _render(template, budget, [QUESTION, REPLY, Message.of(Role.SYSTEM, LATE), SECOND_QUESTION]) or ""
    return bool(template.capabilities.own_roles) or LATE in text.replace(write_message("user", LATE), "")


def _ends_by_role(template: Renderer, budget: ProbeBudget) -> bool:
    """Whether it puts one thing after a question and another after a result."""
    after_question = (_render(template, budget, [QUESTION]) or "").partition(ASK)[2]
    after_result = (_render(template, budget, [QUESTION, *probe_round()]) or "").partition(RESULT)[2]
    return after_question.partition(END)[2] != after_result.partition(END)[2]


def _has_edited_turns(template: Renderer, budget: ProbeBudget) -> bool:
    """An edit may show only for a long result, or behind an option. A value that the template rejects shows nothing."""
    trials = [(RESULT, {name: value}) for name in template.variables - _NOT_OPTIONS for value in (True, False)]
    trials.append((_LONG_RESULT, {}))
    return any(_writes_usual_turns(template, budget, result, options) is False for result, options in trials)


def _writes_usual_turns(template: Renderer, budget: ProbeBudget, result: str, options: Json) -> bool | None:
    """None if it rejects the conversation."""
    call = probe_call()
    messages = [
        QUESTION,
        probe_round(call, reasoning=THOUGHT)[0],
        Message(Role.TOOL, (Content(result),), call_id=call.id, call_name=call.name),
        Message(Role.ASSISTANT, (Reasoning(REMARK), Content(ANSWER))),
        Message.of(Role.USER, _PADDED_QUESTION),
    ]
    usual = [
        write_message("user", ASK),
        write_message(f"assistant to=functions.{NAMES[0]}{CHANNEL}commentary json", dumps(call.arguments), CALL),
        write_message(f"functions.{NAMES[0]} to=assistant{CHANNEL}commentary", result),
        write_message(f"assistant{CHANNEL}final", ANSWER),
        write_message("user", _PADDED_QUESTION),
    ]
    text = _render(template, budget, messages, options)
    if text is None:
        return None
    for spelling, meaning in _KNOWN_SPELLINGS:
        text = text.replace(spelling, meaning)
    return "".join(usual) in text


def _has_usual_declarations(opening: str) -> bool:
    declared = opening.partition(NAMESPACE_OPEN)[2].partition(NAMESPACE_CLOSE)[0]
    usual = "".join(map(declare, (read_tools(probe_tools()) or {}).values()))
    return _LAYOUT.sub("", declared) == _LAYOUT.sub("", usual)
