"""Where a turn ends in a prompt. Only the template's own text is searched, so no message can fake an end."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from toolwire.model.template import traced
from toolwire.model.template.traced import Field
from toolwire.model.token_patterns import any_of


class TurnEnd(NamedTuple):
    offset: int
    marker: str


def find_end(text: str, index: int, markers: Sequence[str]) -> TurnEnd | None:
    """The first of the markers between what the message at `index` says and what any later one does."""
    start = 0
    limit = len(text)
    for begin, end, origin in traced.stretches(text):
        if origin is None or origin.message is None or origin.message < index:
            continue
        if origin.message > index:
            limit = min(limit, begin)
        elif not start or origin.field is not Field.CALL:  # A call's name and id may head its result too.
            start = end
    found = re.search(any_of(markers), traced.own_text(text[start:limit]))
    return TurnEnd(start + found.start(), found[0]) if found else None


def end_of_earlier_input(text: str, index: int) -> int:
    """Where the messages before the one at `index` end. A system prompt that is printed after it does not count."""
    last = 0
    for _, end, origin in traced.stretches(text):
        if origin is not None and origin.message is not None:
            if origin.message >= index:
                break
            last = end
    return last
