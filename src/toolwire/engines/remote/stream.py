"""The server-sent events in an upstream's reply. However the bytes arrive, the events and the errors are the same."""

import asyncio
from collections.abc import Awaitable, Iterable, Iterator
from contextlib import suppress
from time import monotonic
from typing import Self

import aiohttp

from toolwire.engines.errors import EngineError
from toolwire.engines.remote.client import UpstreamClient
from toolwire.engines.remote.failures import UpstreamErrors

MAX_EVENT_BYTES = 16 * 2**20
USAGE_WAIT = 2.0  # Seconds between an engine's last token and its usage.


class EventDecoder:
    """From bytes to the data of each event. Engines put an event's data on one line, so each line is one event."""

    __slots__ = ("_errors", "_unfinished", "ended")

    def __init__(self, errors: UpstreamErrors) -> None:
        self._errors = errors
        self._unfinished = bytearray()  # A line whose end has not come.
        self.ended = False

    def decode(self, data: bytes) -> Iterable[bytes]:
        """Empty data ends the stream. A fault is raised only when the events before it have been taken."""
        # Nearly every read is exactly one event.
        if data[:7] == b"data: {" and not self._unfinished:
            line, _, rest = data.partition(b"\n")
            if rest == b"\n" and len(line) <= MAX_EVENT_BYTES:
                return (line[6:],)
        return self._decode_lines(data)

    def _decode_lines(self, data: bytes) -> Iterator[bytes]:
        """Each byte is scanned once, however long its line."""
        self.ended = not data
        *finished, rest = (data or b"\n").split(b"\n")
        if self._unfinished and finished:
            finished[0] = bytes(self._unfinished) + finished[0]
            self._unfinished.clear()
        for line in filter(None, finished):
            if len(line) > MAX_EVENT_BYTES:
                raise _too_long()
            field, _, value = line.partition(b":")
            if field == b"error":
                raise self._errors.from_body(value)
            if field == b"data" and (event := value.strip()):
                if event == b"[DONE]":
                    self.ended = True
                    return
                yield event
        self._unfinished += rest
        if len(self._unfinished) > MAX_EVENT_BYTES:
            raise _too_long()


def _too_long() -> ValueError:
    return ValueError(f"it is longer than {MAX_EVENT_BYTES} bytes")


class WholeBodyDecoder(EventDecoder):
    """For a server that does not stream. Its body is one event."""

    def decode(self, data: bytes) -> Iterable[bytes]:
        self.ended = True
        return (data,)


class ReplyStream:
    """The bytes of one reply. Leaving its `with` hangs up, and turns a fault in reading into an `EngineError`."""

    def __init__(self, response: aiohttp.ClientResponse, client: UpstreamClient) -> None:
        self._response = response
        self._client = client
        is_whole = response.content_type == "application/json"
        self.decoder = WholeBodyDecoder(client.errors) if is_whole else EventDecoder(client.errors)
        self._read = response.read if is_whole else response.content.readany
        # The reader clears this after each read. While it is None, our own client is what holds things up.
        self.waiting_since: float | None = None

    def read(self) -> Awaitable[bytes]:
        """Not a coroutine itself, which saves a layer on each token."""
        self.waiting_since = monotonic()
        return self._read()

    async def read_after_finish(self) -> bytes:
        """Only the usage is at stake by now, so a broken or silent connection is just the end."""
        with suppress(aiohttp.ClientError, TimeoutError):
            async with asyncio.timeout(USAGE_WAIT):
                return await self.read()
        return b""

    def __enter__(self) -> Self:
        self._watch_for_silence()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        # A response that was read to its end has given its connection back. Any other hangs up, which aborts it.
        self._response.close()
        self._timer.cancel()
        if isinstance(error, aiohttp.ClientError | TimeoutError):
            raise self._client.errors.from_connection(error, self._client.timeout) from None
        if isinstance(error, ValueError | RecursionError):
            raise EngineError(f"The upstream at {self._client.url} sent a broken event ({error}).") from None

    def _watch_for_silence(self) -> None:
        """One timer for the whole reply, where aiohttp's own would be set anew for each token."""
        waited = 0 if self.waiting_since is None else monotonic() - self.waiting_since
        if waited < self._client.timeout:
            self._timer = asyncio.get_running_loop().call_later(self._client.timeout - waited, self._watch_for_silence)
        else:
            self._response.content.set_exception(TimeoutError())
