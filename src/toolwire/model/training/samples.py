"""The assistant's turns, each after the prompt that it would have had, in as few samples as that allows."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from toolwire.errors import InputError
from toolwire.messages.message import Note, Role
from toolwire.model.prompt.prompt import Prompt
from toolwire.model.training.encoded import EncodedPrompt
from toolwire.model.training.encoder import ConversationEncoder
from toolwire.model.training.reading import Dialogue, with_one_call_a_turn, with_reasoning_apart, with_turns_joined
from toolwire.model.training.turns import SampledTurn, Unsampleable

_NO_REASONING = "This model does not reason, so the messages' reasoning is left out."


class _Sample(NamedTuple):
    prompt: Prompt  # With the last turn at its end.
    ids: list[int]
    spans: tuple[range, ...]  # Of the ids that are sampled.


def encode(encoder: ConversationEncoder, dialogue: Dialogue, notes: list[Note]) -> EncodedPrompt:
    prompt = encoder.prompt(dialogue.messages)
    notes += prompt.notes
    ids = _ids_of(prompt)

    def standing_as_sampled() -> list[range]:
        whole = _ids_of(prompt)
        spans: list[range] = []
        for index in _trained_turns(dialogue):
            with suppress(InputError):
                turn = _turn(encoder, dialogue, index, [])
                spans += turn.spans if whole[: len(turn.ids)] == turn.ids else ()
        return spans

    return EncodedPrompt(prompt, ids, encoder.tokenizer, dialogue.sources, standing_as_sampled)


def samples(encoder: ConversationEncoder, dialogue: Dialogue, notes: list[Note]) -> list[EncodedPrompt]:
    dialogue = with_turns_joined(with_reasoning_apart(dialogue, encoder.format))
    if any(len(message.calls) > 1 for message in dialogue.messages) and encoder.calls_one_at_a_time():
        dialogue = with_one_call_a_turn(dialogue)
    if encoder.options.thinking is None and any(message.reasoning for message in dialogue.messages):
        encoder = replace(encoder, options=replace(encoder.options, thinking=True))
    found: list[_Sample] = []
    for index in _trained_turns(dialogue):
        turn = _turn(encoder, dialogue, index, notes)
        if found and turn.ids[: len(found[-1].ids)] == found[-1].ids and len(found[-1].ids) <= turn.spans[0].start:
            turn = turn._replace(spans=found.pop().spans + turn.spans)
        found.append(turn)
    return [_encoded(sample, encoder, dialogue) for sample in found]


def _encoded(sample: _Sample, encoder: ConversationEncoder, dialogue: Dialogue) -> EncodedPrompt:
    return EncodedPrompt(sample.prompt, sample.ids, encoder.tokenizer, dialogue.sources, lambda: sample.spans)


def _trained_turns(dialogue: Dialogue) -> Iterator[int]:
    for index, (message, given) in enumerate(zip(dialogue.messages, dialogue.sources.indices, strict=True)):
        if message.role is Role.ASSISTANT and given not in dialogue.left_out:
            yield index


def _turn(encoder: ConversationEncoder, dialogue: Dialogue, index: int, notes: list[Note]) -> _Sample:
    try:
        if index == 0:
            raise Unsampleable("is the assistant's, and has no prompt before it.")
        if dialogue.messages[index - 1].role is Role.ASSISTANT:
            raise Unsampleable("goes on with the turn of the message before it, which is left out.")
        prompt = encoder.prompt(dialogue.messages[:index])
        turn = SampledTurn(encoder, dialogue.messages, index, prompt)
        whole = turn.after_prompt()
    except Unsampleable as reason:
        where = f"messages[{dialogue.sources.indices[index]}]"
        raise InputError(f'{where} {reason} To leave it out of training, give it "weight": 0.') from None
    notes += [*prompt.notes, _NO_REASONING] if turn.loses_reasoning else prompt.notes
    ids = _ids_of(prompt)
    sampled = encoder.tokenizer.encode_rest(whole.exact_text, whole.quotes, len(prompt.exact_text))
    return _Sample(whole, ids + sampled, (range(len(ids), len(ids) + len(sampled)),))


def _ids_of(prompt: Prompt) -> list[int]:
    assert prompt.ids is not None
    return prompt.ids.to_list()
