"""The backends that are in memory. Each is opened when first needed, and the longest unused model makes room.

What takes memory is a `Model` with its tokenizer, so the limit counts those. A model's adapters and other names have an
engine each, and share its place. A model leaves only while no request holds it, so the limit is never passed.
"""

import asyncio
import gc
import time
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass

from toolwire.engines.connect import Backend, open_offer
from toolwire.engines.errors import EngineError
from toolwire.engines.offers import ModelKey, Offer
from toolwire.errors import ToolwireError
from toolwire.gateway.failures import Failure, FailureCode, as_failure, log
from toolwire.model.model import Model

REOPEN_WAIT = 5.0  # Seconds for which a model that could not be opened gives the same error, with no new try.
RECONNECT_WAIT = 0.5  # The same, if the upstream was down or loading.
ROOM_WAIT = 60.0  # Seconds for which a request waits while every model in memory is in use.

BackendKey = tuple[ModelKey, str]


def backend_key(offer: Offer) -> BackendKey:
    return offer.model_key, offer.listed.card.id


@dataclass(frozen=True, slots=True)
class _Refusal:
    """Not the error itself, whose traceback would keep the model in memory."""

    code: FailureCode
    message: str
    until: float


class Lease:
    """A backend, which stays open for as long as any `with` block holds it."""

    def __init__(self, model_key: ModelKey, freed: asyncio.Event) -> None:
        self.model_key = model_key
        self.backend: Backend | None = None
        self.opening: asyncio.Task[None] | None = None
        self.holders = 0
        self._freed = freed

    @property
    def is_idle(self) -> bool:
        return self.holders == 0 and self.backend is not None

    def __enter__(self) -> Backend:
        assert self.backend is not None
        self.holders += 1
        return self.backend

    def __exit__(self, *_: object) -> None:
        self.release()

    def release(self) -> None:
        self.holders -= 1
        if self.holders == 0:
            self._freed.set()


class BackendPool:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._leases: OrderedDict[BackendKey, Lease] = OrderedDict()  # The longest unused comes first.
        self._refusals: dict[BackendKey, _Refusal] = {}
        self._contexts: dict[BackendKey, int | None] = {}
        self._freed = asyncio.Event()
        self._closing: set[asyncio.Task[None]] = set()

    def peek(self, key: BackendKey) -> Backend | None:
        """Any thread may call this, but nothing keeps the backend open."""
        lease = self._leases.get(key)
        return lease.backend if lease else None

    def lease_if_open(self, key: BackendKey) -> Lease | None:
        """This does not count as a use."""
        return self._leases[key] if self.peek(key) else None

    def context_length(self, key: BackendKey) -> int | None:
        """As the engine has it, or had it last."""
        backend = self.peek(key)
        return backend.engine.context_length if backend else self._contexts.get(key)

    def was_refused(self, key: BackendKey) -> bool:
        return key in self._refusals

    async def lease(self, key: BackendKey, offer: Offer) -> Lease:
        """Enter it at once. Raises a `Failure` if the model cannot be opened."""
        lease = self._leases.get(key) or await self._begin_opening(key, offer)
        self._leases.move_to_end(key)
        if lease.backend is None and lease.opening is not None:
            lease.holders += 1
            try:
                await asyncio.wait((lease.opening,))  # A client that leaves does not cancel it for the others.
            finally:
                lease.release()
        if lease.backend is None:
            refusal = self._refusals.get(key) or _refusal(offer, EngineError("It is no longer listed."))
            raise Failure(refusal.code, refusal.message)
        return lease

    def adopt(self, offer: Offer, backend: Backend) -> None:
        """Takes over one that was opened elsewhere."""
        key = backend_key(offer)
        lease = self._leases[key] = Lease(offer.model_key, self._freed)
        self._opened(key, lease, backend)
        if len(self._in_memory()) > self._limit:
            self._evict_one()

    def keep_only(self, keys: Iterable[BackendKey]) -> None:
        """Forgets what the upstreams no longer list. What is in use goes next time, or when it has to make room."""
        kept = set(keys)
        self._drop([key for key, lease in self._leases.items() if key not in kept and lease.is_idle])
        self._refusals = {key: refusal for key, refusal in self._refusals.items() if key in kept}
        self._contexts = {key: length for key, length in self._contexts.items() if key in kept}

    async def close(self) -> None:
        openings = [lease.opening for lease in self._leases.values() if lease.opening]
        for opening in openings:
            opening.cancel()
        await asyncio.gather(*openings, return_exceptions=True)
        self._drop(list(self._leases))
        await asyncio.gather(*self._closing)

    async def _begin_opening(self, key: BackendKey, offer: Offer) -> Lease:
        if (refusal := self._refusals.get(key)) and time.monotonic() < refusal.until:
            raise Failure(refusal.code, refusal.message)
        await self._wait_for_room(offer.model_key)
        if key not in self._leases:  # Or another request began it while this one waited.
            sibling = next((lease for lease in self._leases.values() if lease.model_key == offer.model_key), None)
            lease = self._leases[key] = Lease(offer.model_key, self._freed)
            lease.opening = asyncio.create_task(self._open(key, lease, offer, sibling))
        return self._leases[key]

    async def _wait_for_room(self, model_key: ModelKey) -> None:
        try:
            async with asyncio.timeout(ROOM_WAIT):
                while len(self._in_memory() | {model_key}) > self._limit:
                    if not self._evict_one():
                        self._freed.clear()
                        await self._freed.wait()
        except TimeoutError:
            message = f"All {self._limit} models in memory are in use. Try again, or raise --max-loaded-models."
            raise Failure(FailureCode.NOT_READY, message) from None

    def _in_memory(self) -> set[ModelKey]:
        return {lease.model_key for lease in self._leases.values()}

    def _evict_one(self) -> bool:
        busy = {lease.model_key for lease in self._leases.values() if not lease.is_idle}
        last_used = {lease.model_key: place for place, lease in enumerate(self._leases.values())}
        idle = [model_key for model_key in last_used if model_key not in busy]
        if not idle:
            return False
        oldest = min(idle, key=last_used.__getitem__)
        self._drop([key for key, lease in self._leases.items() if lease.model_key == oldest])
        return True

    def _drop(self, keys: list[BackendKey]) -> None:
        for key in keys:
            lease = self._leases.pop(key)
            if lease.backend:
                self._contexts[key] = lease.backend.engine.context_length
                closing = asyncio.create_task(lease.backend.engine.close())
                self._closing.add(closing)
                closing.add_done_callback(self._closing.discard)
            lease.backend = None
            self._freed.set()

    async def _open(self, key: BackendKey, lease: Lease, offer: Offer, sibling: Lease | None) -> None:
        try:
            model = await _model_of(sibling)
            if model is None:
                await self._free_memory()
            backend = await open_offer(offer, model)
        except Exception as error:
            refusal = _refusal(offer, error)
            if key not in self._refusals or self._refusals[key].message != refusal.message:
                log.warning("A model cannot be served: %r", refusal.message)
            self._refusals[key] = refusal
            self._drop([key])
        else:
            self._opened(key, lease, backend)

    async def _free_memory(self) -> None:
        """A model that has left is held by its cycles, and the collector does not know how much it weighs."""
        if self._closing:
            await asyncio.wait(self._closing)
            await asyncio.sleep(0)  # The tasks that closed its engines still have to let go of them.
            gc.collect()

    def _opened(self, key: BackendKey, lease: Lease, backend: Backend) -> None:
        lease.backend = backend
        lease.opening = None
        self._refusals.pop(key, None)
        self._freed.set()
        log.info(
            "Serving %r in the format %s, on the engine %s", key[1], backend.model.format.name, backend.engine.name
        )


async def _model_of(sibling: Lease | None) -> Model | None:
    if sibling and sibling.opening:
        await asyncio.wait((sibling.opening,))
    return sibling.backend.model if sibling and sibling.backend else None


def _refusal(offer: Offer, error: Exception) -> _Refusal:
    """Whatever the cause, it is not the client's request."""
    reason = str(error) if isinstance(error, ToolwireError) else as_failure(error).message
    message = f"The model {offer.listed.name} is not available. {reason}"
    if isinstance(error, EngineError):
        return _Refusal(FailureCode.UPSTREAM_ERROR, message, time.monotonic() + RECONNECT_WAIT)
    return _Refusal(FailureCode.NOT_READY, message, time.monotonic() + REOPEN_WAIT)
