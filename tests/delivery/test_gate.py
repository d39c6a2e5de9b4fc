from toolwire.delivery.gate import MAX_REPEATS, CallGate, complete_calls
from toolwire.delivery.handback import STAND_IN, ArgumentRules, Carrier
from toolwire.messages.tools import Tool
from toolwire.parsing.events import Arguments, CallEnd, CallStart, FailedCall

TEXT = {"type": "object", "properties": {"text": {"type": "string"}}}
TOOLS = {"write": Tool("write", "", TEXT | {"required": ["text"]}), "note": Tool("note", "", TEXT)}


def begun(index, name):
    return [CallStart(index, "", name), Arguments(index, '{"text": "a')]


def whole(index, name):
    return [*begun(index, name), Arguments(index, '"}'), CallEnd(index, "complete")]


def gate():
    return CallGate(TOOLS, ArgumentRules())


def test_a_call_streams_only_if_it_could_still_be_spoiled():
    assert gate().filter(begun(0, "write")) == begun(0, "write")
    assert gate().filter(begun(0, "note")) == gate().filter(begun(0, "unknown")) == []
    assert gate().filter(whole(0, "note"))[1] == Arguments(0, '{"text": "a"}')


def test_a_call_that_is_read_anew_is_spoiled_if_it_was_sent_and_forgotten_if_not():
    _, _, _, ending, end, *recovered = gate().filter([*begun(0, "write"), CallEnd(0, "malformed"), *whole(1, "write")])
    assert STAND_IN in ending.text and end == CallEnd(0, "complete") and recovered == whole(1, "write")
    assert gate().filter([*begun(0, "note"), CallEnd(0, "malformed"), *whole(1, "write")]) == whole(0, "write")


def test_a_failed_call_is_handed_back_once_and_later_calls_are_numbered_after_it():
    failed = [*begun(0, "note"), FailedCall(0, "note", "", "", sent=True), CallEnd(0, "malformed")]
    events = gate().filter([*failed, FailedCall(0, "", "", "", sent=False), *whole(1, "write")])
    starts = [(event.index, event.name) for event in events if isinstance(event, CallStart)]
    assert starts == [(0, STAND_IN), (1, STAND_IN), (2, "write")]


def test_a_reader_of_events_is_told_that_the_call_was_malformed_and_then_gets_the_stand_in():
    failed = [*begun(0, "note"), FailedCall(0, "note", "", "", sent=True), CallEnd(0, "malformed")]
    events = CallGate(TOOLS, ArgumentRules(Carrier.EVENTS)).filter(failed)
    assert events[:2] == begun(0, "note") and CallEnd(0, "malformed") in events
    assert [call.name for call in complete_calls(events)] == [STAND_IN]


def test_a_run_of_failed_calls_ends_like_any_other():
    passing = gate()
    passing.filter([FailedCall(0, "", "", "", sent=False)] * 20)
    assert passing.started == MAX_REPEATS and passing.is_shut
