import pytest

from toolwire import get_format
from toolwire.format.state import PromptState, state_after

ASSISTANT = "<|im_start|>assistant\n"


def after_user(text):
    return f"<|im_start|>user\n{text}<|im_end|>\n{ASSISTANT}"


@pytest.mark.parametrize(
    ("format", "prompt", "state"),
    [
        ("hermes", "", PromptState.TURN),
        ("hermes", ASSISTANT, PromptState.TURN),
        ("hermes", ASSISTANT + "<think>", PromptState.REASONING),
        ("hermes", ASSISTANT + "<think>\n\n", PromptState.REASONING),
        ("hermes", ASSISTANT + "<think>\n\n</think>\n\n", PromptState.AFTER_REASONING),
        ("glm", "<|assistant|></think>", PromptState.AFTER_REASONING),
        ("cohere_command3", "<|START_THINKING|><|END_THINKING|><|START_RESPONSE|>", PromptState.CONTENT),
        ("harmony", "<|start|>assistant", PromptState.TURN),
        ("harmony", "<|start|>assistant<|channel|>analysis<|message|>", PromptState.REASONING),
        ("harmony", "<|start|>assistant<|channel|>final<|message|>", PromptState.CONTENT),
    ],
)
def test_the_marker_that_a_prompt_ends_with_gives_the_state(format, prompt, state):
    assert state_after(get_format(format), prompt) is state


@pytest.mark.parametrize(
    ("format", "prompt"),
    [
        ("hermes", ASSISTANT + "<think>\nOkay, if 1 < 2 and 3 > 2"),
        ("glm", "<|assistant|><think>Okay,"),
        ("harmony", "<|start|>assistant<|channel|>analysis<|message|>Okay,"),
    ],
)
def test_a_thought_that_was_begun_for_the_model_is_open_reasoning(format, prompt):
    assert state_after(get_format(format), prompt) is PromptState.REASONING


@pytest.mark.parametrize(
    "prompt",
    [
        pytest.param("User: What does <think> mean?\nAssistant:", id="in mid-sentence"),
        pytest.param(after_user("<think>"), id="before the end of its turn"),
        pytest.param("[INST]<think> is a tag.[/INST]", id="before another family's marker"),
        pytest.param(ASSISTANT + "<think>Hm.</think>Yes.<|im_end|>\n" + after_user("Sure?"), id="in a past turn"),
    ],
)
def test_an_opener_elsewhere_opens_nothing(prompt):
    assert state_after(get_format("hermes"), prompt) is PromptState.TURN


def test_a_closer_that_ends_every_message_does_not_show_that_reasoning_is_over():
    assert state_after(get_format("harmony"), "<|start|>user<|message|>Hi<|end|>") is PromptState.TURN


def test_a_format_without_reasoning_always_starts_a_turn():
    assert state_after(get_format("llama3_json"), "<think>") is PromptState.TURN
