"""From a request to what the engine is asked: the prompt, and a grammar or a prefill. This runs in a thread."""

import json
from dataclasses import dataclass, replace

from toolwire.engines.base import Engine, Generation
from toolwire.errors import InputError
from toolwire.gateway.demands import Demands, read_demands
from toolwire.gateway.request import Json, Request
from toolwire.grammar import forced_opening
from toolwire.messages.reading import read_messages
from toolwire.messages.tools import Tool, read_tools
from toolwire.model.model import Model

MAX_TOOLS = 1024
MAX_MESSAGES = 20_000
# Tokenizing takes about a second and 100 MB for each million characters, so text that cannot fit is not tokenized.
MAX_CHARACTERS_A_TOKEN = 16
ALWAYS_TOKENIZED = 4_000_000  # Characters. An engine may run with a longer context than the model's files say.

_ESTIMATED = "Neither a tokenizer nor the engine counted the prompt, so its tokens are estimated from its length."
_ANSWER_RULE = "Give your final answer as JSON that fits this schema, with no other text round it:\n"


@dataclass(frozen=True, slots=True)
class Job:
    request: Request
    tools: dict[str, Tool]
    demands: Demands | None
    generation: Generation
    prompt: str  # As the template gave it. The engine's also has the prefill.
    prefill: str
    cannot_fit: bool

    def generation_for(self, choice: int) -> Generation:
        """Each choice gets a seed of its own, or all would be alike."""
        sampling = self.generation.sampling
        if choice == 0 or sampling.get("seed", -1) < 0:
            return self.generation
        return replace(self.generation, sampling={**sampling, "seed": (sampling["seed"] + choice) % 2**63})

    def prompt_tokens(self) -> int:
        """Exact with a tokenizer, and otherwise an estimate."""
        ids = self.generation.prompt_ids
        return len(self.generation.prompt.encode()) // 4 + 1 if ids is None else len(ids)

    def reported_prompt_tokens(self) -> int:
        """The same as a final figure, about which the client is told if it is an estimate."""
        if self.generation.prompt_ids is None and _ESTIMATED not in self.request.notes:
            self.request.notes.append(_ESTIMATED)
        return self.prompt_tokens()


def prepare(request: Request, model: Model, engine: Engine, *, constrain_auto: bool) -> Job:
    _check_size(request)
    if request.continues and "tool_calls" in request.messages[-1]:
        raise InputError("A message with tool calls cannot be continued. Send their results after it.")
    tools = read_tools(request.tools) or {}
    demands = read_demands(request, tools)
    # With no grammar, hiding the tools is the one way to keep the model from calling them.
    hidden = request.tool_choice.mode == "none" and engine.grammar_syntax is None
    cannot_fit = _cannot_fit(request, engine.context_length)
    prompt = model.prompt(
        read_messages(_conversation(request)),
        None if hidden else request.tools or None,
        thinking=request.thinking,
        effort=request.effort,
        options=request.template_options | ({"continue_final_message": True} if request.continues else {}),
    )
    request.notes += prompt.notes
    grammar, prefill = None, ""
    ids = model.tokenizer.encode_prompt(prompt) if model.tokenizer and not cannot_fit else None
    if engine.grammar_syntax is not None and (demands or constrain_auto):
        grammar = _grammar(request, tools, prompt.text, model, engine)
    elif request.tool_choice.mode == "required":
        allowed, choice = _allowed(request, tools)
        prefill = forced_opening(model.format, allowed, choice, prompt.text)
        if ids is not None and model.tokenizer is not None:
            ids = ids + model.tokenizer.encode(prefill)
    generation = Generation(prompt.text + prefill, ids, request.max_tokens, request.sampling, request.extra, grammar)
    request.notes += [f"`{name}` was not passed to the engine." for name in engine.unsupported(generation)]
    return Job(request, tools, demands, generation, prompt.text, prefill, cannot_fit)


def _check_size(request: Request) -> None:
    if not request.messages:
        raise InputError("The request has no messages.")
    if len(request.messages) > MAX_MESSAGES:
        raise InputError(f"The request has {len(request.messages)} messages, and the limit is {MAX_MESSAGES}.")
    if len(request.tools) > MAX_TOOLS:
        raise InputError(f"The request has {len(request.tools)} tools, and the limit is {MAX_TOOLS}.")


def _cannot_fit(request: Request, context_length: int | None) -> bool:
    characters = sum(len(message["content"]) for message in request.messages)
    return context_length is not None and characters > max(ALWAYS_TOKENIZED, context_length * MAX_CHARACTERS_A_TOKEN)


def _conversation(request: Request) -> list[Json]:
    """The opening instructions become one system message. Later ones keep their place, and so the cached prefix."""
    messages = [
        {**message, "role": "system"} if message["role"] == "developer" else message for message in request.messages
    ]
    start = next((at for at, message in enumerate(messages) if message["role"] != "system"), len(messages))
    instructions = [message["content"] for message in messages[:start]]
    if request.response_schema is not None:
        # A grammar keeps the model to the schema, but does not tell it what the fields mean.
        instructions.append(_ANSWER_RULE + json.dumps(request.response_schema, ensure_ascii=False))
    return ([{"role": "system", "content": "\n\n".join(instructions)}] if instructions else []) + messages[start:]


def _allowed(request: Request, tools: dict[str, Tool]) -> tuple[list[Tool], str | Json]:
    """The tools that may be called, and the choice among them."""
    choice = request.tool_choice
    allowed = [tool for name, tool in tools.items() if choice.allowed is None or name in choice.allowed]
    if choice.mode == "required" and len(allowed) == 1 and not choice.parallel:
        return allowed, {"type": "function", "function": {"name": allowed[0].name}}
    return allowed, choice.mode if allowed else "none"


def _grammar(request: Request, tools: dict[str, Tool], prompt: str, model: Model, engine: Engine) -> str | None:
    if engine.grammar_syntax is None or (not tools and request.response_schema is None):
        return None
    allowed, choice = _allowed(request, tools)
    grammar = model.grammar(
        allowed,
        syntax=engine.grammar_syntax,
        tool_choice=choice,
        parallel_calls=request.tool_choice.parallel,
        prompt=prompt,
        response_schema=request.response_schema,
    )
    request.notes += [f"The grammar does not enforce this: {keyword}." for keyword in grammar.unenforced]
    return grammar.text
