"""Real clients against a scripted model: they finish a tool loop, and they never run a call that is not whole."""

import asyncio
import contextlib
import json
import os
import subprocess
import sys

import anthropic
import openai
import pytest
from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_core.tools import tool as langchain_tool
from langchain_openai import ChatOpenAI
from pydantic import BaseModel
from pydantic_ai import Agent, AgentRunError
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.openai import OpenAIProvider

from tests.support.gateway import CITY, LONG, call, malformed_call, think, tool
from tests.support.upstream import Reply, continuing

QUESTION = "Where is it warmest?"
STEPS = [
    think("Two at once.") + call("weather", city="Oslo") + "\n" + call("weather", city="Rome"),
    think("One more.") + call("weather", city="Lima"),
    think("Compare.") + "Lima is warmest.",
]


@pytest.fixture(autouse=True)
def _no_telemetry(monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("LANGCHAIN_TRACING_V2", "false")


def result_of(function, arguments):
    """As a loop that is written by hand does it, with no look at the name or the schema."""
    try:
        return function(**json.loads(arguments))
    except json.JSONDecodeError as error:
        return f"Error: {error}"


def openai_chat(gateway, weather, stream):
    completions = gateway.openai().chat.completions
    messages = [{"role": "user", "content": QUESTION}]
    while True:
        request = {"model": "any", "messages": messages, "tools": [tool("chat", "weather", CITY)]}
        if stream:
            with completions.stream(**request) as events:
                message = events.get_final_completion().choices[0].message
        else:
            message = completions.create(**request).choices[0].message
        if not message.tool_calls:
            return message.content
        messages.append(message.model_dump(exclude_none=True))
        for made in message.tool_calls:
            result = result_of(weather, made.function.arguments)
            messages.append({"role": "tool", "tool_call_id": made.id, "content": result})


def openai_responses(gateway, weather, stream):
    responses = gateway.openai().responses
    items = [{"role": "user", "content": QUESTION}]
    while True:
        request = {"model": "any", "input": items, "tools": [tool("responses", "weather", CITY)], "store": False}
        if stream:
            with responses.stream(**request) as events:
                response = events.get_final_response()
        else:
            response = responses.create(**request)
        calls = [item for item in response.output if item.type == "function_call"]
        if not calls:
            return response.output_text
        items += [item.model_dump(exclude_none=True) for item in response.output]
        for made in calls:
            result = result_of(weather, made.arguments)
            items.append({"type": "function_call_output", "call_id": made.call_id, "output": result})


def anthropic_runner(gateway, weather, stream):
    runner = gateway.anthropic().beta.messages.tool_runner(
        model="any",
        max_tokens=4096,
        messages=[{"role": "user", "content": QUESTION}],
        tools=[anthropic.beta_tool(weather)],
        stream=stream,
    )
    return "".join(block.text for block in runner.until_done().content if block.type == "text")


def pydantic_ai_model(gateway, api):
    if api == "messages":
        return AnthropicModel("any", provider=AnthropicProvider(base_url=gateway.url, api_key="none"))
    provider = OpenAIProvider(base_url=f"{gateway.url}/v1", api_key="none")
    return (OpenAIChatModel if api == "chat" else OpenAIResponsesModel)("any", provider=provider)


def pydantic_ai_over(api):
    async def drain(context, events):
        async for _ in events:
            pass

    def loop(gateway, weather, stream):
        agent = Agent(pydantic_ai_model(gateway, api), tools=[weather], model_settings={"max_tokens": 4096})
        return asyncio.run(agent.run(QUESTION, event_stream_handler=drain if stream else None)).output

    return loop


def langchain_model(gateway, api):
    address = f"{gateway.url}/v1"
    return ChatOpenAI(model="any", base_url=address, api_key="none", max_retries=0, use_responses_api=api != "chat")


def langchain_over(api):
    def loop(gateway, weather, stream):
        wrapped = langchain_tool(weather)
        model = langchain_model(gateway, api).bind_tools([wrapped])
        messages = [HumanMessage(QUESTION)]
        while True:
            first, *rest = model.stream(messages) if stream else [model.invoke(messages)]
            message = sum(rest, first)
            if not message.tool_calls and not message.invalid_tool_calls:
                return message.text
            errors = [ToolMessage("Error: not JSON", tool_call_id=made["id"]) for made in message.invalid_tool_calls]
            messages += [message, *map(wrapped.invoke, message.tool_calls), *errors]

    return loop


CLIENTS = {
    "openai-chat": openai_chat,
    "openai-responses": openai_responses,
    "anthropic": anthropic_runner,
    **{f"pydantic-ai-{api}": pydantic_ai_over(api) for api in ("chat", "responses", "messages")},
    **{f"langchain-{api}": langchain_over(api) for api in ("chat", "responses")},
}


def run(client, gateway, stream, asked):
    def weather(city: str = "anywhere", days: int = 1) -> str:
        """The weather in a city."""
        asked.append(city)
        return f"Mild in {city}"

    return CLIENTS[client](gateway, weather, stream)


@pytest.mark.parametrize("client", CLIENTS)
def test_a_client_finishes_a_loop_with_reasoning_and_parallel_calls(gateway, client, stream):
    gateway.upstream.say(*STEPS)
    asked = []
    assert run(client, gateway, stream, asked) == "Lima is warmest."
    assert sorted(asked) == ["Lima", "Oslo", "Rome"]
    first, second, third = (exchange.prompt for exchange in gateway.upstream.exchanges)
    assert second.startswith(first)
    assert third.index("Mild in Oslo") < third.index("Mild in Rome") < third.index("Mild in Lima")
    if client != "langchain-chat":  # It drops reasoning.
        assert "Two at once." in third and "One more." in third


BEGUN = '<tool_call>\n{"name": "weather", "arguments": '
DAMAGED = {
    "cut in a string": Reply(BEGUN + '{"city": "Ro' + LONG, size=50, finish="length"),
    "cut after a value": Reply(BEGUN + '{"city": "Rome' + LONG + '", ', size=50, finish="length"),
    "cut while held": Reply(BEGUN + '{"city": "Rome", ', finish="length"),
}
REFUSALS = (openai.OpenAIError, anthropic.AnthropicError, AgentRunError, RuntimeError, ValueError)


def run_either(client, gateway, stream, asked, *, required):
    """With a tool that has a required argument, or with one that a client could run on no arguments at all."""
    if not required:
        return run(client, gateway, stream, asked)

    def weather(city: str, days: int = 1) -> str:
        """The weather in a city."""
        asked.append(city)
        return f"Mild in {city}"

    return CLIENTS[client](gateway, weather, stream)


@pytest.mark.parametrize("required", [False, True], ids=["optional", "required"])
@pytest.mark.parametrize("damage", DAMAGED)
@pytest.mark.parametrize("client", CLIENTS)
def test_no_client_runs_a_streamed_call_that_was_cut(gateway, client, damage, required):
    gateway.upstream.say(DAMAGED[damage], "Never mind.")
    asked = []
    with contextlib.suppress(*REFUSALS):
        run_either(client, gateway, True, asked, required=required)
    assert gateway.upstream.exchanges
    assert asked == []


@pytest.mark.filterwarnings("ignore:Tool 'malformed_tool_call' not found")
@pytest.mark.parametrize("required", [False, True], ids=["optional", "required"])
@pytest.mark.parametrize("city", ["Rome", LONG], ids=["short", "long"])
@pytest.mark.parametrize("client", CLIENTS)
def test_a_client_does_not_run_a_handed_back_call_and_goes_on(gateway, client, stream, city, required):
    def slip_until_told(body):
        results = body["prompt"].count("<tool_response>")
        steps = [malformed_call("weather", "city", city), call("weather", city="Lima"), "Lima is mild."]
        return Reply(continuing(steps[results])(body), size=50)

    gateway.upstream.script = slip_until_told
    asked = []
    assert run_either(client, gateway, stream, asked, required=required) == "Lima is mild."
    assert asked == ["Lima"]


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("cut", ["", '"city": "Ro', '"city": "Ro\\', '"city": "Rome"', '"days": [1, {"a": 2'])
def test_the_mark_of_a_cut_call_breaks_no_stream_helper_and_no_history(gateway, cut, strict):
    gateway.upstream.say(Reply(f'{BEGUN}{{"notes": "{LONG}", {cut}', size=50, finish="length"))
    client, asked = gateway.openai(), [{"role": "user", "content": QUESTION}]
    request = {"model": "any", "messages": asked, "tools": [tool("chat", "weather", CITY, strict=strict)]}
    with client.chat.completions.stream(**request) as events, pytest.raises(openai.LengthFinishReasonError) as caught:
        events.get_final_completion()
    assert caught.value.completion.choices[0].finish_reason == "length"
    tools = [tool("responses", "weather", CITY, strict=strict)]
    with client.responses.stream(model="any", input=asked, tools=tools) as events:
        *_, delta, last = events
    assert delta.snapshot.endswith("[cut short}") and last.type == "response.incomplete"
    gateway.upstream.say("Sorry.")
    made = {"type": "function_call", "call_id": "a", "name": "weather", "arguments": delta.snapshot}
    result = {"type": "function_call_output", "call_id": "a", "output": "That is not JSON."}
    assert client.responses.create(model="any", input=[*asked, made, result], tools=tools).output_text == "Sorry."


def test_a_stream_helper_that_parses_a_strict_tools_arguments_raises_at_a_handed_back_call(gateway):
    gateway.upstream.script = continuing(malformed_call("weather", "city", "Rome"))
    client, asked = gateway.openai(), [{"role": "user", "content": QUESTION}]
    tools = [tool("chat", "weather", CITY, strict=True)]
    with client.chat.completions.stream(model="any", messages=asked, tools=tools) as events, pytest.raises(ValueError):
        events.until_done()
    tools = [tool("responses", "weather", CITY, strict=True)]
    with client.responses.stream(model="any", input=asked, tools=tools) as events, pytest.raises(ValueError):
        events.until_done()


class Place(BaseModel):
    city: str


def test_pydantic_ai_gets_its_output_through_a_required_call(constrained, api):
    constrained.upstream.say(call("final_result", city="Oslo"))
    agent = Agent(pydantic_ai_model(constrained, api), output_type=Place, model_settings={"max_tokens": 4096})
    assert asyncio.run(agent.run(QUESTION)).output == Place(city="Oslo")
    assert "structured_outputs" in constrained.sent


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_langchain_gets_structured_output_through_a_response_format(constrained, api):
    constrained.upstream.say(think("Norway.") + '{"city": "Oslo"}')
    assert langchain_model(constrained, api).with_structured_output(Place).invoke(QUESTION) == Place(city="Oslo")


@pytest.mark.parametrize(("api", "stream"), [("chat", False), ("chat", True), ("responses", False)])
def test_langchain_recognises_a_context_overflow(gateway, api, stream):
    error = {"error": {"message": "This model's maximum context length is 100 tokens."}}
    gateway.upstream.say(Reply(status=400, error=error))
    model = langchain_model(gateway, api)
    with pytest.raises(ContextOverflowError):
        list(model.stream(QUESTION)) if stream else model.invoke(QUESTION)


EVENT = {"title": "Design review", "attendees": [{"name": "Ana", "email": "a@example.com"}], "location": {"city": "B"}}
PROBE_ANSWERS = {
    "<tool_response>": "It is 18 degrees and clear.",
    "Tokyo": call("get_weather", city="Paris") + "\n" + call("get_weather", city="Tokyo"),
    "17 + 25": "42",
    "Design review": call("create_event", **EVENT),
    "Zürich": call("save_note", title="Grüße aus Zürich", body="Café ☕ in 東京 — naïve résumé 🚀"),
    "What time": call("get_server_time"),
    "Lisbon": call("get_weather", city="Lisbon"),
    "9.11": think("9.90 is more than 9.11.") + call("record_answer", answer="9.9"),
    "Paris": call("get_weather", city="Paris"),
}


def test_the_canitoolcall_probe_passes_every_scenario(constrained):
    def answer_rightly(body):
        asked = body["prompt"].rpartition("<|im_start|>user")[2]
        return next(answer for cue, answer in PROBE_ANSWERS.items() if cue in asked)

    constrained.upstream.script = answer_rightly
    command = [sys.executable, "-m", "canitoolcall", "probe", "--base-url", f"{constrained.url}/v1", "--model", "any"]
    probe = subprocess.run(command, capture_output=True, text=True, timeout=120, env={**os.environ, "no_proxy": "*"})
    assert probe.returncode == 0, probe.stdout + probe.stderr
    assert "summary: 27 pass, 0 fail, 0 error, 0 skip\n" in probe.stdout
