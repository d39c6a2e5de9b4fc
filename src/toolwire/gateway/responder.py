"""One HTTP response: when its headers go out, what keeps it alive, and how it ends when something goes wrong."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from typing import Any

from starlette.requests import ClientDisconnect
from starlette.types import Receive

from toolwire.gateway.apis.writing import Reply, encode_json
from toolwire.gateway.failures import Failure
from toolwire.gateway.tracing.channel import ClientChannel
from toolwire.json_text import Json

HEADER_WAIT = 1.0  # Seconds for which a stream's headers wait for the engine, so that a refusal can be a status.
KEEP_ALIVE = 4.0  # A stream is never silent for twice as many seconds.

_STREAM_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"cache-control", b"no-cache"),
    (b"x-accel-buffering", b"no"),
]


class Responder:
    """A write blocks while the client is behind. `Connection` drops one that stays so, which ends the write."""

    def __init__(self, receive: Receive, channel: ClientChannel, error_body: Callable[[Failure], Json]) -> None:
        self._receive = receive
        self._start = channel.send
        self._send = channel.send_body
        self._error_body = error_body
        self._streamed: Reply | None = None
        self._first_frames = b""
        self._headers_sent = False
        self._quiet = True  # Nothing was written since the last look. A flag costs a token less than a timer would.

    async def send_json(self, body: Json, status: int = 200, more_headers: Sequence[tuple[bytes, bytes]] = ()) -> None:
        data = encode_json(body)
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(data))]
        headers += more_headers
        await self._start({"type": "http.response.start", "status": status, "headers": headers})
        await self._send({"type": "http.response.body", "body": data})

    def begin_stream(self, reply: Reply, first_frames: bytes) -> None:
        """These frames and the headers go out with the next frames, or once the engine has kept us waiting."""
        self._streamed = reply
        self._first_frames = first_frames

    def send_frames(self, frames: bytes) -> Awaitable[None]:
        """Not a coroutine itself, which saves a layer on each token. It blocks while the client is behind."""
        self._quiet = False
        if self._headers_sent:
            return self._send({"type": "http.response.body", "body": frames, "more_body": True})
        return self._send_headers(frames)

    async def end_stream(self, frames: bytes) -> None:
        if not self._headers_sent:
            await self._send_headers(b"")
        await self._send({"type": "http.response.body", "body": frames})

    async def fail(self, failure: Failure) -> None:
        if self._streamed and (self._headers_sent or self._streamed.fails_in_stream(failure)):
            await self.end_stream(self._streamed.fail(failure))
        else:
            await self.send_json(self._error_body(failure), failure.status, _failure_headers(failure))

    def release(self) -> None:
        """A reply's sinks refer to this. That cycle would keep the request's text until a collection."""
        self._streamed = None

    async def while_connected(self, work: Coroutine[Any, Any, None]) -> None:
        """Run `work`. If the client leaves or is dropped, cancel it and raise `ClientDisconnect`."""
        task = asyncio.create_task(work)
        # The body has been read, so the next message is the disconnect.
        disconnect = asyncio.ensure_future(self._receive())
        try:
            await self._watch(task, disconnect)
        finally:
            disconnect.cancel()
            await _dispose(task)

    async def _watch(self, task: asyncio.Task[None], disconnect: asyncio.Future[Any]) -> None:
        while True:
            wait = KEEP_ALIVE if self._headers_sent else HEADER_WAIT
            await asyncio.wait((task, disconnect), timeout=wait, return_when=asyncio.FIRST_COMPLETED)
            if task.done():
                return task.result()
            if disconnect.done():
                raise ClientDisconnect
            if self._streamed and self._quiet:
                await self._keep_alive(self._streamed, task)
            self._quiet = True

    async def _keep_alive(self, reply: Reply, task: asyncio.Task[None]) -> None:
        if self._headers_sent:
            # Writing nothing waits for a client that is behind. Frames that were waiting too go first.
            await self._send({"type": "http.response.body", "body": b"", "more_body": True})
        if self._quiet and not task.done():
            await self.send_frames(reply.keep_alive())

    async def _send_headers(self, frames: bytes) -> None:
        self._headers_sent = True
        await self._start({"type": "http.response.start", "status": 200, "headers": _STREAM_HEADERS})
        await self._send({"type": "http.response.body", "body": self._first_frames + frames, "more_body": True})


def _failure_headers(failure: Failure) -> list[tuple[bytes, bytes]]:
    if failure.status == 401:
        return [(b"www-authenticate", b"Bearer")]
    return [(b"retry-after", failure.retry_after.encode())] if failure.retry_after else []


async def _dispose(task: asyncio.Task[None]) -> None:
    if not task.done():
        task.cancel()
        await asyncio.wait((task,))
    if not task.cancelled():
        task.exception()  # Otherwise asyncio logs a failure that there is no client left to tell.
