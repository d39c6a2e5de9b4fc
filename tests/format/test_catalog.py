import json

import pytest

import toolwire
from tests.support.written_calls import CALLS, TOOLS, tool_calls
from toolwire.format.catalog import ALIASES, FORMATS, LEFT_OUT, envelope, literal, tagged
from toolwire.format.spec import Format
from toolwire.parsing.events import Turn

each_format = pytest.mark.parametrize("format", FORMATS.values(), ids=FORMATS)
TOOL_CALLS = tool_calls(CALLS)


def read(text, format, **options):
    """The turn, which must be the same whether the text comes whole or by character."""

    def summary(turn):
        calls = [(call.name, json.loads(call.arguments)) for call in turn.tool_calls]
        return turn.reasoning.strip(), turn.content.strip(), calls, [problem.code for problem in turn.problems]

    parser = toolwire.Parser(format, TOOLS, **options)
    for character in text:
        parser.feed(character)
    parser.finish("stop")
    whole = summary(toolwire.parse(text, format, TOOLS, **options))
    assert summary(parser.turn) == whole
    return whole


@pytest.mark.parametrize("module", [envelope, literal, tagged])
def test_every_format_that_is_defined_is_in_the_catalog(module):
    for format in vars(module).values():
        if isinstance(format, Format):
            assert FORMATS[format.name] is format


def test_a_name_has_one_meaning():
    names = [*FORMATS, *ALIASES, *LEFT_OUT]
    assert len(set(names)) == len(names)


@pytest.mark.parametrize(("alias", "name"), ALIASES.items())
def test_an_alias_gives_its_format(alias, name):
    assert toolwire.get_format(alias) == FORMATS[name]


@each_format
def test_a_written_turn_is_read_back(format):
    reasoning = "Two lookups." if format.reasoning.close else ""
    text = toolwire.write(Turn("One moment.", reasoning, TOOL_CALLS), format)
    assert read(text, format) == (reasoning, "One moment.", CALLS, [])


@each_format
def test_prose_with_the_punctuation_of_calls_stays_prose(format):
    prose = 'import functools\nx = [1, {"a": 2}] if a < b else f(c=3)  # <b>to=do</b>'
    assert read(toolwire.write(Turn(prose), format), format) == ("", prose, [], [])


@each_format
def test_each_stop_marker_ends_an_answer(format):
    assert format.end
    for marker in format.end:
        _, content, _, _ = read(toolwire.write(Turn("Low tide."), format) + marker + "user: more", format)
        assert content == "Low tide."


@each_format
def test_a_model_that_runs_on_past_its_calls_is_stopped(format):
    for marker in (*format.end, *format.run_on):
        text = toolwire.write(Turn(tool_calls=TOOL_CALLS), format) + marker + "It is 20 degrees."
        _, content, calls, _ = read(text, format)
        assert (content, calls) == ("", CALLS)


OBAN = '{"city": "Oban"}'
ENVELOPE = '{"name": "get_tides", "arguments": {"city": "Oban"}}'


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("dots", f"<dots_function_call>{ENVELOPE}</dots_function_call>"),
        ("gigachat3", f"<|message_sep|>\n\nfunction call<|role_sep|>\n{ENVELOPE}<|message_sep|>"),
        ("granite", f"<tool_call> [{ENVELOPE}]"),
        ("harmony", f"<|channel|>commentary to=functions.get_tides <|constrain|>json<|message|>{OBAN}"),
        ("harmony", f" to=functions.get_tides<|channel|>analysis code<|message|>{OBAN}"),
        ("hermes", f"<tool_call>[{ENVELOPE}]</tool_call>"),
        ("hunyuan_a13b", f"<think>\n\n</think>\n<answer>\n<tool_calls>[{ENVELOPE}]</tool_calls>\n</answer>"),
        (
            "hy_v3",
            "<tool_calls>\n<tool_call>get_tides<tool_sep>\n<arg_key>city</arg_key>\n<arg_value>Oban</arg_value>\n"
            "</tool_call>\n</tool_calls>",
        ),
        (
            "hy_v4",
            "<tool_calls:6124c78e><tool_call:6124c78e>get_tides<arg_key:6124c78e>city</arg_key:6124c78e>"
            "<arg_value:6124c78e>Oban</arg_value:6124c78e></tool_call:6124c78e></tool_calls:6124c78e>",
        ),
        ("internlm", f"<|action_start|> <|plugin|>\n{ENVELOPE}<|action_end|>"),
        ("k2_horizon", f"<ifm|tool_calls>\n<ifm|tool_call>{ENVELOPE}</ifm|tool_call>\n</ifm|tool_calls>"),
        (
            "k2_horizon",
            "<ifm|tool_calls>\n<ifm|tool_call>get_tides\n<ifm|arg_key>city</ifm|arg_key>\n"
            "<ifm|arg_type>string</ifm|arg_type>\n<ifm|arg_value>Oban</ifm|arg_value>\n</ifm|tool_call>\n"
            "</ifm|tool_calls>",
        ),
        ("llama3_json", f"<|python_tag|>{ENVELOPE}<|eom_id|>"),
        (
            "minimax_m2",
            "<minimax:tool_call><invoke name='get_tides'><parameter name='city'>Oban</parameter></invoke>"
            "</minimax:tool_call>",
        ),
        ("mistral", f"[TOOL_CALLS]get_tides[CALL_ID]a1b2c3d4e[ARGS]{OBAN}"),
        ("mistral", f'[TOOL_CALLS] [{{"name": "get_tides", "arguments": {OBAN}, "id": "a1b2c3d4e"}}]'),
        ("mistral", f"[TOOL_CALLS]get_tides{OBAN}"),
        ("phi4_mini_json", f"<|tool_call|>[{ENVELOPE}]<|/tool_call|>"),
        ("phi4_mini_json", ENVELOPE),
        ("pythonic", '<|python_tag|>[get_tides(city="Oban")]'),
        (
            "step3",
            '<｜tool_calls_begin｜>\n<｜tool_call_begin>｜>\nfunction<｜tool_sep｜><steptml:invoke name="get_tides">'
            '<steptml:parameter name="city">Oban</steptml:parameter></steptml:invoke><｜tool_call_end｜>\n'
            "<｜tool_calls_end｜>\n",
        ),
        ("xing4_0", f"<tool_call>{ENVELOPE}</tool_call>"),
    ],
)
def test_a_spelling_that_is_not_written_is_read_with_no_repair(name, text):
    assert read(text, name) == ("", "", [("get_tides", {"city": "Oban"})], [])


@pytest.mark.parametrize(
    ("name", "prompt", "text"),
    [
        ("cohere_command4", "<|START_THINKING|>", "Easy.<|END_THINKING|><|START_TEXT|>At six.<|END_TEXT|>"),
        ("ernie45", "<think>\n", "Easy.\n</think>\n<response>\nAt six.\n</response>\n"),
        ("ernie45", "<think>\n", "Easy.\n</think>\nAt six."),
        ("granite", "", "<think>Easy.</think><response>At six.</response>"),
        ("hunyuan_a13b", "", "<think>\nEasy.\n</think>\n<answer>\nAt six.\n</answer>"),
        ("hy_v3", "<｜hy_Assistant:opensource｜><think:opensource>", "Easy.</think:opensource>At six."),
        ("k2_horizon", "assistant\n<ifm|think_faster>\n", "Easy.</ifm|think_faster>At six."),
        ("mistral", "", "<think>Easy.</think>At six."),
        ("solar", "<|begin|>assistant", "<|think|>Easy.<|end|><|begin|>assistant<|content|>At six.<|end|>"),
    ],
)
def test_the_markers_round_a_sampled_answer_are_removed(name, prompt, text):
    assert read(text, name, prompt=prompt) == ("Easy.", "At six.", [], [])


@pytest.mark.parametrize(("name", "value"), [("qwen3_xml", "Oban"), ("mimo", "\nOban\n")])
def test_a_newline_at_the_edge_of_a_value_is_framing_only_where_the_family_writes_one(name, value):
    text = "<tool_call>\n<function=get_tides>\n<parameter=city>\nOban\n</parameter>\n</function>\n</tool_call>"
    assert read(text, name) == ("", "", [("get_tides", {"city": value})], [])


def test_a_muse_message_for_neither_the_user_nor_a_tool_is_reported_and_not_shown():
    text = " to=developer<|message|>A note.<|eom|><|start|>assistant to=user<|message|>At six."
    _, content, calls, problems = read(text, "muse")
    assert (content, calls, len(problems)) == ("At six.", [], 1)
