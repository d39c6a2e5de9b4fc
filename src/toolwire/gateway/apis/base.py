"""What an API gives the pipeline, and the pieces that all three write with."""

import json
import secrets
from abc import ABC, abstractmethod
from collections.abc import Sequence

import msgspec

from toolwire.gateway.failures import Failure
from toolwire.gateway.request import Json, Request, Result
from toolwire.parsing.events import Event, Problem

_encode = msgspec.json.Encoder().encode


class Api(ABC):
    """One request and its reply. The methods that return bytes give whole SSE frames, or none."""

    name: str
    request: Request

    @abstractmethod
    def __init__(self, body: Json, default_model: str) -> None:
        """Raises an `InputError` for a body that cannot be served."""

    @abstractmethod
    def start(self, prompt_tokens: int) -> bytes: ...

    @abstractmethod
    def write(self, choice: int, event: Event) -> bytes:
        """Runs once a token, so text goes between bytes that were built beforehand."""

    @abstractmethod
    def keep_alive(self) -> bytes: ...

    @abstractmethod
    def end(self, results: Sequence[Result]) -> bytes: ...

    @abstractmethod
    def fail(self, failure: Failure) -> bytes:
        """The end of a stream that went wrong."""

    @abstractmethod
    def whole(self, results: Sequence[Result]) -> Json:
        """The reply to a request that is not streamed."""

    @staticmethod
    @abstractmethod
    def error(failure: Failure) -> Json:
        """The body that goes with an error status."""

    def fails_in_stream(self, failure: Failure) -> bool:
        """Whether clients need this failure as an event even though a status could still be sent."""
        return False

    def report(self, result: Result) -> Json:
        return extension(result.turn.problems, result.raw, self.request.notes)


def extension(problems: Sequence[Problem], raw: str | None, notes: Sequence[str] = ()) -> Json:
    """Our own field of a reply, left out when there is nothing to tell."""
    if not problems and not notes and raw is None:
        return {}
    listed = [{"code": problem.code, "message": problem.message, "raw": problem.raw} for problem in problems]
    return {"toolwire": {"problems": listed, "notes": notes} | ({} if raw is None else {"raw": raw})}


def dumps(value: object) -> bytes:
    try:
        return _encode(value)
    except UnicodeEncodeError:
        # A model can spell a lone surrogate, which has no UTF-8 form but has a JSON escape.
        return json.dumps(value, default=lambda raw: json.loads(bytes(raw))).encode()


def event_frame(data: Json) -> bytes:
    return b"event: %b\ndata: %b\n\n" % (data["type"].encode(), dumps(data))


def split_frame(frame: bytes) -> tuple[bytes, bytes]:
    """The bytes on either side of a frame's last empty string, which is where each token's text will go."""
    head, _, tail = frame.rpartition(b'""')
    return head, tail


def new_id(prefix: str) -> str:
    return prefix + secrets.token_hex(12)
