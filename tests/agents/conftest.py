import os
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.agents.clients import CLIENTS, MODULES, PATH, Client
from tests.support.agents.model import CONTEXT, ScriptedModel
from tests.support.agents.namespace import require_namespace, run_isolated, unavailable
from tests.support.gateway import call, gateway_for
from tests.support.processes import TOOLWIRE
from tests.support.upstream import Upstream

MODEL = "acme/coder-1.5:7b"
KEY = """dummy$'"key"""


def serving(key):
    require_namespace()
    if not MODULES.exists():
        unavailable("The agents are not installed. scripts/setup installs them.")
    return gateway_for("qwen3", upstream=Upstream("vllm", context=CONTEXT), api_key=key, served_model_name=MODEL)


@pytest.fixture(scope="module")
def gateway():
    with serving(KEY) as client:
        yield client


@dataclass
class Desk:
    """One client with a new home and an empty folder to work in."""

    client: Client
    gateway: object
    folder: Path
    model: ScriptedModel | None = None
    key: str = KEY

    def __post_init__(self):
        self.home, self.work, self.temporary = (self.folder / name for name in ("home", "work", "tmp"))
        for path in (self.home, self.work, self.temporary):
            path.mkdir()

    def shell(self, command):
        """The model's call that has this client run a command."""
        return call(self.client.shell, **{self.client.shell_key: command})

    def script(self, turns):
        self.model = self.gateway.upstream.script = ScriptedModel(turns)

    def run(self, command, input="", **variables):
        env = {"PATH": PATH, "HOME": str(self.home), "TMPDIR": str(self.temporary), "DO_NOT_TRACK": "1"}
        env |= {"PYTHONPATH": os.environ.get("PYTHONPATH", ""), "TOOLWIRE_API_KEY": self.key}
        env |= self.client.environment | variables
        return run_isolated(command, gateway_port=self.gateway.port, env=env, cwd=self.work, input=input)

    def connect(self, *words, input=""):
        return self.run([*TOOLWIRE, "connect", self.client.name, *words], input)

    def give_task(self, *arguments, task="Tidy the logs."):
        return self.connect("--", *self.client.command, *arguments, input=task)

    def files(self):
        """Those that its commands made."""
        return sorted(path.name for path in self.work.iterdir() if path.suffix != ".png")


@pytest.fixture(params=CLIENTS, ids=lambda client: client.name)
def desk(request, gateway, tmp_path):
    return Desk(request.param, gateway, tmp_path)


@pytest.fixture
def keyless_desk(desk):
    with serving(None) as desk.gateway:
        desk.key = ""
        yield desk
