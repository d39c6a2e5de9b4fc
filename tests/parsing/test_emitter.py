"""The events of a call."""

import pytest

from tests.support.outputs import TOOLS, hermes, kimi, read, section
from tests.support.streaming import stream
from toolwire import Arguments, CallEnd, CallStart, Parser
from toolwire.parsing.embedded import EmbeddedParser
from toolwire.parsing.events import FailedCall


def test_whole_calls_come_at_once_or_not_at_all():
    text = hermes("{oops}") + hermes() + hermes()[:-20]
    _, events = stream(text, "hermes", TOOLS, "length", whole_calls=True)
    call_events = [event for event in events if isinstance(event, CallStart | Arguments | CallEnd)]
    assert call_events == [CallStart(0, "", "run"), Arguments(0, '{"cmd": "ls"}'), CallEnd(0, "complete")]


def test_ids_differ_even_if_the_model_repeats_one():
    assert len({call.id for call in read(section(kimi() * 2), "kimi_k2").tool_calls}) == 2


def test_a_call_is_held_until_its_arguments_pass_the_hold_and_streams_from_there():
    parser = Parser("hermes", TOOLS, hold=20)
    assert not parser.feed('<tool_call>{"name": "run", "arguments": {"cmd": "')
    assert not parser.feed("0123456789a")
    start, arguments = parser.feed("b")
    assert (start.name, arguments) == ("run", Arguments(0, '{"cmd": "0123456789ab'))
    assert list(parser.feed("c")) == [Arguments(0, "c")]


def test_a_call_that_fails_while_it_is_held_has_no_events():
    _, events = stream(hermes("{oops}") + hermes(), "hermes", TOOLS, hold=20)
    assert [event for event in events if isinstance(event, CallStart | CallEnd)] == [
        CallStart(0, "", "run"),
        CallEnd(0, "complete"),
    ]


@pytest.mark.parametrize("hold", [0, 100])
def test_an_embedded_parser_tells_of_a_failed_call_and_keeps_its_text_out_of_the_content(hold):
    broken = section(kimi("{oops}"))
    parser = EmbeddedParser("kimi_k2", TOOLS, failed_calls=True, hold=hold)
    [failed] = [event for event in parser.feed("On it." + broken) if isinstance(event, FailedCall)]
    assert (failed.offset, failed.name, failed.sent) == (6, "run", hold == 0)
    assert broken.startswith(failed.raw)
    assert parser.turn.content == "On it."
