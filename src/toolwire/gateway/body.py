"""A request's body: read and decoded within stated limits."""

import asyncio
import codecs
import re
from typing import Any

import msgspec
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import Receive

from toolwire.errors import InputError
from toolwire.gateway.failures import Failure
from toolwire.gateway.request import Json

MAX_BYTES = 32 * 2**20
MAX_DEPTH = 128

# Escaped backslashes and whole pairs are matched too, so that they are stepped over.
_SURROGATE = re.compile(rb"\\(?:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f][0-9a-f]{2}))", re.IGNORECASE)
_TOO_DEEP = f"The request is nested more than {MAX_DEPTH} levels deep."


async def read_body(headers: Headers, receive: Receive, timeout: float) -> bytes:
    declared = int(headers.get("content-length", 0))
    body = bytearray()
    more = True
    while max(declared, len(body)) <= MAX_BYTES:
        if not more:
            return bytes(body)
        try:
            async with asyncio.timeout(timeout):
                message = await receive()
        except TimeoutError:
            raise Failure(408, "request_timeout", f"The request's body stalled for {timeout:g} seconds.") from None
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        body += message.get("body", b"")
        more = message.get("more_body", False)
    raise Failure(413, "request_too_large", f"The request is larger than the limit of {MAX_BYTES >> 20} MiB.")


def decode_body(data: bytes) -> tuple[Json, list[str]]:
    """The body as an object, and a note if it had to be changed."""
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        return _decode(data), []
    except InputError:
        # JavaScript clients cut long text between the halves of a pair. Refusing would end the conversation for good.
        if not any(escape[1] for escape in _SURROGATE.finditer(data)):
            raise
    mended = _SURROGATE.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], data)
    return _decode(mended), ["Lone surrogates in the request were replaced by U+FFFD."]


def _decode(data: bytes) -> Json:
    try:
        body = msgspec.json.decode(data)
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    except msgspec.ValidationError:
        raise InputError("The request holds a number that is too large to read.") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as cause:
        raise InputError(f"The request is not valid JSON: {cause}.") from None
    if not isinstance(body, dict):
        raise InputError("The request must be a JSON object.")
    if nests_deeper(body, MAX_DEPTH):
        raise InputError(_TOO_DEEP)
    return body


def nests_deeper(value: object, limit: int) -> bool:
    level: list[Any] = [[value]]
    for _ in range(limit + 1):
        level = [
            child
            for node in level
            for child in (node.values() if type(node) is dict else node)
            if type(child) is dict or type(child) is list
        ]
        if not level:
            return False
    return True
