"""Prometheus metrics. They are counted once a request or a choice, never once a token."""

import os
from dataclasses import dataclass
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from toolwire.generation.result import GenerationResult

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"  # The variable that tells workers where to keep their counts.
_SECONDS = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600)
NO_MODEL = ""  # The label of a request that has not got as far as a model.
_TOKEN_KINDS = ("prompt", "cached", "completion", "reasoning")


@dataclass(frozen=True, slots=True)
class _ModelCounters:
    tokens: dict[str, Counter]
    calls: Counter
    resamples: Counter
    early_stops: Counter


class Metrics:
    """A `model` is always a name that the gateway lists, so that no client can make new series."""

    def __init__(self) -> None:
        own = CollectorRegistry()
        self._registry = own
        requests = Counter(
            "toolwire_requests", "Requests by how they ended.", ["model", "api", "outcome"], registry=own
        )
        about = "From a request to its last byte."
        seconds = Histogram("toolwire_request_seconds", about, ["model", "api"], buckets=_SECONDS, registry=own)
        running = Gauge(
            "toolwire_running_requests", "Requests in hand.", ["model"], multiprocess_mode="livesum", registry=own
        )
        self._tokens = Counter("toolwire_tokens", "Tokens by kind.", ["model", "kind"], registry=own)
        self._calls = Counter("toolwire_tool_calls", "Complete tool calls.", ["model"], registry=own)
        self._problems = Counter("toolwire_problems", "Repairs and losses.", ["model", "code"], registry=own)
        self._resamples = Counter("toolwire_resamples", "Calls that were generated again.", ["model"], registry=own)
        self._early_stops = Counter(
            "toolwire_early_stops", "Generations ended because the turn was over.", ["model"], registry=own
        )
        # Finding a metric by its labels costs more than counting it.
        self._requests = cache(requests.labels)
        self._seconds = cache(seconds.labels)
        self._counters = cache(self._new_counters)
        self.running = cache(running.labels)

    def show(self, model: str) -> None:
        """Its counts start at zero, so that a rate sees the first of them."""
        self._counters(model)
        self.running(model)

    def count_request(self, model: str, api: str, outcome: str, seconds: float) -> None:
        self._requests(model, api, outcome).inc()
        self._seconds(model, api).observe(seconds)

    def count_choice(self, model: str, result: GenerationResult) -> None:
        counters = self._counters(model)
        for kind, counter in counters.tokens.items():
            if (count := getattr(result.usage, kind)) > 0:  # An upstream may tell any number.
                counter.inc(count)
        for problem in result.problems:
            self._problems.labels(model, problem.code).inc()
        counters.calls.inc(len(result.calls) - result.handed_back)
        if result.resamples:
            counters.resamples.inc(result.resamples)
        if result.stopped_early:
            counters.early_stops.inc()

    def render(self) -> bytes:
        if SHARED_FOLDER not in os.environ:
            return generate_latest(self._registry)
        summed = CollectorRegistry()
        MultiProcessCollector(summed)  # type: ignore[no-untyped-call]
        return generate_latest(summed)

    def _new_counters(self, model: str) -> _ModelCounters:
        return _ModelCounters(
            tokens={kind: self._tokens.labels(model, kind) for kind in _TOKEN_KINDS},
            calls=self._calls.labels(model),
            resamples=self._resamples.labels(model),
            early_stops=self._early_stops.labels(model),
        )
