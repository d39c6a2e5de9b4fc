"""Prometheus metrics. They are counted once a request or a choice, never once a token."""

import os
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from toolwire.generation.result import GenerationResult

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"  # The variable that tells workers where to keep their counts.
_SECONDS = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600)


class Metrics:
    def __init__(self) -> None:
        own = CollectorRegistry()
        self._registry = own
        requests = Counter("toolwire_requests", "Requests by how they ended.", ["api", "outcome"], registry=own)
        seconds = Histogram(
            "toolwire_request_seconds", "From a request to its last byte.", ["api"], buckets=_SECONDS, registry=own
        )
        # Finding a metric by its labels costs more than counting it.
        self._requests = cache(requests.labels)
        self._seconds = cache(seconds.labels)
        self.running = Gauge(
            "toolwire_running_requests", "Requests in hand.", multiprocess_mode="livesum", registry=own
        )
        tokens = Counter("toolwire_tokens", "Tokens by kind.", ["kind"], registry=own)
        self._tokens = {kind: tokens.labels(kind) for kind in ("prompt", "cached", "completion", "reasoning")}
        self._calls = Counter("toolwire_tool_calls", "Complete tool calls.", registry=own)
        self._problems = Counter("toolwire_problems", "Repairs and losses.", ["code"], registry=own)
        self._resamples = Counter("toolwire_resamples", "Calls that were generated again.", registry=own)
        self._early_stops = Counter(
            "toolwire_early_stops", "Generations ended because the turn was over.", registry=own
        )

    def count_request(self, api: str, outcome: str, seconds: float) -> None:
        self._requests(api, outcome).inc()
        self._seconds(api).observe(seconds)

    def count_choice(self, result: GenerationResult) -> None:
        for kind, counter in self._tokens.items():
            if (count := getattr(result.usage, kind)) > 0:  # An upstream may tell any number.
                counter.inc(count)
        for problem in result.problems:
            self._problems.labels(problem.code).inc()
        self._calls.inc(len(result.calls) - result.handed_back)
        if result.resamples:
            self._resamples.inc(result.resamples)
        if result.stopped_early:
            self._early_stops.inc()

    def render(self) -> bytes:
        if SHARED_FOLDER not in os.environ:
            return generate_latest(self._registry)
        summed = CollectorRegistry()
        MultiProcessCollector(summed)  # type: ignore[no-untyped-call]
        return generate_latest(summed)
