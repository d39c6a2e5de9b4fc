"""What the prompt's tail says about the state in which the model starts."""

import re
from enum import Enum, auto

from toolwire.format.headers import reasons_in_messages
from toolwire.format.markers import stripped
from toolwire.format.spec import Format

_THOUGHT_TAIL = 16384  # Characters in which a thought that was begun for the model is looked for.
_MARKER_TAIL = 256
_MARKUP = re.compile(r"<[^\s<>]{1,40}>|\[/?[A-Z_]+\]")


class PromptState(Enum):
    TURN = auto()  # Nothing is open, and the model chooses whether to reason.
    REASONING = auto()
    AFTER_REASONING = auto()  # The prompt closed the reasoning, as templates do to switch it off.
    CONTENT = auto()


def state_after(format: Format, prompt: str) -> PromptState:
    if reasoning_is_open(format, prompt):
        return PromptState.REASONING
    tail = prompt[-_MARKER_TAIL:].rstrip()
    if tail.endswith(stripped(format.content.open)):
        return PromptState.CONTENT
    if not reasons_in_messages(format) and tail.endswith(stripped(format.reasoning.close)):
        return PromptState.AFTER_REASONING
    return PromptState.TURN


def reasoning_is_open(format: Format, prompt: str) -> bool:
    """Whether the prompt ends inside reasoning: with its opener, or with a thought that was begun for the model."""
    tail = prompt[-_THOUGHT_TAIL:]
    for opener in stripped(format.reasoning.open):
        before, found, thought = tail.rpartition(opener)
        if found and (not thought.strip() or _was_begun(format, before, thought)):
            return True
    return False


def _was_begun(format: Format, before: str, thought: str) -> bool:
    """An opener that a message only mentions stands in mid-sentence, or has the next turn's markers after it."""
    starts_turn = before[-1:] in ("", "\n", ">", "]") or before.endswith(format.message.open)
    ends = stripped(format.reasoning.close + format.end + format.run_on)
    return starts_turn and not _MARKUP.search(thought) and not any(end in thought for end in ends)
