"""What holds for every format in the catalog, on seeded random input."""

import json
import os
import random
import re

import pytest

from tests.support.cases import outcome
from tests.support.streaming import check_events_add_up, random_pieces, stream
from tests.support.turns import TOOLS, damaged_text, random_turn
from toolwire import ToolCall, Turn, format_names, get_format, parse, write
from toolwire.format.markers import fill, stems
from toolwire.format.syntax import BodyKind
from toolwire.parsing.explain import explain

ROUNDS = int(os.environ.get("TOOLWIRE_TEST_ROUNDS", "60"))
pytestmark = pytest.mark.parametrize("format", [get_format(name) for name in format_names()], ids=format_names())


def random_options(rng, format):
    return {
        "finish": rng.choice(["stop", "length"]),
        "prompt": rng.choice(["", "", fill(format.reasoning.open)]),
        "repair": rng.random() < 0.8,
        "parallel_calls": rng.random() < 0.8,
        "whole_calls": rng.random() < 0.2,
        "hold": rng.choice([0, 0, 20, 1024]),
        "max_trailing_prose": rng.choice([512, 512, None, 0, 20]),
    }


def stretches(text, explanation, kind):
    return [text[span.start : span.end] for span in explanation.spans if span.kind == kind]


def without_whitespace(*texts):
    return "".join("".join(texts).split())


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
        options = random_options(rng, format)
        turn, events = stream([text], format, tools, **options)
        for pieces in (text, random_pieces(text, rng)):
            split_turn, split_events = stream(pieces, format, tools, **options)
            assert (split_events, split_turn.finish_reason) == (events, turn.finish_reason), (text, options)
        check_events_add_up(turn, events)


def test_the_spans_of_any_text_spell_its_content_and_its_reasoning(format):
    """Only whitespace may differ, since layout next to a marker is left out of the turn."""
    rng = random.Random(4)
    for _ in range(ROUNDS):
        text = damaged_text(rng, format)
        explanation = explain(text, format, TOOLS, **random_options(rng, format))
        for kind in ("content", "reasoning"):
            spelled = without_whitespace(*stretches(text, explanation, kind))
            assert spelled == without_whitespace(getattr(explanation.turn, kind)), (kind, text)


def test_the_spans_of_a_written_turn_spell_its_names_and_its_values(format):
    calls = [
        ToolCall("", "save.file", json.dumps({"path": "v1", "body": "v2 v3"})),
        ToolCall("", "plot-it", json.dumps({"origin": {"label": "v4"}})),
    ]
    text = write(Turn("Not v5.", tool_calls=calls), format)
    explanation = explain(text, format, TOOLS)
    syntax = format.calls[0]

    values = " ".join(stretches(text, explanation, "value"))
    assert re.findall(r"\bv[0-9]", values) == ["v1", "v2", "v3", "v4"]
    assert not any(marker in values for marker in ("save.file", "plot-it", *stems(syntax.call.close)))

    names = [name.strip('"') for name in stretches(text, explanation, "name")]
    if format.name_in_id:
        assert names == [call.id for call in explanation.turn.tool_calls]
    elif syntax.body.kind is BodyKind.KEYED_ENVELOPE:
        assert names == []  # The name is a key there, and keys count as markup.
    else:
        assert list(dict.fromkeys(names)) == ["save.file", "plot-it"]  # Some formats write each name twice.
