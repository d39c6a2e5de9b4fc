import json
import os
import pty
import subprocess
from dataclasses import dataclass

import pytest

from tests.support.processes import TOOLWIRE

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}, "days": {"type": "integer"}}}


@dataclass
class Ran:
    status: int
    out: str
    err: str


@pytest.fixture
def toolwire(tmp_path):
    """Runs the command in a folder that holds tools.json. `terminal` names the streams that are one."""
    tools = [{"type": "function", "function": {"name": "get_weather", "parameters": SCHEMA}}]
    (tmp_path / "tools.json").write_text(json.dumps(tools))

    def run(*arguments, input="", terminal=(), **env):
        env = {name: value for name, value in os.environ.items() if "COLOR" not in name} | {"TERM": "xterm", **env}
        screen, device = pty.openpty()
        streams = {name: device if name in terminal else subprocess.PIPE for name in ("stdout", "stderr")}
        data = input.encode() if isinstance(input, str) else input
        command = [*TOOLWIRE, *map(str, arguments)]
        done = subprocess.run(command, input=data, cwd=tmp_path, env=env, timeout=120, **streams)
        os.write(device, b"\0")
        shown = b""
        while not shown.endswith(b"\0"):
            shown += os.read(screen, 65536)
        os.close(screen)
        os.close(device)
        out, err = (shown[:-1] if text is None else text for text in (done.stdout, done.stderr))
        assert b"Traceback" not in err
        return Ran(done.returncode, out.decode(), err.decode())

    return run
