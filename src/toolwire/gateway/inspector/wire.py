"""The bytes that a client was sent."""

from collections.abc import Awaitable

from starlette.types import Message as AsgiMessage
from starlette.types import Send

KEPT_AT_EACH_END = 2**19  # Bytes of a long reply. A stream has about 200 for each token.
_MAX_HELD = 3 * KEPT_AT_EACH_END


class WireTap:
    def __init__(self, send: Send) -> None:
        self._send = send
        self._held = bytearray()
        self._left_out = 0

    def send(self, message: AsgiMessage) -> Awaitable[None]:
        """This runs once a token."""
        held = self._held
        held += message.get("body", b"")
        if len(held) > _MAX_HELD:
            self._left_out += len(held) - 2 * KEPT_AT_EACH_END
            del held[KEPT_AT_EACH_END:-KEPT_AT_EACH_END]
        return self._send(message)

    def sent(self) -> bytes:
        if not self._left_out:
            return bytes(self._held)
        gap = f"\n\n[The inspector did not keep {self._left_out:,} bytes here.]\n\n".encode()
        return b"".join([self._held[:KEPT_AT_EACH_END], gap, self._held[KEPT_AT_EACH_END:]])
