"""Where a prompt parts from its conversation's previous one, and what that costs an engine's prefix cache."""

from msgspec import Struct

from toolwire.model.sharing import shared_characters, shared_items

_BEFORE = 50  # Characters that are shown before the place.
_AFTER = 100
_LINES_AFTER = 3


class PromptCopy(Struct):
    """One request's prompt, as another worker may ask for it."""

    id: str
    text: str
    ids: list[int] | None
    tokens: int  # By the engine's count, or else by ours.


class Divergence(Struct, kw_only=True):
    previous: str  # The request's id.
    extends: bool  # This prompt starts with the whole of that one.
    offset: int  # Of the first character that differs, or of the previous prompt's end.
    previous_tokens: int
    shared_tokens: int
    is_estimate: bool  # There were no ids to compare.
    shared_text: str
    previous_text: str
    new_text: str


def _excerpt(text: str, offset: int) -> str:
    return "\n".join(text[offset : offset + _AFTER].split("\n")[:_LINES_AFTER])


def divergence(previous: PromptCopy, current: PromptCopy) -> Divergence:
    offset = shared_characters(current.text, previous.text)
    if previous.ids is not None and current.ids is not None:
        previous_tokens = len(previous.ids)
        shared_tokens = shared_items(previous.ids, current.ids)
    else:
        previous_tokens = previous.tokens
        shared_tokens = previous_tokens * offset // max(len(previous.text), 1)
    return Divergence(
        previous=previous.id,
        extends=offset == len(previous.text),
        offset=offset,
        previous_tokens=previous_tokens,
        shared_tokens=shared_tokens,
        is_estimate=previous.ids is None or current.ids is None,
        shared_text="\n".join(current.text[max(offset - _BEFORE, 0) : offset].split("\n")[-2:]),
        previous_text=_excerpt(previous.text, offset),
        new_text=_excerpt(current.text, offset),
    )
