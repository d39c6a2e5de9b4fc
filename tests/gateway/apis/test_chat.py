import json
import re

import openai
import pytest
from langchain_core.utils.json import parse_partial_json
from openai.types.chat import ChatCompletion, ChatCompletionChunk

from tests.support.gateway import CITY, call, gateway_for, question, think, tool
from tests.support.templates import shared_template
from tests.support.upstream import Reply
from toolwire.gateway.apis.openai import cut_mark

TURN = think("Both.") + call("weather", city="Oslo") + "\n" + call("weather", city="Rome")


def test_a_reply_fits_the_sdks_types_and_has_reasoning_under_both_names(gateway):
    gateway.upstream.say(Reply(TURN, prompt_tokens=90, cached_tokens=64))
    reply = ChatCompletion.model_validate(gateway.ask("chat", model="gpt-anything").json())
    message, usage = reply.choices[0].message, reply.usage
    assert reply.model == "gpt-anything"
    assert (message.content, message.reasoning_content, message.reasoning) == (None, "Both.", "Both.")
    assert (usage.prompt_tokens, usage.prompt_tokens_details.cached_tokens) == (90, 64)
    assert 0 < usage.completion_tokens_details.reasoning_tokens < usage.completion_tokens == len(Reply(TURN).pieces())


def test_a_stream_names_each_call_once_and_counts_them_from_zero(gateway):
    gateway.upstream.say(TURN)
    answer = gateway.ask("chat", stream=True)
    deltas = [ChatCompletionChunk.model_validate(event).choices[0].delta for event in answer.events]
    calls = [each for delta in deltas for each in delta.tool_calls or ()]
    assert [(each.index, each.function.name) for each in calls if each.id or each.function.name] == [
        (0, "weather"),
        (1, "weather"),
    ]
    assert len(calls) > 6
    for name in ("reasoning_content", "reasoning"):
        assert "".join(getattr(delta, name, "") for delta in deltas) == "Both."
    assert answer.text.endswith("data: [DONE]\n\n")


def test_usage_is_streamed_only_on_request(gateway):
    assert not any("usage" in event for event in gateway.ask("chat", stream=True).events)
    last = gateway.ask("chat", stream=True, stream_options={"include_usage": True}).events[-1]
    assert (last["choices"], last["usage"]["total_tokens"]) == ([], 13)


def test_ids_are_safe_and_unique_even_where_the_model_writes_its_own(stream):
    text = "<|tool_calls_section_begin|><|tool_call_begin|>functions.weather.get:0<|tool_call_argument_begin|>{}"
    with gateway_for(shared_template("Kimi-K2-Instruct")) as kimi:
        kimi.upstream.say(text + "<|tool_call_end|><|tool_calls_section_end|>")
        answers = [kimi.ask("chat", stream=stream, tools=[tool("chat", "weather.get", {})]) for _ in range(2)]
    ids = {id for answer in answers for id in re.findall(r'"id":"(call_[A-Za-z0-9]+)"', answer.text)}
    assert len(ids) == 2
    assert all('"name":"weather.get"' in answer.text and "functions." not in answer.text for answer in answers)


def test_several_choices_are_generated_apart_with_seeds_of_their_own(gateway):
    gateway.upstream.script = lambda body: f"seed {body['seed']} " * 5
    body = question("chat", n=3, seed=7, tools=[])
    with gateway.openai().chat.completions.stream(**body, stream_options={"include_usage": True}) as stream:
        streamed = stream.get_final_completion()
    for reply in (streamed, gateway.openai().chat.completions.create(**body)):
        assert [choice.message.content.split()[-1] for choice in reply.choices] == ["7", "8", "9"]
        assert (reply.usage.prompt_tokens, reply.usage.completion_tokens) == (11, 27)


def test_when_one_choice_fails_the_others_are_ended(gateway):
    gateway.upstream.say(Reply("a", finish="stall"), Reply("b", finish="die", delay=0.2))
    assert gateway.ask("chat", n=2).status == 502
    assert gateway.upstream.exchanges[0].wait().disconnected


def test_sampling_and_the_engines_own_parameters_are_passed_on(gateway):
    given = {"temperature": 0, "top_p": 0.5, "top_k": 3, "presence_penalty": 1, "logit_bias": {"5": -100}, "xtc": 0.1}
    answer = gateway.ask("chat", max_completion_tokens=99, user="someone", **given)
    assert {**given, "max_tokens": 99}.items() <= gateway.sent.items()
    assert "user" not in gateway.sent and answer.extension is None


def test_what_cannot_be_honoured_is_reported(gateway):
    notes = gateway.ask("chat", logprobs=True, store=False, echo=True, prompt="mine").extension["notes"]
    assert [re.search("`(.*)`", note)[1] for note in notes] == ["logprobs", "echo", "prompt"]
    assert "echo" not in gateway.sent and gateway.sent["prompt"] != "mine"


@pytest.mark.parametrize("off", [{"reasoning_effort": "none"}, {"chat_template_kwargs": {"enable_thinking": False}}])
def test_thinking_can_be_turned_off(gateway, off):
    gateway.ask("chat", **off)
    assert gateway.sent["prompt"].endswith("<think>\n\n</think>\n\n")


def test_the_effort_reaches_a_template_that_has_one():
    with gateway_for("gptoss") as gateway:
        gateway.upstream.say("<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Hi")
        assert gateway.ask("chat", reasoning_effort="high").content == "Hi"
        assert "Reasoning: high" in gateway.sent["prompt"]


def history(arguments='{"city": "Oslo"}', result="Sunny", **fields):
    made = {"id": "a", "type": "function", "function": {"name": "weather", "arguments": arguments}}
    return [
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "Oslo?"}]},
        {"role": "assistant", "content": None, "tool_calls": [made], **fields},
        {"role": "tool", "tool_call_id": "a", "content": result},
    ]


@pytest.mark.parametrize("name", ["reasoning_content", "reasoning"])
def test_history_may_bring_reasoning_under_either_name(gateway, name):
    gateway.ask("chat", messages=history(**{name: "Look it up."}))
    prompt = gateway.sent["prompt"]
    assert prompt.startswith("<|im_start|>system\nBe brief.")
    assert "<think>\nLook it up.\n</think>" in prompt and "<tool_response>\nSunny" in prompt


@pytest.mark.parametrize("arguments", ['{"city": "Os" [cut short}', '{"city": "\\ud800"}', ""])
def test_history_may_bring_back_a_call_that_was_damaged(gateway, arguments):
    assert gateway.ask("chat", messages=history(arguments)).finish == "stop"


def test_an_image_is_refused_from_the_user_and_noted_in_a_tool_result(gateway):
    image = [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}]
    refused = gateway.ask("chat", image)
    assert refused.status == 400 and "messages[0] holds content of type 'image'" in refused.error["message"]
    gateway.ask("chat", messages=history(result=image))
    assert "[image omitted" in gateway.sent["prompt"] and "AAAA" not in gateway.sent["prompt"]


def test_a_strict_client_sees_the_token_limit_and_not_broken_json(gateway):
    gateway.upstream.say(Reply(call("weather", city="Oslo")[:-19], finish="length"))
    body = question("chat", tools=[tool("chat", "weather", CITY, strict=True)])
    with pytest.raises(openai.LengthFinishReasonError), gateway.openai().chat.completions.stream(**body) as stream:
        stream.until_done()


def test_no_prefix_of_arguments_can_be_completed_once_it_is_marked_as_cut():
    arguments = json.dumps({"a": 'x\\"]}é', "b": [1, {"c": [True, "\\"]}], "d": -1.5})
    for end in range(len(arguments)):
        assert parse_partial_json(arguments[:end] + cut_mark(arguments[:end])) is None
