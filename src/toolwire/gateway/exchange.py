"""One HTTP reply: when its headers go out, what keeps it alive, and how it ends when something goes wrong."""

import asyncio
from collections.abc import Awaitable, Coroutine
from typing import Any

from starlette.requests import ClientDisconnect
from starlette.types import Receive, Send

from toolwire.gateway.apis.base import Api, dumps
from toolwire.gateway.failures import Failure
from toolwire.gateway.request import Json

HEADER_WAIT = 1.0  # Seconds for which a stream's headers wait for the engine, so that a refusal can be a status.
KEEP_ALIVE = 4.0  # A stream is never silent for twice as many seconds.

_STREAM_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"cache-control", b"no-cache"),
    (b"x-accel-buffering", b"no"),
]
_STATUS_HEADERS = {401: [(b"www-authenticate", b"Bearer")], 503: [(b"retry-after", b"1")]}


class Exchange:
    def __init__(self, protocol: type[Api], receive: Receive, send: Send, timeout: float) -> None:
        self._protocol = protocol
        self._receive = receive
        self._send = send
        self._timeout = timeout
        self._stream: Api | None = None
        self._opening = b""
        self._started = False
        self._quiet = True

    def will_stream(self, api: Api, opening: bytes) -> None:
        """The headers and `opening` go out with the first frames, or once the engine has kept us waiting."""
        self._stream, self._opening = api, opening

    def write(self, frames: bytes) -> Awaitable[None]:
        """Not a coroutine itself, which saves a layer on each token. It blocks while the client is behind."""
        self._quiet = False
        if self._started:
            return self._send({"type": "http.response.body", "body": frames, "more_body": True})
        return self._start(frames)

    async def end(self, frames: bytes) -> None:
        if not self._started:
            await self._start(b"")
        await self._send({"type": "http.response.body", "body": frames})

    async def reply(self, body: Json, status: int = 200) -> None:
        data = dumps(body)
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(data))]
        headers += _STATUS_HEADERS.get(status, ())
        await self._send({"type": "http.response.start", "status": status, "headers": headers})
        await self._send({"type": "http.response.body", "body": data})

    async def fail(self, failure: Failure) -> None:
        if self._stream and (self._started or self._stream.fails_in_stream(failure)):
            await self.end(self._stream.fail(failure))
        else:
            await self.reply(self._protocol.error(failure), failure.status)

    async def attend(self, work: Coroutine[Any, Any, None]) -> None:
        """Run `work` while the client is there. Raises `ClientDisconnect` if it leaves, or stops reading."""
        task = asyncio.create_task(work)
        # The body has been read, so the next message is the disconnect.
        gone = asyncio.ensure_future(self._receive())
        try:
            while True:
                wait = KEEP_ALIVE if self._started else HEADER_WAIT
                await asyncio.wait((task, gone), timeout=wait, return_when=asyncio.FIRST_COMPLETED)
                if task.done():
                    return task.result()
                if gone.done():
                    raise ClientDisconnect
                if self._stream and self._quiet:
                    await self._keep_alive(self._stream, task)
                self._quiet = True
        finally:
            gone.cancel()
            if not task.done():
                task.cancel()
                await asyncio.wait((task,))
            if not task.cancelled():
                task.exception()  # Otherwise asyncio logs a failure that there is no client left to tell.

    async def _keep_alive(self, api: Api, task: asyncio.Task[None]) -> None:
        try:
            async with asyncio.timeout(self._timeout):
                if self._started:
                    # Writing nothing waits for a client that is behind. Frames that were waiting too go first.
                    await self._send({"type": "http.response.body", "body": b"", "more_body": True})
                if self._quiet and not task.done():
                    await self.write(api.keep_alive())
        except TimeoutError:
            raise ClientDisconnect from None

    async def _start(self, frames: bytes) -> None:
        self._started = True
        await self._send({"type": "http.response.start", "status": 200, "headers": _STREAM_HEADERS})
        await self._send({"type": "http.response.body", "body": self._opening + frames, "more_body": True})
