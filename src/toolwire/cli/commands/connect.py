"""`toolwire connect`: an agent's settings for the running gateway, printed or put to use."""

import os
import shlex
from argparse import Namespace

from toolwire.agents.catalog import AGENTS
from toolwire.agents.endpoint import KEY_VARIABLE, Endpoint, find_endpoint
from toolwire.agents.launch import launch
from toolwire.agents.spec import Agent, ConfigFile, arguments_for, environment_for, file_text
from toolwire.cli.terminal import note, one_line
from toolwire.errors import ToolwireError


def run(flags: Namespace) -> None:
    agent = _agent(flags)
    key = os.environ.get(KEY_VARIABLE) if flags.api_key is None else flags.api_key
    endpoint = find_endpoint(flags.url, key or None, flags.model, flags.context_length, note)
    _check(agent, endpoint)
    if flags.command:
        launch(agent, endpoint, flags.command, note)
    elif flags.config and agent.file:
        _show_file(agent.file, endpoint)
    else:
        _show_script(agent, endpoint)


def _agent(flags: Namespace) -> Agent:
    agent = AGENTS.get(flags.agent.lower()) or _by_title(flags.agent)
    if agent is None:
        raise ToolwireError(f"There is no agent {flags.agent!r}. The agents are: {', '.join(AGENTS)}.")
    if flags.command == []:
        raise ToolwireError(f"A command must follow `--`, as in `-- {agent.program or 'node app.js'}`.")
    if flags.config and flags.command:
        raise ToolwireError("--config only prints. Leave it out to run a command.")
    if flags.config and agent.file is None:
        raise ToolwireError(f"{agent.title} has no configuration file. Leave out --config to see its variables.")
    return agent


def _by_title(name: str) -> Agent | None:
    return next((agent for agent in AGENTS.values() if agent.title.lower() == name.lower().replace("-", " ")), None)


def _check(agent: Agent, endpoint: Endpoint) -> None:
    # Spelled out it would be another name, and as it is it could command the terminal.
    if any(one_line(text) != text for text in (endpoint.model, endpoint.url)):
        found = f"{endpoint.model!r} at {endpoint.url!r}"
        raise ToolwireError(f"{found} has a control character. Rename the model with `serve --served-model-name`.")
    if endpoint.context_length is None:
        unknown = f"The gateway does not know the context length of {endpoint.model}"
        note(f"warning: {unknown}, so {agent.title} may not compact in time. Give it with --context-length.")


def _show_file(file: ConfigFile, endpoint: Endpoint) -> None:
    key = f", and set {file.key_variable} to the key" if endpoint.key else ""
    note(f"Merge this into {file.path}{key}.")
    print(file_text(file, endpoint))


def _show_script(agent: Agent, endpoint: Endpoint) -> None:
    """Lines for a POSIX shell. They have no comment, since zsh takes none at its prompt."""
    for name, value in environment_for(agent, endpoint).items():
        if value != endpoint.key or value != os.environ.get(KEY_VARIABLE):
            print(f"export {name}={shlex.quote(value)}")
        else:  # A key that the shell has need not be shown.
            print(f'export {name}="${KEY_VARIABLE}"')
    if agent.program:
        words = [shlex.quote(word) for word in arguments_for(agent, endpoint)]
        print(agent.program + "".join(f" \\\n  {word}" if word.startswith("-") else f" {word}" for word in words))
