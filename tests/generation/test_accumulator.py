from toolwire.generation.accumulator import Accumulator
from toolwire.generation.sink import PartSink
from toolwire.messages.parts import Content, Reasoning, ToolCall
from toolwire.parsing.events import Arguments, CallEnd, CallStart, Problem

START = CallStart(0, "a", "weather")
WHOLE_CALL = [START, Arguments(0, "{"), Arguments(0, "}"), CallEnd(0, "complete")]
CALL = ToolCall("a", "weather", "{}")


class Recorder(PartSink):
    def __init__(self):
        self.told = []

    def start_part(self, part):
        self.told.append(("start", part))

    def add_text(self, text):
        self.told.append(text)

    def end_part(self, part, *, cut):
        self.told.append(("cut" if cut else "end", part))

    def abandon_call(self, call):
        self.told.append(("abandon", call))


def accumulate(*events, cut=False):
    sink = Recorder()
    accumulator = Accumulator(sink)
    for event in events:
        accumulator.add(event)
    accumulator.finish(cut=cut)
    return accumulator.parts(), sink.told


def test_parts_keep_the_order_in_which_they_were_written():
    parts, _ = accumulate(Reasoning("a"), Reasoning("b"), Content("c"), *WHOLE_CALL, *WHOLE_CALL, Content("d"))
    assert parts == [Reasoning("ab"), Content("c"), CALL, CALL, Content("d")]


def test_the_sink_is_told_of_one_part_at_a_time():
    _, told = accumulate(Content("a"), Problem("noise", "", ""), Content("b"), *WHOLE_CALL)
    assert told == [
        *[("start", Content("")), "a", "b", ("end", Content("ab"))],
        *[("start", ToolCall("a", "weather", "")), "{", "}", ("end", CALL)],
    ]


def test_only_the_part_that_the_limit_fell_in_is_cut():
    _, told = accumulate(Reasoning("a"), Content("b"), cut=True)
    assert ("end", Reasoning("a")) in told and told[-1] == ("cut", Content("b"))
    parts, told = accumulate(Content("b"), START, CallEnd(0, "truncated"), cut=True)
    assert parts == [Content("b")] and ("end", Content("b")) in told
