"""What stands inside a wrapper besides sound calls."""

import pytest

from tests.support.outputs import PING, RUN, TOOLS, calls, codes, hermes, kimi, olmo, read, section
from toolwire import Format, Parser
from toolwire.format.syntax import LiteralBody, Pair, Syntax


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
def test_a_good_call_stands_beside_a_malformed_one(format, text):
    turn = read(text, format)
    assert (calls(turn), codes(turn)) == ([RUN], ["malformed_call"])
    assert "oops" in turn.content


def test_noise_between_calls_is_left_out_and_reported():
    turn = read(section(kimi() + " and " + kimi("{}", "functions.ping:1")), "kimi_k2")
    assert (calls(turn), turn.content, [problem.raw for problem in turn.problems]) == ([RUN, PING], "", ["and"])


@pytest.mark.parametrize("format", ["hermes", "glm", "qwen3_xml"])
@pytest.mark.parametrize("text", ["Use the <tool_call> tag for it", "Wrap it in <tool_call></tool_call> as usual"])
def test_tags_in_a_sentence_are_text_and_hold_nothing_up(format, text):
    parser = Parser(format, TOOLS)
    parser.feed(text)
    assert parser.turn.content == text


def test_a_broken_head_is_passed_over_where_calls_have_no_closer():
    syntax = Syntax(LiteralBody(), call=Pair(("<call {name}>",)), section=Pair(("<calls>",), ("</calls>",)))
    turn = read('<calls><call ping>{}<call ?oops><call run>{"cmd": "ls"}</calls>', Format("unclosed", (syntax,)))
    assert (calls(turn), turn.content, codes(turn)) == ([PING, RUN], "<call ?oops>", ["malformed_call"])
