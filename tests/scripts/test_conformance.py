import re
from pathlib import Path

import pytest

from scripts import conformance

PAGE = Path(__file__).resolve().parents[2] / "docs" / "conformance.md"


@pytest.fixture(scope="module")
def modes():
    return {whole_calls: conformance.judge(whole_calls) for whole_calls in (True, False)}


def misses(verdicts):
    return {verdict.fixture.id for verdict in verdicts if not verdict.passed}


def test_at_least_460_of_the_469_outputs_pass_with_whole_calls(modes):
    assert len(modes[True]) == 469
    assert len(misses(modes[True])) <= 9


def test_streaming_loses_only_outputs_with_a_call_that_is_cut_or_malformed(modes):
    for whole, streamed in zip(modes[True], modes[False], strict=True):
        if whole.passed and not streamed.passed:
            assert {"truncated", "malformed"} & set(whole.fixture.tags), whole.fixture.id


def test_the_page_gives_the_current_table(modes):
    assert conformance.table(modes) in PAGE.read_text(encoding="utf-8")


def test_the_page_lists_each_miss_and_no_other(modes):
    listed = re.findall(r"`([\w-]+/[\w-]+)`", PAGE.read_text(encoding="utf-8"))
    assert set(listed) == misses(modes[False]) | misses(modes[True])
