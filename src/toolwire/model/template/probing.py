"""The capabilities that are found alike for any renderer, by rendering messages through it."""

from dataclasses import replace

from toolwire.messages.message import Message
from toolwire.model.template.capabilities import RESPONSE_FORMAT, Capabilities
from toolwire.model.template.renderer import ProbeBudget, Renderer
from toolwire.model.template.sentinels import INSTRUCTIONS, QUESTION, REPLY, VALUES, probe_round


def all_capabilities(renderer: Renderer, budget: ProbeBudget) -> Capabilities:
    """Those that it states, and these."""
    return replace(
        renderer.capabilities,
        calls_after_answer=_takes_calls_after_answer(renderer, budget),
        response_format=_words_response_format(renderer, budget),
    )


def _takes_calls_after_answer(renderer: Renderer, budget: ProbeBudget) -> bool:
    """Some templates merge the assistant's turns in a row, and then refuse a turn with both content and calls."""
    stated = renderer.capabilities
    if not (stated.calls and stated.repeated_roles) or stated.content_beside_calls:
        return True
    calling, _ = probe_round()
    return _render(renderer, budget, [QUESTION, REPLY, calling]) is not None


def _words_response_format(renderer: Renderer, budget: ProbeBudget) -> bool:
    if not (renderer.capabilities.system and renderer.capabilities.system_after_any_turn):
        return False
    instructions = replace(INSTRUCTIONS, extra={RESPONSE_FORMAT: {"title": VALUES[0]}})
    text = _render(renderer, budget, [instructions, QUESTION]) or ""
    return VALUES[0] in text and RESPONSE_FORMAT not in text  # One that prints every key has no words for this one.


def _render(renderer: Renderer, budget: ProbeBudget, messages: list[Message]) -> str | None:
    return budget.run(renderer.render, messages, [], {"add_generation_prompt": False})
