"""Model-written outputs with a slip in them, of kinds that users report, and guards that only look so."""

import json
from pathlib import Path

import pytest

from tests.support.cases import outcome
from tests.support.streaming import check_events_add_up, stream

SLIPS = [json.loads(line) for line in (Path(__file__).parents[2] / "slips.jsonl").read_text("utf-8").splitlines()]
pytestmark = pytest.mark.parametrize("slip", SLIPS, ids=lambda slip: slip["id"])


def run(slip, pieces, **options):
    return stream(pieces, slip["format"], slip["tools"], slip["finish"], prompt=slip["prompt"], **options)


@pytest.mark.parametrize("options", [{"whole_calls": True}, {"hold": 1024}, {}], ids=str)
def test_a_slip_comes_out_as_expected_whole_and_by_character(slip, options):
    turn, events = run(slip, [slip["text"]], **options)
    if slip["outcome"] == "report":
        assert (turn.tool_calls, bool(turn.problems)) == ([], True)
    else:
        assert outcome(turn) == slip["expect"]
    check_events_add_up(turn, events)
    assert run(slip, slip["text"], **options)[1] == events


def test_without_repair_nothing_is_recovered_and_the_guards_hold(slip):
    turn, _ = run(slip, [slip["text"]], repair=False)
    assert "recovered_call" not in [problem.code for problem in turn.problems]
    assert slip["outcome"] != "keep" or outcome(turn) == slip["expect"]
