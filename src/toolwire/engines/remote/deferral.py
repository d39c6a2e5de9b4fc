"""Grammars for an engine that holds each one back until the model has closed its reasoning.

vLLM does that if it runs with a reasoning parser, and no field of a raw request turns it off. Whether it takes a prompt
for one in mid-reasoning differs from parser to parser, and can depend on earlier turns. They agree on a turn that has
just closed its reasoning. So the model reasons with no grammar, and a later leg carries the grammar for what follows.
A turn that has no reasoning is given an empty one, which the reader does not see.
"""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace

from toolwire.engines.base import Generation
from toolwire.engines.remote.legs import Legs
from toolwire.format.markers import exact_stems, fill, stripped
from toolwire.format.spec import Format
from toolwire.format.state import PromptState, state_after
from toolwire.grammar.opening import after_reasoning, closing
from toolwire.model.model import Model

_BLANKS_BEFORE_OPENER = 2  # Tokens.


async def reasoning_first(legs: Legs, model: Model) -> AsyncGenerator[str, None]:
    format = model.format
    state = state_after(format, legs.rest.prompt)
    is_resample = legs.rest.kept is not None
    reasons = state is PromptState.REASONING and not is_resample
    if state is PromptState.TURN and not is_resample and (opener := await _models_own_opener(legs, model)):
        reasons = True
        yield opener

    if reasons:
        thought = replace(legs.rest, grammar=None, stop=exact_stems(format.reasoning.close))
        async with aclosing(legs.run(thought)) as texts:
            async for text in texts:
                yield text
        if legs.ran_out and not legs.stopped:
            legs.finish()
            return
        # A grammar would not have let the model end its turn in mid-thought.
        if owed := after_reasoning(format) if legs.stopped else closing(format, PromptState.REASONING):
            await legs.advance(owed)
            yield owed

    async with aclosing(legs.run(legs.rest if reasons else with_closed_reasoning(legs.rest, model))) as texts:
        async for text in texts:
            yield text
    legs.finish()


async def _models_own_opener(legs: Legs, model: Model) -> str:
    """The start of the turn, if the model opens reasoning there. Anything else that it writes is dropped."""
    openers = exact_stems(model.format.reasoning.open)
    encode = model.tokenizer.encode if model.tokenizer else str.encode  # No token is shorter than a byte.
    most = max((len(encode(opener)) for opener in openers), default=0) + _BLANKS_BEFORE_OPENER
    most = min(most, legs.rest.max_tokens or most)
    text, tokens = await legs.peek(replace(legs.rest, grammar=None, stop=openers, max_tokens=most))
    if text.lstrip() not in openers:
        return ""
    await legs.keep(text, tokens)
    return text


def with_closed_reasoning(generation: Generation, model: Model) -> Generation:
    """The generation, with a prompt whose last turn has closed its reasoning."""
    format = model.format
    turn = _turn_so_far(generation, format)
    before = generation.prompt.removesuffix(turn)
    state = state_after(format, before)
    if state is PromptState.AFTER_REASONING or any(closer in turn for closer in exact_stems(format.reasoning.close)):
        return generation
    end = closing(format, PromptState.REASONING)
    is_open = state is PromptState.REASONING or turn.lstrip().startswith(exact_stems(format.reasoning.open))
    closed = turn + end if is_open else fill(format.reasoning.open) + end + turn

    ids = generation.prompt_ids
    if ids is not None and model.tokenizer is not None:
        ids = ids[: len(ids) - len(model.tokenizer.encode(turn))] + model.tokenizer.encode(closed)
    return replace(generation, prompt=before + closed, prompt_ids=ids)


def _turn_so_far(generation: Generation, format: Format) -> str:
    """The end of the prompt that stands where reasoning would: an opener of content, and the model's own text."""
    kept = generation.kept or ""
    template = generation.prompt.removesuffix(kept)
    for opener in stripped(format.content.open):
        if template.rstrip().endswith(opener):
            return template[template.rindex(opener) :] + kept
    return kept
