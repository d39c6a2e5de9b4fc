import pytest

from toolwire.generation.stops import StopStrings
from toolwire.messages.parts import Content
from toolwire.parsing.events import CallStart


@pytest.mark.parametrize(
    ("text", "kept", "matched"),
    [("one ENEND two", "one EN", "END"), ("a.*b", "a", ".*"), ("almost EN", "almost EN", None), ("END", "", "END")],
)
def test_any_split_stops_at_the_same_place(text, kept, matched):
    for size in range(1, len(text) + 1):
        stops = StopStrings(["END", ".*"])
        pieces = [Content(text[at : at + size]) for at in range(0, len(text), size)]
        events = [event for piece in pieces for event in stops.filter([piece])] + stops.release()
        assert ("".join(event.text for event in events), stops.matched) == (kept, matched)


def test_held_text_goes_out_before_a_call():
    start = CallStart(0, "id", "weather")
    assert StopStrings(["END"]).filter([Content("the E"), start]) == [Content("the "), Content("E"), start]
