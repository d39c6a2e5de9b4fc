"""From a request to what the engine is asked: the prompt, its ids, and a grammar or a prefill."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from toolwire.engines.base import Engine, Generation
from toolwire.generation.constraints import Constraints, read_constraints
from toolwire.generation.prompt import render_prompt
from toolwire.generation.request import GenerationRequest
from toolwire.grammar import forced_opening
from toolwire.messages.choice import Mode
from toolwire.messages.message import Note
from toolwire.model.model import Model
from toolwire.model.prompt.prompt import Prompt

# Tokenizing takes about a second and 100 MB for each million characters, so text that cannot fit is not tokenized.
MAX_CHARACTERS_A_TOKEN = 16
ALWAYS_TOKENIZED = 4_000_000  # Characters. An engine may run with a longer context than the model's files say.

ESTIMATED = "Neither a tokenizer nor the engine counted the prompt, so its tokens are estimated from its length."
_BYTES_A_TOKEN = 4


@dataclass(frozen=True, slots=True, kw_only=True)
class PreparedRequest:
    request: GenerationRequest
    model: Model
    engine: Engine
    prompt: str  # As the template gave it.
    prompt_ids: list[int] | None  # Of that text, without the prefill.
    prefill: str  # The start of the model's output, written for it. The engine's prompt ends with it.
    generation: Generation
    constraints: Constraints | None
    cannot_fit: bool  # The text is far too long for the context.
    notes: Sequence[Note]  # The request's own, and those from preparing it.

    @property
    def is_tokenized(self) -> bool:
        return self.generation.prompt_ids is not None

    def prompt_tokens(self) -> int:
        """An estimate, unless the prompt is tokenized."""
        if self.generation.prompt_ids is None:
            return len(self.generation.prompt.encode()) // _BYTES_A_TOKEN + 1
        return len(self.generation.prompt_ids)

    def for_choice(self, index: int) -> "PreparedRequest":
        """For one of several generations from this prompt. Each gets a seed of its own, or all would be alike."""
        return replace(self, generation=with_next_seed(self.generation, index))


def with_next_seed(generation: Generation, steps: int) -> Generation:
    sampling = generation.sampling
    if steps == 0 or sampling.get("seed", -1) < 0:
        return generation
    return replace(generation, sampling={**sampling, "seed": (sampling["seed"] + steps) % 2**63})


def prepare(
    request: GenerationRequest, model: Model, engine: Engine, *, constrain_auto: bool = False
) -> PreparedRequest:
    """Raises an `InputError` for a request that cannot be served. It asks the engine nothing, and may take seconds."""
    notes = list(request.notes)
    constraints = read_constraints(request, notes)
    # With no grammar, hiding the tools is the one way to keep the model from calling them.
    hide_tools = request.tool_choice.mode is Mode.NONE and engine.grammar_syntax is None
    prompt = render_prompt(request, model, hide_tools=hide_tools)
    notes += prompt.notes

    grammar = _grammar(request, model, engine, prompt, notes) if constraints or constrain_auto else None
    prefill = _prefill(request, model, prompt) if grammar is None else ""
    cannot_fit = _cannot_fit(request, engine.context_length)
    tokenizer = None if cannot_fit else model.tokenizer
    ids = tokenizer.encode_prompt(prompt) if tokenizer else None
    generation = Generation(
        prompt=prompt.text + prefill,
        prompt_ids=followed_by(ids, prefill, model),
        max_tokens=request.max_tokens,
        sampling=request.sampling,
        extra=request.extra,
        grammar=grammar,
    )
    notes += [f"`{name}` was not passed to the engine." for name in engine.unsupported(generation)]
    return PreparedRequest(
        request=request,
        model=model,
        engine=engine,
        prompt=prompt.text,
        prompt_ids=ids,
        prefill=prefill,
        generation=generation,
        constraints=constraints,
        cannot_fit=cannot_fit,
        notes=notes,
    )


def _grammar(request: GenerationRequest, model: Model, engine: Engine, prompt: Prompt, notes: list[Note]) -> str | None:
    if engine.grammar_syntax is None or (not request.tools and request.response_schema is None):
        return None
    grammar = model.grammar(
        request.tools,
        prompt=prompt.text,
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


def _cannot_fit(request: GenerationRequest, context_length: int | None) -> bool:
    if context_length is None:
        return False
    characters = sum(len(message.text()) for message in request.messages)
    return characters > max(ALWAYS_TOKENIZED, context_length * MAX_CHARACTERS_A_TOKEN)


def followed_by(prompt_ids: list[int] | None, output: str, model: Model) -> list[int] | None:
    """The ids of a prompt that ends with the start of the model's output."""
    if prompt_ids is None or not output or model.tokenizer is None:
        return prompt_ids
    return prompt_ids + model.tokenizer.encode(output)
