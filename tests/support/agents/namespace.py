"""Runs a command in a network namespace that has only loopback. There, port 8400 leads to the test's gateway.

The command also has a process namespace, so all that it started ends with it.
"""

import os
import select
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest

PORT = 8400
TIMEOUT = 300  # Seconds.
_UNSHARE = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
_INSIDE = [sys.executable, "-I", str(Path(__file__).with_name("inside.py"))]


@dataclass
class Finished:
    status: int
    out: str
    err: str

    def __str__(self):
        return f"exit status {self.status}\n{self.out[-3000:]}\n{self.err[-3000:]}"


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def require_namespace():
    if reason := _why_not():
        unavailable(f"An agent runs only in a network namespace of its own, and none can be made here: {reason}")


@cache
def _why_not():
    try:
        trial = run_isolated([sys.executable, "-c", ""], gateway_port=None, env={"PATH": os.defpath})
    except OSError as error:
        return str(error)
    return (trial.err.strip() or str(trial)) if trial.status else None


def run_isolated(command, *, gateway_port, env, cwd=None, input=""):
    """`env` is the whole environment."""
    ours, theirs = socket.socketpair()
    with ours, theirs, tempfile.TemporaryFile() as stdin:
        stdin.write(input.encode())
        stdin.seek(0)
        words = [*_UNSHARE, *_INSIDE, theirs.fileno(), PORT, *command]
        streams = {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "errors": "replace"}
        with subprocess.Popen(map(str, words), env=env, cwd=cwd, pass_fds=[theirs.fileno()], **streams) as process:
            theirs.close()
            try:
                with _relaying(socket.recv_fds(ours, 1, 1)[1], gateway_port), suppress(subprocess.TimeoutExpired):
                    process.communicate(timeout=TIMEOUT)
            finally:
                process.kill()
            out, err = process.communicate()
    return Finished(process.returncode, out, err)


@contextmanager
def _relaying(descriptors, port):
    if not descriptors:  # No namespace was made, so the command never began.
        yield
        return

    def relay(client, *_):
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as gateway:
            other = {client: gateway, gateway: client}
            while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
                other[source].sendall(data)

    with socketserver.ThreadingTCPServer(None, relay, bind_and_activate=False) as server:
        server.daemon_threads = True
        server.socket.close()
        server.socket = socket.socket(fileno=descriptors[0])
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
