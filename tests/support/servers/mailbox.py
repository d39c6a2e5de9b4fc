"""What a test and a server tell each other, through a folder."""

import json
import os
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

VARIABLE = "SCRIPTED_SERVER_MAILBOX"
BREAK = "\x1f"  # In a script, no token spans this. So a marker that has a token of its own can be spelled out.


@dataclass(frozen=True)
class Script:
    """What the model wants to write for one request. It then ends its turn."""

    text: str
    step: int = 1  # Tokens a step. More than one needs a server with speculative decoding.
    delay: float = 0.002  # Seconds a step. Without any, an engine joins the steps that its API server has not read.
    when: str = ""  # Only a request whose prompt holds this takes the script.


@dataclass
class Generation:
    """One request, as the engine's scheduler saw it."""

    prompt: str
    prompt_ids: list[int]
    params: dict  # `max_tokens`, `temperature`, `top_k`, `stop`, `stop_token_ids` and `grammar`.
    text: str = ""
    ids: list[int] = field(default_factory=list)  # Those that the scheduler kept.
    steps: int = 0
    refused: str = ""  # The part of the script that the mask ruled out.
    finish: str | None = None  # `stop`, `length` or `abort`.

    @property
    def aborted(self):
        return self.finish == "abort"


class Mailbox:
    """Each item is a file, and their names sort in the order in which they were made."""

    def __init__(self, folder=None):
        self._folder = Path(folder or os.environ[VARIABLE])

    def clear(self):
        for path in [*self._folder.glob("*.script"), *self._folder.glob("*.generation")]:
            path.unlink(missing_ok=True)

    def post(self, script):
        self._write(f"{self.new_name()}.script", script)

    def take(self, prompt):
        """The first script that suits the prompt, or None."""
        for path in sorted(self._folder.glob("*.script")):
            script = Script(**json.loads(path.read_text()))
            if script.when in prompt:
                path.unlink()
                return script
        return None

    def record(self, name, generation):
        self._write(f"{name}.generation", generation)

    def generations(self):
        return [Generation(**json.loads(path.read_text())) for path in sorted(self._folder.glob("*.generation"))]

    @staticmethod
    def new_name():
        return f"{time.monotonic_ns():020}"

    def _write(self, name, item):
        partial = self._folder / f"{name}.partial"
        partial.write_text(json.dumps(asdict(item)))
        partial.replace(self._folder / name)
