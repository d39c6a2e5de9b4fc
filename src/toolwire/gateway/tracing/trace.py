"""One request, as far as it has got."""

import time
from dataclasses import dataclass
from typing import NamedTuple

from toolwire.gateway.apis.writing import new_id
from toolwire.gateway.failures import Failure
from toolwire.gateway.metrics import NO_MODEL
from toolwire.generation.loop import GenerationLoop
from toolwire.generation.prepare import PreparedRequest
from toolwire.generation.result import GenerationResult
from toolwire.json_text import Json

OK = "ok"
CLIENT_LEFT = "client_left"


class TimedStep(NamedTuple):
    """It began when the one before it ended."""

    name: str
    ended: float


@dataclass(slots=True)
class ChoiceTrace:
    loop: GenerationLoop
    final: GenerationResult | None = None


class RequestTrace:
    """Its times are those of `time.monotonic`, but for `wall_time`."""

    def __init__(self, method: str, path: str) -> None:
        self.id = new_id("req_")
        self.method = method
        self.path = path
        self.wall_time = time.time()
        self.began = time.monotonic()
        self.ended: float | None = None
        self.steps: list[TimedStep] = []

        self.api = ""  # Empty on a route that belongs to none.
        self.model_name = NO_MODEL
        self.body = b""
        self.whole_body: Json | None = None  # If it refers to stored items, the body with those in their place.
        self.prepared: PreparedRequest | None = None
        self.choices: dict[int, ChoiceTrace] = {}

        self.status: int | None = None  # None until the headers have gone out.
        self.outcome = OK  # Or `CLIENT_LEFT`, or a failure's code.
        self.error = ""  # The failure's message, which may quote the request.

    def end_step(self, name: str) -> None:
        self.steps.append(TimedStep(name, time.monotonic()))

    def fail(self, failure: Failure) -> None:
        self.outcome = failure.code
        self.error = failure.message

    def results(self) -> list[GenerationResult]:
        """Of its choices, as far as they have got."""
        return [choice.final or choice.loop.result() for choice in self.choices.values()]

    def seconds(self) -> float:
        return (self.ended or time.monotonic()) - self.began
