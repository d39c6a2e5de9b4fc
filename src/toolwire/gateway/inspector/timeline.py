"""Where a request's time went."""

from collections.abc import Iterator

from msgspec import Struct

from toolwire.gateway.inspector.capture import Capture, CapturedChoice
from toolwire.gateway.tracing.trace import TimedStep


class Phase(Struct):
    """In seconds from the request's start."""

    name: str
    start: float
    end: float


def timeline(captured: Capture) -> list[Phase]:
    """The phases follow each other without a gap. Of several choices, it follows the one that ended last."""
    now = captured.began + captured.listing.summary.seconds
    steps = list(captured.steps)
    if captured.choices:
        steps += _generation_steps(max(captured.choices, key=lambda choice: choice.attempts[-1].ended or now), now)
    if captured.ended:
        steps.append(TimedStep("finish", captured.ended))
    phases = []
    start = 0.0
    for name, ended in steps:
        phases.append(Phase(name, start, max(ended - captured.began, start)))
        start = phases[-1].end
    return phases


def _generation_steps(choice: CapturedChoice, now: float) -> Iterator[TimedStep]:
    first, *resamples = choice.attempts
    yield TimedStep("wait", first.first_text_at or first.ended or now)
    if first.first_text_at:
        yield TimedStep("generate", first.ended or now)
    for attempt in resamples:
        yield TimedStep("resample", attempt.ended or now)
