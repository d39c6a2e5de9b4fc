"""The facts about a request that hold no text of its messages, and no key."""

from collections.abc import Sequence

from msgspec import Struct

from toolwire.gateway.tracing.trace import OK, RequestTrace
from toolwire.generation.result import GenerationResult
from toolwire.messages.parts import Content, ToolCall

# A client chooses the path, and a model the names of its calls and their number.
MAX_CALLS = 16
_MAX_NAME = 64
_MAX_PATH = 100


class RequestSummary(Struct, kw_only=True, gc=False):
    """The JSON log has these fields by these names. What is not known is None."""

    id: str
    method: str
    path: str
    api: str | None
    model: str | None
    status: int | None
    outcome: str
    finish: str | None = None
    prompt_tokens: int | None = None
    cached_tokens: int | None = None
    completion_tokens: int | None = None
    first_token_seconds: float | None = None
    seconds: float
    calls: list[str] = []
    more_calls: int = 0  # Past the first `MAX_CALLS`.
    problems: list[str] = []  # Each code once.


def summarize(trace: RequestTrace) -> RequestSummary:
    results = trace.results()
    summary = RequestSummary(
        id=trace.id,
        method=trace.method,
        path=_shortened(trace.path, _MAX_PATH),
        api=trace.api or None,
        model=trace.model_name or None,
        status=trace.status,
        outcome=trace.outcome,
        seconds=round(trace.seconds(), 4),
    )
    usage = results[0].usage if results else None
    if usage and usage.prompt:
        summary.prompt_tokens = usage.prompt
        summary.cached_tokens = usage.cached if usage.cached_is_known else None
    elif trace.prepared:
        summary.prompt_tokens = trace.prepared.prompt_tokens()
    if results:
        _add_output(summary, trace, results)
    return summary


def _add_output(summary: RequestSummary, trace: RequestTrace, results: Sequence[GenerationResult]) -> None:
    summary.completion_tokens = sum(result.usage.completion for result in results)
    if first_texts := [at for choice in trace.choices.values() if (at := choice.loop.first_text_at)]:
        summary.first_token_seconds = round(min(first_texts) - trace.began, 4)
    names = [call.name for result in results for call in result.calls]
    summary.calls = [_shortened(name, _MAX_NAME) for name in names[:MAX_CALLS]]
    summary.more_calls = len(names) - len(summary.calls)
    summary.problems = list(dict.fromkeys(problem.code for result in results for problem in result.problems))
    if trace.ended and trace.outcome == OK:
        summary.finish = ",".join(dict.fromkeys(map(finish_of, results)))


def finish_of(result: GenerationResult) -> str:
    """The finish reason, with the two cases that a client is not told apart and that end an agent's run."""
    if result.filled_context:
        return "context_full"
    said = (part for part in result.parts if type(part) is ToolCall or (type(part) is Content and part.text.strip()))
    if result.finish_reason == "stop" and not any(said):
        return "empty"
    return result.finish_reason


def _shortened(text: str, limit: int) -> str:
    """A model can spell a lone surrogate, at which many readers of JSON stop."""
    start = text[:limit].encode(errors="backslashreplace").decode()
    return start if len(text) <= limit else f"{start}..."
