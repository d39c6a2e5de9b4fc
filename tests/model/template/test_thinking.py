import pytest

import toolwire
from tests.support.models import CHATML, prompt_of, real_model, says
from tests.support.templates import trl_template
from toolwire.model.model import Model

ASK = [says("user", "Go")]


@pytest.mark.parametrize(
    ("name", "on", "off"),
    [
        ("qwen3", {"enable_thinking": True}, {"enable_thinking": False}),
        ("gemma4", {"enable_thinking": True}, {"enable_thinking": False}),
        ("deepseekv3_v5", {"thinking": True}, {"thinking": False}),
        ("deepseekv4_1_flash", {"thinking_mode": "thinking"}, {"thinking_mode": "chat"}),
        ("mistral_medium_3_5", {"reasoning_effort": "high"}, {"reasoning_effort": "none"}),
    ],
)
def test_one_switch_sets_the_templates_own_option(name, on, off):
    model = real_model(trl_template(name))
    assert model.render(ASK, thinking=True) == model.render(ASK, options=on) != model.render(ASK, options=off)
    assert (
        model.render(ASK, thinking=False) == model.render(ASK, options=off) == prompt_of(model, ASK, effort="none").text
    )


def test_a_budget_serves_as_the_switch():
    model = Model.from_template("{{ 'quick' if thinking_budget == 0 }}" + CHATML, name="budgeted")
    assert [model.render(ASK, thinking=on).startswith("quick") for on in (True, False)] == [False, True]


def test_an_option_given_by_name_wins_over_the_switch():
    model = real_model(trl_template("qwen3"))
    assert model.render(ASK, thinking=False, options={"enable_thinking": True}) == model.render(ASK)


def test_a_template_with_no_switch_says_so_and_thinks_as_little_as_it_can():
    prompt = prompt_of(real_model(trl_template("gptoss")), ASK, thinking=False)
    assert "Reasoning: low" in prompt.text
    assert "no switch" in prompt.notes[0]


def test_a_model_that_never_thinks_needs_no_switch():
    assert prompt_of(real_model(trl_template("qwen2_5")), ASK, thinking=False).notes == []


@pytest.mark.parametrize(
    ("effort", "used", "noted"), [("high", "high", 0), ("xhigh", "high", 1), ("minimal", "low", 1)]
)
def test_effort_becomes_the_nearest_that_the_template_knows(effort, used, noted):
    prompt = prompt_of(real_model(trl_template("gptoss")), ASK, effort=effort)
    assert f"Reasoning: {used}\n" in prompt.text
    assert len(prompt.notes) == noted


def test_a_switch_that_works_only_without_tools_is_found():
    model = Model.from_template("{{ 'deep' if thinking and not tools }}" + CHATML, name="either")
    assert model.render(ASK, thinking=True).startswith("deep")


def test_a_word_in_the_system_prompt_serves_as_the_switch():
    tail = "{{ '<think></think>' if '/no_think' in messages[0].content else '<think>' }}"
    model = Model.from_template(CHATML + tail, name="worded")
    assert model.render(ASK, thinking=True) == model.render(ASK)
    for messages in ASK, [says("system", "Rules"), *ASK]:
        assert model.render(messages, thinking=False).endswith("<think></think>")


def test_the_switch_is_a_boolean():
    with pytest.raises(toolwire.InputError, match="True, False or None"):
        Model.from_template(CHATML, name="plain").render(ASK, thinking="false")
