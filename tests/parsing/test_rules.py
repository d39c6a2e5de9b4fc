"""The parsing rules, each by its examples. Every text is read whole and by character."""

import json

import pytest

from tests.support.streaming import stream, tool
from toolwire import Arguments, CallEnd, CallStart, Content, InputError, Parser, Reasoning, ToolCall, Turn, parse, write
from toolwire.parsing.limits import MAX_DEPTH, MAX_HELD, MAX_NUMBER

TOOLS = [
    tool("run", ["cmd"], cmd="string", tries="integer", note=["string", "null"], files="array"),
    tool("ping"),
    tool("weather.get", city="string"),
]
RUN = ("run", {"cmd": "ls"})
PING = ("ping", {})


def hermes(arguments='{"cmd": "ls"}', name="run"):
    return f'<tool_call>\n{{"name": "{name}", "arguments": {arguments}}}\n</tool_call>'


def kimi(arguments='{"cmd": "ls"}', id="functions.run:0"):
    return f"<|tool_call_begin|>{id}<|tool_call_argument_begin|>{arguments}<|tool_call_end|>"


def section(calls):
    return f"<|tool_calls_section_begin|>{calls}<|tool_calls_section_end|>"


def glm(**values):
    tags = "".join(f"<arg_key>{key}</arg_key><arg_value>{value}</arg_value>" for key, value in values.items())
    return f"<tool_call>run{tags}</tool_call>"


def olmo(calls):
    return f"<function_calls>{calls}</function_calls>"


QWEN = "<function=run>\n<parameter=cmd>\nls\n</parameter>\n</function>"


def read(text, format, tools=TOOLS, **options):
    turn, events = stream([text], format, tools, **options)
    assert stream(text, format, tools, **options)[1] == events
    return turn


def calls(turn):
    return [(call.name, json.loads(call.arguments)) for call in turn.tool_calls]


def codes(turn):
    return [problem.code for problem in turn.problems]


class TestOneMachine:
    def test_decided_text_is_not_held(self):
        parser = Parser("hermes", TOOLS)
        assert list(parser.feed("Hello ")) == [Content("Hello ")]
        assert list(parser.feed("a <")) == [Content("a ")]
        assert list(parser.feed(" b")) == [Content("< b")]

    def test_two_parsers_share_no_state(self):
        first, second = Parser("glm", TOOLS), Parser("glm", TOOLS)
        for one, other in zip(glm(cmd="ls"), glm(cmd="id"), strict=True):
            first.feed(one)
            second.feed(other)
        assert (calls(first.turn), calls(second.turn)) == ([RUN], [("run", {"cmd": "id"})])

    @pytest.mark.parametrize("text", ["  indented\n\n", "\n", "a\r\nb\r\n", "x" + "\n" * 600 + "y", "``", "<tool"])
    def test_plain_text_comes_back_exactly(self, text):
        assert read(text, "hermes").content == text

    def test_newlines_next_to_markers_are_layout(self):
        turn = read(f"<think>\nHm.\n</think>\n\n  One.\n{hermes()}\n{hermes()}\nTwo.", "hermes")
        assert (turn.reasoning, turn.content) == ("Hm.", "  One.\n\nTwo.")


class TestValues:
    def test_numbers_keep_their_digits(self):
        arguments = '{"a": 1.50, "b": 1E400, "c": -0, "d": 123456789012345678901234567890}'
        assert read(hermes(arguments), "hermes").tool_calls[0].arguments == arguments
        assert read(glm(tries="100e-2"), "glm").tool_calls[0].arguments == '{"tries": 100e-2}'

    @pytest.mark.parametrize(
        ("spelled", "value"),
        [
            (r"'it\'s \x41\101\U0001F30A \d'", "it's AA🌊 \\d"),
            ('"""a "b"\n"""', 'a "b"\n'),
            ("(1, .5, 2., +3, 1_000,)", [1, 0.5, 2.0, 3, 1000]),
            ("{1: None, 'b': [True]}", {"1": None, "b": [True]}),
            ('""', ""),
        ],
    )
    def test_python_literals_are_translated(self, spelled, value):
        turn = read(olmo(f"ping(x={spelled})"), "olmo3")
        assert (calls(turn), codes(turn)) == ([("ping", {"x": value})], [])

    @pytest.mark.parametrize(
        ("schema", "raw", "value"),
        [
            ("string", "007", "007"),
            ("string", "null", "null"),
            (["string", "null"], "None", None),
            (["string", "null"], "null ", "null "),
            (["string", "integer"], "42", 42),
            (["string", "integer"], "007", "007"),
            (["string", "array"], "[x", "[x"),
            ({"type": "integer", "nullable": True}, "null", None),
            ({"enum": ["1", "2"]}, "1", "1"),
            ({"enum": [1, 2]}, "1", 1),
            ({"allOf": [{"description": "n"}, {"type": "number"}]}, " 2.5\n", 2.5),
            ({"oneOf": [{"type": "boolean"}, {"type": "object"}]}, "{'a': False}", {"a": False}),
            ({"$ref": "#/properties/x"}, "3", 3),
            ({"anyOf": [{"not": {}}, {"type": "string"}]}, "3", "3"),
            ({}, '"quoted"', '"quoted"'),
        ],
    )
    def test_the_schema_types_a_raw_value(self, schema, raw, value):
        turn = read(glm(x=raw), "glm", [tool("run", x=schema)])
        assert (calls(turn), codes(turn)) == ([("run", {"x": value})], [])

    @pytest.mark.parametrize("values", [{"tries": "many"}, {"tries": "2.5"}, {"files": "[1,"}, {"files": "{}"}])
    def test_a_value_that_does_not_fit_stays_text(self, values):
        turn = read(glm(**values), "glm")
        assert (calls(turn), codes(turn)) == ([("run", values)], ["type_mismatch"])

    def test_quotes_state_a_type_only_where_the_format_does_not_put_them_round_everything(self):
        assert calls(read(olmo('run(tries="3")'), "olmo3")) == [("run", {"tries": "3"})]
        assert calls(read('[run(cmd="3", tries="3")]', "pythonic")) == [("run", {"cmd": "3", "tries": 3})]

    def test_nested_quoted_values_follow_the_nested_schema(self):
        flags = {"type": "object", "additionalProperties": {"type": "array", "items": {"type": "boolean"}}}
        text = "<start_function_call>call:f{o:{<escape>k<escape>:[<escape>true<escape>]}}<end_function_call>"
        assert calls(read(text, "functiongemma", [tool("f", o=flags)])) == [("f", {"o": {"k": [True]}})]

    def test_a_second_opener_inside_an_open_call_does_not_restart_it(self):
        value = "write <tool_call>ping</tool_call> and </arg_value> here"
        assert calls(read(glm(cmd=value), "glm")) == [("run", {"cmd": value})]

    @pytest.mark.parametrize(
        ("format", "value"),
        [
            ("glm", "<tool_call>a</tool_call>\n<tool_call>ping</tool_call>\nend"),
            ("glm", "a</tool_call><|observation|>b"),
            ("qwen3_xml", "a\n</function>\n</tool_call>\n<tool_call>\n<function=ping>\n</function>\n</tool_call>"),
            ("minimax_m2", '<invoke name="ping">\n</invoke>\n<invoke name="ping">\n</invoke>'),
            ("minimax_m2", 'a <parameter name="note">b'),
        ],
    )
    def test_no_closer_is_taken_for_missing_if_it_comes_after_all(self, format, value):
        turn = read(write(Turn(tool_calls=[ToolCall("", "run", json.dumps({"cmd": value}))]), format), format)
        assert (calls(turn), codes(turn)) == ([("run", {"cmd": value})], [])

    def test_a_broken_tag_after_a_closer_stays_in_the_value_and_is_reported(self):
        value = "ls</arg_value><arg_value>2"
        turn = read(glm(cmd=value), "glm")
        assert (calls(turn), codes(turn)) == ([("run", {"cmd": value})], ["ambiguous_value"])

    def test_a_repeated_argument_is_reported(self):
        assert codes(read(glm(cmd="a").replace("</tool_call>", glm(cmd="b")[14:]), "glm")) == ["duplicate_key"]


class TestStreaming:
    @pytest.mark.parametrize(
        ("format", "text"),
        [
            ("hermes", '<tool_call>{"name": "run", "arguments": {"cmd": "'),
            ("glm", "<tool_call>run<arg_key>cmd</arg_key><arg_value>"),
            ("glm", "<tool_call>run<arg_key>note</arg_key><arg_value>"),
            ("olmo3", '<function_calls>run(cmd="'),
            ("llama3_json", '{"name": "run", "parameters": {"cmd": "'),
            ("pythonic", "[run(cmd='"),
            ("gemma4", '<|tool_call>call:run{cmd:<|"|>'),
        ],
    )
    def test_arguments_arrive_while_they_are_written(self, format, text):
        parser = Parser(format, TOOLS)
        assert parser.feed(text + "ls")[0].name == "run"
        assert list(parser.feed(" -l")) == [Arguments(0, " -l")]

    def test_a_long_raw_list_streams_and_is_malformed_if_it_breaks_later(self):
        files = json.dumps([{"path": f"{number}.txt"} for number in range(200)])
        text = glm(files=files)
        parser = Parser("glm", TOOLS)
        early = [event.text for piece in text[:3000] for event in parser.feed(piece) if isinstance(event, Arguments)]
        assert "".join(early).startswith('{"files": ' + files[:2800])
        assert calls(read(text, "glm")) == [("run", {"files": json.loads(files)})]
        assert codes(read(text[:3000], "glm", finish="length")) == ["truncated_call"]
        for broken in files[:-1], files + " x", files.replace('"150.txt"', "oops"):
            assert read(glm(files=broken), "glm").content == glm(files=broken)

    def test_whole_calls_come_at_once_or_not_at_all(self):
        text = hermes("{oops}") + hermes() + hermes()[:-20]
        _, events = stream(text, "hermes", TOOLS, "length", whole_calls=True)
        call_events = [event for event in events if isinstance(event, CallStart | Arguments | CallEnd)]
        assert call_events == [CallStart(0, "", "run"), Arguments(0, '{"cmd": "ls"}'), CallEnd(0, "complete")]


class TestCuts:
    @pytest.mark.parametrize(
        ("format", "text"),
        [
            ("hermes", hermes().removesuffix("</tool_call>")),
            ("glm", glm(cmd="ls").removesuffix("</tool_call>")),
            ("kimi_k2", "<|tool_calls_section_begin|>" + kimi().removesuffix("<|tool_call_end|>")),
        ],
    )
    def test_missing_closers_are_forgiven_only_after_a_natural_stop(self, format, text):
        assert calls(read(text, format)) == [RUN]
        cut = read(text, format, finish="length")
        assert (cut.tool_calls, cut.content, cut.finish_reason, codes(cut)) == ([], "", "length", ["truncated_call"])

    @pytest.mark.parametrize("ending", ["rm -rf build", "ls</arg_value><arg_key>tri"])
    def test_an_open_value_or_tag_is_never_forgiven(self, ending):
        text = "<tool_call>run<arg_key>cmd</arg_key><arg_value>" + ending
        turn = read(text, "glm")
        assert (turn.tool_calls, turn.content) == ([], text)

    def test_prose_that_is_cut_after_whole_calls_still_ends_as_tool_calls(self):
        assert read(hermes() + "And so", "hermes", finish="length").finish_reason == "tool_calls"
        assert read("And so", "hermes", finish="length").finish_reason == "length"


REPAIRED = [
    ("hermes", hermes("{'cmd': 'ls'}"), "python_spelling"),
    ("hermes", hermes('{"cmd": "ls",}'), "trailing_comma"),
    ("hermes", hermes('{"cmd": "ls"},'), "trailing_comma"),
    ("hermes", hermes().removeprefix("<tool_call>"), "missing_wrapper"),
    ("hermes", hermes().removesuffix("</tool_call>"), "missing_closer"),
    ("hermes", hermes('{"cmd": "ls"}, "why": 2'), "noise"),
    ("kimi_k2", kimi(), "missing_wrapper"),
    ("kimi_k2", section(kimi(id="run:0")), "mangled_id"),
    ("kimi_k2", section(kimi(id="functionsrun12")), "mangled_id"),
    ("olmo3", '<function_calls>run(cmd="ls")<|im_end|>', "missing_closer"),
    ("glm", glm(cmd="ls").replace("</arg_value>", ""), "missing_closer"),
    ("qwen3_xml", QWEN, "missing_wrapper"),
    ("qwen3_xml", "<tool_call>" + QWEN, "missing_closer"),
    ("qwen3_xml", "<tool_call>" + QWEN.replace("</function>", "</tool_call>"), "missing_closer"),
]
MALFORMED = [
    ("hermes", hermes('{"cmd": "ls"')),
    ("hermes", hermes('{"cmd": "ls"}}')),
    ("hermes", hermes('{"cmd": "ls}')),
    ("hermes", hermes('{"cmd": NaN}')),
    ("hermes", hermes('"{}"')),
    ("hermes", hermes('{"cmd": "say "hi" ' + hermes(name="ping")[:-13] + '"}')),
    ("hermes", '<tool_call>{"name": "run"}</tool_call>'),
    ("hermes", '<tool_call>{"name": 5, "arguments": {}}</tool_call>'),
    ("hermes", '<tool_call>[{"name": "ping", "arguments": {}}</tool_call>'),
    ("hermes", "<tool_call>no JSON</tool_call>"),
    ("kimi_k2", section(kimi("{oops}"))),
    ("hermes", hermes('{"cmd": "ls"}, "tries": 2')),
    ("hermes", '<tool_call>{"name": "weather.get"}</tool_call>'),
    ("kimi_k2", section(kimi(""))),
    ("kimi_k2", section(kimi('{"cmd": "ls"}{"tries": 2}'))),
    ("olmo3", olmo('run(cmd=("ls"))')),
    ("glm", "<tool_call>weather.get"),
    ("glm", "<tool_call>...</tool_call>"),
    ("kimi_k2", section(kimi(id="call_7"))),
    ("olmo3", olmo('run("ls")')),
    ("olmo3", olmo('run(cmd=__import__("os").getcwd())')),
    ("glm", "<tool_call>run<arg_key>cmd</arg_key></tool_call>"),
    ("glm", glm(cmd="ls").replace("</tool_call>", "<arg_key>tries</arg_key></tool_call>")),
    ("harmony", "<|channel|>commentary to=functions.run<|message|>oops"),
]


class TestRepairs:
    @pytest.mark.parametrize(("format", "text", "code"), REPAIRED)
    def test_what_has_one_reading_is_repaired_and_reported(self, format, text, code):
        turn = read(text, format)
        assert (calls(turn), turn.content, codes(turn)) == ([RUN], "", [code])

    @pytest.mark.parametrize(("format", "text", "code"), REPAIRED)
    def test_without_repair_the_same_text_is_content(self, format, text, code):
        turn = read(text, format, repair=False)
        assert (turn.tool_calls, turn.content) == ([], text.removesuffix("<|im_end|>"))

    @pytest.mark.parametrize(("format", "text"), MALFORMED)
    def test_anything_else_is_malformed_and_becomes_content(self, format, text):
        turn = read(text, format)
        assert (turn.tool_calls, turn.content, codes(turn)) == ([], text, ["malformed_call"])

    @pytest.mark.parametrize(
        ("format", "text"),
        [
            ("hermes", hermes("{oops}") + hermes()),
            ("kimi_k2", section(kimi("{oops}") + kimi())),
            ("kimi_k2", section(kimi(id="oops oops") + kimi())),
            ("olmo3", olmo('ping(x=oops(")"))\nrun(cmd="ls")')),
            ("mistral", '[TOOL_CALLS]ping[ARGS]{oops}[TOOL_CALLS]run[ARGS]{"cmd": "ls"}'),
        ],
    )
    def test_a_good_call_stands_beside_a_malformed_one(self, format, text):
        turn = read(text, format)
        assert (calls(turn), codes(turn)) == ([RUN], ["malformed_call"])
        assert "oops" in turn.content

    @pytest.mark.parametrize(
        ("format", "text"),
        [
            ("glm", glm(cmd="ls").replace("</arg_value>", "") + "\nNext:\n" + glm(cmd="ls")),
            (
                "qwen3_xml",
                f"<tool_call>{QWEN.replace('</parameter>', '')[:-12]}</tool_call><tool_call>{QWEN}</tool_call>",
            ),
        ],
    )
    def test_a_value_without_its_closer_does_not_swallow_the_next_call(self, format, text):
        turn = read(text, format)
        assert (calls(turn), codes(turn)) == ([RUN, RUN], ["missing_closer"])

    def test_only_a_tool_without_parameters_may_leave_out_its_arguments(self):
        turn = read('<tool_call>{"name": "ping"}</tool_call>', "hermes")
        assert (calls(turn), codes(turn)) == ([PING], ["missing_arguments"])

    def test_more_json_after_a_call_with_no_closer_is_reported(self):
        turn = read('[TOOL_CALLS]run[ARGS]{"cmd": "ls"}, "tries": 2}', "mistral")
        assert (calls(turn), turn.content, codes(turn)) == ([RUN], ', "tries": 2}', ["malformed_call"])

    def test_a_second_closer_is_no_content(self):
        turn = read(hermes() + "\n</tool_call>", "hermes")
        assert (calls(turn), turn.content, codes(turn)) == ([RUN], "", ["noise"])

    def test_noise_between_calls_is_left_out_and_reported(self):
        turn = read(section(kimi() + " and " + kimi("{}", "functions.ping:1")), "kimi_k2")
        assert (calls(turn), turn.content, [problem.raw for problem in turn.problems]) == ([RUN, PING], "", ["and"])

    def test_an_id_that_fits_two_tools_is_not_guessed(self):
        turn = read(section(kimi("{}", "functions_get_1")), "kimi_k2", [tool("get"), tool("get_1")])
        assert codes(turn) == ["malformed_call"]

    @pytest.mark.parametrize(
        ("format", "text"),
        [
            ("qwen3_xml", QWEN.replace("=run", "=other")),
            ("qwen3_xml", QWEN.removesuffix("</function>")),
            ("hermes", '{"name": "run", "arguments": {"cmd": "ls"}}'),
            ("llama3_json", '{"example": {"name": "ping", "parameters": {}}}'),
            ("llama3_json", '{"name": "run", "description": "Runs it.", "parameters": {"type": "object"}}'),
            ("llama3_json", 'I would send {"name": "ping", "parameters": {}} for that.'),
            ("pythonic", "[other(x=1)] and [run(it)]"),
            ("pythonic", "See [ping()](ping.md), or table[ping()] + 1"),
        ],
    )
    def test_without_its_wrapper_a_call_must_be_closed_and_declared(self, format, text):
        assert stream(text, format, TOOLS)[1] == [Content(text)]


class TestTalk:
    @pytest.mark.parametrize("form", ["```\n{}\n```", "~~~xml\n{}\nmore", "See: ```xml\n{}\n``` ok", "Like `{}` here"])
    def test_a_quoted_call_is_text(self, form):
        text = form.format(hermes())
        assert stream(text, "hermes", TOOLS)[1] == [Content(text)]

    def test_a_call_in_a_fence_that_is_still_open_at_a_natural_stop_is_real(self):
        assert calls(read("```\n" + hermes(), "hermes")) == [RUN]
        assert calls(read("```\n" + hermes(), "hermes", finish="length")) == []

    @pytest.mark.parametrize("before", ["```sh\nls\n```", "```ls```\n", "Run `ls`", "Three ``` marks. "])
    def test_a_call_after_closed_code_is_real(self, before):
        assert calls(read(before + glm(cmd="ls") + "Done.", "glm")) == [RUN]

    @pytest.mark.parametrize("after", ["", "\n</think>\n", "</think><|im_end|>"])
    def test_a_call_that_ends_the_reasoning_is_real(self, after):
        turn = read("<think>Go." + hermes() + after, "hermes")
        assert (turn.reasoning, calls(turn)) == ("Go.", [RUN])

    def test_a_call_in_reasoning_is_a_draft_if_another_follows_the_close(self):
        turn = read("<think>" + hermes() + "</think>" + hermes("{}", "ping"), "hermes")
        assert (turn.reasoning, calls(turn)) == (hermes(), [PING])

    @pytest.mark.parametrize("after", ["", hermes()[:-20]])
    def test_a_whole_call_in_reasoning_stands_before_a_cut_and_the_reason_is_length(self, after):
        turn = read("<think>Go." + hermes() + after, "hermes", finish="length")
        assert (turn.reasoning, calls(turn), turn.finish_reason) == ("Go.", [RUN], "length")

    def test_a_cut_call_in_reasoning_stays_reasoning(self):
        turn = read("<think>" + hermes()[:-20], "hermes", finish="length")
        assert (turn.reasoning, turn.tool_calls, codes(turn)) == (hermes()[:-20], [], ["undecided_call"])

    def test_an_abandoned_draft_does_not_swallow_the_real_call(self):
        assert calls(read('<think><tool_call>{"name": "ping", "arguments": {"x": "</think>' + hermes(), "hermes")) == [
            RUN
        ]

    def test_nor_does_one_that_was_abandoned_in_a_raw_value(self):
        draft = "<tool_call>run<arg_key>cmd</arg_key><arg_value>l.. no."
        turn = read(draft + "</think>" + glm(cmd="ls"), "glm", prompt="<think>")
        assert (turn.reasoning, calls(turn)) == (draft, [RUN])

    @pytest.mark.parametrize("format", ["hermes", "glm", "qwen3_xml"])
    @pytest.mark.parametrize("text", ["Use the <tool_call> tag for it", "Wrap it in <tool_call></tool_call> as usual"])
    def test_tags_in_a_sentence_are_text_and_hold_nothing_up(self, format, text):
        parser = Parser(format, TOOLS)
        parser.feed(text)
        assert parser.turn.content == text

    def test_past_the_limit_on_held_text_a_call_is_text(self):
        text = glm(cmd="x" * MAX_HELD)
        turn, events = stream([text], "glm", TOOLS, prompt="<think>")
        assert (turn.reasoning, codes(turn)) == (text, ["undecided_call"])
        assert (
            stream((text[at : at + 999] for at in range(0, len(text), 999)), "glm", TOOLS, prompt="<think>")[1]
            == events
        )


class TestNames:
    def test_a_wrapped_call_to_an_undeclared_tool_is_passed_on(self):
        turn = read(hermes(name="other"), "hermes")
        assert (calls(turn), codes(turn)) == ([("other", {"cmd": "ls"})], ["undeclared_tool"])

    def test_without_tools_nothing_is_undeclared(self):
        assert codes(read(hermes(name="other"), "hermes", None)) == []
        assert calls(read("[other(x=1)]", "pythonic", None)) == [("other", {"x": 1})]

    def test_a_recipient_outside_functions_counts_only_if_it_is_declared(self):
        turn = read("<|channel|>commentary to=python<|message|>1 + 1<|call|>", "harmony")
        assert (turn.tool_calls, turn.content, codes(turn)) == ([], "", ["unknown_recipient"])
        assert calls(read("<|channel|>commentary to=ping<|message|>{}", "harmony")) == [PING]

    def test_a_dotted_kimi_id_names_the_whole_tool_when_a_piece_ends_right_after_it(self):
        parser = Parser("kimi_k2", TOOLS)
        assert not parser.feed("<|tool_calls_section_begin|><|tool_call_begin|>functions.weather.get:0")
        assert list(parser.feed('<|tool_call_argument_begin|>{"city": "Ayr"}<|tool_call_end|>')) == [
            CallStart(0, "functions.weather.get:0", "weather.get"),
            Arguments(0, '{"city": "Ayr"'),
            Arguments(0, "}"),
            CallEnd(0, "complete"),
        ]

    def test_ids_differ_even_if_the_model_repeats_one(self):
        assert len({call.id for call in read(section(kimi() * 2), "kimi_k2").tool_calls}) == 2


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


class TestStopping:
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
    def test_done_turns_true_at_the_last_character_and_the_rest_is_dropped(self, format, text, options):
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

    def test_prose_up_to_the_limit_is_content_and_each_call_starts_the_count_again(self):
        text = (hermes() + "x" * 500) * 2 + "y" * 100
        assert read(text, "hermes").content == "x" * 1000 + "y" * 12
        assert read(text, "hermes", max_trailing_prose=None).content == "x" * 1000 + "y" * 100

    def test_closing_markup_after_done_is_no_loss(self):
        assert codes(read(section(kimi()) + "<|im_end|>", "kimi_k2", parallel_calls=False)) == []


class TestLimits:
    @pytest.mark.parametrize(("format", "form"), [("hermes", hermes('{"x": %s}')), ("olmo3", olmo("run(x=%s)"))])
    def test_nesting_and_numbers_are_read_up_to_their_limits(self, format, form):
        def reads(value):
            return bool(read(form % value, format).tool_calls)

        assert reads("[" * (MAX_DEPTH - 1) + "]" * (MAX_DEPTH - 1))
        assert not reads("[" * MAX_DEPTH + "]" * MAX_DEPTH)
        assert reads("9" * MAX_NUMBER)
        assert not reads("9" * (MAX_NUMBER + 1))

    @pytest.mark.parametrize("value", ["[" * 100_000, "9" * 100_000, "1e-" + "9" * 999, "\ud800"], ids=len)
    def test_a_hostile_raw_value_stays_text(self, value):
        assert calls(parse(glm(tries=value, files=value), "glm", TOOLS)) == [("run", {"tries": value, "files": value})]

    def test_an_endless_name_is_not_held(self):
        assert Parser("glm", TOOLS).feed("<tool_call>" + "x" * 2000)[0] == Content("<tool_call>")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Parser("hermes").feed(b"bytes"), "decoded text"),
        (lambda: Parser("hermes").finish("tool_calls"), '"stop" or "length"'),
        (lambda: Parser("hermes", prompt=[1, 2]), "rendered text"),
        (lambda: Parser("hermes", max_trailing_prose=-1), "from 0 up"),
        (lambda: Parser("hermes", {"name": "f"}), "must be a list"),
        (lambda: Parser("hermes", [{"type": "web_search"}]), r"tools\[0\] has no name"),
        (lambda: Parser("hermes", [tool("f"), tool("f", x="string")]), "a second time"),
    ],
)
def test_a_callers_mistake_is_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()


def test_a_finished_parser_takes_no_more_text():
    parser = Parser("hermes")
    parser.feed("Hi")
    parser.finish()
    with pytest.raises(InputError, match="new one"):
        parser.feed("more")


@pytest.mark.parametrize("key", ["parameters", "input_schema", "inputSchema"])
def test_tools_may_have_the_shape_of_any_api(key):
    tools = [{"name": "run", key: {"properties": {"cmd": {"type": "string"}}}}]
    assert calls(parse(glm(cmd="1"), "glm", tools)) == [("run", {"cmd": "1"})]
