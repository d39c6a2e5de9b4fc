"""A client's connection, which is closed when the client stalls.

uvicorn waits without limit for a request's headers, and for a client to read what was written. Closing a transport
waits for that too, and ASGI has no way to drop one, so the limits are set here.
"""

import asyncio
import re
import socket
import struct
from contextlib import suppress
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

HEADERS_WAIT = 30.0  # Seconds in which all of a request's headers must come, unless `timeout` is shorter.
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)
_OFFER_OF_HTTP2 = re.compile(rb"\r\nupgrade: *h2c *(?=\r\n|\Z)", re.IGNORECASE)


class Connection(HttpToolsProtocol):
    def __init__(self, *, timeout: float, **arguments: Any) -> None:
        """`timeout` is how long a client may go without reading. The rest is uvicorn's."""
        super().__init__(**arguments)
        self._timeout = timeout
        self._request_timer: asyncio.TimerHandle | None = None
        self._reading_timer: asyncio.TimerHandle | None = None
        self._is_in_body = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_request(min(HEADERS_WAIT, self._timeout))

    def data_received(self, data: bytes) -> None:
        """Java's client offers HTTP/2 on every request, and the parser would skip the body of one that does."""
        if not self._is_in_body:
            head, blank_line, rest = data.partition(b"\r\n\r\n")
            if b"h2c" in head:
                data = _OFFER_OF_HTTP2.sub(b"", head) + blank_line + rest
        super().data_received(data)

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._await_request(min(HEADERS_WAIT, self._timeout))

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        _cancel(self._request_timer)
        self._is_in_body = True

    def on_message_complete(self) -> None:
        super().on_message_complete()
        self._is_in_body = False

    def on_response_complete(self) -> None:
        super().on_response_complete()
        # uvicorn's own timer stops at any byte, such as one of a body that was refused.
        self._await_request(self.timeout_keep_alive)
        self._watch_reading()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._watch_reading()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._watch_reading()

    def connection_lost(self, exc: Exception | None) -> None:
        _cancel(self._request_timer)
        _cancel(self._reading_timer)
        super().connection_lost(exc)

    def _unsupported_upgrade_warning(self) -> None:
        """A WebSocket is refused on purpose, and uvicorn would advise installing a library for it."""
        if self._get_upgrade() != b"websocket":
            super()._unsupported_upgrade_warning()

    def _await_request(self, seconds: float) -> None:
        _cancel(self._request_timer)
        is_answering = self.cycle is not None and not self.cycle.response_complete
        if not is_answering and not self.transport.is_closing():
            self._request_timer = self.loop.call_later(seconds, self.transport.close)

    def _watch_reading(self) -> None:
        _cancel(self._reading_timer)
        if unsent := self.transport.get_write_buffer_size():
            self._reading_timer = self.loop.call_later(self._timeout, self._drop_if_stalled, unsent)

    def _drop_if_stalled(self, unsent_before: int) -> None:
        if self.transport.get_write_buffer_size() != unsent_before:
            self._watch_reading()
            return
        with suppress(OSError):  # Without this the kernel would go on offering what it holds.
            self.transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
        self.transport.abort()


def _cancel(timer: asyncio.TimerHandle | None) -> None:
    if timer is not None:
        timer.cancel()
