"""gpt-oss calls tools that it was trained with, whether or not they were declared."""

import json

import pytest

from tests.support.gateway import call, gateway_for
from tests.support.upstream import Reply

THOUGHT = "<|channel|>analysis<|message|>Look.<|end|><|start|>assistant"
EXEC = '<|channel|>commentary to=container.exec <|constrain|>json<|message|>{"cmd": ["ls"]}'
MESSAGES = {
    "container.exec": (EXEC, {"cmd": ["ls"]}),
    "repo_browser.print_tree": (' to=repo_browser.print_tree<|channel|>analysis<|message|>{"path": ""}', {"path": ""}),
    "python": ('<|channel|>analysis to=python code<|message|>print("a")', {"input": 'print("a")'}),
}


@pytest.fixture(scope="module")
def gptoss():
    with gateway_for("gptoss") as client:
        yield client


@pytest.mark.parametrize("end", ["", "<|call|>"])
@pytest.mark.parametrize("recipient", MESSAGES)
def test_a_message_to_an_unknown_recipient_is_a_call_to_an_unknown_tool(gptoss, api, stream, recipient, end):
    text, arguments = MESSAGES[recipient]
    gptoss.upstream.say(THOUGHT + text + end)
    answer = gptoss.ask(api, stream=stream)
    assert (answer.finish, answer.content, answer.problems) == ("tool_calls", "", ["undeclared_tool"])
    assert json.loads(answer.arguments) == arguments and f'"name":"{recipient}"' in answer.text


def test_the_next_request_shows_the_model_its_call_and_the_error(gptoss):
    gptoss.upstream.say(EXEC, "<|channel|>final<|message|>Sorry.")
    message = gptoss.ask("chat").json()["choices"][0]["message"]
    result = {"role": "tool", "tool_call_id": message["tool_calls"][0]["id"], "content": "No such tool."}
    assert gptoss.ask("chat", messages=[{"role": "user", "content": "Hi"}, message, result]).content == "Sorry."
    assert "container.exec" in gptoss.sent["prompt"] and "No such tool." in gptoss.sent["prompt"]


def test_such_a_message_that_was_cut_is_no_call(gptoss, stream):
    gptoss.upstream.say(Reply(MESSAGES["python"][0], finish="length"))
    answer = gptoss.ask("chat", stream=stream)
    assert (answer.finish, answer.arguments) == ("length", "")


@pytest.mark.parametrize("text", [EXEC, EXEC.replace("container.", "functions.")])
def test_with_no_tools_a_messages_body_is_text(gptoss, api, stream, text):
    gptoss.upstream.say(THOUGHT + text + "<|call|>")
    answer = gptoss.ask(api, stream=stream, tools=[])
    assert (answer.finish, answer.content, answer.arguments) == ("stop", '{"cmd": ["ls"]}', "")


def test_with_no_tools_a_call_is_text(gateway, api, stream):
    text = "Write this:\n" + call("weather", city="Oslo")
    gateway.upstream.say(text)
    answer = gateway.ask(api, stream=stream, tools=[])
    assert (answer.finish, answer.content, answer.arguments) == ("stop", text, "")
