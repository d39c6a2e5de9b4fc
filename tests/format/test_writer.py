import json

import pytest

from tests.support.streaming import tool
from tests.support.templates import trl_template
from toolwire import InputError, Model, ToolCall, Turn, get_format, write
from toolwire.format.catalog import FORMATS
from toolwire.format.tokens import token_like
from toolwire.format.writer import Markup, turn_pieces

TOOLS = [tool("tides", days="integer", opts="object", port="string"), tool("ping", x="integer")]
CALLS = [
    ToolCall("callAAAA1", "tides", json.dumps({"days": 3, "opts": {"bays": [1, 2]}, "port": 'the "old"\none'})),
    ToolCall("callBBBB2", "ping", '{"x": 1}'),
]


@pytest.mark.parametrize(
    ("template", "count"),
    [
        ("deepseekv3", 2),
        ("deepseekv3_v5", 2),
        ("deepseekv4_1_flash", 2),
        ("gemma4", 2),
        ("glm5", 2),
        ("gptoss", 1),
        ("lfm2_2_5_v4", 2),
        ("llama3_1", 1),
        ("mistral_large_4", 2),
        ("muse_spark", 2),
        ("olmo3_instruct", 2),
        ("qwen3", 2),
        ("qwen3_6", 2),
    ],
)
def test_calls_are_written_byte_for_byte_as_the_models_own_template_writes_them(template, count):
    model, turn = Model.load(trl_template(template)), Turn(tool_calls=CALLS[:count])
    results = [{"role": "tool", "tool_call_id": call.id, "content": "ok"} for call in turn.tool_calls]
    assert write(turn, model.format) in model.render(
        [{"role": "user", "content": "Go."}, turn.to_openai(), *results], TOOLS
    )


def test_numbers_keep_their_digits():
    turn = Turn(tool_calls=[ToolCall("", "f", '{"x": [1.50, 1E400]}')])
    assert write(turn, "olmo3") == "<function_calls>f(x=[1.50, 1E400])</function_calls>"


def test_an_id_that_holds_the_name_is_kept_or_made():
    text = write(Turn(tool_calls=[ToolCall("functions.f:7", "f", "{}"), ToolCall("call_x", "g", "{}")]), "kimi_k2")
    assert "functions.f:7" in text
    assert "functions.g:1" in text


@pytest.mark.parametrize(
    ("turn", "message"),
    [
        (Turn(tool_calls=[ToolCall("", "f", "[1]")]), "must be a JSON object"),
        (Turn(tool_calls=[ToolCall("", "f", '{"x": NaN}')]), "NaN is not JSON"),
        (Turn(reasoning="Hm."), "no reasoning markers"),
        ({"role": "assistant"}, "takes a Turn"),
    ],
)
def test_what_cannot_be_written_is_refused(turn, message):
    with pytest.raises(InputError, match=message):
        write(turn, "llama3_json")


def with_markup_in_brackets(pieces):
    return "".join(f"«{piece}»" if isinstance(piece, Markup) else piece for piece in pieces if piece).replace("»«", "")


@pytest.mark.parametrize(
    ("format", "expected"),
    [
        ("hermes", '«<tool_call>\n»{"name": "f", "arguments": {"k": "v"}}«\n</tool_call>»'),
        ("glm", "«<tool_call>»f«<arg_key>»k«</arg_key><arg_value>»v«</arg_value></tool_call>»"),
        ("gemma4", '«<|tool_call>call:»f{k:«<|"|>»v«<|"|>»}«<tool_call|>»'),
        ("olmo3", '«<function_calls>»f(k="v")«</function_calls>»'),
    ],
)
def test_a_calls_markers_are_markup_and_its_name_keys_and_values_are_not(format, expected):
    pieces = turn_pieces(get_format(format), "", "", [ToolCall("", "f", '{"k": "v"}')])
    assert with_markup_in_brackets(pieces) == expected


def test_the_headers_of_a_series_of_messages_are_markup():
    assert with_markup_in_brackets(turn_pieces(get_format("harmony"), "Yes.", "Hm.", [])) == (
        "«<|channel|>analysis<|message|>»Hm.«<|end|><|start|>assistant<|channel|>final<|message|>»Yes."
    )


def test_text_that_spells_a_marker_is_no_markup():
    pieces = turn_pieces(get_format("hermes"), "<tool_call>\n", "<think>\n", [])
    assert with_markup_in_brackets(pieces) == "«<think>\n»<think>\n«\n</think>\n\n»<tool_call>\n"


@pytest.mark.parametrize("format", FORMATS.values(), ids=FORMATS)
def test_nothing_that_a_turn_holds_becomes_markup(format):
    arguments = json.dumps({"§key": "§value", "§nested": {"§inner": ["§item <&"]}}, ensure_ascii=False)
    reasoning = "§reasoning" if format.reasoning.open else ""
    pieces = turn_pieces(format, "§content", reasoning, [ToolCall("§id", "§name", arguments)] * 2)
    assert [piece for piece in pieces if isinstance(piece, Markup) and "§" in piece] == []
    data = "".join(piece for piece in pieces if not isinstance(piece, Markup))
    assert [word for word in ("§content", "§name", "§key", "§value", "§inner", "§item") if word not in data] == []


@pytest.mark.parametrize("format", FORMATS.values(), ids=FORMATS)
def test_each_token_that_a_format_writes_lies_in_its_markup(format):
    reasoning = "Hm." if format.reasoning.open else ""
    pieces = turn_pieces(format, "On it.", reasoning, CALLS)
    assert [piece for piece in pieces if not isinstance(piece, Markup) and token_like(piece)] == []
