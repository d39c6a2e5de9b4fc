"""What holds for every format in the catalog, on seeded random input."""

import os
import random

import pytest

from tests.support.cases import outcome
from tests.support.streaming import check_events_add_up, random_pieces, stream
from tests.support.turns import TOOLS, damaged_text, random_turn
from toolwire import format_names, get_format, parse, write
from toolwire.format.markers import fill
from toolwire.parsing.explain import explain

ROUNDS = int(os.environ.get("TOOLWIRE_TEST_ROUNDS", "60"))
pytestmark = pytest.mark.parametrize("format", [get_format(name) for name in format_names()], ids=format_names())


def test_a_written_turn_parses_back_with_nothing_to_repair(format):
    rng = random.Random(1)
    for _ in range(ROUNDS):
        turn = random_turn(rng, format)
        text = write(turn, format) + rng.choice(["", fill(format.end)])
        parsed, _ = stream(random_pieces(text, rng), format, TOOLS, repair=rng.random() < 0.5)
        assert (outcome(parsed), parsed.problems) == (outcome(turn), []), text
        assert (parsed.content, parsed.reasoning) == (turn.content, turn.reasoning), text


def test_no_prefix_gives_a_wrong_call_or_markup_as_content(format):
    rng = random.Random(2)
    for _ in range(ROUNDS // 15):
        turn = random_turn(rng, format)
        text, calls = write(turn, format), outcome(turn)["calls"]
        seen = 0
        for cut in range(len(text)):
            parsed = parse(text[:cut], format, TOOLS, finish="length")
            assert outcome(parsed)["calls"] == calls[: len(parsed.tool_calls)], text[:cut]
            assert turn.content.startswith(parsed.content.strip()), text[:cut]
            assert len(parsed.tool_calls) >= seen, text[:cut]
            seen = len(parsed.tool_calls)


def test_any_text_gives_the_same_sound_events_at_any_split(format):
    rng = random.Random(3)
    for _ in range(ROUNDS * 2):
        text, tools = damaged_text(rng, format), rng.choice([TOOLS, TOOLS, TOOLS, None, []])
        options = {
            "finish": rng.choice(["stop", "length"]),
            "prompt": rng.choice(["", "", fill(format.reasoning.open)]),
            "repair": rng.random() < 0.8,
            "parallel_calls": rng.random() < 0.8,
            "whole_calls": rng.random() < 0.2,
            "max_trailing_prose": rng.choice([512, 512, None, 0, 20]),
        }
        turn, events = stream([text], format, tools, **options)
        for pieces in (text, random_pieces(text, rng)):
            split_turn, split_events = stream(pieces, format, tools, **options)
            assert (split_events, split_turn.finish_reason) == (events, turn.finish_reason), (text, options)
        check_events_add_up(turn, events)
        spans = explain(text, format, tools, **options).spans
        assert "".join(text[span.start : span.end] for span in spans) == text
