"""What transformers' and mlx-lm's callers get from token ids."""

from tests.support.replies import TIDES
from tests.support.vocabulary import tokenizer_for
from toolwire import CallEnd, CallStart
from toolwire.delivery.gate import MAX_REPEATS
from toolwire.plugins.detection import detect_model
from toolwire.plugins.gated import GatedTokenParser

CALL = '<tool_call>\n{"name": "tide_table", "arguments": {"harbour": "Oban"}}\n</tool_call>'
MALFORMED = CALL.replace('"Oban"', '"Oban", "harbour": "Wick" oops')


def read(text, tools=TIDES, **options):
    """As a host does, which stops once the parser is done."""
    tokenizer = tokenizer_for("hermes", "qwen3")
    parser = GatedTokenParser(detect_model(tokenizer), tools, "", **options)
    ids = tokenizer.encode(text, add_special_tokens=False)
    events = []
    while ids and not parser.done:
        events += parser.feed([ids.pop(0)])
    events += parser.finish("stop")
    return parser.turn, events, ids


def test_a_malformed_call_becomes_a_call_to_no_tool():
    turn, events, _ = read("On it." + MALFORMED)
    assert (turn.content, turn.finish_reason) == ("On it.", "tool_calls")
    assert [call.name for call in turn.tool_calls] == ["malformed_tool_call"]
    assert [event.name for event in events if isinstance(event, CallStart)] == ["malformed_tool_call"]
    assert [problem.code for problem in turn.problems] == ["malformed_call", "handed_back_call"]


def test_one_that_had_begun_to_stream_ends_as_malformed_first():
    turn, events, _ = read(MALFORMED, hold=0)
    assert [event.status for event in events if isinstance(event, CallEnd)] == ["malformed", "complete"]
    assert [call.name for call in turn.tool_calls] == ["malformed_tool_call"]


def test_with_no_tools_a_malformed_call_stays_text():
    turn, _, _ = read(MALFORMED, tools=None)
    assert (turn.content, turn.tool_calls) == (MALFORMED, [])


def test_a_run_of_identical_calls_stops_the_generation():
    turn, _, unread = read(CALL * 20)
    assert (len(turn.tool_calls), turn.finish_reason) == (MAX_REPEATS, "tool_calls")
    assert [problem.code for problem in turn.problems] == ["repeated_call"] and unread
