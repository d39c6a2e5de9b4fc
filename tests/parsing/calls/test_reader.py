"""When a call is complete, repaired, cut or malformed."""

import pytest

from tests.support.outputs import QWEN, RUN, calls, codes, glm, hermes, kimi, olmo, read, section


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("hermes", hermes().removesuffix("</tool_call>")),
        ("glm", glm(cmd="ls").removesuffix("</tool_call>")),
        ("kimi_k2", "<|tool_calls_section_begin|>" + kimi().removesuffix("<|tool_call_end|>")),
    ],
)
def test_missing_closers_are_forgiven_only_after_a_natural_stop(format, text):
    assert calls(read(text, format)) == [RUN]
    cut = read(text, format, finish="length")
    assert (cut.tool_calls, cut.content, cut.finish_reason, codes(cut)) == ([], "", "length", ["truncated_call"])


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
    ("hermes", hermes('{"cmd": "ls"'), "recovered_call"),
    ("hermes", hermes('{"cmd": "ls"}}'), "recovered_call"),
    ("hermes", '<tool_call>[{"name": "run", "arguments": {"cmd": "ls"}}</tool_call>', "recovered_call"),
]
MALFORMED = [
    ("hermes", '<tool_call>{"name": "run", "arguments": {"cmd": "ls"</tool_call>'),
    ("hermes", hermes('{"cmd": "ls", "cmd": "rm"}')),
    ("hermes", hermes('{"cmd": "ls", "files": [{"a": 1, "a": 2}]}')),
    ("hermes", hermes('{"cmd": "echo "}} and more"}')),
    ("hermes", hermes('{"cmd": "ls}')),
    ("hermes", hermes('{"cmd": NaN}')),
    ("hermes", hermes('"{}"')),
    ("hermes", hermes('{"cmd": "say "hi" ' + hermes(name="ping")[:-13] + '"}')),
    ("hermes", '<tool_call>{"name": "run"}</tool_call>'),
    ("hermes", '<tool_call>{"name": 5, "arguments": {}}</tool_call>'),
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


@pytest.mark.parametrize(("format", "text", "code"), REPAIRED)
def test_what_has_one_reading_is_repaired_and_reported(format, text, code):
    turn = read(text, format)
    assert (calls(turn), turn.content, codes(turn)) == ([RUN], "", [code])


@pytest.mark.parametrize(("format", "text", "code"), REPAIRED)
def test_without_repair_the_same_text_is_content(format, text, code):
    turn = read(text, format, repair=False)
    assert (turn.tool_calls, turn.content) == ([], text.removesuffix("<|im_end|>"))


@pytest.mark.parametrize(("format", "text"), MALFORMED)
def test_anything_else_is_malformed_and_becomes_content(format, text):
    turn = read(text, format)
    assert (turn.tool_calls, turn.content, codes(turn)) == ([], text, ["malformed_call"])
