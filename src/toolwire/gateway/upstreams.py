"""What one upstream lists, kept up to date.

An upstream that answers is asked again only on behalf of a request, so an idle gateway sends it nothing. One that does
not is asked in the background until it does, and no request waits for that. Its last list stands meanwhile.
"""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import suppress

from toolwire.engines.errors import EngineError
from toolwire.engines.options import EngineOptions
from toolwire.engines.remote.client import UpstreamClient
from toolwire.engines.remote.discovery import ServerInfo, discover, is_unchanged
from toolwire.errors import ToolwireError
from toolwire.gateway.failures import as_failure, log

RETRY_WAIT = 0.5  # Seconds between tries to reach an upstream that is not up,
REFUSED_WAIT = 5.0  # and one that is up but cannot be used.
LIST_WAIT = 2.0  # Seconds after which requests go on without a new list.


class UpstreamWatch:
    """`changed` is called when `server` is new. With no upstream in the options, it is always up and lists nothing."""

    def __init__(self, options: EngineOptions, changed: Callable[[], None]) -> None:
        self.options = options
        self.server = None if options.upstream else ServerInfo()  # None until it has answered once.
        self.error: ToolwireError | None = None  # From the latest try.
        self._changed = changed
        self._client = (
            UpstreamClient(options.upstream, options.upstream_key, options.timeout) if options.upstream else None
        )
        self._asking: asyncio.Task[None] | None = None
        self._asked_at = -math.inf
        self._answered = asyncio.Event()

    @property
    def is_up(self) -> bool:
        is_overdue = not self._answered.is_set() and time.monotonic() - self._asked_at >= LIST_WAIT
        return self.error is None and not is_overdue

    def is_due(self, max_age: float) -> bool:
        """Whether `refresh` has anything to do or to wait for. Any thread may ask."""
        if self._client is None or self.error is not None:
            return False
        return not self._answered.is_set() or time.monotonic() - self._asked_at >= max_age

    def ask(self) -> None:
        if self._client and (self._asking is None or self._asking.done()):
            self._asked_at = time.monotonic()
            self._answered.clear()
            self._asking = asyncio.create_task(self._ask_until_answered(self._client))

    async def refresh(self) -> None:
        """Only the first answer is waited for in full, since nothing is known without it."""
        if self._client is None:
            return
        self.ask()
        wait = None if self.server is None else self._asked_at + LIST_WAIT - time.monotonic()
        with suppress(TimeoutError):
            async with asyncio.timeout(wait):
                await self._answered.wait()

    @property
    def is_usable(self) -> bool:
        """It has answered, and has not been refused since. It may be down."""
        return self.server is not None and (self.error is None or isinstance(self.error, EngineError))

    async def is_healthy(self) -> bool:
        try:
            if self._client:
                await self._client.check_ready()
        except EngineError:
            return False
        return True

    async def close(self) -> None:
        if self._asking:
            self._asking.cancel()
            await asyncio.wait((self._asking,))
        if self._client:
            await self._client.close()

    async def _ask_until_answered(self, client: UpstreamClient) -> None:
        while True:
            try:
                await self._list(client)
                return
            except Exception as cause:
                error = cause if isinstance(cause, ToolwireError) else as_failure(cause)
                if str(error) != str(self.error):
                    log.info("Waiting for the upstream: %r", str(error))
                self.error = error
            finally:
                self._answered.set()
            await asyncio.sleep(retry_wait(error))

    async def _list(self, client: UpstreamClient) -> None:
        # One that was away may have come back as anything.
        if self.server and self.error is None and await is_unchanged(client, self.server):
            return
        has_listed = self.server is not None and bool(self.server.entries)
        server = await discover(client, self.options.engine, has_listed=has_listed)
        if self.error or self.server is None or _names(server) != _names(self.server):
            log.info("The upstream at %s lists %r", client.url, _names(server))
        self.server = server
        self.error = None
        self._changed()


def retry_wait(error: ToolwireError) -> float:
    return RETRY_WAIT if isinstance(error, EngineError) else REFUSED_WAIT


def _names(server: ServerInfo) -> list[str]:
    return [listed.name for listed in server.models]
