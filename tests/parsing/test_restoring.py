"""A model that copies a defused token gives back the text that its user wrote."""

import json
import random

import pytest

from tests.support.streaming import check_events_add_up, random_pieces
from toolwire import Reasoning
from toolwire.parsing.restoring import RestoringParser

ANY_TOKEN = {"<\u200b"}
WHOLE_TOKENS = {"<\u200b|im_end|>", "<\u200b/tool_call>", '<\u200b|"|>'}


def hermes(arguments):
    return f'<tool_call>\n{{"name": "write", "arguments": {arguments}}}\n</tool_call>'


def tagged(value):
    return f"<tool_call>\n<function=write>\n<parameter=text>\n{value}\n</parameter>\n</function>\n</tool_call>"


def read(text, format, defused, **options):
    """The turn, which is the same in any pieces, and agrees with the events."""
    turns = []
    for seed, longest in enumerate([1, 3, 9, len(text)]):
        parser = RestoringParser(format, defused=defused, **options)
        events = [event for piece in random_pieces(text, random.Random(seed), longest) for event in parser.feed(piece)]
        events += parser.finish()
        turn = parser.turn
        check_events_add_up(turn, events)
        assert "".join(event.text for event in events if isinstance(event, Reasoning)) == turn.reasoning
        turns.append((turn.reasoning, turn.content, [json.loads(call.arguments) for call in turn.tool_calls]))
    assert turns == turns[:1] * 4
    return turns[0]


@pytest.mark.parametrize("defused", [ANY_TOKEN, WHOLE_TOKENS])
@pytest.mark.parametrize("original", ["<|im_end|>", "a </tool_call> b", '<|"|><<|im_end|>'])
@pytest.mark.parametrize("space", ["\u200b", "\\u200b", "\\u200B"])
def test_a_copied_token_comes_back_whole_and_stays_text(defused, original, space):
    copy = original.replace("<|", "<\u200b|").replace("</", "<\u200b/")
    arguments = json.dumps({"text": copy}, ensure_ascii=False).replace("\u200b", space)
    output = f"<think>{copy}</think>{copy}{hermes(arguments)}"
    assert read(output, "hermes", defused) == (original, original, [{"text": original}])


def test_a_raw_value_is_restored_too():
    assert read(tagged("<\u200b/tool_call>"), "qwen3_xml", ANY_TOKEN)[2] == [{"text": "</tool_call>"}]


def test_half_a_token_is_restored():
    assert read(hermes('{"text": "<\u200b|im_"}'), "hermes", ANY_TOKEN)[2] == [{"text": "<|im_"}]


@pytest.mark.parametrize("text", ["a\u200bb", "<\u200bb>", "<\u200b|im_", "<\\u200b|im_end|>", "a <"])
def test_any_other_text_is_left_as_it_is(text):
    assert read(f"<think>{text}</think>{text}", "hermes", WHOLE_TOKENS) == (text, text, [])
    assert read(tagged(text), "qwen3_xml", WHOLE_TOKENS)[2] == [{"text": text}]


def test_an_answer_in_json_may_spell_the_space_as_an_escape():
    assert read('{"a": "<\\u200b|im_end|>"}', "hermes", ANY_TOKEN, answers_in_json=True)[1] == '{"a": "<|im_end|>"}'
