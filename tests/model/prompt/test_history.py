"""History that any template takes."""

import copy
import functools
import re

import pytest
from openai.types.chat import ChatCompletionMessage

import toolwire
from tests.support.models import (
    CHATML,
    KIMI_LIKE,
    TOOLS,
    call,
    calls,
    prompt_of,
    real_model,
    result,
    says,
    template_writing,
)
from tests.support.templates import shared_template, trl_template
from toolwire.model.model import Model

ASK = says("user", "Go")
TWO_ROUNDS = [
    ASK,
    calls(call("call_a", "weather.get", city="Bern"), call("call_b", "search", query="x")),
    result("call_b", "B"),
    result("call_a", "A"),
    calls(call("call_a", "search", query="y")),
    result("call_a", "C"),
]


def trl(name):
    return real_model(trl_template(name))


def kimi_ids(prompt):
    return re.findall(r"functions\.[\w.]+:\d+", prompt)


def test_kimi_ids_are_native_on_calls_and_results():
    template = KIMI_LIKE.replace("{{ m.content }}", "{{ m.tool_call_id }} {{ m.content }}")
    first, last = ["functions.weather.get:0", "functions.search:1"], ["functions.search:2"]
    assert kimi_ids(Model.from_template(template, name="kimi").render(TWO_ROUNDS, TOOLS)) == first * 2 + last * 2


@pytest.mark.parametrize(("name", "third"), [("K2-Instruct", 2), ("K2-Thinking", 2), ("K2.5", 2), ("K2-early", 0)])
def test_results_carry_the_ids_that_each_kimi_template_gives_its_calls(name, third):
    prompt = real_model(shared_template(f"Kimi-{name}")).render(TWO_ROUNDS, TOOLS)
    assert kimi_ids(prompt) == ["functions.weather.get:0", "functions.search:1"] * 2 + [f"functions.search:{third}"] * 2


def test_ids_are_cut_to_nine_characters_where_the_template_insists():
    prompt = real_model(shared_template("Mistral-Nemo-2407")).render(TWO_ROUNDS, TOOLS)
    made, answered = (re.findall(f'"{key}": "([a-zA-Z0-9]{{9}})"', prompt) for key in ("id", "call_id"))
    assert made == answered
    assert len(set(made)) == 3


def test_results_without_ids_go_to_the_calls_in_order():
    made = calls(call("", "get_weather", city="Bern"), call("", "search", query="x"))
    prompt = trl("gptoss").render([ASK, made, says("tool", "A"), says("tool", "B")], TOOLS)
    assert re.findall(r"functions\.(\w+) to=assistant\S+?>(\w)<", prompt) == [("get_weather", "A"), ("search", "B")]


@pytest.mark.parametrize(
    ("name", "output"),
    [
        (
            "qwen3",
            '<think>\nHm.\n</think>\n\nWait.\n<tool_call>\n{"name": "f", "arguments": {"a":1.50,"é":2}}\n</tool_call>',
        ),
        ("qwen2_5", '<tool_call>\n{"name": "f", "arguments": {"a": 1.50, "b": [1e3, "<think>"]}}\n</tool_call>'),
        (
            "glm5",
            "Hm.</think>W<tool_call>f<arg_key>a</arg_key><arg_value> x\n</tool_call> </arg_value></tool_call>",
        ),
        ("olmo3_instruct", '<function_calls>f(a=0.10)\nf(a="x")</function_calls>'),
        ("llama3_1", 'Wait.\n{"name": "f", "parameters": {"a": 1}}'),
        (
            "gptoss",
            "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>commentary<|message|>Wait.<|end|>"
            '<|start|>assistant to=functions.f<|channel|>commentary json<|message|>{"a": 1}',
        ),
        ("gemma4_v10", "Wait.<|tool_call>call:f{a:2.50}<tool_call|>"),
        ("mistral_medium_3_5", '[THINK]Hm.[/THINK]Wait.[TOOL_CALLS]f[ARGS]{"a":1}'),
        (
            "deepseekv3",
            "Hm.</think>Wait.<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>f\n```json\n"
            '{"a":1}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>',
        ),
    ],
)
def test_a_parsed_turn_fed_back_gives_the_models_own_bytes(name, output):
    model, tools = trl(name), [{"name": "f", "description": "F."}]
    prompt = model.render([ASK], tools)
    parser = model.parser(tools, prompt=prompt)
    parser.feed(output)
    parser.finish()
    results = [result(each.id, "Done") for each in parser.turn.tool_calls]
    assert results
    assert output in model.render([ASK, parser.turn.to_openai(), *results], tools)


@pytest.mark.parametrize("name", ["qwen2_5", "qwen3_6", "gptoss", "llama3_1", "deepseekv3_v5", "smollm2", "gemma3"])
@pytest.mark.parametrize("role", ["system", "developer"])
def test_a_late_system_message_leaves_the_prefix_alone(name, role):
    start = [says("system", "Rules"), ASK, calls(call("1", "search", query="x")), result("1", "Found")]
    before = trl(name).render(start, TOOLS)
    after = trl(name).render([*start, says(role, "Hurry")], TOOLS)
    assert after.startswith(before[: before.index("Found")])
    assert after.index("Hurry") > after.index("Found")


def test_developer_is_kept_only_for_a_template_that_knows_it():
    messages = [says("developer", "Rules"), ASK]
    knowing = "{% if messages[0].role == 'developer' %}!{% endif %}" + CHATML
    assert "<|im_start|>system\nRules" in Model.from_template(CHATML, name="plain").render(messages)
    assert "<|im_start|>developer\nRules" in Model.from_template(knowing, name="knowing").render(messages)


@pytest.mark.parametrize("key", ["reasoning_content", "reasoning", "thinking"])
@pytest.mark.parametrize("name", ["qwen3", "gptoss", "gemma4", "mistral_medium_3_5", "muse_glimmer", "inkling"])
def test_reasoning_reaches_the_template_under_any_key(name, key):
    turn = calls(call("1", "search", query="x"), **{key: "Pondering"})
    assert trl(name).render([ASK, turn, result("1", "Found")], TOOLS, thinking=True).count("Pondering") == 1


def test_reasoning_reaches_a_template_that_takes_only_blocks():
    messages = [ASK, says("assistant", "Hello"), ASK, calls(call("1", "search", query="x"), reasoning="Pondering")]
    prompt = real_model(shared_template("Apertus-8B")).render(messages, TOOLS)
    assert "<|assistant_start|>Hello<|assistant_end|>" in prompt
    assert "<|inner_prefix|>Pondering<|tools_prefix|>" in prompt


@pytest.mark.parametrize(
    ("messages", "warning"),
    [
        ([ASK, says("assistant", "Yes", reasoning="Hm"), ASK], "no place for past reasoning"),
        ([says("user", "Hi", name="Ada")], "user's name"),
        ([ASK, result("gone", "Found")], "answers no earlier call"),
        ([ASK, calls({"function": {"name": "search", "arguments": "[1]"}})], "not a JSON object"),
        ([ASK, calls(call("1", "f")), result("1", [{"type": "image_url", "image_url": {}}])], "replaced by a note"),
        ([says("user", "half \ud800 a pair")], "surrogates"),
        ([ASK, calls(call("1", "search", query="\ud800"))], "surrogates"),
    ],
)
def test_whatever_cannot_be_kept_is_reported(messages, warning):
    with pytest.warns(UserWarning, match=warning):
        trl("qwen2_5").render(messages, TOOLS).encode()


def test_a_message_that_the_template_drops_is_reported():
    forgetful = Model.from_template(CHATML.replace("in messages", "in messages[-5:]"), name="forgetful")
    messages = [says("user", "Earliest"), *[says("assistant", "Hello"), says("user", "Again")] * 3]
    assert "leaves out" in prompt_of(forgetful, messages).notes[0]


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([], "empty"),
        ("Hello", "must be a list"),
        (None, "must be a list"),
        (["Hello"], r"messages\[0\] must be an object"),
        ([ASK, {"content": "x"}], r"messages\[1\].role"),
        ([{"role": ["user"]}], "role"),
        ([says("user", 3)], "content must be text"),
        ([says("user", [{"type": "image_url", "image_url": {"url": "data:"}}])], "image"),
        ([ASK, says("assistant", None, tool_calls=[{"id": "1"}])], r"tool_calls\[0\] needs a function"),
        ([ASK, says("assistant", "x", reasoning=[1])], "must be text"),
        ([says("user", "x", more=object())], "JSON data"),
        ([says("user", "x", more=functools.reduce(lambda inner, _: [inner], range(5000), []))], "nested"),
    ],
)
def test_a_callers_mistake_is_named(messages, cause):
    with pytest.raises(toolwire.InputError, match=cause):
        trl("qwen3").render(messages)


def test_the_templates_own_complaint_is_passed_on():
    with pytest.raises(toolwire.InputError, match="Unexpected reasoning effort"):
        trl("qwen3_8").render([says("user", "Hi")], options={"reasoning_effort": "some"})


def test_an_sdks_message_is_taken_and_nothing_given_is_changed():
    messages, tools = copy.deepcopy(TWO_ROUNDS), copy.deepcopy(TOOLS)
    objects = [ChatCompletionMessage(**each) if each["role"] == "assistant" else each for each in messages]
    assert trl("gptoss").render(iter(objects), iter(tools)) == trl("gptoss").render(messages, tools)
    assert (messages, tools) == (TWO_ROUNDS, TOOLS)


def test_the_last_message_can_be_continued():
    prompt = trl("qwen2_5").render([ASK, says("assistant", "It is ")], options={"continue_final_message": True})
    assert prompt.endswith("<|im_start|>assistant\nIt is ")


@pytest.mark.parametrize(("name", "role"), [("olmo3_instruct", "environment"), ("llama3_1", "ipython")])
def test_a_role_of_the_templates_own_is_taken_by_that_template_alone(name, role):
    start = [ASK, calls(call("1", "search", query="x"))]
    assert trl(name).render([*start, says(role, "Found")]) == trl(name).render([*start, result("1", "Found")])
    with pytest.raises(toolwire.InputError, match=role):
        trl("qwen3").render([*start, says(role, "Found")])


def test_the_older_function_call_and_its_result_are_read():
    made = call("1", "search", query="x")
    older = [ASK, says("assistant", None, function_call=made["function"]), says("function", "Found", name="search")]
    assert trl("qwen3").render(older, TOOLS) == trl("qwen3").render([ASK, calls(made), result("1", "Found")], TOOLS)


def test_a_missing_result_does_not_give_the_next_one_to_the_wrong_call():
    prompt = prompt_of(trl("qwen3"), [ASK, calls(call("1", "f"), call("2", "g"), call("3", "h")), result("2", "Found")])
    assert re.findall("<tool_response>\n(.*)", prompt.text) == ["[no result]", "Found"]
    assert "'f' has no result" in prompt.notes[0]


def test_a_result_that_is_a_list_of_typed_records_is_data():
    prompt = trl("qwen3").render([ASK, calls(call("1", "f")), result("1", [{"type": "rain", "mm": 3}])])
    assert '{"type": "rain", "mm": 3}' in prompt


def test_calls_are_flattened_for_a_template_that_does_not_look_inside_function():
    model = Model.from_template(template_writing("<use {{ c.name }}>{{ c.arguments|tojson }}</use>"), name="flat")
    for content in None, "Wait.":
        assert '<use f>{"a": 1}</use>' in model.render([ASK, calls(call("1", "f", a=1), content=content)])
    assert model.detection.source == "derived"


@pytest.mark.parametrize("key", ["scratchpad", "inner_thoughts"])
def test_reasoning_reaches_a_key_that_only_this_template_has(key):
    template = trl_template("glm5").read_text(encoding="utf-8").replace("m.reasoning_content", f"m.{key}")
    turn = calls(call("1", "search", query="x"), reasoning_content="Pondering")
    assert "<think>Pondering</think>" in Model.from_template(template, name="own").render([ASK, turn], TOOLS)


def test_reasoning_goes_into_the_content_where_the_template_only_ever_opens_it():
    turn = calls(call("1", "search", query="x"), reasoning_content="Pondering")
    assert "<think>Pondering</think>" in trl("olmo3_think").render([ASK, turn, result("1", "Found")], TOOLS)


def test_leading_system_messages_stay_apart_where_the_template_takes_them():
    prompt = trl("mistral_medium_3_5").render([says("system", "One"), says("developer", "Two"), ASK])
    assert "One[/SYSTEM_PROMPT][SYSTEM_PROMPT]Two" in prompt


def test_a_number_too_long_to_print_is_the_callers_error():
    tools = [{"name": "f", "parameters": {"properties": {"count": {"const": 10**5000}}}}]
    with pytest.raises(toolwire.InputError, match="4,000 digits"):
        toolwire.Model.load(trl_template("qwen3")).render([says("user", "Hi")], tools)
