"""Two sides that are compared closely enough to see one percent.

A shared machine's speed changes from second to second, and from core to core. So the two sides do the same work at once
on one core, where the scheduler alternates them every few milliseconds, and their CPU times are compared. A process is
also a little faster or slower for its whole life, by where its memory lies. So each round starts new ones, and the
rounds' spread gives the error.
"""

import asyncio
import json
import math
import os
import random
import statistics
from contextlib import contextmanager
from typing import NamedTuple

import aiohttp

from benchmarks import gateway

STREAMS = 8  # For each side.
PAUSE = 0.005  # Seconds between a stream's tokens.
# By the number of rounds, the standard errors that a 95% interval reaches to each side. It falls little after these.
STUDENTS_T = {2: 12.7, 3: 4.3, 4: 3.2, 5: 2.8, 6: 2.6, 7: 2.4, 8: 2.4}


class Ask(NamedTuple):
    path: str
    body: dict | bytes
    expected: bytes  # What a right reply holds.


class Pair(NamedTuple):
    """The same thing for the side that is measured, and for the one that it is measured against."""

    ours: object
    theirs: object

    def map(self, function):
        return Pair(function(self.ours), function(self.theirs))


@contextmanager
def shared_core():
    """Processes that are started inside stay on the last core."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def in_any_order(sides):
    """The side that is woken first has the core to itself for a moment."""
    return random.sample(sides, k=2)


class PairClient:
    def __init__(self, upstream, gateways):
        self._upstream = upstream
        self._gateways = gateways

    async def open(self):
        self._session = aiohttp.ClientSession()

    async def close(self):
        await self._session.close()

    async def script(self, pieces, pause):
        await self._session.post(f"{self._upstream}/script", json={"pieces": pieces, "pause": pause})

    async def post(self, server, ask, delay=0):
        await asyncio.sleep(delay)
        data = ask.body if isinstance(ask.body, bytes) else json.dumps(ask.body)
        async with self._session.post(server.url + ask.path, data=data) as response:
            reply = await response.read()
        if response.status != 200 or ask.expected not in reply:
            raise SystemExit(f"A reply from {ask.path} lacks {ask.expected!r}: {reply[-400:]!r}")
        return reply

    async def get(self, server, path):
        async with self._session.get(server.url + path, raise_for_status=True) as response:
            return await response.read()

    async def cpu_for(self, ask, copies=1):
        """Each side's CPU seconds for this many requests at once, whose tokens are spread evenly over one pause."""
        servers = in_any_order(self._gateways) * copies
        before = self._gateways.map(gateway.cpu_seconds)
        step = PAUSE / (2 * STREAMS)
        await asyncio.gather(*(self.post(server, ask, step * number) for number, server in enumerate(servers)))
        after = self._gateways.map(gateway.cpu_seconds)
        return Pair(after.ours - before.ours, after.theirs - before.theirs)


def ratio_text(*measurements):
    """The geometric mean of all their rounds, with the error that the rounds' spread gives."""
    logs = [
        statistics.fmean(math.log(each["ratio"]) for each in same_round)
        for same_round in zip(*measurements, strict=True)
    ]
    ratio = math.exp(statistics.fmean(logs))
    standard_error = statistics.stdev(logs) / math.sqrt(len(logs))
    return f"{ratio:.3f} ± {ratio * standard_error * STUDENTS_T.get(len(logs), 2.3):.3f}"


def duration_text(rounds, side):
    seconds = statistics.median(each[side] for each in rounds)
    return f"{seconds * 1e6:.0f} µs" if seconds < 1e-3 else f"{seconds * 1e3:.1f} ms"
