"""Finding a template's conventions: each step tries the likely ones in turn, and keeps the first that it prints."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from toolwire.json_text import Json
from toolwire.messages.data import copy_data
from toolwire.messages.message import Message, Role
from toolwire.messages.parts import Content, Reasoning
from toolwire.messages.reading import REASONING_KEYS
from toolwire.model.template.jinja.conventions import Conventions, InContent, NoContent, ReasoningPlace
from toolwire.model.template.jinja.sandbox import Template
from toolwire.model.template.renderer import ProbeBudget, refusal
from toolwire.model.template.sentinels import (
    ANSWER,
    ASK,
    KEYS,
    NAMES,
    QUESTION,
    THOUGHT,
    VALUES,
    in_order,
    probe_call,
    probe_round,
    probe_tools,
)

_LIKE_A_REASONING_KEY = re.compile(r"\w{0,20}(reason|think|thought|plan|analy|scratch)\w{0,20}", re.ASCII)
_MAX_GUESSED_KEYS = 12
_THINKING_ON: dict[str, Any] = {"enable_thinking": True, "thinking": True, "thinking_mode": "thinking"}

_OBJECT = {KEYS[0]: VALUES[0]}
_TEXT = f'{{"{KEYS[0]}" :  "{VALUES[0]}"}}'  # Spaced as no encoder would, to show whether it is printed as it is.


class ProbedTemplate:
    """A template with the conventions that are being tried on it."""

    def __init__(self, template: Template, budget: ProbeBudget, conventions: Conventions) -> None:
        self.template = template
        self.budget = budget
        self.conventions = conventions

    def assuming(self, **conventions: Any) -> "ProbedTemplate":
        return ProbedTemplate(self.template, self.budget, replace(self.conventions, **conventions))

    def render(self, messages: Sequence[Message], *, tools: bool = True, **options: Any) -> str | None:
        """With the generation prompt, unless `options` say otherwise. None if the template raises."""
        return self.render_data(self.conventions.write(messages), tools=tools, **options)

    def render_data(self, messages: list[Json], *, tools: bool = True, **options: Any) -> str | None:
        no_tools: list[Json] | None = [] if self.conventions.no_tools_as_list else None
        variables = {"messages": messages, "tools": probe_tools() if tools else no_tools, "add_generation_prompt": True}
        return self.budget.run(self.template.render, copy_data(variables | options))


def find_conventions(template: Template, budget: ProbeBudget) -> ProbedTemplate:
    """A later step writes its probes as the earlier ones found that it must."""
    probed = _find_content(ProbedTemplate(template, budget, Conventions()))
    probed = _find_calls(probed)
    if probed.conventions.prints_calls:
        probed = _find_arguments(probed)
        probed = _find_result_names(probed)
    return _find_reasoning(probed)


def _find_content(probed: ProbedTemplate) -> ProbedTemplate:
    for as_parts, as_list in product((False, True), repeat=2):
        guess = probed.assuming(content_as_parts=as_parts, no_tools_as_list=as_list)
        if in_order(guess.render([QUESTION], tools=False), ASK):
            return guess
    if in_order(probed.render([QUESTION]), ASK):  # It works only with tools.
        return probed
    cause = probed.budget.last_rejection or "its text is left out"
    raise refusal(f"cannot render one message from a user ({cause})")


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
    return probed


def _ways_without_content(probed: ProbedTemplate, arguments: Json | str) -> tuple[NoContent, ...]:
    guesses = {way: probed.assuming(no_content=(way,)) for way in NoContent}
    texts = {way: text for way, guess in guesses.items() if (text := _render_call(guess, arguments))}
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


def _find_result_names(probed: ProbedTemplate) -> ProbedTemplate:
    def rendered(named: bool) -> str:
        text = probed.assuming(named_results=named).render([QUESTION, *probe_round()]) or ""
        # Some templates print a message's name in place of its role, which is no reason to give it one.
        return text.replace(NAMES[0], "tool")

    return probed.assuming(named_results=rendered(named=True) != rendered(named=False))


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
