"""Whatever makes a request far too long for the context, it is refused before its prompt is made."""

import json

import pytest

from tests.support.gateway import CITY, gateway_for, tool
from toolwire.generation import prepare
from toolwire.generation.size import ALWAYS_TOKENIZED

HUGE = "word " * (ALWAYS_TOKENIZED // 4)
ASKED = {"role": "user", "content": "Hello"}


def after(**assistant):
    return {"messages": [ASKED, {"role": "assistant", **assistant}, ASKED]}


def past_call(id="a", name="weather", arguments="{}"):
    return after(tool_calls=[{"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}])


PLACES = {
    "content": lambda: after(content=HUGE),
    "reasoning": lambda: after(content="a", reasoning_content=HUGE),
    "arguments": lambda: past_call(arguments=json.dumps({"city": HUGE})),
    "arguments as an object": lambda: past_call(arguments={"cities": HUGE.split(" ")}),
    "a call's name": lambda: past_call(name=HUGE),
    "a call's id": lambda: past_call(id=HUGE),
    "a user's name": lambda: {"messages": [ASKED | {"name": HUGE}]},
    "a tool": lambda: {"tools": [tool("chat", "weather", CITY | {"description": HUGE})]},
    "a response format": lambda: {"response_format": {"type": "json_schema", "schema": {"description": HUGE}}},
    "a template's option": lambda: {"chat_template_kwargs": {"documents": [HUGE]}},
}


@pytest.fixture(scope="module")
def with_context():
    with gateway_for(dialect="vllm") as gateway:
        yield gateway


@pytest.mark.parametrize("place", PLACES)
def test_all_that_reaches_the_prompt_counts(with_context, monkeypatch, place):
    monkeypatch.delattr(prepare, "render_prompt")
    answer = with_context.ask("chat", **PLACES[place]())
    assert (answer.status, answer.error["code"]) == (400, "context_length_exceeded")
