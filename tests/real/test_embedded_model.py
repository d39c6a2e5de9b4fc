import json
import subprocess

import pytest

from tests.support.llama import GRANITE, smollm2
from tests.support.processes import TOOLWIRE, toolwire_serve
from tests.support.required_calls import client_for, valid_calls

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
