"""The threads that read and prepare requests: the short ones go first, and those whose client has left end.

Python runs one thread at a time, so six long renders side by side finish no sooner, and each slows the event loop. But
nobody knows beforehand which request is long. So each starts at once, and is ranked by what it has cost so far. At a
checkpoint, a long one waits for any that is cheaper by a level, or is as cheap and came first. Levels grow fourfold,
so requests of one size mostly finish one after the other.
"""

import asyncio
import itertools
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from toolwire.model.template.pacing import PACER

T = TypeVar("T")

SHORT = 0.05  # Seconds of processor time within which a job never waits for another.
LAPSE = 1.0  # Seconds after which a job that reaches no checkpoint is not waited for. It may be blocked by the waiter.
START_WAIT = 0.1  # Seconds for which a short job keeps its place among those that run at once.
_STARTED_AT_ONCE = 6  # More would only take turns from the event loop.
_MAX_THREADS = 1024  # Each is made when first needed. A job that waits at a checkpoint holds one.
# Rough costs of the steps that have no checkpoint.
_SECONDS_A_BODY_BYTE = 1e-7
_SECONDS_A_TOKENIZED_CHARACTER = 1e-6
_TOKENIZED_FREELY = 1_000_000  # Characters. Longer texts take hundreds of megabytes each, so they take turns.


class _Abandoned(BaseException):
    """Not an `Exception`, which a render would report as the template's fault."""


class _Ranking:
    """The long jobs. The condition guards them and their fields."""

    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.jobs: set[_Job] = set()


class _Job:
    """One function's run in a thread, and its `Pacer`."""

    def __init__(self, ranking: _Ranking, number: int) -> None:
        self._ranking = ranking
        self._number = number
        self._level = 0
        self._began = 0.0  # By its thread's clock.
        self._lapses_at = 0.0
        self._is_abandoned = False

    def run(self, function: Callable[[], T], expected: float) -> T:
        self._began = time.thread_time()
        reset = PACER.set(self)
        try:
            self.checkpoint(expected)
            return function()
        finally:
            PACER.reset(reset)
            self._step_out()

    def abandon(self) -> None:
        with self._ranking.changed:
            self._is_abandoned = True
            self._ranking.changed.notify_all()

    def checkpoint(self, expected: float = 0.0) -> None:
        """`expected` is how many seconds the work up to the next one may take."""
        cost = time.thread_time() - self._began + expected
        if cost > SHORT:
            self._wait_for_turn(int(math.log(cost / SHORT, 4)), expected)
        if self._is_abandoned:
            raise _Abandoned

    def before_tokenizing(self, characters: int) -> None:
        if characters > _TOKENIZED_FREELY:
            self.checkpoint(characters * _SECONDS_A_TOKENIZED_CHARACTER)
        elif self._is_abandoned:
            raise _Abandoned
        else:
            self._step_out()  # It runs on another core.

    def _wait_for_turn(self, level: int, expected: float) -> None:
        changed = self._ranking.changed
        with changed:
            self._ranking.jobs.add(self)
            if level > self._level:
                self._level = level
                changed.notify_all()
            self._lapses_at = math.inf
            while not self._is_abandoned and self._is_outranked():
                changed.wait(LAPSE)
            self._lapses_at = time.monotonic() + expected + LAPSE

    def _is_outranked(self) -> bool:
        now = time.monotonic()
        rank = (self._level, self._number)
        return any((other._level, other._number) < rank and now < other._lapses_at for other in self._ranking.jobs)

    def _step_out(self) -> None:
        if self in self._ranking.jobs:  # Only its own thread adds or removes it.
            with self._ranking.changed:
                self._ranking.jobs.remove(self)
                self._ranking.changed.notify_all()


class Scheduler:
    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(_MAX_THREADS, thread_name_prefix="toolwire-request")
        self._ranking = _Ranking()
        self._numbers = itertools.count()
        self._places = asyncio.Semaphore(_STARTED_AT_ONCE)

    async def run(self, function: Callable[[], T], body_size: int = 0) -> T:
        """If this is cancelled, the function ends at its next checkpoint. `body_size` is what it has to decode."""
        expected = body_size * _SECONDS_A_BODY_BYTE
        job = _Job(self._ranking, next(self._numbers))
        needs_place = expected <= SHORT  # Any other waits in the ranking.
        if needs_place:
            await self._places.acquire()
        result = asyncio.get_running_loop().run_in_executor(self._threads, job.run, function, expected)
        try:
            if needs_place:
                await self._hold_place(result)
            return await result
        except asyncio.CancelledError:
            result.cancel()
            job.abandon()
            raise

    async def _hold_place(self, result: asyncio.Future[T]) -> None:
        try:
            await asyncio.wait((result,), timeout=START_WAIT)
        finally:
            self._places.release()

    def close(self) -> None:
        self._threads.shutdown(wait=False)
