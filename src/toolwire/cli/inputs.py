"""The files that the commands are given."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from typing import TypeGuard, cast

from toolwire.cli.terminal import note, one_line
from toolwire.errors import InputError
from toolwire.files import decode_json, decode_text
from toolwire.json_text import Json
from toolwire.messages.tools import Tool, read_tools

STDIN = "-"
_SIZE_LIMIT = 2**28  # Bytes of a file that is read whole.
_SAVED_REQUEST = "toolwire_request"  # The key that marks a file from the inspector.


def origin(path: str) -> str:
    return "standard input" if path == STDIN else one_line(path)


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
        raise InputError(f"Cannot read {origin(path)}: {cause.strerror}.") from None
    with file:
        yield file


def read_input(path: str) -> str:
    data = bytearray()
    with open_input(path) as file:
        while chunk := file.read1(2**16):
            data += chunk
            if len(data) > _SIZE_LIMIT:
                raise InputError(f"{origin(path)} is larger than {_SIZE_LIMIT:,} bytes. Only parse --jsonl reads more.")
    return decode_text(bytes(data), origin(path))


def read_tools_file(path: str | None) -> dict[str, Tool] | None:
    """From a bare list, one tool, a whole request, or the reply to MCP's `tools/list`."""
    if path is None:
        return None
    found = decode_json(_last_event(read_input(path)), origin(path))
    if isinstance(found, dict):
        found = _tools_in(found, origin(path))
    if not isinstance(found, list):
        raise InputError(f'{origin(path)} holds no tools. Give a list of them, or an object with a "tools" list.')
    try:
        return read_tools(found)
    except InputError as error:
        raise InputError(f"{origin(path)}: {error}") from None


def _tools_in(holder: Json, name: str) -> object:
    if isinstance(error := holder.get("error"), dict):
        raise InputError(f"{name} holds a server's error, not its tools: {error.get('message')!r}.")
    if isinstance(holder.get("result"), dict):
        holder = holder["result"]
    if holder.get("nextCursor"):
        note(f"note: {name} is only one page of the server's tools: it has a nextCursor.")
    if "tools" in holder:
        return holder["tools"]
    return [holder] if "name" in holder or "function" in holder else None


def _last_event(text: str) -> str:
    """Over HTTP, an MCP server may answer with an event stream that ends in its reply. No JSON has such a line."""
    events = re.findall(r"^data:(.*)", text, re.MULTILINE)
    return events[-1] if events else text


def is_saved_request(data: object) -> TypeGuard[Json]:
    return isinstance(data, dict) and _SAVED_REQUEST in data


def saved_request_in(text: str, path: str, *, may_be_output: bool) -> Json | None:
    """None for a model's raw text. It is decoded only if it may be the other, since `parse` is run in loops."""
    if f'"{_SAVED_REQUEST}"' not in text:
        return None
    try:
        data = decode_json(text, f"{origin(path)} is a saved request, but it")
    except InputError:
        if not may_be_output or re.match(rf'\s*{{\s*"{_SAVED_REQUEST}"', text):
            raise
        return None
    return data if is_saved_request(data) else None


def read_request_file(path: str) -> Json:
    """A Chat Completions request, just its messages, or a saved request."""
    request = decode_json(read_input(path), origin(path))
    if is_saved_request(request):
        return request
    if isinstance(request, list):
        return {"messages": request}
    if not isinstance(request, dict) or not isinstance(request.get("messages"), list):
        raise InputError(f'{origin(path)} is not a Chat Completions request: it has no "messages" list.')
    if "system" in request:
        raise InputError(f'{origin(path)} is not a Chat Completions request: make its "system" a system message.')
    if not isinstance(request.get("reasoning_effort"), str | None):
        raise InputError(f'{origin(path)}: "reasoning_effort" must be a string, such as "low".')
    if not isinstance(request.get("chat_template_kwargs"), dict | None):
        raise InputError(f'{origin(path)}: "chat_template_kwargs" must be an object.')
    return request
