"""The real clients, as scripts/setup installs them, and how each is given a task with no one at the keyboard."""

import base64
import json
import os
import platform
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.manual import ROOT

MODULES = ROOT / ".cache/agents/node_modules"
_CPU = {"x86_64": "x64", "aarch64": "arm64"}.get(platform.machine())
# Two packages put their programs in place with a script, and one of those runs the program. So no script is run.
PATH = os.pathsep.join(
    map(
        str,
        [
            MODULES / f"@anthropic-ai/claude-code-linux-{_CPU}",
            MODULES / f"opencode-linux-{_CPU}/bin",
            MODULES / ".bin",
            ROOT / ".cache/node/bin",
            os.defpath,
        ],
    )
)


@dataclass(frozen=True)
class Client:
    name: str  # For `toolwire connect`.
    command: list[str]  # The task comes on standard input.
    shell: str  # Its tool that runs a command,
    shell_key: str  # and that tool's argument.
    viewer: str  # Its tool that shows an image to the model,
    viewer_key: str
    paste: Callable[[str, Path], tuple[list[str], str]]  # From a task and an image to more arguments and the input.
    environment: dict[str, str] = field(default_factory=dict)  # It turns off telemetry and updates.


def _paste_as_message(task, image):
    source = {"type": "base64", "media_type": "image/png", "data": base64.b64encode(image.read_bytes()).decode()}
    content = [{"type": "image", "source": source}, {"type": "text", "text": task}]
    message = {"type": "user", "message": {"role": "user", "content": content}}
    return ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"], f"{json.dumps(message)}\n"


CLIENTS = [
    Client(
        "claude",
        ["claude", "--print", "--permission-mode", "default", "--allowedTools", "Bash,Read"],
        shell="Bash",
        shell_key="command",
        viewer="Read",
        viewer_key="file_path",
        paste=_paste_as_message,
        environment={"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"},
    ),
    Client(
        "codex",
        ["codex", "exec", "--skip-git-repo-check", "--sandbox", "workspace-write", "-c", "analytics.enabled=false"],
        shell="exec_command",
        shell_key="cmd",
        viewer="view_image",
        viewer_key="path",
        paste=lambda task, image: (["--image", str(image)], task),
    ),
    Client(
        "opencode",
        ["opencode", "run"],
        shell="bash",
        shell_key="command",
        viewer="read",
        viewer_key="filePath",
        paste=lambda task, image: (["--file", str(image)], task),
        environment={"OPENCODE_DISABLE_AUTOUPDATE": "1", "OPENCODE_DISABLE_MODELS_FETCH": "1"},
    ),
    Client(
        "pi",
        ["pi", "--print"],
        shell="bash",
        shell_key="command",
        viewer="read",
        viewer_key="path",
        paste=lambda task, image: ([f"@{image}"], task),
        environment={"PI_OFFLINE": "1", "PI_TELEMETRY": "0"},
    ),
    Client(
        "ai-sdk",
        ["node", str(ROOT / "tests/agents/ai_sdk.mjs"), str(MODULES)],
        shell="shell",
        shell_key="command",
        viewer="view",
        viewer_key="path",
        paste=lambda task, image: ([str(image)], task),
    ),
]
