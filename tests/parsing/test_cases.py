import pytest

from tests.support.cases import CASES, outcome
from tests.support.streaming import stream


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_a_case_gives_the_same_right_turn_whole_by_character_and_at_every_split(case):
    text = case["text"]

    def run(pieces):
        return stream(pieces, case["format"], case["tools"], case["finish"], prompt=case["prompt"])

    turn, events = run([text])
    assert outcome(turn) == case["expect"]
    for pieces in [list(text), *([text[:cut], text[cut:]] for cut in range(len(text) + 1))]:
        split_turn, split_events = run(pieces)
        assert (outcome(split_turn), split_events) == (case["expect"], events), pieces
