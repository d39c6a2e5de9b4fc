"""A request's row in the list."""

from collections.abc import Sequence

from msgspec import Struct

from toolwire.gateway.tracing.summary import RequestSummary
from toolwire.gateway.tracing.trace import OK, RequestTrace
from toolwire.generation.result import GenerationResult
from toolwire.messages.message import Message, Role
from toolwire.messages.parts import Content

_PREVIEW = 120  # Characters.
_SOUND_FINISHES = ("stop", "tool_calls", "")


class Listing(Struct, gc=False):
    summary: RequestSummary
    time: float  # Since the epoch.
    running: bool
    troubles: list[str]  # The outcome, the finish and the problems, as far as they are not the ordinary ones.
    question: str  # The start of what the user last wrote.
    answer: str


def listing_of(trace: RequestTrace, summary: RequestSummary, results: Sequence[GenerationResult]) -> Listing:
    outcome = [] if summary.outcome == OK else [summary.outcome]
    finishes = [finish for finish in (summary.finish or "").split(",") if finish not in _SOUND_FINISHES]
    if trace.prepared and trace.prepared.request.max_tokens == 0:  # It only warms the engine's cache.
        finishes = []
    return Listing(
        summary,
        time=trace.wall_time,
        running=trace.ended is None,
        troubles=[*outcome, *finishes, *summary.problems],
        question=_last_question(trace.prepared.request.messages) if trace.prepared else "",
        answer=_preview(results[0].parts) if results else "",
    )


def _last_question(messages: Sequence[Message]) -> str:
    return next((_preview(message.parts) for message in reversed(messages) if message.role is Role.USER), "")


def _preview(parts: Sequence[object]) -> str:
    """Of the last text, since agents put their reminders before the user's own words."""
    text = next((part.text for part in reversed(parts) if type(part) is Content), "")
    return text[:_PREVIEW].encode(errors="replace").decode()
