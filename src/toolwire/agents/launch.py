"""Runs a command with an agent's settings."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path, PurePath
from typing import NoReturn

from toolwire.agents.endpoint import Endpoint
from toolwire.agents.spec import Agent, arguments_for, environment_for
from toolwire.errors import ToolwireError


def launch(agent: Agent, endpoint: Endpoint, command: list[str], note: Callable[[str], None]) -> NoReturn:
    """It exits with the command's status."""
    if shutil.which(command[0]) is None:
        raise ToolwireError(f"There is no program {command[0]!r} to run. Install it, or give its path.")
    environment = {**os.environ, **environment_for(agent, endpoint)}
    arguments = arguments_for(agent, endpoint)
    if agent.program is None or not arguments:
        _become(command, environment)
    if (place := _place_of_arguments(agent, command)) is not None:
        _become([*command[:place], *arguments, *command[place:]], environment)

    # The command may start the agent by name, as a script does. It then finds a wrapper that adds the arguments.
    program = shutil.which(agent.program)
    if program is None or os.name != "posix":
        note(f"warning: {command[0]} is not {agent.program}, so it must pass on these itself: {shlex.join(arguments)}")
        _become(command, environment)
    with tempfile.TemporaryDirectory(prefix="toolwire-") as folder:
        wrapper = Path(folder, agent.program)
        wrapper.write_text(f'#!/bin/sh\nexec {shlex.join([os.path.abspath(program), *arguments])} "$@"\n', "utf-8")
        wrapper.chmod(0o700)
        environment["PATH"] = os.pathsep.join([folder, *os.get_exec_path()])
        sys.exit(_wait_for(command, environment))


def _place_of_arguments(agent: Agent, command: list[str]) -> int | None:
    if PurePath(command[0]).stem == agent.program:
        return 1
    for place, word in enumerate(command, 1):
        if word == agent.package or word.startswith(f"{agent.package}@"):
            return place
    return None


def _become(command: list[str], environment: Mapping[str, str]) -> NoReturn:
    if os.name != "posix":  # There, exec returns to the shell at once.
        sys.exit(_wait_for([shutil.which(command[0]) or command[0], *command[1:]], environment))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would inherit that.
    os.execvpe(command[0], command, environment)


def _wait_for(command: list[str], environment: Mapping[str, str]) -> int:
    """The exit status, as a shell gives it."""
    # Ctrl-C reaches the command from the terminal, and an agent takes it to mean "stop this turn".
    signal.signal(signal.SIGINT, lambda *_: None)
    with subprocess.Popen(command, env=environment) as process:
        for name in ("SIGTERM", "SIGHUP"):
            if hasattr(signal, name):
                signal.signal(getattr(signal, name), lambda number, _: process.send_signal(number))
        status = process.wait()
    return 128 - status if status < 0 else status
