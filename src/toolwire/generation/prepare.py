"""From a request to what the engine is asked: the prompt, its ids, and a grammar or a prefill."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from toolwire.engines.base import Engine, Generation, ImageInput
from toolwire.format.state import PromptState, state_after
from toolwire.generation.constraints import Constraints, read_constraints
from toolwire.generation.media import estimated_image_tokens
from toolwire.generation.prompt import render_prompt
from toolwire.generation.request import GenerationRequest
from toolwire.generation.rollout import as_one_run, takes_grammar
from toolwire.generation.size import check_size, estimated_tokens
from toolwire.grammar.opening import closing, forced_opening
from toolwire.messages.choice import Mode
from toolwire.messages.message import Note
from toolwire.model.model import Model
from toolwire.model.prompt.prompt import Prompt
from toolwire.model.token_ids import TokenIds

ESTIMATED = "Neither a tokenizer nor the engine counted the prompt, so its tokens are estimated from its length."
IMAGES_ESTIMATED = "The tokens of images are estimated from their size. Only a generation tells the true number."


@dataclass(frozen=True, slots=True, kw_only=True)
class PreparedRequest:
    request: GenerationRequest
    model: Model
    engine: Engine
    prompt: Prompt  # As the template gave it, without the prefill.
    hides_tools: bool
    image_input: ImageInput
    defused: frozenset[str]  # As in `Prompt`. Empty if the engine is sure to get ids.
    prefill: str  # The start of the model's output, written for it. The engine's prompt ends with it.
    generation: Generation
    constraints: Constraints | None
    notes: Sequence[Note]  # The request's own, and those from preparing it.

    @property
    def is_tokenized(self) -> bool:
        return self.generation.prompt_ids is not None

    def prompt_tokens(self) -> int:
        """An estimate, unless the prompt is tokenized and has no images."""
        ids = self.generation.prompt_ids
        text = estimated_tokens(len(self.generation.prompt.encode())) if ids is None else len(ids)
        return text + estimated_image_tokens(self.generation.images)

    async def count_prompt(self) -> tuple[int, list[Note]]:
        """The best count that needs no generation, and what of it is an estimate."""
        images = self.generation.images
        notes = [IMAGES_ESTIMATED] if images else []
        if self.is_tokenized:
            return self.prompt_tokens(), notes
        if by_engine := await self.engine.count_tokens(self.generation.prompt):
            return by_engine + estimated_image_tokens(images), notes
        return self.prompt_tokens(), [*notes, ESTIMATED]

    def for_choice(self, index: int) -> "PreparedRequest":
        """For one of several generations from this prompt. Each gets a seed of its own, or all would be alike."""
        return replace(self, generation=with_next_seed(self.generation, index))

    def continued(self, written: str, spent_tokens: int) -> Generation:
        """The generation that goes on from this start of the turn, with what is left of the token limit."""
        limit = self.request.max_tokens
        return replace(
            self.generation,
            prompt=self.prompt.text + written,
            prompt_ids=followed_by(self.prompt.ids, written, self.model),
            max_tokens=None if limit is None else limit - spent_tokens,
            kept=written,
        )

    def grammar_after(self, prompt: str) -> str | None:
        """The request's grammar for the rest of a turn whose prompt has grown to this."""
        return _grammar(self.request, self.model, self.engine, prompt, notes=[])


def with_next_seed(generation: Generation, steps: int) -> Generation:
    sampling = generation.sampling
    if steps == 0 or sampling.get("seed", -1) < 0:
        return generation
    return replace(generation, sampling={**sampling, "seed": (sampling["seed"] + steps) % 2**63})


def prepare(
    request: GenerationRequest,
    model: Model,
    engine: Engine,
    *,
    constrain_auto: bool = False,
    image_input: ImageInput | None = None,
) -> PreparedRequest:
    """Raises an `InputError` or a `ContextOverflow`. It asks the engine nothing, and may take seconds.

    `image_input` stands in for the engine's own.
    """
    request = as_one_run(request)
    check_size(request, engine.context_length)
    notes = list(request.notes)
    constraints = read_constraints(request, notes)
    # With no grammar, hiding the tools is the one way to keep the model from calling them.
    hide_tools = request.tool_choice.mode is Mode.NONE and not takes_grammar(engine, request.token_wishes)
    image_input = image_input or engine.image_input
    prompt = render_prompt(request, model, hide_tools=hide_tools, image_input=image_input, with_ids=True)
    notes += prompt.notes

    grammar = _grammar(request, model, engine, prompt.text, notes) if constraints or constrain_auto else None
    prefill = _prefill(request, model, prompt) if grammar is None else ""
    ids = prompt.ids
    generation = Generation(
        prompt=prompt.text + prefill,
        prompt_ids=followed_by(ids, prefill, model),
        max_tokens=request.max_tokens,
        sampling=request.sampling,
        extra=request.extra,
        grammar=grammar,
        breaks=() if prompt.images else prompt.breaks,
        images=prompt.images,
        image_placeholder=prompt.image_placeholder,
        ends_at_call=_ends_at_call(request, model),
        token_wishes=request.token_wishes,
    )
    goes_as_ids = ids is not None and engine.takes_ids and not prompt.images
    notes += [f"`{name}` was not passed to the engine." for name in engine.unsupported(generation)]
    return PreparedRequest(
        request=request,
        model=model,
        engine=engine,
        prompt=prompt,
        hides_tools=hide_tools,
        image_input=image_input,
        defused=frozenset() if goes_as_ids else prompt.defused,
        prefill=prefill,
        generation=generation,
        constraints=constraints,
        notes=notes,
    )


def _grammar(request: GenerationRequest, model: Model, engine: Engine, prompt: str, notes: list[Note]) -> str | None:
    if engine.grammar_syntax is None or not takes_grammar(engine, request.token_wishes):
        return None
    if not request.tools and request.response_schema is None:
        return None
    before = prompt
    if engine.reasons_before_grammar:
        if request.continues:  # No reasoning can be put into the middle of the client's own message.
            return None
        if state_after(model.format, before) is not PromptState.CONTENT:
            before += closing(model.format, PromptState.REASONING)
    grammar = model.grammar(
        request.tools,
        prompt=before,
        syntax=engine.grammar_syntax,
        tool_choice=request.tool_choice,
        parallel_calls=request.tool_choice.parallel,
        response_schema=request.response_schema,
    )
    notes += [f"The grammar does not enforce this: {keyword}." for keyword in grammar.unenforced]
    return grammar.text


def _prefill(request: GenerationRequest, model: Model, prompt: Prompt) -> str:
    if request.tool_choice.mode is not Mode.REQUIRED:
        return ""
    return forced_opening(model.format, request.tools, request.tool_choice, prompt.text)


def _ends_at_call(request: GenerationRequest, model: Model) -> bool:
    if not request.tools or request.tool_choice.mode is Mode.NONE:
        return False
    return not request.tool_choice.parallel or model.format.calls[0].ends_turn


def followed_by(prompt_ids: TokenIds | None, output: str, model: Model) -> TokenIds | None:
    """The ids of a prompt that ends with the start of the model's output."""
    if prompt_ids is None or not output or model.tokenizer is None:
        return prompt_ids
    return prompt_ids + model.tokenizer.encode(output)
