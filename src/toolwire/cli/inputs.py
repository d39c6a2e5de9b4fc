"""The files that the commands are given."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from typing import Any, cast

from toolwire.errors import InputError
from toolwire.files import decode_json, decode_text
from toolwire.parsing.tools import read_tools

STDIN = "-"


def origin(path: str) -> str:
    return "standard input" if path == STDIN else path


@contextmanager
def open_input(path: str) -> Iterator[BufferedReader]:
    if path == STDIN:
        if sys.stdin.isatty():
            print("Reading standard input. End it with Ctrl-D.", file=sys.stderr)
        yield cast(BufferedReader, sys.stdin.buffer)
        return
    try:
        file = open(path, "rb")  # noqa: SIM115
    except OSError as cause:
        raise InputError(f"Cannot read {path}: {cause.strerror}.") from None
    with file:
        yield file


def read_input(path: str) -> str:
    with open_input(path) as file:
        return decode_text(file.read(), origin(path))


def read_tools_file(path: str | None) -> list[Any] | None:
    """From a bare list, one tool, a whole request, or the reply to MCP's `tools/list`."""
    if path is None:
        return None
    tools = decode_json(read_input(path), origin(path))
    if isinstance(tools, dict) and isinstance(tools.get("result"), dict):
        tools = tools["result"]
    if isinstance(tools, dict):
        tools = tools.get("tools", [tools] if "name" in tools or "function" in tools else None)
    if not isinstance(tools, list):
        raise InputError(f'{origin(path)} holds no tools. Give a list of them, or an object with a "tools" list.')
    try:
        read_tools(tools)
    except InputError as error:
        raise InputError(f"{origin(path)}: {error}") from None
    return tools


def read_request(path: str) -> dict[str, Any]:
    """A Chat Completions request, or just its messages."""
    request = decode_json(read_input(path), origin(path))
    if isinstance(request, list):
        return {"messages": request}
    if not isinstance(request, dict) or not isinstance(request.get("messages"), list):
        raise InputError(f'{origin(path)} is not a Chat Completions request: it has no "messages" list.')
    if "system" in request:
        raise InputError(f'{origin(path)} is not a Chat Completions request: make its "system" a system message.')
    return request
