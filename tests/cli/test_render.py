import json

import pytest

import toolwire as library
from tests.support.gateway import CITY, gateway_for, tool
from tests.support.templates import trl_template

QWEN, GLM, OLMO, GPTOSS = map(trl_template, ("qwen3", "glm5", "olmo3_instruct", "gptoss"))
MESSAGES = [{"role": "user", "content": "Hi\x1b[2J"}]
ASKED = {"role": "user", "content": "Oslo?"}
INSTRUCTED = [{"role": "system", "content": "Be brief."}, {"role": "developer", "content": "Use Celsius."}, ASKED]
MADE = {"id": "a", "type": "function", "function": {"name": "weather", "arguments": ""}}
PARTS = [{"type": "text", "text": "One."}, {"type": "text", "text": "Two."}]

REQUESTS = {
    "a developer message after a system one": {"messages": INSTRUCTED},
    "a tool loop with parts and an image": {
        "messages": [
            {"role": "user", "content": PARTS},
            {"role": "assistant", "tool_calls": [MADE], "reasoning": "Look it up.", "thinking": "Not read."},
            {"role": "tool", "tool_call_id": "a", "content": [*PARTS, {"type": "image_url"}]},
            {"role": "developer", "content": "Be kind."},
        ],
        "tools": [tool("chat", "weather", CITY, description="The weather.")],
        "tool_choice": "none",
    },
    "a response format and an effort": {
        "messages": INSTRUCTED,
        "response_format": {"type": "json_schema", "json_schema": {"schema": CITY}},
        "reasoning_effort": "none",
    },
    "a message to continue": {
        "messages": [ASKED, {"role": "assistant", "content": "It is"}],
        "continue_final_message": True,
    },
}


@pytest.fixture(scope="module", params=[QWEN, GPTOSS], ids=lambda path: path.stem)
def served(request):
    with gateway_for(request.param, "vllm") as gateway:
        yield request.param, gateway


def render(toolwire, template, request):
    ran = toolwire("render", template, "-", input=json.dumps(request))
    assert ran.status == 0, ran.err
    return ran


@pytest.mark.parametrize("name", REQUESTS)
def test_render_prints_the_prompt_that_the_gateway_sends(toolwire, served, name):
    template, gateway = served
    gateway.upstream.exchanges.clear()
    gateway.post("chat", REQUESTS[name])
    assert render(toolwire, template, REQUESTS[name]).out == gateway.sent["prompt"]


def test_fields_that_have_no_bearing_on_the_prompt_are_not_judged(toolwire):
    ran = render(toolwire, QWEN, {"messages": INSTRUCTED, "temperature": -1, "functions": [{}], "tool_choice": 5})
    assert "Be brief.\n\nUse Celsius." in ran.out and ran.err == ""


REFUSED = {
    "a template's own role": (OLMO, [ASKED, {"role": "environment", "content": "Sunny"}], "environment\nSunny"),
    "Anthropic's tools": (
        QWEN,
        {"messages": [ASKED], "tools": [{"type": "custom", "name": "weather", "input_schema": CITY}]},
        '"name": "weather"',
    ),
    "a format with no schema": (QWEN, {"messages": [ASKED], "response_format": {"type": "json_schema"}}, "Oslo?"),
    "a call to continue": (
        QWEN,
        {"messages": [ASKED, {"role": "assistant", "tool_calls": [MADE]}], "continue_final_message": True},
        "</tool_call>",
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_request_that_only_the_library_takes_is_rendered_with_a_note(toolwire, name):
    template, request, shown = REFUSED[name]
    ran = render(toolwire, template, request)
    assert shown in ran.out
    assert ran.err.startswith("note: The gateway would refuse this request: ")


def test_render_gives_a_pipe_the_exact_prompt_and_a_terminal_a_safe_one(toolwire, tmp_path):
    tools, options = json.loads((tmp_path / "tools.json").read_text()), {"enable_thinking": False}
    request = {"messages": MESSAGES, "tools": tools, "chat_template_kwargs": options}
    (tmp_path / "request.json").write_text(json.dumps(request), encoding="utf-16")
    assert toolwire("render", GLM, "request.json").out == library.Model.load(GLM).render(
        MESSAGES, tools, options=options
    )
    assert "Hi\\x1b[2J" in toolwire("render", GLM, "-", input=json.dumps(MESSAGES), terminal=("stdout",)).out


def test_render_refuses_an_effort_that_is_no_string(toolwire):
    ran = toolwire("render", QWEN, "-", input=json.dumps({"messages": MESSAGES, "reasoning_effort": 5}))
    assert ran.status == 1 and '"reasoning_effort" must be a string' in ran.err
