"""A whole reply is what the vendors' SDKs add up from the stream, whatever the shape of the turn."""

import json
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

import openai
import pytest

from tests.support.gateway import LONG, call, gateway_for, question, think
from tests.support.upstream import Reply

OSLO = call("weather", city="Oslo")
CUT = call("shell", command=f"rm -rf {LONG}/cache").partition("/cache")[0]


def channels(*messages):
    """As gpt-oss writes a turn, in which reasoning may come more than once."""
    return "<|end|><|start|>assistant".join(f"<|channel|>{channel}<|message|>{text}" for channel, text in messages)


@dataclass(frozen=True)
class Shape:
    text: str
    parts: list  # Each is (kind, text), or for a call (name, arguments).
    finish: str = "stop"
    stop: list = field(default_factory=list)
    template: str = "qwen3"


CALLED = ("weather", {"city": "Oslo"})
SHAPES = {
    "nothing": Shape("", []),
    "text": Shape("Hello.", [("text", "Hello.")]),
    "only reasoning": Shape(think("Hm."), [("reasoning", "Hm.")]),
    "reasoning, text and calls": Shape(
        f"{think('Hm.')}Both.\n{OSLO}\n{OSLO}", [("reasoning", "Hm."), ("text", "Both."), CALLED, CALLED]
    ),
    "text round a call": Shape(f"Before.{OSLO}After.", [("text", "Before."), CALLED, ("text", "After.")]),
    "text between calls": Shape(f"{OSLO}And.{OSLO}", [CALLED, ("text", "And."), CALLED]),
    "a call with no arguments": Shape(call("weather"), [("weather", {})]),
    "interleaved reasoning": Shape(
        channels(
            ("analysis", "One."),
            ("commentary", "Looking."),
            ("analysis", "Two."),
            ("commentary to=functions.weather", '{"city": "Oslo"}'),
        ),
        [("reasoning", "One."), ("text", "Looking."), ("reasoning", "\nTwo."), CALLED],
        template="gptoss",
    ),
    "cut in reasoning": Shape("<think>\nLet me", [("reasoning", "Let me")], finish="length"),
    "cut in text": Shape(think("Hm.") + "It is", [("reasoning", "Hm."), ("text", "It is")], finish="length"),
    "cut in text after a call": Shape(f"{OSLO}Now I", [CALLED, ("text", "Now I")], finish="length"),
    "a stop string": Shape("One END two", [("text", "One ")], stop=["END"]),
    "a stop string after a call": Shape(f"E{OSLO}ND END{OSLO}", [("text", "E"), CALLED, ("text", "ND ")], stop=["END"]),
}
# A stream has begun such a call by the time that it is cut, unless the gateway holds calls until they are whole.
DROPPED = {
    "a cut call": Shape(f"Before.{CUT}", [("text", "Before.")], finish="length"),
    "a cut call after a whole one": Shape(f"{OSLO}And.{CUT}", [CALLED, ("text", "And.")], finish="length"),
}


def cases(shapes):
    """Responses has no stop strings."""
    apis = ("chat", "responses", "messages")
    pairs = [(name, api) for name in shapes for api in apis if not (shapes[name].stop and api == "responses")]
    return pytest.mark.parametrize(("name", "api"), pairs)


@dataclass(frozen=True)
class Seen:
    parts: list
    ending: tuple
    statuses: list = field(default_factory=list)


def by_chat(gateway, shape, stream):
    completions = gateway.openai().chat.completions
    body = question("chat", stop=shape.stop)
    try:
        if stream:
            with completions.stream(**body) as events:
                reply = events.get_final_completion()
        else:
            reply = completions.create(**body)
    except openai.LengthFinishReasonError as error:
        reply = error.completion
    (choice,) = reply.choices
    texts = [("reasoning", getattr(choice.message, "reasoning_content", "")), ("text", choice.message.content)]
    calls = [(made.function.name, json.loads(made.function.arguments)) for made in choice.message.tool_calls or ()]
    return Seen([(kind, text) for kind, text in texts if text] + calls, (choice.finish_reason,))


def by_responses(gateway, shape, stream):
    responses = gateway.openai().responses
    if stream:
        with responses.stream(**question("responses")) as streamed:
            events = list(streamed)
        reply = events[-1].response
        items = [event.item for event in events if event.type == "response.output_item.done"]
        assert list(map(item_part, items)) == list(map(item_part, reply.output))
        for index, item in enumerate(items):
            deltas = [event.delta for event in events if event.type.endswith(".delta") and event.output_index == index]
            assert "".join(deltas) == (item.arguments if item.type == "function_call" else item_part(item)[1])
    else:
        reply = responses.create(**question("responses"))
    return Seen(list(map(item_part, reply.output)), (reply.status,), [item.status for item in reply.output])


def item_part(item):
    if item.type == "reasoning":
        return "reasoning", item.summary[0].text
    if item.type == "message":
        return "text", item.content[0].text
    return item.name, json.loads(item.arguments)


def by_messages(gateway, shape, stream):
    messages = gateway.anthropic().messages
    body = question("messages", stop_sequences=shape.stop)
    if stream:
        with messages.stream(**body) as events:
            reply = events.get_final_message()
    else:
        reply = messages.create(**body)
    return Seen(list(map(block_part, reply.content)), (reply.stop_reason, reply.stop_sequence))


def block_part(block):
    if block.type == "thinking":
        return "reasoning", block.thinking
    if block.type == "text":
        return "text", block.text
    return block.name, block.input


def expected_parts(api, shape):
    """A Chat message has one place for reasoning and one for text."""
    if api != "chat":
        return shape.parts
    texts = {kind: "".join(text for other, text in shape.parts if other == kind) for kind in ("reasoning", "text")}
    return [part for part in texts.items() if part[1]] + [part for part in shape.parts if part[0] not in texts]


@pytest.fixture(scope="module")
def ask():
    gateways = {}
    with ExitStack() as stack:

        def ask(api, shape, size, *, stream, whole_calls=False):
            key = shape.template, whole_calls
            if key not in gateways:
                gateways[key] = stack.enter_context(gateway_for(shape.template, whole_calls=whole_calls))
            gateways[key].upstream.say(Reply(shape.text, size=size, finish=shape.finish))
            read = {"chat": by_chat, "responses": by_responses, "messages": by_messages}[api]
            return read(gateways[key], shape, stream)

        yield ask


@cases(SHAPES)
def test_a_whole_reply_is_the_sum_of_its_stream(ask, name, api):
    shape = SHAPES[name]
    for size in (3, 1000):
        whole = ask(api, shape, size, stream=False)
        assert whole.parts == expected_parts(api, shape)
        assert whole == ask(api, shape, size, stream=True)


@cases(DROPPED)
def test_a_dropped_call_neither_splits_nor_loses_text(ask, name, api):
    shape = DROPPED[name]
    for size in (3, 1000):
        whole = ask(api, shape, size, stream=False)
        held = ask(api, shape, size, stream=False, whole_calls=True)
        assert whole.parts == expected_parts(api, shape)
        assert replace(whole, statuses=[]) == replace(held, statuses=[])
        assert held == ask(api, shape, size, stream=True, whole_calls=True)


def test_in_responses_only_the_item_that_the_limit_fell_in_is_incomplete(ask, stream):
    assert ask("responses", SHAPES["cut in text"], 3, stream=stream).statuses == ["completed", "incomplete"]
    assert ask("responses", DROPPED["a cut call"], 3, stream=stream).statuses == ["completed"]
