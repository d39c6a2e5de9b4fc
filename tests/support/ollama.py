"""A real Ollama on loopback, with a home of its own and its cloud switched off.

with ollama_server() as ollama:
    ollama.create("granite", gguf_file(GRANITE))
"""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.processes import free_port, running


@dataclass
class Ollama:
    url: str
    env: dict

    def create(self, name, weights, *lines):
        """`lines` are more of its Modelfile."""
        modelfile = Path(self.env["HOME"], "Modelfile")
        # Threads wait for each other by spinning, so on a busy machine one is quicker than several.
        modelfile.write_text("\n".join([f"FROM {weights}", "PARAMETER num_thread 1", *lines]))
        subprocess.run(["ollama", "create", name, "-f", modelfile], env=self.env, check=True, capture_output=True)


@contextmanager
def ollama_server(context=2048):
    if shutil.which("ollama") is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("ollama is not on PATH")
    url = f"http://127.0.0.1:{free_port()}"
    with tempfile.TemporaryDirectory() as home:
        env = {
            "PATH": os.environ["PATH"],
            "HOME": home,
            "OLLAMA_HOST": url,
            "OLLAMA_NO_CLOUD": "1",
            "OLLAMA_CONTEXT_LENGTH": str(context),
        }
        with running(["ollama", "serve"], f"{url}/api/version", env):
            yield Ollama(url, env)
