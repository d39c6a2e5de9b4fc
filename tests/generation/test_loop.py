"""The loop by itself, with no HTTP on either side."""

import asyncio

import pytest

from tests.support.gateway import CITY, LONG, call, think
from tests.support.templates import trl_template
from toolwire import Model
from toolwire.engines.base import Engine
from toolwire.generation.errors import UnmetConstraint
from toolwire.generation.loop import GenerationLoop
from toolwire.generation.prepare import ESTIMATED, prepare
from toolwire.generation.request import GenerationRequest
from toolwire.generation.sink import PartSink
from toolwire.messages.choice import Mode, ToolChoice
from toolwire.messages.message import Message, Role
from toolwire.messages.parts import Content, Reasoning, ToolCall
from toolwire.messages.tools import Tool


class ScriptedEngine(Engine):
    """Writes its text a character a token."""

    name = "scripted"

    def __init__(self, text):
        self._text = text

    async def generate(self, generation, outcome):
        for character in self._text:
            outcome.completion_tokens += 1
            yield character
        outcome.finish = "stop"

    async def healthy(self):
        return True

    async def close(self):
        pass


class StreamingSink(PartSink):
    streams = True


@pytest.fixture(scope="module")
def prepared():
    model = Model.load(trl_template("qwen3"))

    def prepared(text, **fields):
        tools = {"weather": Tool("weather", "", CITY)}
        request = GenerationRequest(messages=[Message.of(Role.USER, "Hello")], tools=tools, **fields)
        return prepare(request, model, ScriptedEngine(text))

    return prepared


def test_the_result_has_the_parts_and_the_raw_text_is_shown_as_it_comes(prepared):
    text = think("Hm.") + "Looking.\n" + call("weather", city="Oslo")
    shown = []
    result = asyncio.run(GenerationLoop(prepared(text), on_raw=shown.append).run())
    reasoning, content, made = result.parts
    assert (reasoning, content) == (Reasoning("Hm."), Content("Looking."))
    assert made == ToolCall(made.id, "weather", '{"city": "Oslo"}')
    assert (result.finish_reason, shown) == ("tool_calls", list(text))


def test_the_engine_is_read_no_further_than_a_stop_string(prepared):
    result = asyncio.run(GenerationLoop(prepared("one END two", stop=["END"])).run())
    assert (result.parts, result.stop_sequence, result.stopped_early) == ([Content("one ")], "END", True)
    assert result.usage.completion == len("one END")


def test_a_prompt_that_nobody_counted_is_marked_as_estimated(prepared):
    result = asyncio.run(GenerationLoop(prepared("Hi")).run())
    assert result.usage.prompt_is_estimate and result.notes == [ESTIMATED]


def test_a_call_that_is_not_allowed_ends_the_generation_once_it_starts_to_stream(prepared):
    text = call("weather", city=LONG + "Oslo")
    loop = GenerationLoop(prepared(text, tool_choice=ToolChoice(Mode.NONE), wants_raw=True), StreamingSink())
    with pytest.raises(UnmetConstraint, match="does not allow"):
        asyncio.run(loop.run())
    assert "weather" in loop.result().raw and "Oslo" not in loop.result().raw
