"""Starting the engine that is installed here, and talking to it."""

import os
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import cached_property
from importlib.metadata import distributions
from pathlib import Path

import toolwire
from tests.support.processes import free_port, running
from tests.support.servers.folders import write_model
from tests.support.servers.mailbox import VARIABLE, Mailbox, Script

# Each engine has an environment of its own: see scripts/test-engines.
ENGINE = next((engine for engine in ("vllm", "sglang") if any(distributions(name=engine))), None)
MODEL = "scripted"  # The name that it is served under.

_ROOT = Path(__file__).resolve().parents[3]
_ENTRY_POINTS = """
[vllm.platform_plugins]
scripted = tests.support.servers.vllm_platform:platform
[sglang.srt.plugins]
scripted = tests.support.servers.sglang_hooks:register
"""
_COMMANDS = {
    "vllm": "-m vllm.entrypoints.cli.main serve {model} --enforce-eager --enable-prompt-tokens-details",
    "sglang": (
        "-m tests.support.servers.sglang_main --model-path {model} --nccl-port {spare_port} --device cpu"
        " --attention-backend torch_native --load-format dummy --disable-overlap-schedule --max-total-tokens 32768"
        " --enable-cache-report --skip-server-warmup"
    ),
}
_READY = {"vllm": "/health", "sglang": "/model_info"}

# Flags for `serve`.
PLUGIN = ["--tool-call-parser", "toolwire", "--reasoning-parser", "toolwire"]
if ENGINE == "vllm":
    PLUGIN.append("--enable-auto-tool-choice")
    SPECULATIVE = ["--speculative-config", '{"method": "ngram", "num_speculative_tokens": 7, "prompt_lookup_max": 3}']
else:
    SPECULATIVE = ["--speculative-algorithm", "NGRAM", "--speculative-num-draft-tokens", "8"]


class Server:
    def __init__(self, url, model, mailbox, log):
        self.url = url
        self.model = model  # Its folder.
        self.log = log  # Returns the log so far.
        self._mailbox = mailbox

    def say(self, *scripts):
        """Each request takes the next of these, which are texts or `Script`s. Earlier ones are forgotten."""
        self.generations()
        self._mailbox.clear()
        for script in scripts:
            self._mailbox.post(Script(script) if isinstance(script, str) else script)

    def generations(self):
        """Those begun since `say`, once they have all ended."""
        deadline = time.monotonic() + 120
        while not all(generation.finish for generation in self._mailbox.generations()):
            assert time.monotonic() < deadline, self.log()[-4000:]
            time.sleep(0.02)
        return self._mailbox.generations()

    def generation(self):
        [only] = self.generations()
        return only

    @cached_property
    def openai(self):
        return openai_client(self.url)

    @cached_property
    def anthropic(self):
        return anthropic_client(self.url)


def openai_client(url):
    import openai

    direct = openai.DefaultHttpxClient(trust_env=False)
    return openai.OpenAI(base_url=f"{url}/v1", api_key="unused", max_retries=0, timeout=120, http_client=direct)


def anthropic_client(url):
    import anthropic

    direct = anthropic.DefaultHttpxClient(trust_env=False)
    return anthropic.Anthropic(base_url=url, api_key="unused", max_retries=0, timeout=120, http_client=direct)


@contextmanager
def serve(family, *flags, env=None):
    """A start is slow, so share each server among many tests."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model = write_model(folder / "model", family)
        _install_entry_points(folder)
        port = free_port()
        url = f"http://127.0.0.1:{port}"
        words = [word.format(model=model, spare_port=free_port()) for word in _COMMANDS[ENGINE].split()]
        command = [sys.executable, *words, "--host", "127.0.0.1", "--port", port, "--served-model-name", MODEL, *flags]
        with running(command, url + _READY[ENGINE], _environment(folder) | (env or {})) as log:
            yield Server(url, model, Mailbox(folder), log)


def _install_entry_points(folder):
    """As a package that only this server can see."""
    package = folder / "scripted-0.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: scripted\nVersion: 0\n")
    (package / "entry_points.txt").write_text(_ENTRY_POINTS)


def _environment(folder):
    """Little is inherited, so no proxy, key or setting of the engine's gets in."""
    return {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "TMPDIR": str(folder),
        "PYTHONPATH": os.pathsep.join(map(str, [folder, _ROOT, Path(toolwire.__file__).parents[1]])),
        "PYTHONUNBUFFERED": "1",
        "OMP_NUM_THREADS": "1",
        VARIABLE: str(folder),
        # Otherwise an engine finds its own address by contacting an outside one, and listens on every interface.
        "VLLM_HOST_IP": "127.0.0.1",
        "SGLANG_HOST_IP": "127.0.0.1",
        "GLOO_SOCKET_IFNAME": "lo",
        "SGLANG_DISTRIBUTED_INIT_METHOD_OVERRIDE": (folder / "rendezvous").as_uri(),
        "HF_HUB_OFFLINE": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "DO_NOT_TRACK": "1",
        "VLLM_NO_USAGE_STATS": "1",
        "VLLM_WORKER_MULTIPROC_METHOD": "fork",
        "VLLM_CACHE_ROOT": str(Path(sys.prefix, "cache")),  # Saves each start but the first a process.
        "SGLANG_USE_CPU_ENGINE": "1",
    }
