"""The raw output by region, with the stop, each problem and each resample at its place."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from toolwire.gateway.inspector.capture import CapturedChoice
from toolwire.gateway.inspector.marked import Mark, Piece, Stretch, pieces_of
from toolwire.generation.reading import OutputReader
from toolwire.generation.result import TurnPart
from toolwire.generation.transcript import AttemptRecord
from toolwire.json_text import Json
from toolwire.messages.parts import Reasoning, ToolCall
from toolwire.parsing.events import Problem
from toolwire.parsing.explain import Explanation
from toolwire.parsing.problems import REPAIRS

_ENGINE_ENDS = {"stop": "the engine ended here", "length": "the token limit fell here"}


class ShownProblem(Struct):
    kind: str  # "repair" or "problem".
    code: str
    message: str


class ShownOutput(Struct):
    pieces: list[Piece]
    problems: list[ShownProblem]
    has_grammar: bool = False


def show_output(
    text: str, explanation: Explanation, problems: Sequence[Problem], more: Sequence[Mark] = ()
) -> ShownOutput:
    """At one place, a resample's start comes first, then the stop, and then the problems, each once."""
    problems = list({(problem.offset, problem.code, problem.message): problem for problem in problems}.values())
    stop = [] if explanation.stopped_at is None else [Mark(explanation.stopped_at, "stop", "the stop fired here")]
    marks = [*more, *stop, *(Mark(problem.offset, _kind(problem), problem.code) for problem in problems)]
    pieces = pieces_of(text, (Stretch(*span) for span in explanation.spans), marks)
    return ShownOutput(pieces, [ShownProblem(_kind(problem), problem.code, problem.message) for problem in problems])


def show_attempts(choice: CapturedChoice, reader: OutputReader) -> list[ShownOutput]:
    """The regions come from parsing the text again. The problems are those that were found at the time."""
    shown = []
    for attempt in choice.attempts:
        explanation = reader.explain(attempt.text, attempt.finish)
        marks = [*_own_text_marks(attempt, is_resample=attempt is not choice.attempts[0])]
        if explanation.stopped_at is None and attempt.ended and attempt.text:
            marks.append(Mark(len(attempt.text), "stop", _ending(attempt, choice)))
        output = show_output(attempt.text, explanation, attempt.problems, marks)
        output.has_grammar = attempt.has_grammar
        shown.append(output)
    return shown


def show_parts(parts: Iterable[TurnPart]) -> list[Json]:
    return [
        {"kind": "call", "name": part.name, "text": part.arguments}
        if isinstance(part, ToolCall)
        else {"kind": "reasoning" if isinstance(part, Reasoning) else "content", "text": part.text}
        for part in parts
    ]


def _kind(problem: Problem) -> str:
    return "repair" if problem.code in REPAIRS else "problem"


def _own_text_marks(attempt: AttemptRecord, *, is_resample: bool) -> Iterator[Mark]:
    if is_resample:
        yield Mark(attempt.kept, "resample", "generated again from here")
    if attempt.prefilled:
        yield Mark(attempt.kept + attempt.prefilled, "resample", "prefilled up to here")


def _ending(attempt: AttemptRecord, choice: CapturedChoice) -> str:
    if attempt is choice.attempts[-1] and choice.result.stop_sequence is not None:
        return "a stop string ended it"
    if attempt.engine_finish:
        return _ENGINE_ENDS[attempt.engine_finish]
    return "the gateway stopped it here" if attempt.finish == "stop" else "broken off here"
