"""The models that the gateway serves: which one a request gets, and whether any can be served."""

import asyncio
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from toolwire.engines.connect import Backend, check_options
from toolwire.errors import ToolwireError
from toolwire.gateway.contexts import ExpectedContexts
from toolwire.gateway.failures import Failure, FailureCode, as_failure, log
from toolwire.gateway.metrics import NO_MODEL
from toolwire.gateway.pool import BackendPool, Lease
from toolwire.gateway.roster import FirstModel, Roster, ServedModel
from toolwire.gateway.settings import Settings
from toolwire.gateway.start import Start
from toolwire.gateway.upstreams import UpstreamWatch

LIST_AGE = 5.0  # Seconds for which an upstream's list is taken to be true.
_NAMES_KEPT = 256  # Of those that clients have asked for and no upstream lists.


class ServedModels:
    """It waits for its upstreams without limit. `refuse` is told if the options can never work."""

    def __init__(self, settings: Settings, refuse: Callable[[ToolwireError], None]) -> None:
        self._settings = settings
        self._refuse = refuse
        self._pool = BackendPool(settings.max_loaded_models)
        self._watches: list[UpstreamWatch] = []
        self._first: FirstModel | None = None
        self._roster = Roster([], None, {})
        self._start = Start(settings)
        self._unlisted: OrderedDict[str, None] = OrderedDict()
        self._expected_contexts = ExpectedContexts()

    @property
    def is_starting(self) -> bool:
        return not self._start.is_over

    @property
    def first_name(self) -> str:
        return self._roster.first.name if self._roster.first else NO_MODEL

    @asynccontextmanager
    async def lifespan(self, app: object) -> AsyncIterator[None]:
        starting = asyncio.create_task(self._run_start())
        try:
            yield
        finally:
            starting.cancel()
            await asyncio.wait((starting,))
            for watch in self._watches:
                await watch.close()
            await self._pool.close()

    def check_ready(self) -> None:
        if self._first is None and len(self._watches) < 2:
            raise self._not_ready()

    def peek(self, name: str | None) -> tuple[ServedModel | None, Backend | None]:
        """What `find` and `lease` would give, if they would give it at once. Any thread may call this."""
        served = self._roster.named(name) or self._roster.first
        if served is None or self._to_ask(name):
            return served, None
        return served, self._pool.peek(served.replicas[0].key)

    async def find(self, name: str | None) -> ServedModel:
        """The model of this name, or else the first."""
        if watches := self._to_ask(name):
            await asyncio.gather(*(watch.refresh() for watch in watches))
            if name and self._roster.named(name) is None:
                self._unlisted[name] = None
                if len(self._unlisted) > _NAMES_KEPT:
                    self._unlisted.popitem(last=False)
        served = self._roster.named(name) or self._roster.first
        if served is None:  # Another upstream's model must not answer for one that may only be late.
            raise self._not_ready()
        return served

    async def lease(self, served: ServedModel) -> Lease:
        """From the first upstream that is up and can serve it. Enter it at once."""
        *preferred, last = [replica for replica in served.replicas if replica.watch.is_up] or served.replicas[:1]
        for replica in preferred:
            with suppress(Failure):
                return await self._pool.lease(replica.key, replica.offer)
        return await self._pool.lease(last.key, last.offer)

    async def all(self) -> list[ServedModel]:
        await asyncio.gather(*(watch.refresh() for watch in self._watches if watch.is_due(0)))
        if not self._roster.models:
            raise self._not_ready()
        return self._roster.models

    def in_metrics(self) -> list[ServedModel]:
        """Those that are loaded, and the head of the list in any case, so that a query always finds a series."""
        head, others = self._roster.models[:1], self._roster.models[1:]
        return head + [served for served in others if any(self._pool.peek(each.key) for each in served.replicas)]

    async def context_length(self, served: ServedModel) -> int | None:
        """It opens no model."""
        replica = served.replicas[0]
        return self._pool.context_length(replica.key) or await self._expected_contexts.of(replica.offer)

    async def is_healthy(self) -> bool:
        """As soon as one upstream is."""
        checks = [asyncio.create_task(self._can_serve(watch)) for watch in self._watches]
        try:
            for check in asyncio.as_completed(checks):
                if await check:
                    return True
            return False
        finally:
            for task in checks:
                task.cancel()

    def _to_ask(self, name: str | None) -> list[UpstreamWatch]:
        """The upstreams whose answer may change which model this name gets."""
        if served := self._roster.named(name):
            # Asking is also how we learn that one of several is down.
            max_age = LIST_AGE if len(served.replicas) == 1 else 0
            return [replica.watch for replica in served.replicas if replica.watch.is_due(max_age)]
        is_new = bool(name) and name not in self._unlisted
        has_replicas = self._roster.first is not None and len(self._roster.first.replicas) > 1
        return [watch for watch in self._watches if watch.is_due(0 if is_new or has_replicas else LIST_AGE)]

    def _not_ready(self) -> Failure:
        reason = self._start.waiting_for if self._first is None else "The first upstream lists no model."
        return Failure(FailureCode.NOT_READY, f"The gateway is not ready. {reason}")

    async def _can_serve(self, watch: UpstreamWatch) -> bool:
        if not watch.is_usable:
            return False
        replicas = [replica for replica in self._roster.replicas() if replica.watch is watch]
        for replica in replicas:
            if lease := self._pool.lease_if_open(replica.key):
                with lease as backend:
                    return await backend.engine.healthy()
        if any(not self._pool.was_refused(replica.key) for replica in replicas):
            return await watch.is_healthy()
        # No request comes to a gateway that is not ready, so the new try has to be made here.
        if watch.is_due(LIST_AGE):
            await watch.refresh()
        for replica in replicas:
            with suppress(Failure):
                await self._pool.lease(replica.key, replica.offer)
                return True
        return False

    def _rebuild(self) -> None:
        self._roster = Roster(self._watches, self._first, self._settings.model_sources)
        self._pool.keep_only(replica.key for replica in self._roster.replicas())
        if self._first and all(watch.server for watch in self._watches):
            for name in self._settings.model_sources:
                if self._roster.named(name) is None:
                    log.warning("--model gives the files of %r, but no upstream lists that name", name)

    async def _run_start(self) -> None:
        try:
            for options in dict.fromkeys(self._settings.engines):
                check_options(options)
                self._watches.append(UpstreamWatch(options, self._rebuild))
            for watch in self._watches:
                watch.ask()
            settled = await self._start.settle_first(self._watches)
        except Exception as error:
            self._refuse(error if isinstance(error, ToolwireError) else as_failure(error))
            return
        self._first = settled.first
        self._rebuild()
        if settled.backend:
            self._pool.adopt(settled.offer, settled.backend)
