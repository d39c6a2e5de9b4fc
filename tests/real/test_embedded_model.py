import json
import subprocess

import pytest

from tests.support.llama import GRANITE, smollm2
from tests.support.processes import TOOLWIRE, toolwire_serve
from tests.support.required_calls import client_for, valid_calls
from toolwire import Model

pytestmark = pytest.mark.real_model

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = {"name": "get_weather", "description": "Get the current weather in a city.", "parameters": SCHEMA}


def test_try_with_no_arguments_shows_a_call():
    ran = subprocess.run([*TOOLWIRE, "try"], capture_output=True, text=True, timeout=900)
    assert ran.returncode == 0, ran.stderr
    assert GRANITE in ran.stdout and 'get_weather {"city": "Paris"}' in ran.stdout
    assert "problems" not in ran.stdout


def test_the_openai_sdk_gets_a_call_streamed_and_then_an_answer_from_its_result():
    messages = [{"role": "user", "content": "What is the weather in Paris?"}]
    tools = [{"type": "function", "function": WEATHER}]
    asked = {"model": "any", "messages": messages, "tools": tools, "temperature": 0, "max_tokens": 60}
    with toolwire_serve(GRANITE) as url:
        chat = client_for(url).chat.completions
        with chat.stream(**asked) as stream:
            choice = stream.get_final_completion().choices[0]
        (call,) = choice.message.tool_calls
        assert (choice.finish_reason, call.function.name) == ("tool_calls", "get_weather")
        assert json.loads(call.function.arguments) == {"city": "Paris"}

        messages += [choice.message, {"role": "tool", "tool_call_id": call.id, "content": "17 degrees, light rain"}]
        choice = chat.create(**asked).choices[0]
        assert choice.finish_reason == "stop" and "17" in choice.message.content


def test_a_model_that_cannot_call_tools_always_makes_a_required_call():
    with toolwire_serve(smollm2("135M")) as url:
        assert valid_calls(url) == 20


def test_a_rollout_through_the_gateway_goes_on_from_its_own_ids():
    model = Model.load(GRANITE)
    messages = [{"role": "user", "content": "What is the weather in Paris?"}]
    tools = [{"type": "function", "function": WEATHER}]
    with toolwire_serve(GRANITE, "--token-ids") as url:
        asked = {"model": "any", "messages": messages, "tools": tools, "temperature": 0, "max_tokens": 60}
        (choice,) = client_for(url).chat.completions.create(**asked).choices
    told = choice.toolwire
    assert told["prompt_token_ids"] == model.encode(messages, tools).ids
    assert told["token_ids"][-1] in model.stop_ids
    assert told["logprobs"] == [token.logprob for token in choice.logprobs.content]
    assert -5 < min(told["logprobs"]) <= max(told["logprobs"]) <= 0

    messages.append(choice.message)
    result = {"role": "tool", "tool_call_id": choice.message.tool_calls[0].id, "content": "17 degrees"}
    ids = model.extend(told["prompt_token_ids"] + told["token_ids"], messages, [result], tools)
    assert ids == model.encode([*messages, result], tools).ids
