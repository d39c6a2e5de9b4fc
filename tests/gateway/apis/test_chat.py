import json
import re

import openai
import pytest
from langchain_core.utils.json import parse_partial_json
from openai.types.chat import ChatCompletion, ChatCompletionChunk

from tests.support.gateway import CITY, call, gateway_for, malformed_call, question, think, tool
from tests.support.upstream import Reply
from toolwire.gateway.apis.openai.reply import cut_mark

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
    assert [each.index for each in calls if each.function.arguments] == [0, 1]
    for name in ("reasoning_content", "reasoning"):
        assert "".join(getattr(delta, name, "") for delta in deltas) == "Both."
    assert answer.text.endswith("data: [DONE]\n\n")


def test_usage_is_streamed_only_on_request(gateway):
    assert not any("usage" in event for event in gateway.ask("chat", stream=True).events)
    last = gateway.ask("chat", stream=True, stream_options={"include_usage": True}).events[-1]
    assert (last["choices"], last["usage"]["total_tokens"]) == ([], 13)


# The least that writes calls as Kimi K2 does, where the id is the only place that names the tool.
KIMI_LIKE = (
    "{{ tools | tojson }}{% for message in messages %}<|im_{{ message.role }}|>"
    "{{ message.tool_call_id or '' }}{{ message.content or '' }}"
    "{% if message.tool_calls %}<|tool_calls_section_begin|>{% for made in message.tool_calls %}"
    "<|tool_call_begin|>{{ made.id }}<|tool_call_argument_begin|>{{ made.function.arguments | tojson }}"
    "<|tool_call_end|>{% endfor %}<|tool_calls_section_end|>{% endif %}<|im_end|>{% endfor %}"
    "{% if add_generation_prompt %}<|im_assistant|>{% endif %}"
)


def test_ids_are_safe_and_unique_and_the_model_gets_its_own_back(tmp_path, stream):
    (template := tmp_path / "template.jinja").write_text(KIMI_LIKE)
    text = "<|tool_calls_section_begin|><|tool_call_begin|>functions.weather.get:0<|tool_call_argument_begin|>{}"
    tools = [tool("chat", "weather.get", {})]
    with gateway_for(template) as kimi:
        kimi.upstream.say(text + "<|tool_call_end|><|tool_calls_section_end|>")
        answers = [kimi.ask("chat", stream=stream, tools=tools) for _ in range(2)]
        first, second = (re.search(r'"id":"(call_[A-Za-z0-9]+)"', answer.text)[1] for answer in answers)
        made = {"id": first, "type": "function", "function": {"name": "weather.get", "arguments": "{}"}}
        turn = [{"role": "assistant", "tool_calls": [made]}, {"role": "tool", "tool_call_id": first, "content": "Sun"}]
        kimi.ask("chat", messages=[{"role": "user", "content": "Hello"}, *turn], tools=tools)
    assert first != second
    assert all('"name":"weather.get"' in answer.text and "functions." not in answer.text for answer in answers)
    assert text in kimi.sent["prompt"] and "<|im_tool|>functions.weather.get:0Sun" in kimi.sent["prompt"]


def test_several_choices_are_generated_apart_with_seeds_of_their_own(gateway):
    gateway.upstream.script = lambda body: f"seed {body['seed']} " * 5
    body = question("chat", n=3, seed=7, tools=[])
    with gateway.openai().chat.completions.stream(**body, stream_options={"include_usage": True}) as stream:
        streamed = stream.get_final_completion()
    for reply in (streamed, gateway.openai().chat.completions.create(**body)):
        assert [choice.message.content.split()[-1] for choice in reply.choices] == ["7", "8", "9"]
        assert (reply.usage.prompt_tokens, reply.usage.completion_tokens) == (11, 27)


def test_when_one_choice_fails_the_others_are_ended(gateway):
    gateway.upstream.say(Reply("a", finish="stall"), Reply("b", finish="die"))
    assert gateway.ask("chat", n=2).status == 502
    assert gateway.upstream.exchanges[0].wait().disconnected


def test_sampling_and_the_engines_own_parameters_are_passed_on(gateway):
    given = {"temperature": 0, "top_p": 0.5, "top_k": 3, "presence_penalty": 1, "logit_bias": {"5": -100}, "xtc": 0.1}
    answer = gateway.ask("chat", max_completion_tokens=99, user="someone", **given)
    assert {**given, "max_tokens": 99}.items() <= gateway.sent.items()
    assert "user" not in gateway.sent and answer.extension is None


def test_what_cannot_be_honoured_is_reported(gateway):
    notes = gateway.ask("chat", verbosity="low", store=False, echo=True, prompt="mine").extension["notes"]
    assert [re.search("`(.*)`", note)[1] for note in notes] == ["verbosity", "echo", "prompt"]
    assert "echo" not in gateway.sent and gateway.sent["prompt"] != "mine"


def test_another_servers_chat_switch_is_reported_unless_it_changes_nothing(gateway):
    switches = {"add_generation_prompt": False, "enable_thinking": False, "reasoning_format": "none"}
    notes = gateway.ask("chat", **switches).extension["notes"]
    assert [re.search("`(.*)`", note)[1] for note in notes] == list(switches)
    assert not switches.keys() & gateway.sent.keys()
    assert gateway.ask("chat", add_generation_prompt=True, modalities=["text"], top_logprobs=0).extension is None


@pytest.mark.parametrize("effort", [None, "none", "high"])
@pytest.mark.parametrize("kind", ["enabled", "disabled"])
def test_the_vendors_thinking_switch_wins_over_the_effort(gateway, kind, effort):
    gateway.ask("chat", thinking={"type": kind}, reasoning_effort=effort)
    assert gateway.sent["prompt"].endswith("<think>\n\n</think>\n\n") == (kind == "disabled")
    assert "thinking" not in gateway.sent


@pytest.mark.parametrize(
    ("thinking", "ignored"),
    [
        ({"type": "disabled"}, []),
        ({"type": "enabled", "budget_tokens": 1024, "keep": "all"}, ["thinking.keep"]),
        ({"type": "auto"}, ["thinking"]),
        ("deep", ["thinking"]),
    ],
)
def test_whatever_else_the_thinking_switch_holds_is_reported(gateway, thinking, ignored):
    notes = (gateway.ask("chat", thinking=thinking).extension or {}).get("notes", [])
    assert [re.search("`(.*)`", note)[1] for note in notes] == ignored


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


@pytest.mark.parametrize("name", ["reasoning_content", "reasoning", "thinking"])
def test_history_may_bring_reasoning_under_any_of_its_names(gateway, name):
    gateway.ask("chat", messages=history(**{name: "Look it up."}))
    prompt = gateway.sent["prompt"]
    assert prompt.startswith("<|im_start|>system\nBe brief.")
    assert "<think>\nLook it up.\n</think>" in prompt and "<tool_response>\nSunny" in prompt


@pytest.mark.parametrize("arguments", ['{"city": "Os" [cut short}', '{"city": "\\ud800"}', ""])
def test_history_may_bring_back_a_call_that_was_damaged(gateway, arguments):
    assert gateway.ask("chat", messages=history(arguments)).finish == "stop"


def test_a_message_with_calls_cannot_be_continued(gateway):
    answer = gateway.ask("chat", messages=history()[:-1], continue_final_message=True)
    assert answer.status == 400 and "cannot be continued" in answer.error["message"]


def test_a_strict_client_sees_the_token_limit_and_not_broken_json(gateway):
    gateway.upstream.say(Reply(call("weather", city="Oslo")[:-19], finish="length"))
    body = question("chat", tools=[tool("chat", "weather", CITY, strict=True)])
    with pytest.raises(openai.LengthFinishReasonError), gateway.openai().chat.completions.stream(**body) as stream:
        stream.until_done()


def test_no_prefix_of_arguments_can_be_completed_once_it_is_marked_as_cut():
    arguments = json.dumps({"a": 'x\\"]}é', "b": [1, {"c": [True, "\\"]}], "d": -1.5})
    for end in range(len(arguments)):
        assert parse_partial_json(arguments[:end] + cut_mark(arguments[:end])) is None


@pytest.mark.parametrize(
    ("fields", "shown"),
    [({"refusal": "I will not."}, "I will not."), ({"function_call": {"name": "old"}}, '<tool_call>\n{"name": "old"')],
)
def test_a_refusal_or_an_old_style_call_in_history_is_kept(gateway, fields, shown):
    asked = {"role": "user", "content": "Go."}
    gateway.ask("chat", messages=[asked, {"role": "assistant", **fields}, asked])
    assert shown in gateway.sent["prompt"]


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize("choice", ["", "any", "weather", {}, {"type": "any"}, {"type": "web_search"}], ids=repr)
def test_a_tool_choice_that_openai_lacks_is_refused_with_those_that_it_has(gateway, api, choice):
    answer = gateway.ask(api, tool_choice=choice)
    assert answer.status == 400
    assert '"auto", "required", "none"' in answer.error["message"]


def test_keys_that_sdks_send_back_never_reach_the_prompt(gateway):
    gateway.ask("chat", messages=history())
    plain = gateway.sent["prompt"]
    gateway.ask("chat", messages=history(thinking={"a": 1}, refusal=None, function_call=[], annotations=[], parsed="x"))
    assert gateway.sent["prompt"] == plain


def test_a_vendors_opaque_part_in_a_tool_result_is_only_mentioned(gateway):
    gateway.ask("chat", messages=history(result=[{"type": "sealed_blob", "data": "AAAA"}]))
    assert "[sealed_blob omitted" in gateway.sent["prompt"] and "AAAA" not in gateway.sent["prompt"]


def test_the_older_spelling_of_a_call_and_its_result_is_read(gateway):
    messages = [
        {"role": "user", "content": "Hello"},
        {"role": "assistant", "function_call": {"name": "weather", "arguments": '{"city": "Oslo"}'}},
        {"role": "function", "name": "weather", "content": "Rain"},
        {"role": "assistant", "content": "It rains.", "refusal": "I cannot stop it."},
        {"role": "user", "content": "Why not?"},
    ]
    gateway.ask("chat", messages=messages)
    shown = [call("weather", city="Oslo"), "<tool_response>\nRain", "It rains.\nI cannot stop it."]
    assert [text for text in shown if text not in gateway.sent["prompt"]] == []


def test_an_engine_that_tells_no_tokens_gives_a_note_in_place_of_logprobs(gateway):
    answer = gateway.ask("chat", logprobs=True)
    assert answer.json()["choices"][0]["logprobs"] is None
    assert "neither ids nor logprobs" in answer.extension["notes"][0]


def test_a_turn_whose_tokens_are_asked_for_is_one_run_of_the_engine(constrained):
    constrained.upstream.say(malformed_call("weather", "city", "Oslo"))
    answer = constrained.ask("chat", toolwire={"token_ids": True}, thinking_budget=5)
    assert len(constrained.upstream.exchanges) == 1
    assert "handed_back_call" in [problem["code"] for problem in answer.extension["problems"]]
    assert "thinking budget is not kept" in answer.extension["notes"][0]
