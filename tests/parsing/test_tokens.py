import json
from types import SimpleNamespace

import pytest
from tokenizers import Tokenizer, decoders, models

from tests.support.cases import CASES, outcome
from tests.support.replies import TIDES
from tests.support.vocabulary import tokenizer_for
from toolwire.errors import InputError
from toolwire.messages.parts import Content
from toolwire.parsing.tokens import TokenParser


def read(parser, ids, step=1, finish="stop"):
    events = [event for start in range(0, len(ids), step) for event in parser.feed(ids[start : start + step])]
    return [*events, *parser.finish(finish)]


def harbour(parser):
    return [json.loads(call.arguments) for call in parser.turn.tool_calls]


@pytest.mark.parametrize("step", [1, 5, 10_000])
@pytest.mark.parametrize("library", ["transformers", "tokenizers"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_each_case_comes_out_right_from_ids(case, library, step):
    tokenizer = tokenizer_for(case["format"])
    given = tokenizer if library == "transformers" else tokenizer.backend_tokenizer
    parser = TokenParser(case["format"], given, case["tools"], prompt=case["prompt"])
    read(parser, tokenizer.encode(case["text"]), step, case["finish"])
    assert outcome(parser.turn) == case["expect"]


def test_a_character_split_across_tokens_arrives_whole():
    tokenizer = tokenizer_for("hermes")
    ids = tokenizer.encode("🦭")
    assert len(ids) == 4
    assert read(TokenParser("hermes", tokenizer), ids) == [Content("🦭")]


def test_byte_fallback_and_leading_spaces_survive():
    vocabulary = {"▁high": 0, "▁tide": 1} | {f"<0x{byte:02X}>": 2 + byte for byte in range(256)}
    tokenizer = Tokenizer(models.BPE(vocabulary, [], byte_fallback=True))
    tokenizer.decoder = decoders.Sequence(
        [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    )
    parser = TokenParser("hermes", tokenizer)
    read(parser, [0, 1, *(2 + byte for byte in "⛵🌊".encode()), 1])
    assert parser.turn.content == "high tide⛵🌊 tide"


@pytest.mark.parametrize("text", ["a\ufffdb", "a" + "\ufffd" * 200 + "b", "a\ufffd"])
def test_a_replacement_character_that_the_model_wrote_is_kept(text):
    tokenizer = tokenizer_for("hermes")
    parser = TokenParser("hermes", tokenizer)
    read(parser, tokenizer.encode(text))
    assert parser.turn.content == text


def test_half_a_character_at_a_cut_is_marked():
    tokenizer = tokenizer_for("hermes")
    parser = TokenParser("hermes", tokenizer)
    read(parser, tokenizer.encode("a🦭")[:-1], finish="length")
    assert parser.turn.content == "a\ufffd"


@pytest.mark.parametrize("step", [1, 10_000])
@pytest.mark.parametrize(
    ("format", "head", "value", "tail"),
    [
        (
            "glm",
            "<tool_call>tide_table<arg_key>harbour</arg_key><arg_value>",
            "é</arg_value></tool_call> or </arg_value><arg_key>b</arg_key><arg_value>c <|user|>",
            "</arg_value></tool_call>",
        ),
        (
            "deepseek_v32",
            '<｜DSML｜function_calls>\n<｜DSML｜invoke name="tide_table">\n'
            '<｜DSML｜parameter name="harbour" string="true">',
            "a</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜function_calls>b",
            "</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜function_calls>",
        ),
    ],
)
def test_a_control_token_spelled_out_inside_a_value_is_data(format, head, value, tail, step):
    tokenizer = tokenizer_for(format)
    spelled = tokenizer.encode(head) + tokenizer.encode(value, split_special_tokens=True) + tokenizer.encode(tail)
    by_ids, by_markers = TokenParser(format, tokenizer, TIDES), TokenParser(format, tokenizer, TIDES)
    read(by_ids, spelled, step)
    read(by_markers, tokenizer.encode(head + value + tail), step)
    assert harbour(by_ids) == [{"harbour": value}]
    assert harbour(by_markers) != [{"harbour": value}]


def test_a_stop_id_is_a_natural_stop_and_padding_after_it_is_not_read():
    tokenizer = tokenizer_for("glm")
    parser = TokenParser("glm", tokenizer, TIDES, stop_ids=[tokenizer.convert_tokens_to_ids("<|halt|>")])
    parser.feed(tokenizer.encode("<tool_call>tide_table<arg_key>harbour</arg_key><arg_value>Oban</arg_value><|halt|>"))
    assert parser.done
    read(parser, [tokenizer.pad_token_id] * 3, finish="length")
    assert (harbour(parser), parser.turn.content) == ([{"harbour": "Oban"}], "")


@pytest.mark.parametrize("ids", ["text", 7, [[1, 2]], [1.5], [-100], [2**40]])
def test_what_is_not_a_list_of_ids_is_refused(ids):
    with pytest.raises(InputError, match="token id"):
        TokenParser("hermes", tokenizer_for("hermes")).feed(ids)


def test_a_tokenizer_that_is_only_settings_is_compiled():
    """As a `Tokenizer` is since `tokenizers` 1.0. What it compiles to lists its added tokens in an attribute."""
    backend = tokenizer_for("hermes").backend_tokenizer
    compiled = SimpleNamespace(
        added_tokens=backend.get_added_tokens_decoder(), decode=backend.decode, decode_stream=None, decode_tokens=None
    )
    for given in (compiled, SimpleNamespace(compile=lambda: compiled)):
        parser = TokenParser("hermes", given)
        read(parser, backend.encode('<tool_call>{"name": "f", "arguments": {"harbour": "釜山"}}</tool_call>').ids)
        assert harbour(parser) == [{"harbour": "釜山"}]


def test_what_is_not_a_tokenizer_is_refused():
    with pytest.raises(InputError, match="Give a tokenizer"):
        TokenParser("hermes", "a-model-name")
