"""What the prompt's tail says about the state in which the model starts."""

import re

from toolwire.format.spec import Format

_TAIL = 16384
_MARKUP = re.compile(r"<[^\s<>]{1,40}>|\[/?[A-Z_]+\]")


def reasoning_is_open(format: Format, prompt: str) -> bool:
    """Whether the prompt ends inside reasoning: with its opener, or with a thought that was begun for the model."""
    tail = prompt[-_TAIL:]
    for opener in filter(None, map(str.strip, format.reasoning.open)):
        before, found, thought = tail.rpartition(opener)
        if found and not thought.strip():
            return True
        # An opener that a message only mentions stands in mid-sentence, or has the next turn's markers after it.
        starts_turn = before[-1:] in ("", "\n", ">", "]") or (
            format.message.open and before.endswith(format.message.open)
        )
        ends = filter(None, map(str.strip, format.reasoning.close + format.end + format.run_on))
        if found and starts_turn and not _MARKUP.search(thought) and not any(end in thought for end in ends):
            return True
    return False
