"""The running and the recent requests of one process. Only the event loop uses it."""

from collections import OrderedDict, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from starlette.types import Scope, Send

from toolwire.gateway.inspector.capture import Capture, capture
from toolwire.gateway.inspector.listing import Listing, listing_of
from toolwire.gateway.inspector.wire import WireTap
from toolwire.gateway.tracing.summary import RequestSummary, summarize
from toolwire.gateway.tracing.trace import RequestTrace

MAX_REQUESTS = 1000
MAX_BODILESS = 100  # Of those. A client with a wrong key or a wrong address can send thousands.
_MAX_USER_AGENT = 200  # Bytes. It is the one header that is kept.


class _Running(NamedTuple):
    trace: RequestTrace
    user_agent: str
    tap: WireTap

    def capture(self, summary: RequestSummary) -> Capture:
        return capture(self.trace, summary, self.user_agent, self.tap.sent())

    def listing(self) -> Listing:
        return listing_of(self.trace, summarize(self.trace), self.trace.results())


class _Kept(NamedTuple):
    capture: Capture
    size: int


class Journal:
    """The request that ended first makes room, so one may leave part of its text to any that ended later."""

    def __init__(self, capacity: int) -> None:
        self.size = 0  # In bytes, like the capacity.
        self._capacity = capacity
        self._running: dict[str, _Running] = {}
        self._kept: OrderedDict[str, _Kept] = OrderedDict()
        self._bodiless: deque[str] = deque()  # Some may have gone already.
        self._latest: dict[int, str] = {}  # The id of each conversation's latest request, by its last fingerprint.

    def begin(self, trace: RequestTrace, scope: Scope, send: Send) -> Send:
        """The request must be answered through what this gives."""
        user_agent = next((value for name, value in scope["headers"] if name == b"user-agent"), b"")
        tap = WireTap(send)
        self._running[trace.id] = _Running(trace, user_agent[:_MAX_USER_AGENT].decode("latin-1"), tap)
        return tap.send

    def end(self, summary: RequestSummary) -> None:
        captured = self._running.pop(summary.id).capture(summary)
        if not captured.body:
            self._count_bodiless(summary.id)
        size = captured.size
        if size > self._capacity // 2:  # It would push out most of the others.
            captured = captured.without_text()
            size = captured.size
        self._kept[summary.id] = _Kept(captured, size)
        self.size += size
        if captured.prepared and (tail := captured.prepared.tail):
            self._shrink_earlier(captured, tail)
            self._latest[tail[0]] = summary.id
        while self.size > self._capacity or len(self._kept) > MAX_REQUESTS:
            self._remove(next(iter(self._kept)))

    def _shrink_earlier(self, later: Capture, tail: Sequence[int]) -> None:
        """A wrong guess at which request that is would only save less."""
        fingerprint = next(filter(self._latest.__contains__, tail), None)
        if fingerprint is not None:
            id = self._latest.pop(fingerprint)
            earlier, size = self._kept[id]
            earlier.share_start(later)
            self._kept[id] = _Kept(earlier, earlier.size)
            self.size += self._kept[id].size - size

    def _remove(self, id: str) -> None:
        captured, size = self._kept.pop(id)
        self.size -= size
        if captured.prepared and (tail := captured.prepared.tail) and self._latest.get(tail[0]) == id:
            del self._latest[tail[0]]

    def _count_bodiless(self, id: str) -> None:
        self._bodiless.append(id)
        if len(self._bodiless) > MAX_BODILESS and (oldest := self._bodiless.popleft()) in self._kept:
            self._remove(oldest)

    def find(self, id: str) -> Capture | None:
        if running := self._running.get(id):
            return running.capture(summarize(running.trace))
        return self._kept[id].capture if id in self._kept else None

    def ids(self) -> list[str]:
        return [*self._kept, *self._running]

    def finished(self) -> Iterator[Capture]:
        """The latest first."""
        return (kept.capture for kept in reversed(self._kept.values()))

    def changed_since(self, moment: float) -> list[Listing]:
        ended = [captured.listing for captured in self.finished() if (captured.ended or 0) >= moment]
        return ended + [running.listing() for running in self._running.values()]
