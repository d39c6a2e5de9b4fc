"""Where a turn starts, what may follow a call, and where the turn stops."""

import pytest

from tests.support.outputs import PING, RUN, TOOLS, calls, codes, hermes, kimi, olmo, read, section
from toolwire import Content, Parser, Reasoning


def test_more_json_after_a_call_with_no_closer_is_reported():
    turn = read('[TOOL_CALLS]run[ARGS]{"cmd": "ls"}, "tries": 2}', "mistral")
    assert (calls(turn), turn.content, codes(turn)) == ([RUN], ', "tries": 2}', ["malformed_call"])


def test_a_second_closer_is_no_content():
    turn = read(hermes() + "\n</tool_call>", "hermes")
    assert (calls(turn), turn.content, codes(turn)) == ([RUN], "", ["noise"])


def test_a_recipient_outside_functions_counts_only_if_it_is_declared():
    turn = read("<|channel|>commentary to=python<|message|>1 + 1<|call|>", "harmony")
    assert (turn.tool_calls, turn.content, codes(turn)) == ([], "", ["unknown_recipient"])
    assert calls(read("<|channel|>commentary to=ping<|message|>{}", "harmony")) == [PING]


@pytest.mark.parametrize(
    ("prompt", "kind"),
    [
        ("<|im_start|>assistant\n<think>\n", Reasoning),
        ("<|im_start|>assistant\n<think>\nOkay, so a < b and", Reasoning),
        ("<|im_start|>assistant\n<think>\n\n</think>\n\n", Content),
        ("<|im_start|>user\n<think> means what?<|im_end|>\n<|im_start|>assistant\n", Content),
        ("User: what is <think>?\nAssistant:", Content),
        ("", Content),
    ],
)
def test_the_prompts_tail_says_whether_reasoning_is_open(prompt, kind):
    assert list(Parser("hermes", prompt=prompt).feed("Well")) == [kind("Well")]


@pytest.mark.parametrize(
    ("format", "text", "options"),
    [
        ("olmo3", olmo('run(cmd="</function_calls>")'), {}),
        ("olmo3", olmo("run(oops)"), {}),
        ("olmo3", olmo('{"name": "ping"}'), {}),
        ("hermes", hermes('{"cmd": "<|im_end|>"}') + "<|im_end|>", {}),
        ("hermes", "It ends on `<|im_end|>`, so <|im_end|> is last.<|im_end|>", {}),
        ("hermes", "<tool_response> is a tag." + hermes() + "\n<tool_response>", {}),
        ("hermes", hermes() + "<|im_start|>", {}),
        ("hermes", hermes(), {"parallel_calls": False}),
        ("hermes", hermes() + "123456", {"max_trailing_prose": 5}),
        ("harmony", "<|channel|>commentary to=functions.ping<|message|>{}<|call|>", {}),
    ],
)
def test_done_turns_true_at_the_last_character_and_the_rest_is_dropped(format, text, options):
    parser = Parser(format, TOOLS, **options)
    for character in text:
        assert not parser.done
        parser.feed(character)
    assert parser.done
    before = parser.turn
    assert not parser.feed("• and on " + text)
    (dropped,) = parser.finish("length")
    assert dropped.code == "dropped_text"
    assert dropped.raw.endswith("• and on " + text)
    assert (parser.turn.content, parser.turn.finish_reason) == (before.content, before.finish_reason)


def test_prose_up_to_the_limit_is_content_and_each_call_starts_the_count_again():
    text = (hermes() + "x" * 500) * 2 + "y" * 100
    assert read(text, "hermes").content == "x" * 1000 + "y" * 12
    assert read(text, "hermes", max_trailing_prose=None).content == "x" * 1000 + "y" * 100


def test_closing_markup_after_done_is_no_loss():
    assert codes(read(section(kimi()) + "<|im_end|>", "kimi_k2", parallel_calls=False)) == []
