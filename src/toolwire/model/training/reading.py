"""A caller's messages as the gateway would have them, with what training needs to know of each."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import product
from typing import Annotated, Any, NamedTuple, SupportsIndex

import msgspec

from toolwire.errors import InputError
from toolwire.format.markers import is_present, stripped
from toolwire.format.spec import Format
from toolwire.messages.message import Message, Role
from toolwire.messages.parts import PastCall
from toolwire.messages.reading import read_messages
from toolwire.model.prompt.conversation import changed, paragraphs
from toolwire.model.prompt.plain import opening_texts, plain_conversation
from toolwire.model.template.capabilities import Capabilities
from toolwire.model.template.sentinels import QUESTION
from toolwire.model.training.encoded import Sources
from toolwire.parsing.tokens import checked_ids

WEIGHT = "weight"

_THINK, _END_OF_THINK = "<think>", "</think>"  # Data sets have these, whichever model they are for.
_IDS = list[Annotated[int, msgspec.Meta(ge=0, lt=2**32)]]


class Dialogue(NamedTuple):
    messages: list[Message]
    sources: Sources
    left_out: frozenset[int]  # The indices of the given messages that are not to be trained on.


def read_dialogue(given: Iterable[Any], capabilities: Capabilities) -> Dialogue:
    messages = read_messages(given)
    left_out = frozenset(index for index, message in enumerate(messages) if _is_left_out(message, index))
    opening = opening_texts(messages, capabilities)
    plain = plain_conversation([_with_name_only(message) for message in messages], capabilities)
    indices = [0, *range(len(opening), len(messages))] if opening else range(len(messages))
    return Dialogue(plain, Sources(indices, opening), left_out)


def read_later_messages(given: Iterable[Any], capabilities: Capabilities) -> list[Message]:
    """For those that go on from others, so that an instruction among them is no opening one."""
    _, *later = plain_conversation([QUESTION, *map(_with_name_only, read_messages(given))], capabilities)
    return later


def read_ids(given: Iterable[SupportsIndex]) -> list[int]:
    """A new list. A rollout gives its whole past at each turn, and msgspec checks plain integers four times as fast."""
    try:
        return msgspec.convert(given, _IDS)
    except msgspec.ValidationError:  # NumPy's integers, or a fault that needs its message.
        return checked_ids(given)


def with_reasoning_apart(dialogue: Dialogue, format: Format) -> Dialogue:
    """Many data sets have a turn's reasoning at the start of its content."""
    if not is_present(format.reasoning.open):
        return dialogue
    return dialogue._replace(messages=[_with_reasoning_apart(message, format) for message in dialogue.messages])


def _with_reasoning_apart(message: Message, format: Format) -> Message:
    if message.role is not Role.ASSISTANT or message.reasoning:
        return message
    text = message.text().lstrip()
    pairs = [(_THINK, _END_OF_THINK)]
    if not format.routed:  # The opener may be missing, since many prompts hold it.
        pairs += product([*stripped(format.reasoning.open), ""], stripped(format.reasoning.close))
    for opener, closer in pairs:
        if text.startswith(opener) and closer in text:
            reasoning, _, content = text.removeprefix(opener).partition(closer)
            return changed(message, text=content.lstrip(), reasoning=reasoning.strip())
    return message


def opens_reasoning(text: str, format: Format) -> bool:
    return is_present(format.reasoning.open) and text.lstrip().startswith((_THINK, *stripped(format.reasoning.open)))


def with_turns_joined(dialogue: Dialogue) -> Dialogue:
    """Some APIs give a turn's words and each of its calls as messages of their own."""
    messages: list[Message] = []
    indices: list[int] = []
    for message, index in zip(dialogue.messages, dialogue.sources.indices, strict=True):
        goes_on = bool(messages) and messages[-1].role is message.role is Role.ASSISTANT
        if goes_on and (index in dialogue.left_out) == (indices[-1] in dialogue.left_out):
            first = messages[-1]
            messages[-1] = changed(
                first,
                text=paragraphs([first.text(), message.text()]),
                reasoning=paragraphs([first.reasoning, message.reasoning]),
                calls=[*first.calls, *message.calls],
            )
        else:
            messages.append(message)
            indices.append(index)
    return Dialogue(messages, dialogue.sources._replace(indices=indices), dialogue.left_out)


def with_one_call_a_turn(dialogue: Dialogue) -> Dialogue:
    """Each further call of a message becomes a turn, after the result of the one before it."""
    waiting = list(zip(dialogue.messages, dialogue.sources.indices, strict=True))[::-1]
    ordered = []
    while waiting:
        message, index = waiting.pop()
        if len(message.calls) < 2:
            ordered.append((message, index))
            continue
        first, *others = message.calls
        ordered += [(changed(message, calls=[first]), index), _take_result(first, waiting, index)]
        waiting.append((changed(message, text="", reasoning="", calls=others), index))
    sources = dialogue.sources._replace(indices=[index for _, index in ordered])
    return Dialogue([message for message, _ in ordered], sources, dialogue.left_out)


def _take_result(call: PastCall, waiting: list[tuple[Message, int]], index: int) -> tuple[Message, int]:
    """`waiting` has the next message last."""
    for position in reversed(range(len(waiting))):
        message, _ = waiting[position]
        if message.role is not Role.TOOL:
            break
        if message.call_id == call.id or not (message.call_id and call.id):
            return waiting.pop(position)
    raise InputError(
        f"messages[{index}] has several calls, and this model makes one a turn. "
        f"Add the result of its call to {call.name[:80]!r}, which the next call's prompt needs."
    )


def _is_left_out(message: Message, index: int) -> bool:
    weight = message.extra.get(WEIGHT, 1)
    if weight not in (0, 1):
        raise InputError(f"messages[{index}].weight must be 1 to train on the message, or 0 to leave it out.")
    return not weight


def _with_name_only(message: Message) -> Message:
    if message.extra.keys() <= {"name"}:
        return message
    return replace(message, extra={"name": message.extra["name"]} if message.extra.get("name") else {})
