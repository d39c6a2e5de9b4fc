"""Closers that are plain words, which a model also quotes."""

import pytest

from tests.support.outputs import RUN, TOOLS, calls, codes, read
from toolwire import Content, Parser

STEPS = "Here are my reasoning steps:\n"
BEGIN = "[BEGIN FINAL RESPONSE]"
END = "[END FINAL RESPONSE]"


@pytest.mark.parametrize(
    "thought",
    [
        f"I must write {BEGIN} and then {END}.",
        f'It starts with "{BEGIN}".',
        f"Right. {BEGIN} comes next.",
        f"The format is:\n{BEGIN} ... {END}\nSo.",
        f"Like this:\n```\n{BEGIN}\nText\n{END}\n```\nSo.",
    ],
)
def test_a_quoted_closer_does_not_end_reasoning(thought):
    turn = read(f"{STEPS}{thought}\n{BEGIN}\nYes.\n{END}", "apriel")
    assert (turn.reasoning, turn.content, codes(turn)) == (thought, "Yes.", [])


@pytest.mark.parametrize("end", ["", "<|end|>"])
@pytest.mark.parametrize("thought", ["So the answer is ", "Done. ", "A fence left open:\n```\nx = 1 "])
def test_a_closer_that_looks_quoted_ends_reasoning_if_no_other_does(thought, end):
    turn = read(f"{STEPS}{thought}{BEGIN} yes {END}{end}", "apriel")
    assert (turn.reasoning, turn.content.strip(), codes(turn)) == (thought, "yes", [])


def test_a_quoted_closer_in_reasoning_that_is_cut_opens_no_answer():
    turn = read(f"{STEPS}I must write {BEGIN} and", "apriel", finish="length")
    assert (turn.reasoning, turn.content) == (f"I must write {BEGIN} and", "")


@pytest.mark.parametrize("closer", [f"\n{BEGIN}\n", f" {BEGIN}"])
def test_the_answer_streams_after_a_closer_that_is_in_no_sentence(closer):
    assert Parser("apriel", TOOLS).feed(f"{STEPS}Hm.{closer}Yes")[-1] == Content("Yes")


@pytest.mark.parametrize(
    "answer", [f"End with {END} always.", f'It is "{END}". Then stop.', f"Like this:\n```\n{END}\n```\nThen stop."]
)
def test_a_quoted_closer_stays_in_the_answer(answer):
    assert read(f"{STEPS}Hm.\n{BEGIN}\n{answer}\n{END}", "apriel").content == answer


def test_a_call_may_follow_the_answers_closer():
    call = '<tool_calls>[{"name": "run", "arguments": {"cmd": "ls"}}]</tool_calls>'
    turn = read(f"{STEPS}Hm.\n{BEGIN}\nYes.{END}{call}", "apriel")
    assert (turn.content, calls(turn), codes(turn)) == ("Yes.", [RUN], [])
