import json

import pytest
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from tests.support.cases import CASES
from tests.support.replies import TIDES
from tests.support.vocabulary import tokenizer_for
from toolwire import parse
from toolwire.errors import InputError
from toolwire.format.catalog import FORMATS
from toolwire.format.registry import get_format
from toolwire.format.writer import write_turn
from toolwire.messages.parts import ToolCall
from toolwire.messages.tools import read_tools
from toolwire.parsing.embedded import EmbeddedParser
from toolwire.plugins.stopping import StopRule, describe_stop_rule

OLMO_CALL = '<function_calls>tide_table(harbour="Oban")</function_calls>'
LOOKS_FURTHER = {"glm4"}  # Its calls have no closer, so the parser reads 512 characters past one before it is sure.


def kept(format, text, *, tokenizer=None, tools=TIDES, prompt="", parallel_calls=True, step=7):
    """What an engine generates of the text."""
    tokenizer = tokenizer or tokenizer_for(format)
    description = describe_stop_rule(get_format(format), read_tools(tools) or {}, parallel_calls=parallel_calls)
    rule = StopRule(description, tokenizer, tokenizer.encode(prompt))
    ids = tokenizer.encode(text)
    for start in range(0, len(ids), step):
        if count := rule.feed(ids[start : start + step]):
            assert rule.tokens_read == start + count
            return tokenizer.decode(ids[: start + count])
    return text


def essence(turn):
    return turn.content, turn.reasoning, [(call.name, call.arguments) for call in turn.tool_calls]


@pytest.mark.parametrize("parallel_calls", [True, False])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_what_is_not_generated_would_have_changed_nothing(case, parallel_calls):
    request = {"tools": case["tools"], "prompt": case["prompt"], "parallel_calls": parallel_calls}
    text = kept(case["format"], case["text"], **request)
    finish = case["finish"] if text == case["text"] else "length"
    whole = parse(case["text"], case["format"], finish=case["finish"], **request)
    assert essence(parse(text, case["format"], finish=finish, **request)) == essence(whole)


@pytest.mark.parametrize("format", FORMATS.values(), ids=FORMATS)
def test_in_each_format_a_request_for_one_call_is_stopped_early(format):
    calls = [ToolCall(f"call123{n:02}", "tide_table", f'{{"harbour": "釜山 {n}"}}') for n in range(30)]
    text = kept(format.name, write_turn(format, "", "", calls), parallel_calls=False)
    [call] = parse(text, format, TIDES, parallel_calls=False, finish="length").tool_calls
    assert json.loads(call.arguments) == {"harbour": "釜山 0"}
    assert ("釜山 20" if format.name in LOOKS_FURTHER else "釜山 5") not in text


def test_a_draft_in_reasoning_that_the_prompt_opened_ends_nothing():
    text = f"Perhaps {OLMO_CALL} would do.</think>{OLMO_CALL}"
    assert kept("olmo3", text + "\nenvironment", prompt="<|im_start|>assistant\n<think>") == text


def test_closers_inside_a_raw_value_do_not_end_a_request_for_one_call():
    closers = "\n</parameter>\n</function>\n</tool_call>"
    text = f"<tool_call>\n<function=tide_table>\n<parameter=harbour>\nOne half{closers} and the other{closers}"
    assert kept("qwen3_xml", text, parallel_calls=False) == text


def test_a_tokenizer_that_writes_spaces_as_part_of_words_is_read_too():
    words = ["▁x", "▁<function_calls>", "tide_table(harbour=", '"Oban")', "</function_calls>", "▁more"]
    tokenizer = Tokenizer(models.BPE({word: id for id, word in enumerate(words)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.decoder = decoders.Metaspace()
    rule = StopRule(describe_stop_rule(get_format("olmo3"), read_tools(TIDES), parallel_calls=True), tokenizer, [])
    assert rule.feed([0, 1, 2, 3, 4, 5]) == 5


def test_a_fault_in_the_rule_is_logged_once_and_the_generation_goes_on(monkeypatch, caplog):
    monkeypatch.setattr(EmbeddedParser, "feed", lambda *_: 1 / 0)
    assert kept("olmo3", OLMO_CALL + "\nenvironment") == OLMO_CALL + "\nenvironment"
    assert ["The stop rule failed" in message for message in caplog.messages] == [True]


@pytest.mark.parametrize("description", ["{", 7, "\ud800", '{"tools": [{"name": ' + "[" * 100_000], ids=range(4))
def test_a_description_that_is_not_ours_is_refused(description):
    with pytest.raises(InputError, match="Only toolwire sets"):
        StopRule(description, tokenizer_for("olmo3"), [])
