"""The thinking budget: once it is spent, we write the reasoning's closer for the model and let it go on from there."""

from dataclasses import replace
from typing import NamedTuple

from toolwire.engines.base import Generation
from toolwire.format.markers import fill
from toolwire.format.state import PromptState
from toolwire.generation.prepare import PreparedRequest
from toolwire.grammar.opening import closing
from toolwire.messages.choice import Mode
from toolwire.messages.parts import Reasoning
from toolwire.parsing.events import Event

MAX_CLOSINGS = 2  # A model that was cut off may open its reasoning again.


class Closing(NamedTuple):
    text: str  # What we write.
    generation: Generation  # Its prompt ends with that.


def ends_in_reasoning(text: str, last_event: Event) -> bool:
    """Whether the latest text ends in reasoning. If the parser holds some back, a closer or a call may have begun."""
    return type(last_event) is Reasoning and text.rstrip().endswith(last_event.text.strip())


def plan_closing(prepared: PreparedRequest, turn: str, spent_tokens: int, *, is_last: bool) -> Closing:
    """`turn` is the model's text so far. It may take seconds."""
    request = prepared.request
    format = prepared.model.format
    text = closing(format, PromptState.REASONING)
    if is_last and request.tool_choice.mode is not Mode.REQUIRED:
        text += fill(format.content.open)
    generation = prepared.continued(turn + text, spent_tokens)
    if generation.grammar is not None:
        generation = replace(generation, grammar=prepared.grammar_after(generation.prompt))
    return Closing(text, generation)
