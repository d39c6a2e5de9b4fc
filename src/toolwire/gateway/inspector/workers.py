"""Asking the gateway's other processes. A connection carries one question and its answer, each up to its end."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path

from toolwire.errors import InputError
from toolwire.gateway.failures import Failure, FailureCode

Answering = Callable[[bytes], Awaitable[bytes]]  # An empty answer says that this worker has none.

_ANSWER_WAIT = 30.0  # Seconds.
_NAME = "inspect-{}.sock"


class Workers:
    def __init__(self, folder: str | None, answer: Answering) -> None:
        """Only the gateway's user may enter the folder. It is None if there is one process."""
        self._own = Path(folder, _NAME.format(os.getpid())) if folder else None
        self._answer = answer

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        if self._own is None:
            yield
            return
        with closing(await asyncio.start_unix_server(self._serve, self._own)):
            yield

    async def ask_all(self, question: bytes) -> list[bytes]:
        """The answers that are not empty, this process's among them."""
        sockets = self._own.parent.glob(_NAME.format("*")) if self._own else ()
        asked = [_ask(path, question) for path in sockets if path != self._own]
        return list(filter(None, await asyncio.gather(self._answer(question), *asked)))

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(ConnectionError):  # The worker that asked has given up.
            writer.write(await self._answer(await reader.read()))
            await writer.drain()


async def _ask(path: Path, question: bytes) -> bytes:
    try:
        async with asyncio.timeout(_ANSWER_WAIT):
            reader, writer = await asyncio.open_unix_connection(path)
            with closing(writer):
                writer.write(question)
                writer.write_eof()
                return await reader.read()
    except TimeoutError:
        raise Failure(FailureCode.NOT_READY, "One of the gateway's workers did not answer.") from None
    except (ConnectionError, FileNotFoundError):  # It has died, and its requests with it.
        return b""


def check_folder(folder: str) -> None:
    """Raises an `InputError` if workers could not listen there."""
    path = Path(folder, _NAME.format(2**31))
    try:
        with socket.socket(socket.AF_UNIX) as trial:
            trial.bind(str(path))
    except (AttributeError, OSError) as cause:
        advice = "Set $TMPDIR to a folder with a short path, or leave --workers out."
        raise InputError(f"--inspect with --workers needs a Unix socket in {folder}: {cause}. {advice}") from None
    path.unlink()
