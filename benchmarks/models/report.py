"""The tables of docs/real-models.md."""

import statistics
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from benchmarks.models.client import Reply
from benchmarks.models.runs import ALONE, BEHIND, Suite
from benchmarks.models.scoring import Outcome, score

# The problem codes by which the gateway tells of each step.
RECOVERED = {
    "recovered_call",
    "missing_wrapper",
    "missing_closer",
    "missing_arguments",
    "python_spelling",
    "raw_newline",
    "invalid_escape",
    "trailing_comma",
    "noise",
    "mangled_id",
}
RESAMPLED = {"resampled_call"}


@dataclass(frozen=True)
class Comparison:
    """One model's replies to one suite, by side and then by the sample's key."""

    model: str
    suite: Suite
    replies: dict[str, dict[str, Reply]]

    def of(self, side: str) -> list[Reply]:
        return [self.replies[side][sample.key] for sample in self.suite.samples]

    def outcomes(self, side: str) -> list[Outcome]:
        return [score(sample.case, self.replies[side][sample.key]) for sample in self.suite.samples]

    def gain(self) -> tuple[float, float]:
        """How much more often the gateway is right, and half of that figure's 95% interval, as shares.

        Repeats of one question are not independent, so each question counts once, with its mean.
        """
        gains = dict.fromkeys((case.id for case in self.suite.cases), 0.0)
        for sample, alone, behind in zip(self.suite.samples, self.outcomes(ALONE), self.outcomes(BEHIND), strict=True):
            gains[sample.case.id] += ((behind is Outcome.RIGHT) - (alone is Outcome.RIGHT)) / self.suite.repeats
        error = statistics.stdev(gains.values()) / len(gains) ** 0.5
        return statistics.mean(gains.values()), 2 * error


def outcomes(comparisons: list[Comparison]) -> str:
    rows = []
    for comparison in comparisons:
        for side, label in ((ALONE, "alone"), (BEHIND, "**behind**")):
            counts = Counter(comparison.outcomes(side))
            head = [comparison.model, f"{comparison.suite.name}, {counts.total()}"] if side == ALONE else ["", ""]
            rows.append([*head, label, *(counts[outcome] for outcome in Outcome)])
    return _table(["Model", "Replies", "llama-server"], [outcome.value for outcome in Outcome], rows)


def gains(comparisons: list[Comparison]) -> str:
    rows = []
    for comparison in comparisons:
        gain, noise = comparison.gain()
        behind = comparison.of(BEHIND)
        steps = [sum(not codes.isdisjoint(reply.problems) for reply in behind) for codes in (RECOVERED, RESAMPLED)]
        tokens = [_tokens(comparison.of(side)) for side in (ALONE, BEHIND)]
        rows.append(
            [comparison.model, comparison.suite.name, f"{100 * gain:+.1f} ± {100 * noise:.1f}", *steps, *tokens]
        )
    figures = ["Gain in right replies, points", "Recovered", "Resampled", "Tokens alone", "Tokens behind"]
    return _table(["Model", "Suite"], figures, rows)


def _tokens(replies: list[Reply]) -> str:
    counted = [reply for reply in replies if reply.error is None]  # An error comes with no usage.
    if not counted:
        return "–"
    prompt = statistics.mean(reply.prompt_tokens for reply in counted)
    completion = statistics.mean(reply.completion_tokens for reply in counted)
    return f"{prompt:,.0f} + {completion:,.1f}"


def _table(labels: list[str], figures: list[str], rows: Iterable[list[object]]) -> str:
    rule = ["---"] * len(labels) + ["--:"] * len(figures)
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [labels + figures, rule, *rows])
