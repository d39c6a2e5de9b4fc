"""What the three APIs have in common when they write a reply."""

import json
import secrets
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any

import msgspec

from toolwire.delivery.problems import delivery_problem
from toolwire.gateway.failures import Failure
from toolwire.generation.result import GenerationResult, TurnPart
from toolwire.generation.sink import PartSink
from toolwire.json_text import Json
from toolwire.messages.message import Note
from toolwire.messages.parts import ToolCall
from toolwire.parsing.events import Problem

SendFrames = Callable[[bytes], Awaitable[None]]

_encode = msgspec.json.Encoder().encode


class FrameSink(PartSink, ABC):
    """Spells the parts of one choice as server-sent events, and sends all that one token brings in one write."""

    streams = True

    def __init__(self, send: SendFrames) -> None:
        self._send = send
        self._frames: list[bytes] = []

    @abstractmethod
    def delta(self, text: str) -> bytes:
        """The frame for more of the open part, if any. It runs once a token, so build the rest of it beforehand."""

    def emit(self, *frames: bytes) -> None:
        self._frames += frames

    def add_text(self, text: str) -> None:
        self.emit(self.delta(text))

    def flush(self) -> Awaitable[None] | None:
        frames = b"".join(self._frames)
        self._frames.clear()
        return self._send(frames) if frames else None

    def send_text(self, text: str) -> Awaitable[None] | None:
        frame = self.delta(text)
        return self._send(frame) if frame else None


class Reply(ABC):
    """The reply to one request. It is either `whole`, or `start`, what the sinks send, and then `end` or `fail`."""

    @abstractmethod
    def whole(self, results: Sequence[GenerationResult]) -> Json: ...

    @abstractmethod
    def start(self, prompt_tokens: int) -> bytes: ...

    @abstractmethod
    def sink(self, choice: int, send: SendFrames) -> FrameSink:
        """Asked for once for each choice, in order."""

    @abstractmethod
    def keep_alive(self) -> bytes: ...

    @abstractmethod
    def end(self, results: Sequence[GenerationResult]) -> bytes: ...

    @abstractmethod
    def fail(self, failure: Failure) -> bytes: ...

    def as_delivered(self, result: GenerationResult) -> GenerationResult:
        """With each call that the API has no shape for handed back. `whole` and `end` take results that are so."""
        return result

    def fails_in_stream(self, failure: Failure) -> bool:
        """Whether clients need this failure as an event even though a status could still be sent."""
        return False


def with_parts_handed_back(result: GenerationResult, parts: Sequence[TurnPart]) -> GenerationResult:
    """`parts` are the result's own, but for the stand-ins among them."""
    refused = [
        old for old, new in zip(result.parts, parts, strict=True) if isinstance(old, ToolCall) and old is not new
    ]
    if not refused:
        return result
    problems = [*result.problems, *(delivery_problem("handed_back_call", call.arguments) for call in refused)]
    return replace(result, parts=parts, problems=problems, handed_back=result.handed_back + len(refused))


def extension(problems: Sequence[Problem] = (), raw: str | None = None, notes: Sequence[Note] = ()) -> Json:
    """Our own field of a reply, left out when there is nothing to tell."""
    if not problems and not notes and raw is None:
        return {}
    listed = [{"code": problem.code, "message": problem.message, "raw": problem.raw} for problem in problems]
    fields: Json = {"problems": listed, "notes": notes}
    if raw is not None:
        fields["raw"] = raw
    return {"toolwire": fields}


def extension_for(result: GenerationResult) -> Json:
    told = extension(result.problems, result.raw, result.notes)
    rollout = result.rollout
    logprobs = None if rollout.scored is None else [token.logprob for token in rollout.scored]
    tokens = {"prompt_token_ids": rollout.prompt_ids, "token_ids": rollout.ids, "logprobs": logprobs}
    if known := {name: value for name, value in tokens.items() if value is not None}:
        return {"toolwire": told.get("toolwire", {"problems": [], "notes": []}) | known}
    return told


def encode_json(value: object) -> bytes:
    try:
        return _encode(value)
    except UnicodeEncodeError:
        # A model can spell a lone surrogate, which has no UTF-8 form but has a JSON escape.
        return json.dumps(value, default=_as_builtins).encode()


def _as_builtins(value: Any) -> object:
    return json.loads(bytes(value)) if isinstance(value, msgspec.Raw) else msgspec.structs.asdict(value)


def event_frame(data: Json) -> bytes:
    return b"event: %b\ndata: %b\n\n" % (data["type"].encode(), encode_json(data))


def around_text(frame: bytes, places: int = 1) -> list[bytes]:
    """A frame cut at its last empty strings. Joined by a token's encoded text, the pieces are that token's frame."""
    return frame.rsplit(b'""', places)


def new_id(prefix: str) -> str:
    return prefix + secrets.token_hex(12)
