"""The events of a call."""

from tests.support.outputs import TOOLS, hermes, kimi, read, section
from tests.support.streaming import stream
from toolwire import Arguments, CallEnd, CallStart


def test_whole_calls_come_at_once_or_not_at_all():
    text = hermes("{oops}") + hermes() + hermes()[:-20]
    _, events = stream(text, "hermes", TOOLS, "length", whole_calls=True)
    call_events = [event for event in events if isinstance(event, CallStart | Arguments | CallEnd)]
    assert call_events == [CallStart(0, "", "run"), Arguments(0, '{"cmd": "ls"}'), CallEnd(0, "complete")]


def test_ids_differ_even_if_the_model_repeats_one():
    assert len({call.id for call in read(section(kimi() * 2), "kimi_k2").tool_calls}) == 2
