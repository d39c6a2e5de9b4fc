import json

import pytest

from tests.support.cases import outcome
from tests.support.replies import OBAN, TIDES
from tests.support.vocabulary import tokenizer_for
from toolwire.errors import FormatError
from toolwire.format.catalog import FORMATS
from toolwire.format.writer import write_turn
from toolwire.messages.parts import ToolCall
from toolwire.model.model import Model
from toolwire.parsing.events import CallEnd, CallStart
from toolwire.plugins.mlx import stream_turn, tool_parser

mx = pytest.importorskip("mlx.core")
from mlx_lm import load  # noqa: E402
from mlx_lm.generate import TextStateMachine, make_text_state_machine  # noqa: E402
from mlx_lm.server import ToolCallFormatter  # noqa: E402
from mlx_lm.tokenizer_utils import TokenizerWrapper  # noqa: E402

_KINDS = {"slug": {"type": "string"}, "body": {"type": "string"}, "copies": {"type": "integer"}}
SAVE = [{"type": "function", "function": {"name": "save", "parameters": {"type": "object", "properties": _KINDS}}}]


def as_the_server_reads(tokenizer, text, tools):
    """Token by token through mlx-lm's wrapper, its detokenizer, its state machine and its server's formatter."""
    wrapper = TokenizerWrapper(tokenizer, **tool_parser(tokenizer)._asdict())
    detokenizer, state = wrapper.detokenizer, make_text_state_machine(wrapper).make_state("normal")
    parts = []
    for id in wrapper.encode(text):
        detokenizer.add_token(id)
        state, segments = TextStateMachine.split(state, detokenizer.last_segment)
        for kind, piece in segments:
            if not parts or parts[-1][0] != kind:
                parts.append([kind, ""])
            parts[-1][1] += piece
    formatted = ToolCallFormatter(wrapper.tool_parser, tools)([text for kind, text in parts if kind == "tool"])
    calls = [call["function"] | {"arguments": json.loads(call["function"]["arguments"])} for call in formatted]
    return "".join(text for kind, text in parts if kind == "normal"), calls


def test_a_glm5_output_comes_out_right_through_the_tokenizer_wrapper():
    first = "save<arg_key>slug</arg_key><arg_value>007</arg_value><arg_key>copies</arg_key><arg_value>2</arg_value>"
    second = "save<arg_key>body</arg_key><arg_value>  青岛 &amp; </arg_value> too\n</arg_value>"
    text = f"<think>Two pages.</think>Saving.<tool_call>{first}</tool_call><tool_call>{second}</tool_call>"
    assert as_the_server_reads(tokenizer_for("glm", "glm5"), text, SAVE) == (
        "Saving.",
        [
            {"name": "save", "arguments": {"slug": "007", "copies": 2}},
            {"name": "save", "arguments": {"body": "  青岛 &amp; </arg_value> too\n"}},
        ],
    )


@pytest.mark.parametrize(
    ("format", "template", "text"),
    [
        ("glm", "glm5", "<tool_call>save<arg_key>body</arg_key><arg_value>rm -rf build"),
        ("glm", "glm5", "<tool_call>save<arg_key>body</arg_key><arg_value>ls</arg_value><arg_key>sl"),
        ("qwen3_xml", "qwen3_coder", "<tool_call>\n<function=save>\n<parameter=body>\nrm -rf build"),
        ("qwen3_xml", "qwen3_coder", "<tool_call>\n<function=save>\n<parameter=body>\nls\n</parameter>\n"),
        ("hermes", "qwen3", '<tool_call>\n{"name": "save", "arguments": {"body": "rm -rf build'),
    ],
)
def test_a_cut_call_is_refused(format, template, text):
    assert as_the_server_reads(tokenizer_for(format, template), text, SAVE) == ("", [])


def test_a_malformed_call_is_handed_back_as_a_call_to_no_tool():
    text = '<tool_call>\n{"name": "save", "arguments": {"body": "a", "body": "b" oops}}\n</tool_call>'
    content, [call] = as_the_server_reads(tokenizer_for("hermes", "qwen3"), text, SAVE)
    assert (content, call["name"]) == ("", "malformed_tool_call")
    assert as_the_server_reads(tokenizer_for("hermes", "qwen3"), text, None) == ("", [])


def test_a_call_that_lacks_a_required_argument_may_have_been_cut_and_is_refused():
    _, _, parse_tool_call = tool_parser(tokenizer_for("glm", "glm5"))
    with pytest.raises(ValueError, match="harbour"):
        parse_tool_call("tide_table<arg_key>day</arg_key><arg_value>1</arg_value>", TIDES)


def test_called_as_exo_calls_it_a_value_keeps_its_text_unless_the_wire_gives_its_type(caplog):
    raw = tool_parser(tokenizer_for("glm", "glm5")).tool_parser(
        "save<arg_key>slug</arg_key><arg_value>1.10</arg_value>"
    )
    typed = tool_parser(tokenizer_for("hermes", "qwen3")).tool_parser('{"name": "save", "arguments": {"copies": 2}}')
    assert [call["arguments"] for call in raw + typed] == [{"slug": "1.10"}, {"copies": 2}]
    assert not caplog.records


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("3", 3),
        ("2.5", 2.5),
        ("null", None),
        ("true", True),
        ('{"port": "青岛", "days": [1]}', {"port": "青岛", "days": [1]}),
        ('["a","b"]', ["a", "b"]),
        *(
            (text, text)
            for text in ("None", "True", "007", "1e3", " 3", '"quoted"', '{\n  "name": "a file"\n}', "9" * 5000)
        ),
    ],
    ids=lambda value: str(value)[:12],
)
def test_given_no_tools_a_raw_value_has_the_type_that_its_spelling_shows(text, value):
    _, _, parse_tool_call = tool_parser(tokenizer_for("glm", "glm5"))
    [call] = parse_tool_call(f"save<arg_key>body</arg_key><arg_value>{text}</arg_value>")
    assert json.dumps(call["arguments"]) == json.dumps({"body": value})


@pytest.mark.parametrize(("text", "value"), [("None", None), ("True", True), ("true", True)])
def test_given_no_tools_pythons_spellings_have_a_type_where_the_template_writes_them(text, value):
    _, _, parse_tool_call = tool_parser(tokenizer_for("qwen3_coder", "qwen3_5_think"))
    [call] = parse_tool_call(f"\n<function=save>\n<parameter=body>\n{text}\n</parameter>\n</function>\n")
    assert call["arguments"]["body"] is value


@pytest.mark.filterwarnings("ignore:.*lacks these marker tokens")
@pytest.mark.parametrize("format", FORMATS.values(), ids=FORMATS)
def test_the_three_values_read_the_calls_of_every_format_that_has_a_start_marker(format):
    text = write_turn(format, "", "", [ToolCall("call12345", "tide_table", '{"harbour": "Oban"}')])
    if format.message.open or text.lstrip().startswith(("{", "[{", "[tide_table")):
        with pytest.raises(FormatError, match="stream_turn"):
            tool_parser(tokenizer_for("hermes"), format=format)
        return
    start, end, parse_tool_call = tool_parser(tokenizer_for("hermes"), format=format)
    between = text.partition(start)[2]
    [call] = parse_tool_call(between.partition(end)[0] if end else between, TIDES)
    assert [{"name": call["name"], "arguments": call["arguments"]}] == OBAN


@pytest.mark.real_model
def test_a_real_model_stops_after_its_call_with_the_end_token_suppressed():
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    model, tokenizer = load(name)
    model.set_dtype(mx.float32)
    # A model this small calls a tool only by example.
    call = '<tool_call>\n{"name": "tide_table", "arguments": {"harbour": "%s"}}\n</tool_call>'
    messages = []
    for harbour in "Wick", "Leith":
        messages += [{"role": "user", "content": harbour}, {"role": "assistant", "content": call % harbour}]
    prompt = Model.load(name).render([*messages, {"role": "user", "content": "Oban"}])

    def never_end(tokens, logits):
        logits[:, list(tokenizer.eos_token_ids)] = -mx.inf
        return logits

    stream = stream_turn(
        model, tokenizer, prompt, TIDES, parallel_calls=False, max_tokens=80, logits_processors=[never_end]
    )
    events = list(stream)
    assert [type(events[0]), type(events[-1])] == [CallStart, CallEnd]
    assert outcome(stream.turn)["calls"] == OBAN
    assert stream.response.generation_tokens < 40
