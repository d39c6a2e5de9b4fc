"""The tokens of a turn, for a client that trains on them. They are told whole and exact, or not at all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from toolwire.engines.base import Engine, Generation, Outcome, SampledToken, TokenWishes
from toolwire.generation.request import GenerationRequest
from toolwire.messages.message import Note

_NO_BUDGET = (
    "The thinking budget is not kept where tokens are asked for, since it would add some that were not sampled."
)
_NO_TOKENS = (
    "The engine told {told} of the {sampled} tokens that it sampled, so the reply has neither ids nor logprobs."
)
_NO_LOGPROBS = "The engine did not tell every token's logprob, so the reply has none."
_NO_PROMPT = "The prompt's ids are not known here, which takes the model's tokenizer and a prompt without images."


@dataclass(frozen=True, slots=True)
class Rollout:
    """Each is None unless it was asked for and is known."""

    prompt_ids: list[int] | None = None
    ids: list[int] | None = None
    scored: Sequence[SampledToken] | None = None  # With their logprobs.


def as_one_run(request: GenerationRequest) -> GenerationRequest:
    """A second run would go on from text that was tokenized again, and its tokens would have another prompt."""
    if not request.token_wishes:
        return request
    notes = request.notes if request.thinking_budget is None else [*request.notes, _NO_BUDGET]
    return replace(request, resample=False, thinking_budget=None, notes=notes)


def takes_grammar(engine: Engine, wishes: TokenWishes) -> bool:
    """One that reasons before its grammar does so in several runs."""
    return engine.grammar_syntax is not None and not (wishes and engine.reasons_before_grammar)


def read_rollout(generation: Generation, outcome: Outcome, notes: list[Note]) -> Rollout:
    wishes = generation.token_wishes
    tokens = outcome.tokens
    if not wishes:
        return Rollout()
    if len(tokens) != outcome.completion_tokens:
        notes.append(_NO_TOKENS.format(told=len(tokens), sampled=outcome.completion_tokens))
        return Rollout()
    prompt_ids = None if generation.images else generation.prompt_ids
    if wishes.ids and prompt_ids is None:
        notes.append(_NO_PROMPT)
    is_scored = all(token.logprob is not None for token in tokens)
    if wishes.logprobs and not is_scored:
        notes.append(_NO_LOGPROBS)
    scored = [token._replace(rivals=token.rivals[: wishes.rivals]) for token in tokens]
    return Rollout(
        prompt_ids=list(prompt_ids) if wishes.ids and prompt_ids is not None else None,
        ids=[token.id for token in tokens] if wishes.ids else None,
        scored=scored if wishes.logprobs and is_scored else None,
    )
