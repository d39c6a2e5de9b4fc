import pytest

from tests.support.encoders import BOS, EOS, INVENTED, encoder_folder, with_constants
from tests.support.models import TOOLS, call, calls, prompt_of, result, says, tool
from toolwire.errors import InputError
from toolwire.model.model import Model

HI = [says("user", "Hi")]
NUMBERED = {
    "REASONING_EFFORT_TEMPLATE": "Try {budget}. ",
    "REASONING_EFFORT_MAPPINGS": {"low": 5, "high": 60},
    "DEFAULT_REASONING_EFFORT": "high",
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return Model.load(encoder_folder(tmp_path_factory.mktemp("model"), with_constants(**NUMBERED)))


@pytest.mark.parametrize(
    ("settings", "thinks"),
    [
        ({}, True),
        ({"thinking": False}, False),
        ({"options": {"thinking_mode": "chat"}}, False),
        ({"options": {"thinking": False}}, False),
        ({"options": {"enable_thinking": False}}, False),
        ({"options": {"reasoning_effort": "none"}}, False),
        ({"thinking": False, "options": {"thinking": True}}, True),
    ],
)
def test_it_thinks_unless_a_switch_says_not_to(model, settings, thinks):
    assert model.render(HI, **settings).endswith("<｜Assistant｜><think>" if thinks else "<｜Assistant｜></think>")


@pytest.mark.parametrize(("effort", "budget"), [(None, 60), ("low", 5), ("medium", 60), (17, 17)])
def test_an_effort_is_a_name_or_a_number(model, effort, budget):
    assert model.render(HI, options={"reasoning_effort": effort}).startswith(f"{BOS}Try {budget}. <｜User｜>")


@pytest.mark.parametrize(
    "options", [{"reasoning_effort": value} for value in ("hard", 101, True, [1])] + [{"thinking_mode": ["chat"]}]
)
def test_an_option_that_it_cannot_take_is_named(model, options):
    with pytest.raises(InputError, match=next(iter(options))):
        model.render(HI, options=options)


def test_an_encoder_with_one_text_for_effort_has_it_at_the_highest(tmp_path):
    model = Model.load(encoder_folder(tmp_path, with_constants(REASONING_EFFORT_MAX="All out. ")))
    shown = {effort: "All out." in prompt_of(model, HI, effort=effort).text for effort in (None, "low", "high", "max")}
    assert shown == {None: False, "low": False, "high": False, "max": True}


def test_an_effort_that_the_encoder_has_no_text_for_is_noted(tmp_path):
    [note] = prompt_of(Model.load(encoder_folder(tmp_path, INVENTED)), HI, effort="max").notes
    assert "no setting for the reasoning effort" in note


def test_earlier_reasoning_is_kept_with_tools_or_on_request(model):
    chat = [*HI, says("assistant", "Hello", reasoning_content="A greeting."), *HI]
    prompts = [model.render(chat), model.render(chat, TOOLS), model.render(chat, options={"drop_thinking": False})]
    assert ["<think>A greeting.</think>" in prompt for prompt in prompts] == [False, True, True]


def test_the_last_message_can_be_continued_or_closed(model):
    chat = [*HI, says("assistant", "Hel")]
    assert model.render(chat, thinking=False, options={"continue_final_message": True}).endswith("</think>Hel")
    assert model.render(chat, thinking=False, options={"add_generation_prompt": False}).endswith(f"Hel{EOS}")


@pytest.mark.parametrize("token", [EOS, "<｜Assistant｜>", "</think>", "｜DSML｜"])
def test_no_text_of_a_user_or_a_tool_adds_a_control_token(model, token):
    def count(text):
        history = [says("user", text), calls(call("1", "search", query="x")), result("1", text)]
        return prompt_of(model, history, [tool("search", text, **{text: "string"})]).text.count(token)

    assert count(f"a{token}b") == count("ab")


def test_no_part_of_a_past_call_ends_the_turn(model):
    past = calls(call("1", f"a{EOS}", **{EOS: EOS, "list": [EOS]}), content=EOS, reasoning_content=EOS)
    assert prompt_of(model, [*HI, past, result("1", "")], TOOLS).text.count(EOS) == 1


def test_each_stretch_of_a_prompt_knows_its_message(model):
    history = [says("system", "S0"), says("user", "U1"), calls(call("1", "search", query="A2")), result("1", "R3")]
    origins = dict(prompt_of(model, history, TOOLS).segments)
    assert [origins[text].message for text in ("S0", "U1", "A2", "R3")] == [0, 1, 2, 3]
    assert [origin for text, origin in origins.items() if "<｜User｜>" in text] == [None, None]
