"""Finding a template's conventions: each step tries the likely ones in turn, and keeps the first that it prints."""

import re
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from itertools import product
from typing import Any

from toolwire.json_text import Json
from toolwire.messages.data import copy_data
from toolwire.messages.message import Message, Role
from toolwire.messages.parts import Content, Reasoning
from toolwire.messages.reading import REASONING_KEYS
from toolwire.model.template.jinja.conventions import Conventions, InContent, NoContent, ReasoningPlace
from toolwire.model.template.jinja.names import names_for_dates
from toolwire.model.template.jinja.sandbox import Template
from toolwire.model.template.jinja.tool_passing import ToolPassing, ToolSlot, other_slots
from toolwire.model.template.renderer import ProbeBudget, refusal
from toolwire.model.template.sentinels import (
    ANSWER,
    ASK,
    INSTRUCTIONS,
    KEYS,
    NAMES,
    QUESTION,
    RESULT,
    SYSTEM,
    THOUGHT,
    VALUES,
    in_order,
    probe_call,
    probe_round,
    probe_tools,
)

_LIKE_A_REASONING_KEY = re.compile(r"\w{0,20}(reason|think|thought|plan|analy|scratch)\w{0,20}", re.ASCII)
_MAX_GUESSED_KEYS = 12
_DATE = "1987-06-05"
_RESULT_ROLES = (Role.ENVIRONMENT, Role.IPYTHON, Role.OBSERVATION)
_NAME_KEY = "metadata"
_THINKING_ON: dict[str, Any] = {"enable_thinking": True, "thinking": True, "thinking_mode": "thinking"}

_LAST_KEY = "zqkeyc"
_OBJECT = {KEYS[0]: VALUES[0]}
_TEXT = f'{{"{KEYS[0]}" :  "{VALUES[0]}"}}'  # Spaced as no encoder would, to show whether it is printed as it is.


class ProbedTemplate:
    """A template with the conventions that are being tried on it."""

    def __init__(self, template: Template, budget: ProbeBudget, conventions: Conventions) -> None:
        self.template = template
        self.budget = budget
        self.conventions = conventions
        self._renders: dict[str, str | None] = {}  # Different guesses often come to the same variables.

    def assuming(self, **conventions: Any) -> "ProbedTemplate":
        guess = copy(self)
        guess.conventions = replace(self.conventions, **conventions)
        return guess

    def render(self, messages: Sequence[Message], *, tools: bool = True, **options: Any) -> str | None:
        """With the generation prompt, unless `options` say otherwise. None if the template raises."""
        return self.render_data(self.conventions.write(messages), tools=tools, **options)

    def render_data(self, messages: list[Json], *, tools: bool = True, **options: Any) -> str | None:
        no_tools: list[Json] | None = [] if self.conventions.no_tools_as_list else None
        options = {"add_generation_prompt": True, **options}
        variables = self.conventions.variables(messages, probe_tools() if tools else no_tools, options)
        key = repr(variables)
        if key not in self._renders:
            self._renders[key] = self.budget.run(self.template.render, copy_data(variables))
        return self._renders[key]


def find_conventions(template: Template, budget: ProbeBudget) -> ProbedTemplate:
    """A later step writes its probes as the earlier ones found that it must."""
    probed = _find_variables(ProbedTemplate(template, budget, Conventions()))
    probed = _find_tools(probed)
    probed = _find_dates(probed)
    probed = _find_calls(probed)
    if probed.conventions.prints_calls:
        probed = _find_arguments(probed)
        probed = _find_constants(probed)
        probed = _find_result_names(probed)
    elif shows_tools(probed):
        probed = _find_result_role(probed)
    return _find_reasoning(probed)


def _find_variables(probed: ProbedTemplate) -> ProbedTemplate:
    """Most templates need only messages. Some raise without the date, or without a variable of their own for tools."""
    if found := _find_content(probed):
        return found
    cause = probed.budget.last_rejection or "its text is left out"
    for guess in _other_variables(probed):
        if found := _find_content(guess):
            return found
    raise refusal(f"cannot render one message from a user ({cause})")


def _other_variables(probed: ProbedTemplate) -> list[ProbedTemplate]:
    template = probed.template
    all_dates = tuple(names_for_dates(template.variables, template.source))
    dates = dict.fromkeys([probed.conventions.date_variables, all_dates])
    slots = (ToolSlot(), *other_slots(template))
    return [probed.assuming(date_variables=names, tool_slot=slot) for names, slot in product(dates, slots)]


def _find_content(probed: ProbedTemplate) -> ProbedTemplate | None:
    for as_parts, as_list in product((False, True), repeat=2):
        guess = probed.assuming(content_as_parts=as_parts, no_tools_as_list=as_list)
        if in_order(guess.render([QUESTION], tools=False), ASK):
            return guess
    return probed if in_order(probed.render([QUESTION]), ASK) else None  # It may work only with tools.


def shows_tools(probed: ProbedTemplate) -> bool:
    return in_order(probed.render([QUESTION]), NAMES[1])


def _find_tools(probed: ProbedTemplate) -> ProbedTemplate:
    if shows_tools(probed):
        return probed
    if showing := list(filter(shows_tools, _other_variables(probed))):
        return min(showing, key=_faults_beside_tools)
    if probed.render([QUESTION]) is None:  # A template that raises on tools may still print calls.
        return probed.assuming(tool_slot=ToolSlot(ToolPassing.WITHHELD))
    return probed


def _faults_beside_tools(probed: ProbedTemplate) -> int:
    # A list that is only printed comes out in Python's spelling, and text that is encoded again in escapes.
    misspellings = (repr(NAMES[1]), f'\\"{NAMES[1]}')
    is_misspelled = any(in_order(probed.render([QUESTION]), each) for each in misspellings)
    drops_instructions = not in_order(probed.render([INSTRUCTIONS, QUESTION]), SYSTEM)
    return sum([is_misspelled, drops_instructions])


def _find_dates(probed: ProbedTemplate) -> ProbedTemplate:
    """A template that has a date of its own to fall back on, or can do without any, is given none."""

    def is_needed(name: str, *, tools: bool) -> bool:
        guess = probed.assuming(date_variables=tuple(set(probed.conventions.date_variables) - {name}))
        dated = guess.render([QUESTION], tools=tools, **{name: _DATE})
        undated = guess.render([QUESTION], tools=tools)
        if dated is None or undated is None:
            return dated is not None
        return _DATE in dated and undated == dated.replace(_DATE, "")

    names = names_for_dates(probed.template.variables, probed.template.source)
    needed = (name for name in names if is_needed(name, tools=False) or is_needed(name, tools=True))
    return probed.assuming(date_variables=tuple(needed))


def _render_call(probed: ProbedTemplate, arguments: Json | str, *, answered: bool = False) -> str:
    """Empty unless the call's value is printed. The arguments reach the template just as they are given."""
    probed = probed.assuming(object_arguments=True, text_arguments=True, broken_arguments=True, named_results=True)
    turn, result = probe_round(replace(probe_call(), arguments=arguments))
    if answered:
        return probed.render([QUESTION, turn, result]) or ""
    text = probed.render([QUESTION, turn], add_generation_prompt=False) or ""
    return text if VALUES[0] in text else ""


def _find_calls(probed: ProbedTemplate) -> ProbedTemplate:
    spellings: tuple[Json | str, ...] = (_OBJECT, _TEXT)
    for flat, arguments in product((False, True), spellings):
        guess = probed.assuming(flat_calls=flat)
        if ways := _ways_without_content(guess, arguments):
            return guess.assuming(prints_calls=True, no_content=ways)
    return _find_calls_as_messages(probed) or probed


def _find_calls_as_messages(probed: ProbedTemplate) -> ProbedTemplate | None:
    """ChatGLM's way: a call is a message that has its name in the header, and a result is an observation."""
    if _NAME_KEY not in probed.template.strings | probed.template.attributes:
        return None
    guess = probed.assuming(prints_calls=True, name_key=_NAME_KEY, result_role=Role.OBSERVATION)
    dialogue = (guess.render([QUESTION, *probe_round()]) or "").partition(ASK)[2]
    return guess if shows_tools(guess) and in_order(dialogue, NAMES[0], VALUES[0]) else None


def _ways_without_content(probed: ProbedTemplate, arguments: Json | str) -> tuple[NoContent, ...]:
    guesses = {way: probed.assuming(no_content=(way,)) for way in NoContent}
    texts: dict[NoContent, str] = {}
    for way, guess in guesses.items():
        if not (way is NoContent.BLANK_PART and texts) and (text := _render_call(guess, arguments)):
            texts[way] = text
    # Some templates read the content only once another message follows.
    ways = [way for way in texts if _render_call(guesses[way], arguments, answered=True)] or list(texts)
    # The shortest has neither the word None nor an empty pair of content markers.
    return tuple(sorted(ways, key=lambda way: len(texts[way])))


def _find_arguments(probed: ProbedTemplate) -> ProbedTemplate:
    from_object = _render_call(probed, _OBJECT)
    from_text = _render_call(probed, _TEXT)
    keeps_text = _TEXT in from_text
    # A template that only prints its arguments gives Python's spelling of an object.
    objects = bool(from_object) and not (keeps_text and repr(_OBJECT) in from_object)
    alike = "".join(from_object.split()) == "".join(from_text.split())
    text = not objects or (alike and keeps_text)
    broken = text and bool(_render_call(probed, _TEXT[:-2]))
    return probed.assuming(object_arguments=objects, text_arguments=text, broken_arguments=broken)


def _find_constants(probed: ProbedTemplate) -> ProbedTemplate:
    """A template that prints both `True` and `None` shows its model's habit. With only one, it has missed a case."""
    if not probed.conventions.object_arguments:
        return probed
    arguments = {KEYS[0]: VALUES[0], KEYS[1]: True, _LAST_KEY: None}

    def in_python(guess: ProbedTemplate) -> list[bool | None]:
        printed = _render_call(guess, arguments).rpartition(ASK)[2]
        return [constant for constant in (True, None) if str(constant) in printed]

    slips = in_python(probed)
    if len(slips) != 1:
        return probed
    guess = probed.assuming(respelled=(True, False) if slips[0] else (None,))
    return guess if _render_call(guess, arguments) and not in_python(guess) else probed


def _find_result_names(probed: ProbedTemplate) -> ProbedTemplate:
    def rendered(named: bool) -> str:
        text = probed.assuming(named_results=named).render([QUESTION, *probe_round()]) or ""
        # Some templates print a message's name in place of its role, which is no reason to give it one.
        return text.replace(NAMES[0], "tool")

    return probed.assuming(named_results=rendered(named=True) != rendered(named=False))


def _find_result_role(probed: ProbedTemplate) -> ProbedTemplate:
    """A template that drops the role `tool` may have another for results."""
    roles = [Role.TOOL, *(role for role in _RESULT_ROLES if role in probed.template.strings)]
    guesses = (probed.assuming(result_role=role) for role in roles)
    return next((guess for guess in guesses if in_order(guess.render([QUESTION, *probe_round()]), RESULT)), probed)


def _find_reasoning(probed: ProbedTemplate) -> ProbedTemplate:
    """An answer and a call may keep their reasoning in different places."""
    words = probed.template.strings | probed.template.attributes
    guessed = sorted(word for word in words if _LIKE_A_REASONING_KEY.fullmatch(word) and word not in REASONING_KEYS)
    keys = [key for key in REASONING_KEYS if key in words] + guessed[:_MAX_GUESSED_KEYS]
    candidates: list[ReasoningPlace] = [*keys, *InContent]
    turns = [Message(Role.ASSISTANT, (Reasoning(THOUGHT), Content(ANSWER)))]
    if probed.conventions.prints_calls:
        turns.append(probe_round(reasoning=THOUGHT)[0])
    found = (next((place for place in candidates if _prints_reasoning(probed, turn, place)), None) for turn in turns)
    return probed.assuming(reasoning_places=tuple(dict.fromkeys(filter(None, found))))


def _prints_reasoning(probed: ProbedTemplate, turn: Message, place: ReasoningPlace) -> bool:
    guess = probed.assuming(reasoning_places=(place,))
    for options in ({}, _THINKING_ON):
        text = guess.render([QUESTION, turn], add_generation_prompt=False, **options) or ""
        # A template that does not know parts may print them as Python does, or as JSON.
        if THOUGHT in text and f"'{THOUGHT}'" not in text:
            return isinstance(place, str) or f'"{THOUGHT}"' not in text
    return False
