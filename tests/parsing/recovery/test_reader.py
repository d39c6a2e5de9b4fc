"""Which damaged or unwrapped text counts as a call."""

import pytest

from tests.support.outputs import PING, QWEN, RUN, TOOLS, calls, codes, glm, hermes, read
from toolwire import Content, Parser, parse
from toolwire.parsing.embedded import EmbeddedParser
from toolwire.parsing.events import FailedCall

BARE = '{"name": "run", "arguments": {"cmd": "ls"}}'
FOREIGN = [
    BARE,
    f"[{BARE}]",
    '{"arguments": {"cmd": "ls"}, "name": "run"}',
    '{"id": "call_7a", "type": "function", "function": {"name": "run", "arguments": "{\\"cmd\\": \\"ls\\"}"}}',
    'run(cmd="ls")',
    '```tool_code\nrun(cmd="ls")\n```',
    QWEN,
    '<invoke name="run">\n<parameter name="cmd">ls</parameter>\n</invoke>',
]
ONLY_IN_WRAPPER = ['{"run": {"cmd": "ls"}}', '{"name": "run", "cmd": "ls"}', "<run>\n<cmd>ls</cmd>\n</run>"]


@pytest.mark.parametrize(
    "text", [*ONLY_IN_WRAPPER, '```python\nrun(cmd="ls")\n```', '```run\n{"cmd": "ls"}\n```', "```\nping()\n```"]
)
def test_data_or_code_that_only_holds_a_tools_name_is_an_answer(text):
    turn = read(text, "hermes")
    assert (turn.tool_calls, turn.content) == ([], text)


@pytest.mark.parametrize("text", FOREIGN)
@pytest.mark.parametrize("format", ["hermes", "glm", "qwen3_xml", "gemma4", "mistral", "olmo3", "llama3_json"])
def test_a_turn_that_is_only_a_call_in_any_syntax_is_that_call_and_amid_prose_it_is_talk(format, text):
    turn = read(text, format)
    assert (calls(turn), turn.content) == ([RUN], "")
    is_own = (format, text) == ("qwen3_xml", QWEN) or (format == "llama3_json" and '"run", "arg' in text)
    if not is_own and "arguments" not in text[:12]:
        for talk in (f"{text} would list them.", f"You could send {text}"):
            assert (calls(turn := read(talk, format)), turn.content) == ([], talk)


@pytest.mark.parametrize("text", FOREIGN + ONLY_IN_WRAPPER)
@pytest.mark.parametrize(
    ("format", "form"),
    [
        ("hermes", "<tool_call>\n%s\n</tool_call>"),
        ("olmo3", "<function_calls>%s</function_calls>"),
        ("glm", "<tool_call>%s</tool_call>"),
    ],
)
def test_any_familys_body_is_read_inside_the_wrapper(format, form, text):
    turn = read("On it.\n" + form % text, format)
    assert (calls(turn), turn.content) == ([RUN], "On it.")


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "rerun", "arguments": {"cmd": "ls"}}',
        'run_all(cmd="ls")',
        "run(cmd=command)",
        '{"name": "run", "arguments": {"tries": 2}}',
        '{"name": "run", "arguments": {"cmd": "ls"',
        '{"name": "ping"}',
        "ping",
        "run is the tool for that.",
    ],
)
def test_recovery_supplies_no_name_no_argument_and_no_end(text):
    turn = read(text, "hermes")
    assert (turn.tool_calls, turn.content) == ([], text)


@pytest.mark.parametrize("name", ["docker.run", "s3:run", "undo/run"])
def test_a_namespace_that_may_mean_something_makes_another_tool(name):
    assert codes(read(hermes(name=name), "hermes")) == ["undeclared_tool"]


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("qwen3_xml", f"Do not run this:\n\n    {QWEN}\n\nIt would list them."),
        ("hermes", f"Your log has {BARE}</tool_call> with no opener."),
    ],
)
def test_a_call_without_its_wrapper_between_two_stretches_of_prose_is_talk(format, text):
    turn = read(text, format)
    assert (turn.tool_calls, turn.content) == ([], text)


@pytest.mark.parametrize(
    ("text", "found", "content"),
    [
        (hermes().replace("</", "<"), [RUN], ""),
        ('Like this:\n<tool_call>\n{"name": <name>, "arguments": <object>}\n</tool_call>\nSee?', [], None),
    ],
)
def test_neither_a_stray_opener_nor_an_example_is_a_failed_call(text, found, content):
    parser = EmbeddedParser("hermes", TOOLS, failed_calls=True)
    assert not [event for event in [*parser.feed(text), *parser.finish()] if isinstance(event, FailedCall)]
    assert (calls(parser.turn), parser.turn.content) == (found, text if content is None else content)


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("mistral", '[TOOL_CALLS]run[ARGS]{"cmd": "print("}")"}'),
        ("olmo3", '<function_calls>run(cmd="print(")")")</function_calls>'),
    ],
)
def test_a_quote_that_would_open_a_string_in_code_does_not_end_a_call(format, text):
    assert calls(read(text, format)) == []


def test_an_unwrapped_call_that_was_cut_does_not_count():
    assert calls(read('run(cmd="ls")', "hermes", finish="length")) == []


def test_a_failed_call_to_one_tool_is_not_recovered_as_a_call_to_another():
    assert calls(read('[TOOL_CALLS]call[ARGS]{"run": {"cmd": "ls"}', "mistral")) == []


def test_several_unwrapped_calls_obey_the_limit_on_parallel_calls():
    text = '[run(cmd="ls"), ping()]'
    assert calls(read(text, "hermes")) == [RUN, PING]
    turn = read(text, "hermes", parallel_calls=False)
    assert (calls(turn), codes(turn)) == ([RUN], ["recovered_call", "dropped_text"])


@pytest.mark.parametrize("text", ["H", "Hello", "**", "running ", '{"pick": ', "```python\nimport ", "<html>"])
def test_an_answer_that_is_no_call_is_not_held_past_its_first_word(text):
    assert "".join(event.text for event in Parser("hermes", TOOLS).feed(text) if isinstance(event, Content)) == text


@pytest.mark.parametrize("format", ["hermes", "qwen3_xml", "gemma4"])
@pytest.mark.parametrize("text", ["run is a tool", "run(it) and see", '{"run": "a long story'])
def test_nor_is_one_that_starts_with_a_tools_name(format, text):
    parser = Parser(format, TOOLS)
    parser.feed(text)
    assert parser.turn.content == text


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("mistral", '[TOOL_CALLS]run[ARGS]{"cmd": "ls"}}'),
        ("harmony", f"<|channel|>commentary to=functions.run<|message|>{BARE}<|call|>"),
    ],
)
def test_a_brace_or_an_envelope_too_many_is_left_out(format, text):
    turn = read(text, format)
    assert (calls(turn), turn.content) == ([RUN], "")


def test_inline_code_after_a_call_is_no_remains_of_its_tags():
    assert read(glm(cmd="ls") + "\n`key` is listed.", "glm").content == "`key` is listed."


def test_a_recovered_call_comes_with_its_closer():
    parser = Parser("hermes", TOOLS, hold=1024, parallel_calls=False)
    parser.feed(hermes('"{\\"cmd\\": \\"ls\\"}"'))
    assert (calls(parser.turn), parser.done) == ([RUN], True)


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("hermes", '{"name": "run", "arguments": {"cmd": "say "hi""}}'),
        ("glm", glm(cmd="ls").replace("<tool_call>", "<tool_cal>").replace("cmd", "command")),
        ("qwen3_xml", '<tool_call>\n{"name": "run", "arguments": {"cmd": "' + "a" * 300 + '"b"}}\n</tool_call>'),
    ],
)
def test_a_plain_attempt_that_fails_is_a_failed_call_with_its_name(format, text):
    parser = EmbeddedParser(format, TOOLS, failed_calls=True)
    [failed] = [event for event in [*parser.feed(text), *parser.finish()] if isinstance(event, FailedCall)]
    assert (failed.offset, failed.name, parser.turn.content) == (0, "run", "")


def test_an_answer_in_json_stays_the_answer():
    parser = EmbeddedParser("hermes", TOOLS, answers_in_json=True)
    parser.feed(BARE)
    parser.finish()
    assert (parser.turn.content, parser.turn.tool_calls) == (BARE, [])


def test_recovery_stops_trying_once_its_budget_is_spent():
    """Each of these openers starts a string that runs to the end of the output, so trying all would be quadratic."""
    parser = Parser("hermes", TOOLS, max_trailing_prose=None)
    text = '<tool_call>run(cmd="""x</tool_call>' + "<tool_call>run(cmd='''x</tool_call>".replace("'''", "[" * 9) * 3000
    parser.feed(text)
    parser.finish()
    assert parser._source.reread < 20 * len(text)


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("xlam", f"```json\n[{BARE}]\n```"),
        ("xlam", f"<tool_call>[{BARE}]</tool_call>"),
        ("lfm2", f"<|tool_call_start|>[{BARE}]<|tool_call_end|>"),
        ("jamba", f"<tool_calls>[\n    {BARE}\n]</tool_calls>"),
        (
            "longcat",
            glm(cmd="ls").replace("<arg", "<longcat_arg").replace("</", "</longcat_").replace("<t", "<longcat_t"),
        ),
    ],
)
def test_a_variant_that_a_family_writes_needs_no_repair(format, text):
    turn = read(text, format, repair=False)
    assert (calls(turn), turn.content, codes(turn)) == ([RUN], "", [])


def test_xlams_fence_amid_prose_is_an_example():
    text = f"It would be:\n```json\n[{BARE}]\n```"
    assert parse(text, "xlam", TOOLS).content == text
