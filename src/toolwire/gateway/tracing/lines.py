"""The log's lines, in text or in JSON. A request's line is ASCII, so no name in it can end it or act on a terminal."""

import json
import logging
import re
from datetime import UTC, datetime

import msgspec

from toolwire.gateway.tracing.summary import RequestSummary
from toolwire.json_text import Json

VERSION = 1  # Of the JSON lines. It goes up if a field is removed or changes its meaning.
_PLAIN = re.compile(r"[\w./:@+-]+", re.ASCII)

_requests = logging.getLogger("toolwire.requests")


def log_request(summary: RequestSummary) -> None:
    """Not by `info`, which would search the stack for a caller that no line names."""
    if _requests.isEnabledFor(logging.INFO):
        _requests.handle(logging.LogRecord(_requests.name, logging.INFO, "", 0, "%s", (_RequestLine(summary),), None))


class _RequestLine:
    """It is spelled only when it is written, which is off the event loop."""

    def __init__(self, summary: RequestSummary) -> None:
        self.summary = summary

    def __str__(self) -> str:
        summary = self.summary
        calls = [*map(_quoted, summary.calls), *([f"+{summary.more_calls}"] if summary.more_calls else [])]
        fields = {
            "api": summary.api,
            "model": summary.model and _quoted(summary.model),
            "status": summary.status,
            "outcome": summary.outcome,
            "finish": summary.finish,
            "prompt": summary.prompt_tokens,
            "cached": _share(summary.cached_tokens, summary.prompt_tokens),
            "completion": summary.completion_tokens,
            "ttft": _duration(summary.first_token_seconds),
            "time": _duration(summary.seconds),
            "calls": ",".join(calls) or None,
            "problems": ",".join(summary.problems) or None,
        }
        known = (f"{name}={value}" for name, value in fields.items() if value is not None)
        return " ".join([summary.id, summary.method, _quoted(summary.path), *known])


class JsonFormatter(logging.Formatter):
    """Every record is an object, so that a reader of the log needs no second syntax."""

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line: Json = {"version": VERSION, "time": time, "level": record.levelname.lower()}
        match record.args:
            case (_RequestLine(summary=summary),):
                line |= msgspec.structs.asdict(summary)
            case _:
                line["message"] = super().format(record).rstrip()
        return json.dumps(line)


def _quoted(text: str) -> str:
    return text if _PLAIN.fullmatch(text) else json.dumps(text)


def _share(part: int | None, whole: int | None) -> str | None:
    return f"{100 * part // whole}%" if part is not None and whole else None


def _duration(seconds: float | None) -> str | None:
    return None if seconds is None else f"{seconds:.3f}s"
