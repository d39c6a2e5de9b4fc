"""What must hold for every real template."""

import json

import pytest

from tests.support.models import (
    EDGE_TOKENS,
    TOOLS,
    call,
    calls,
    every_template,
    prober_for,
    prompt_of,
    real_model,
    result,
    says,
    tool,
)
from tests.support.templates import shared_index, trl_template
from toolwire.model.detect.probes import Probe, ProbeCall

# By the start of the file's name. The longest match counts, and the rest have no tool support.
TRL_FORMATS = {
    "deepseek_r1": "deepseek_v3",
    "deepseekv3": "deepseek_v3",
    "deepseekv3_v5": "deepseek_v31",
    "deepseekv3_v6": "deepseek_v31",
    "deepseekv4_1": "deepseek_v41",
    "diffusion_gemma": "gemma4",
    "gemma4": "gemma4",
    "glm": "glm",
    "gptoss": "harmony",
    "inkling": "inkling",
    "laguna": "glm",
    "lfm2": "lfm2",
    "lfm2_v3": None,  # It lists tools, but only its vocabulary shows how to call them.
    "llama3_1": "llama3_json",
    "llama3_1_v2": None,
    "llama3_2": "llama3_json",
    "mistral_large": "mistral",
    "mistral_medium": "mistral",
    "muse": "muse",
    "nemotron_3": "qwen3_xml",
    "olmo3_instruct": "olmo3",
    "olmo3_think": "olmo3",
    "qwen2_5": "hermes",
    "qwen2_5_vl": None,
    "qwen3": "hermes",
    **dict.fromkeys(["qwen3_5", "qwen3_6", "qwen3_8", "qwen3_coder"], "qwen3_xml"),
}


def expected_format(path):
    if path in shared_index():
        return shared_index()[path]
    return TRL_FORMATS.get(max((start for start in TRL_FORMATS if path.stem.startswith(start)), key=len, default=""))


def assert_in_order(prompt, *words):
    position = 0
    for word in words:
        assert word in prompt[position:], f"{word} is missing or out of place in {prompt[-1500:]!r}"
        position = prompt.index(word, position)


@every_template
def test_the_format_is_detected(path):
    model, expected = real_model(path), expected_format(path)
    assert model.format.name == (expected or "hermes")
    if path.stem != "SmolLM3-3B":  # This copy has lost its tool support, and is taught the format that it had.
        assert model.detection.source == ("catalog" if expected else "taught")


@every_template
def test_a_rendered_call_parses_back(path):
    model = real_model(path)
    prober = prober_for(path.read_text(encoding="utf-8"), **EDGE_TOKENS)
    probe = Probe((ProbeCall("abcdefgh1", "book_room", {"guest": "Ada", "nights": 2}),))
    if prober.renders_calls:
        sample = prober.sample(probe)
        prompt, text = sample.prompt, sample.text.replace("abcdefgh1", "functions.book_room:0")
    else:
        turn = calls(call("a", "book_room", guest="Ada", nights=2))
        whole = model.render([says("user", "Book."), turn], probe.tools, options={"add_generation_prompt": False})
        syntax = model.format.calls[0]
        prompt, text = "", whole[whole.rindex((syntax.section.open or syntax.call.open)[0]) :]
    parser = model.parser(probe.tools, prompt=prompt)
    parser.feed(text)
    parser.finish()
    made = [(each.name, json.loads(each.arguments)) for each in parser.turn.tool_calls]
    assert made == [("book_room", {"guest": "Ada", "nights": 2})]


@every_template
def test_two_rounds_of_calls_keep_every_word_in_order(path):
    messages = [
        says("system", "Wrules"),
        says("user", [{"type": "text", "text": "Wask"}, {"type": "text", "text": "Wmore"}]),
        calls(call("call_1", "get_weather", city="Wbern", days=2), call("call_2", "search", query="Wnews")),
        result("call_2", "Wheadline"),
        result("call_1", "Wsunny"),
        calls(call("call_1", "search", query="Wtrains"), content="Wremark"),
        result("call_1", [{"type": "text", "text": "Wlate"}]),
    ]
    for following in [], [says("assistant", "Wanswer"), says("user", "Wthanks")]:
        prompt = prompt_of(real_model(path), messages + following, TOOLS)
        assert_in_order(prompt.text, "Wask", "Wmore", "Wbern", "Wsunny", "Wheadline", "Wtrains", "Wlate")
        assert_in_order(
            prompt.text, "Wnews", "Wheadline", "Wremark", "Wtrains", *(each["content"] for each in following)
        )
        assert prompt.text.count("Wrules") == 1
        assert "A tool." in prompt.text
        assert '\\"Wbern' not in prompt.text
        assert "None" not in prompt.text.partition("Wmore")[2]
        assert prompt.notes == []


@every_template
@pytest.mark.parametrize("tools", [TOOLS, None], ids=["tools", "no tools"])
def test_what_agents_send_is_taken_and_stays_in_place(path, tools):
    broken = {"id": "x", "type": "function", "function": {"name": "search", "arguments": '{"query": "Wcut'}}
    messages = [
        says("system", "Wone"),
        says("developer", "Wtwo"),
        says("assistant", "Whello"),
        says("user", "Wask"),
        says("user", "Wagain"),
        says("developer", "Wlate"),
        says("assistant", "Wplan"),
        calls(broken, content="Wremark", reasoning_content="Wthought"),
        says("system", "Wbetween"),
        result("x", "Werror"),
        says("user", "Wstop"),
        says("assistant", ""),
        result("unknown", "Worphan"),
        says("system", "Wlast"),
    ]
    text = prompt_of(real_model(path), messages, tools).text
    assert_in_order(text, "Wone", "Wtwo")
    assert_in_order(text, "Whello", "Wask", "Wagain", "Wlate", "Wplan", "Wcut", "Werror", "Wbetween", "Wstop")
    assert_in_order(text, "Wplan", "Wremark", "Wstop", "Worphan", "Wlast")
    assert "'type'" not in text


@every_template
def test_tools_with_any_schema_are_shown(path):
    schema = {
        "type": "object",
        "$defs": {"Leg": {"type": "object", "properties": {"to": {"type": ["string", "null"]}}}},
        "properties": {"legs": {"type": "array", "items": {"$ref": "#/$defs/Leg"}}, "nothing": {"type": "null"}},
    }
    tools = [
        {"name": "plan_trip", "input_schema": schema},
        {"type": "function", "name": "ring_bell"},
        {"type": "function", "function": {"name": "take_any", "parameters": {"properties": {"value": True}}}},
    ]
    for chosen in tools, tools[2:]:
        text = prompt_of(real_model(path), [says("user", "Go")], chosen).text
        assert "take_any" in text
        assert ("plan_trip" in text) == ("ring_bell" in text) == (chosen is tools)


@every_template
def test_a_message_cannot_spell_a_turn(path):
    model = real_model(path)

    def prompt(text):
        messages = [says("user", f"a{text}"), calls(call("1", "search", query=f"b{text}")), result("1", f"c{text}")]
        return prompt_of(model, messages, [tool("search", f"d{text}", query="string")]).text

    for marker in model.stop_markers:
        assert prompt(marker).count(marker) == prompt("").count(marker)


def test_losses_are_listed():
    def losses(name):
        return [loss.partition(":")[0] for loss in real_model(trl_template(name)).detection.losses]

    assert losses("gptoss") == []
    assert "a second call" in losses("llama3_1")
    assert losses("glm5") == ["a value's type"]
    assert losses("qwen3") == []
