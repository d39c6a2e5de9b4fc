"""Servers in processes of their own, on loopback."""

import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager

TOOLWIRE = [sys.executable, "-m", "toolwire"]


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@contextmanager
def running(command, health_url, env=None):
    """Enters once the server is healthy, and gives a function that returns its log so far."""
    with tempfile.NamedTemporaryFile() as file:

        def log():
            with open(file.name, errors="replace") as reader:
                return reader.read()

        process = subprocess.Popen([str(word) for word in command], stdout=file, stderr=file, env=env)
        try:
            deadline = time.monotonic() + 600
            while not _healthy(health_url):
                assert process.poll() is None and time.monotonic() < deadline, log()[-4000:]
                time.sleep(0.1)
            yield log
        finally:
            process.terminate()
            try:
                process.wait(30)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


@contextmanager
def toolwire_serve(*arguments, env=None, program=TOOLWIRE):
    """Gives the gateway's address."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with running([*program, "serve", *arguments, "--port", port], f"{url}/health", env):
        yield url


def _healthy(url):
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=30):
            return True
    except OSError:
        return False
