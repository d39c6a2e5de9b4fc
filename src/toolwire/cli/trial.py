"""`toolwire try`: one request, from the prompt to the parsed turn."""

import asyncio
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from toolwire.cli.explain import show_turn
from toolwire.cli.terminal import console, note, printable, show_field
from toolwire.engines.base import Engine, Generation, Outcome
from toolwire.engines.connect import EngineOptions, open_engine
from toolwire.messages.message import Message, Role
from toolwire.model.model import Model

_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
_QUESTION = "What is the weather in Paris?"
_TOOL = {
    "type": "function",
    "function": {
        "name": "get_weather",
        "description": "Get the current weather in a city.",
        "parameters": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
    },
}
_MAX_TOKENS = 2048


def run_trial(options: EngineOptions, question: str | None, tools: list[Any] | None) -> None:
    if options.model is None and options.upstream is None:
        options = replace(options, model=_MODEL)
    if options.upstream is None:
        note(f"Loading {options.model}. What is not on this machine yet is downloaded first.")

    async def run() -> None:
        engine, model = await open_engine(options)
        try:
            await _ask(engine, model, question or _QUESTION, [_TOOL] if tools is None else tools)
        finally:
            await engine.close()

    asyncio.run(run())


async def _ask(engine: Engine, model: Model, question: str, tools: list[Any]) -> None:
    out = console()
    prompt = model.prompt([Message.of(Role.USER, question)], tools)
    parser = model.parser(tools, prompt=prompt.text)
    show_field(out, "model", f"{model.name} (engine: {engine.name})")
    show_field(out, "format", f"{model.format.name} ({model.detection.source})")
    show_field(out, "question", question)
    show_field(out, "notes", *prompt.notes)
    out.print("\nraw text", style="bold")

    outcome = Outcome()
    generation = Generation(
        prompt.text, model.tokenizer.encode_prompt(prompt) if model.tokenizer else None, _MAX_TOKENS, {"temperature": 0}
    )
    try:
        async with aclosing(engine.generate(generation, outcome)) as stream:
            async for text in stream:
                out.print(printable(text), style="cyan", end="")
                parser.feed(text)
                if parser.done:
                    break
    finally:
        out.print("\n")
    parser.finish(outcome.finish or "stop")

    turn = parser.turn
    for label, text in (("reasoning", turn.reasoning.strip()), ("content", turn.content.strip())):
        if text:
            show_field(out, label, text)
    show_turn(out, turn)
    read = "" if outcome.prompt_tokens is None else f"{outcome.prompt_tokens:,} prompt, "
    cut = "" if outcome.finish else " (stopped by the parser)"
    show_field(out, "tokens", f"{read}{outcome.completion_tokens:,} completion{cut}")
