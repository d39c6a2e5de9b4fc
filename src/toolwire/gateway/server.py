"""Running the gateway: in this process, or in several that share the port, their metrics and a store."""

import gc
import ipaddress
import logging
import multiprocessing
import os
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import uvicorn
from starlette.types import ASGIApp
from uvicorn.supervisors import Multiprocess

from toolwire.errors import InputError, ToolwireError
from toolwire.gateway.app import Gateway
from toolwire.gateway.connection import Connection
from toolwire.gateway.failures import log
from toolwire.gateway.inspector.workers import check_folder
from toolwire.gateway.metrics import SHARED_FOLDER
from toolwire.gateway.settings import Settings
from toolwire.gateway.store.opening import check_store
from toolwire.gateway.tracing.writer import flush_log, logging_config

SHUTDOWN_WAIT = 25  # Seconds that running requests get to finish. Kubernetes kills a pod after 30.
_SETTINGS = "TOOLWIRE_WORKER_SETTINGS"  # The variable in which workers get the settings.
_REFUSAL = "refusal.txt"  # In the shared folder: why a worker can never become ready.
_STORE = "responses.sqlite"  # In the shared folder.

_UVICORN_OPTIONS: dict[str, Any] = {
    "access_log": False,
    "server_header": False,
    "proxy_headers": False,
    "ws": "none",
    "timeout_keep_alive": 75,  # Longer than clients and load balancers keep an idle connection.
    "timeout_graceful_shutdown": SHUTDOWN_WAIT,
}


def uvicorn_options(settings: Settings) -> dict[str, Any]:
    log_config = logging_config(as_json=settings.request_log == "json")
    return {**_UVICORN_OPTIONS, "log_config": log_config, "http": partial(Connection, timeout=settings.engine.timeout)}


def serve(settings: Settings) -> None:
    """Blocks until SIGINT or SIGTERM. Raises a `ToolwireError` if the gateway can never become ready."""
    if settings.workers > 1 and settings.engine.upstream is None:
        raise InputError("--workers needs --upstream URL: each worker would load a copy of the model.")
    if settings.model_sources and settings.engine.upstream is None:
        raise InputError("--model NAME=SOURCE needs --upstream URL. Only one model runs here: name it as MODEL.")
    check_store(settings.store)
    with _listen(settings.host, settings.port) as listener:
        run = _run_here if settings.workers == 1 else _run_workers
        try:
            run(settings, listener)
        finally:
            flush_log()  # Before the caller prints an error.


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as cause:
        number = getattr(cause, "errno", None) or 0  # Negative if the name could not be resolved.
        reason = os.strerror(number) if number > 0 else cause
        raise InputError(f"Cannot listen on {host}:{port}: {reason}. Choose another --host or --port.") from None


def _run_here(settings: Settings, listener: socket.socket) -> None:
    refusals: list[ToolwireError] = []

    def refuse(error: ToolwireError) -> None:
        refusals.append(error)
        server.should_exit = True

    _set_up_process(settings)
    server = uvicorn.Server(uvicorn.Config(Gateway(settings, refuse).app, **uvicorn_options(settings)))
    _announce(listener, settings)
    with _clean_exit():
        server.run([listener])
    if refusals:
        raise refusals[0]


def _run_workers(settings: Settings, listener: socket.socket) -> None:
    with tempfile.TemporaryDirectory(prefix="toolwire-") as folder:
        os.environ[SHARED_FOLDER] = folder
        settings = replace(settings, store=replace(settings.store, path=str(Path(folder, _STORE))))
        if settings.inspect:
            check_folder(folder)
            settings = replace(settings, inspect=replace(settings.inspect, folder=folder))
        os.environ[_SETTINGS] = msgspec.json.encode(settings).decode()
        options = uvicorn_options(settings)
        config = uvicorn.Config(f"{__name__}:worker_app", factory=True, workers=settings.workers, **options)
        _announce(listener, settings)
        Multiprocess(config, sockets=[listener]).run()
        if (refusal := Path(folder, _REFUSAL)).exists():
            raise ToolwireError(refusal.read_text(encoding="utf-8"))


def worker_app() -> ASGIApp:
    """Each worker calls this. One that is refused stops the supervisor, which would otherwise start it again."""

    def refuse(error: ToolwireError) -> None:
        Path(os.environ[SHARED_FOLDER], _REFUSAL).write_text(str(error), encoding="utf-8")
        if (supervisor := multiprocessing.parent_process()) and supervisor.pid:
            os.kill(supervisor.pid, signal.SIGTERM)

    settings = msgspec.json.decode(os.environ[_SETTINGS], type=Settings)
    _set_up_process(settings)
    return Gateway(settings, refuse).app


def _set_up_process(settings: Settings) -> None:
    if settings.request_log == "json":
        logging.captureWarnings(True)  # So that every line is JSON.
    gc.freeze()  # What was imported stays for good, and need not be looked at again.
    # A request makes hundreds of objects and hardly a cycle, so the default would collect on nearly every one.
    gc.set_threshold(10_000)
    # During a long render, the event loop waits this long after each read or write. The default is ten times as long.
    sys.setswitchinterval(0.0005)


def _announce(listener: socket.socket, settings: Settings) -> None:
    host, port = listener.getsockname()[:2]
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    log.info("Listening on %s", url)
    if settings.inspect:
        log.info("The inspector is at %s/inspect", url)
        if not settings.api_key and not ipaddress.ip_address(host).is_loopback:
            log.warning("Anyone who can reach this port can read the conversations there. Set --api-key.")


@contextmanager
def _clean_exit() -> Iterator[None]:
    """After a graceful shutdown uvicorn raises the signal again, which would make the exit look like a crash."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    signals = (signal.SIGINT, signal.SIGTERM) if on_main_thread else ()
    previous = {number: signal.signal(number, lambda *_: None) for number in signals}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
