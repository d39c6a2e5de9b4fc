"""A real model writes a call again. No model slips on demand, so the first attempt is a script."""

import json
from contextlib import aclosing

import pytest

from tests.support.engines import Opened
from tests.support.gateway import call, malformed_call
from tests.support.llama import GRANITE, llama_server, smollm2
from toolwire.generation.loop import GenerationLoop
from toolwire.generation.prepare import prepare
from toolwire.generation.request import GenerationRequest
from toolwire.messages.choice import ToolChoice
from toolwire.messages.message import Message, Role
from toolwire.messages.tools import Tool

pytestmark = pytest.mark.real_model

CITY = {"type": "object", "properties": {"city": {"enum": ["Oslo", "Rome"]}}, "required": ["city"]}
TOOLS = {
    name: Tool(name, f"The {name} in a city.", CITY | {"additionalProperties": False}) for name in ("weather", "time")
}
SLIP = malformed_call("time", "city", "Rome")


def after_a_slip(opened, first_attempt, **fields):
    """The turn's calls, and the engine's account of the resample."""
    generate = opened.engine.generate
    outcomes = []

    async def slip_first(generation, outcome):
        outcomes.append(outcome)
        if len(outcomes) == 1:
            outcome.finish = "stop"
            yield first_attempt
            return
        async with aclosing(generate(generation, outcome)) as stream:
            async for text in stream:
                yield text

    opened.engine.generate = slip_first
    question = Message.of(Role.USER, "What is the weather in Oslo, and the time in Rome?")
    request = GenerationRequest(messages=[question], tools=TOOLS, max_tokens=120, sampling={"temperature": 0}, **fields)
    result = opened.run(GenerationLoop(prepare(request, opened.model, opened.engine)).run())
    assert [problem.code for problem in result.problems] == ["malformed_call", "resampled_call"]
    assert (result.finish_reason, result.usage.completion) == ("tool_calls", outcomes[1].completion_tokens)
    return [(made.name, json.loads(made.arguments)) for made in result.calls]


@pytest.fixture(scope="module")
def llama():
    with llama_server(GRANITE) as url:
        yield url


@pytest.mark.parametrize("grammar_syntax", ["gbnf", None], ids=["under a grammar", "from a prefill"])
def test_llama_server_writes_the_second_call_again(llama, grammar_syntax):
    with Opened(GRANITE, llama) as opened:
        opened.engine.grammar_syntax = grammar_syntax
        calls = after_a_slip(opened, call("weather", city="Oslo") + "\n" + SLIP)
    assert calls == [("weather", {"city": "Oslo"}), ("time", {"city": "Rome"})]


def test_the_embedded_engine_holds_a_model_that_cannot_call_tools_to_the_name_that_was_read():
    with Opened(smollm2("135M")) as opened:
        ((name, arguments),) = after_a_slip(opened, SLIP, tool_choice=ToolChoice(parallel=False))
    assert name == "time" and arguments["city"] in ("Oslo", "Rome")
