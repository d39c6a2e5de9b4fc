"""A real Valkey server on loopback, which writes nothing to disk."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass

import pytest
import redis

from tests.support.manual import ROOT
from tests.support.processes import free_port

PASSWORD = "open-sesame"


@dataclass
class Valkey:
    port: int

    @property
    def url(self):
        return f"valkey://:{PASSWORD}@127.0.0.1:{self.port}/0"

    def client(self):
        return redis.Redis("127.0.0.1", self.port, password=PASSWORD)


@contextmanager
def valkey_server(port=None):
    program = shutil.which("valkey-server") or shutil.which("valkey-server", path=ROOT / ".cache/valkey/bin")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("valkey-server is not installed")
    port = port or free_port()
    command = [program, "--bind", "127.0.0.1", "--port", str(port), "--requirepass", PASSWORD, "--save", ""]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert any("Ready to accept connections" in line for line in process.stdout)
            yield Valkey(port)
        finally:
            process.kill()
