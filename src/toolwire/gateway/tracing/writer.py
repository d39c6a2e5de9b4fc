"""Writing the log from a thread.

A write to a pipe that nobody reads, or to a paused terminal, blocks. With a line for each request that would soon stop
the event loop. The standard library's `QueueListener` would only move the wait to the exit, and wakes for every line.
"""

import logging
import os
import threading
import time
from collections import deque
from contextlib import suppress
from typing import Any

from toolwire.gateway.tracing.lines import JsonFormatter

MAX_WAITING = 10_000  # Lines. Any more are dropped, and counted.
_PAUSE = 0.1  # Seconds between two batches.
_FLUSH_WAIT = 1.0  # Seconds.
_ATOMIC_WRITE = 4096  # Bytes.
_STDERR = 2


class BackgroundHandler(logging.Handler):
    """It bypasses `sys.stderr`, whose lock a blocked thread would keep from everyone."""

    def __init__(self, descriptor: int = _STDERR) -> None:
        super().__init__()
        self._descriptor = descriptor
        self._waiting: deque[logging.LogRecord] = deque()
        self._dropped = 0
        self._has_work = threading.Event()
        threading.Thread(target=self._run, name="toolwire-log", daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        if len(self._waiting) >= MAX_WAITING:
            self._dropped += 1
            return
        self._queue_count_of_dropped()
        self._waiting.append(record)
        if not self._has_work.is_set():
            self._has_work.set()

    def flush(self) -> None:
        """It gives up on a reader that is not reading."""
        self._queue_count_of_dropped()
        self._has_work.set()
        deadline = time.monotonic() + _FLUSH_WAIT
        while self._waiting and time.monotonic() < deadline:
            time.sleep(0.01)

    def _queue_count_of_dropped(self) -> None:
        if self._dropped:
            message = f"{self._dropped} lines of the log were dropped, since it was not being read"
            self._waiting.append(logging.LogRecord("toolwire", logging.WARNING, "", 0, message, None, None))
            self._dropped = 0

    def _run(self) -> None:
        while self._has_work.wait():
            self._has_work.clear()
            while self._waiting:
                lines = self._next_lines()
                self._write(b"".join(lines))
                for _ in lines:
                    self._waiting.popleft()  # Only now, so that `flush` waits for them.
            time.sleep(_PAUSE)

    def _next_lines(self) -> list[bytes]:
        """As many as a pipe takes in one piece, which keeps those of several workers apart."""
        lines: list[bytes] = []
        size = 0
        while len(lines) < len(self._waiting):
            line = self._line(self._waiting[len(lines)])
            size += len(line)
            if lines and size > _ATOMIC_WRITE:
                break
            lines.append(line)
        return lines

    def _line(self, record: logging.LogRecord) -> bytes:
        try:
            text = self.format(record)
        except Exception as error:  # It would end the thread, and so the log.
            text = f"A line of the log could not be written: {error!r}"
        return f"{text}\n".encode(errors="backslashreplace")

    def _write(self, data: bytes) -> None:
        with suppress(OSError):  # There is nowhere to report it.
            while data:
                data = data[os.write(self._descriptor, data) :]


def logging_config(*, as_json: bool) -> dict[str, Any]:
    """For `logging.config.dictConfig`, which uvicorn calls in each worker."""
    formatter = {"()": JsonFormatter} if as_json else {"format": "%(asctime)s %(levelname)s %(message)s"}
    levels = {"toolwire": "INFO", "uvicorn": "WARNING", "py.warnings": "WARNING"}
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"line": formatter},
        "handlers": {"stderr": {"()": BackgroundHandler, "formatter": "line"}},
        "loggers": {
            name: {"handlers": ["stderr"], "level": level, "propagate": False} for name, level in levels.items()
        },
    }


def flush_log() -> None:
    """A worker ends by a signal, so nothing of `atexit` runs."""
    for handler in logging.getLogger("toolwire").handlers:
        handler.flush()
