"""`toolwire try`: one request through the gateway's loop, with the raw text shown beside the parsed turn."""

import asyncio
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import replace

from rich.console import Console

from toolwire.cli.display import console, show_field, show_turn
from toolwire.cli.engine_flags import engine_options
from toolwire.cli.inputs import read_tools_file
from toolwire.cli.terminal import note, printable
from toolwire.engines.connect import open_engine, survey
from toolwire.engines.offers import listed_as
from toolwire.engines.options import EngineOptions
from toolwire.errors import ToolwireError
from toolwire.generation.loop import GenerationLoop
from toolwire.generation.prepare import PreparedRequest, prepare
from toolwire.generation.request import GenerationRequest
from toolwire.generation.result import GenerationResult
from toolwire.messages.message import Message, Role
from toolwire.messages.tools import Tool

_MODEL = "ibm-granite/granite-4.0-350m"  # Small, and trained to call tools.
_QUESTION = "What is the weather in Paris?"
_WEATHER = Tool(
    name="get_weather",
    description="Get the current weather in a city.",
    parameters={"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
)
_MAX_TOKENS = 2048


def run(flags: Namespace) -> None:
    tools = read_tools_file(flags.tools)
    request = _request(flags.prompt or _QUESTION, {_WEATHER.name: _WEATHER} if tools is None else tools)
    options, *others = engine_options(flags)
    if options.upstream is None:
        options = replace(options, model=_MODEL if options.model is None else options.model)
        note(f"Loading {options.model}. What is not on this machine yet is downloaded first.")
    asyncio.run(_ask([options, *others], request))


def _request(question: str, tools: Mapping[str, Tool]) -> GenerationRequest:
    return GenerationRequest(
        messages=[Message.of(Role.USER, question)],
        # The point is to see what the model writes by itself, so no grammar steers it and no check refuses it.
        tools={name: replace(tool, strict=False) for name, tool in tools.items()},
        max_tokens=_MAX_TOKENS,
        sampling={"temperature": 0},
    )


async def _choose(upstreams: list[EngineOptions]) -> EngineOptions:
    """The upstream that lists the model, or else the first."""
    if len(upstreams) > 1 and upstreams[0].model:
        for options in upstreams:
            try:
                if listed_as(options.model, await survey(options)):
                    return options
            except ToolwireError as error:
                note(str(error))
    return upstreams[0]


async def _ask(upstreams: list[EngineOptions], request: GenerationRequest) -> None:
    out = console()
    engine, model = await open_engine(await _choose(upstreams))
    try:
        prepared = prepare(request, model, engine)
        _show_request(out, prepared)
        result = await _generate(out, prepared)
    finally:
        await engine.close()
    _show_result(out, result)


def _show_request(out: Console, prepared: PreparedRequest) -> None:
    model = prepared.model
    show_field(out, "model", f"{model.name} (engine: {prepared.engine.name})")
    show_field(out, "format", f"{model.format.name} ({model.format_source})")
    show_field(out, "question", prepared.request.messages[0].text())
    show_field(out, "notes", *prepared.notes)


async def _generate(out: Console, prepared: PreparedRequest) -> GenerationResult:
    def show_raw(text: str) -> None:
        out.print(printable(text), style="cyan", end="")

    out.print("\nraw text", style="bold")
    try:
        return await GenerationLoop(prepared, on_raw=show_raw).run()
    finally:
        out.print("\n")


def _show_result(out: Console, result: GenerationResult) -> None:
    turn = result.to_turn()
    for label, text in (("reasoning", turn.reasoning.strip()), ("content", turn.content.strip())):
        if text:
            show_field(out, label, text)
    show_turn(out, turn)
    prompt = "" if result.usage.prompt_is_estimate else f"{result.usage.prompt:,} prompt, "
    stopped = " (stopped by the parser)" if result.stopped_early else ""
    show_field(out, "tokens", f"{prompt}{result.usage.completion:,} completion{stopped}")
