"""Histories that do not open with a user's question, as agents send them after they compact."""

import re
from contextlib import suppress

import pytest

from tests.support.gateway import APIS, gateway_for, question
from tests.support.models import EDGE_TOKENS, TOOLS, call, calls, every_template, prompt_of, real_model, result, says
from tests.support.templates import trl_template
from toolwire.model.template.capabilities import FILLER
from toolwire.model.template.jinja.sandbox import Template
from toolwire.model.template.renderer import Rejected

SYSTEM = says("system", "Wrules")
QUESTION = says("user", "Wask")
ROUND = [calls(call("abcDEF123", "search", query="Wnews"), content=""), result("abcDEF123", "Wfound")]
WRAPPED = says("user", "<tool_response>\nWfound\n</tool_response>")
HISTORIES = [
    [SYSTEM],
    [SYSTEM, *ROUND],
    ROUND,
    [SYSTEM, *ROUND, says("assistant", "Wanswer"), says("user", "Wask")],
    [SYSTEM, says("assistant", "Wanswer")],
    [ROUND[1]],
    [SYSTEM, ROUND[1]],
    [WRAPPED],
    [SYSTEM, ROUND[0], WRAPPED],
]
with_and_without_tools = pytest.mark.parametrize("tools", [TOOLS, None], ids=["tools", "no tools"])


def missing(text, messages, tools):
    words = [*re.findall(r"W[a-z]+", str(messages)), *(["get_weather"] if tools else [])]
    return [word for word in words if word not in text]


@every_template
@with_and_without_tools
def test_every_word_of_such_a_history_is_shown(path, tools):
    for messages in [*HISTORIES, [says("system", " ")], [says("system", ""), QUESTION]]:
        assert missing(prompt_of(real_model(path), messages, tools).text, messages, tools) == [], messages


@every_template
def test_a_template_that_takes_such_a_history_is_given_no_turn_more(path):
    model = real_model(path)
    template = Template(path.read_text(encoding="utf-8"), EDGE_TOKENS)
    for messages in HISTORIES[:3]:
        for tools in TOOLS, None:
            try:
                own = template.render({"messages": as_objects(messages), "tools": tools, "add_generation_prompt": True})
            except Rejected:
                continue
            if not missing(own, messages, tools) and opens_an_answer_after_system(path):
                assert model.render(messages, tools).count(FILLER) == own.count(FILLER), messages


def opens_an_answer_after_system(path):
    """By the last tag or word that the template itself prints, which must be the same as after a question."""
    template = Template(path.read_text(encoding="utf-8"), EDGE_TOKENS)
    with suppress(Rejected):
        alone, asked = (
            template.render({"messages": each, "add_generation_prompt": True})
            for each in ([SYSTEM], [SYSTEM, QUESTION])
        )
        return ending(alone) == ending(asked)
    return True


def ending(text):
    return re.findall(r"<[^<>]+>|\[[^\[\]]+\]|\w+", text)[-1]


@every_template
@with_and_without_tools
def test_a_system_message_alone_ends_as_a_question_does(path, tools):
    alone, asked = (prompt_of(real_model(path), each, tools).text for each in ([SYSTEM], [SYSTEM, QUESTION]))
    assert ending(alone) == ending(asked)


def test_calls_get_the_opener_that_only_a_users_turn_brings():
    model = real_model(trl_template("deepseekv3_v5"))
    first = model.render([SYSTEM], TOOLS)
    assert first.endswith(f"<｜User｜>{FILLER}<｜Assistant｜></think>")
    assert model.render([SYSTEM, *ROUND], TOOLS).startswith(first)
    assert model.render([SYSTEM], options={"add_generation_prompt": False}) == "<s>Wrules"


@every_template
def test_reasoning_that_is_shown_after_a_question_is_shown_without_one(path):
    for thought in {"reasoning_content": "Wthought"}, {"content": "<think>\nWthought\n</think>\n\nWremark"}:
        rounds = [ROUND[0] | thought, ROUND[1]]
        if "Wthought" in prompt_of(real_model(path), [QUESTION, *rounds], TOOLS).text:
            for opening in [], [SYSTEM]:
                assert "Wthought" in prompt_of(real_model(path), [*opening, *rounds], TOOLS).text


def as_objects(messages):
    function = {"name": "search", "arguments": {"query": "Wnews"}}
    made = {"tool_calls": [{"id": "abcDEF123", "type": "function", "function": function}]}
    return [message | made if "tool_calls" in message else message for message in messages]


def test_a_wrapped_result_is_no_question():
    text = real_model(trl_template("qwen3_6")).render([SYSTEM, WRAPPED])
    assert f"<|im_start|>user\n{FILLER}<|im_end|>\n<|im_start|>user\n<tool_response>\nWfound" in text


def test_the_turn_that_is_added_keeps_the_reasoning_and_the_prefix():
    model = real_model(trl_template("qwen3_6"))
    messages = [SYSTEM, ROUND[0] | {"reasoning_content": "Wthought"}, ROUND[1]]
    first = model.render(messages, TOOLS)
    assert "Wthought" in first
    assert model.render([*messages, *ROUND], TOOLS).startswith(first)


ARGUMENTS = '{"city": "Wbern"}'
COMPACTED = {
    "chat": {"messages": [SYSTEM, calls(call("1", "weather", city="Wbern")), result("1", "Wfound")]},
    "responses": {
        "instructions": "Wrules",
        "input": [
            {"type": "function_call", "call_id": "1", "name": "weather", "arguments": ARGUMENTS},
            {"type": "function_call_output", "call_id": "1", "output": "Wfound"},
        ],
    },
    "messages": {
        "system": "Wrules",
        "messages": [
            says("assistant", [{"type": "tool_use", "id": "1", "name": "weather", "input": {"city": "Wbern"}}]),
            says("user", [{"type": "tool_result", "tool_use_id": "1", "content": "Wfound"}]),
        ],
    },
}
SYSTEM_ALONE = {
    "chat": {"messages": [SYSTEM]},
    "responses": {"input": [SYSTEM]},
    "messages": {"system": "Wrules", "messages": []},
}


@pytest.mark.parametrize("template", ["qwen3_6", "llama3_1"])
def test_each_api_takes_them(template):
    with gateway_for(template) as gateway:
        for api in APIS:
            for fields in COMPACTED[api], SYSTEM_ALONE[api]:
                gateway.upstream.say("Fine.")
                answer = gateway.post(api, question(api) | fields)
                assert answer.status == 200, (api, answer.text)
                assert missing(gateway.sent["prompt"], fields, None) == []
                assert "shell" in gateway.sent["prompt"]
