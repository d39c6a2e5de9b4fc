"""What the model wrote in a turn, attempt by attempt, with each problem at its place."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from toolwire.generation.attempt import Attempt
from toolwire.parsing.events import Problem
from toolwire.parsing.scan.source import Finish


@dataclass(frozen=True, slots=True, kw_only=True)
class AttemptRecord:
    """Its times are those of `time.monotonic`."""

    text: str  # From the start of the turn.
    kept: int  # So many of its first characters are an earlier attempt's.
    prefilled: int  # We wrote so many after those.
    has_grammar: bool
    finish: Finish  # As the parser was told. Text that was broken off, or is still coming, has "length".
    engine_finish: Finish | None  # None unless the engine ended by itself.
    problems: Sequence[Problem]  # Their offsets are in `text`.
    began: float
    first_text_at: float | None
    ended: float | None


def transcribe(attempts: Sequence[Attempt], problems: Sequence[Problem]) -> list[AttemptRecord]:
    """`problems` are the whole turn's, in the order in which they were found."""
    texts = [attempt.text() for attempt in attempts]
    placed: list[list[Problem]] = [[] for _ in attempts]
    for number, problem in enumerate(problems):
        begun = sum(attempt.problems_before <= number for attempt in attempts)
        index, offset = _place(problem, texts[:begun])
        placed[index].append(replace(problem, offset=offset))
    return [_record(*each) for each in zip(attempts, texts, placed, strict=True)]


def _place(problem: Problem, texts: Sequence[str]) -> tuple[int, int]:
    """In the latest attempt that has its text: a call is handed back after a resample that may have brought nothing."""
    for index in reversed(range(len(texts))):
        if problem.raw and texts[index].startswith(problem.raw, problem.offset):
            return index, problem.offset
    end = len(texts[-1])
    is_of_whole_turn = problem.offset == 0  # As a schema's mismatch is. It belongs where the turn ended.
    return len(texts) - 1, end if is_of_whole_turn else min(problem.offset, end)


def _record(attempt: Attempt, text: str, problems: list[Problem]) -> AttemptRecord:
    return AttemptRecord(
        text=text,
        kept=len(attempt.kept),
        prefilled=len(attempt.prefill) if attempt.pieces else 0,
        has_grammar=attempt.generation.grammar is not None,
        finish="length" if attempt.is_cut else "stop",
        engine_finish=attempt.outcome.finish,
        problems=problems,
        began=attempt.began,
        first_text_at=attempt.first_text_at,
        ended=attempt.ended,
    )
