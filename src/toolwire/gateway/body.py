"""A request's body: read and decoded within stated limits."""

import asyncio
import codecs
import re

import msgspec
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import Message as AsgiMessage
from starlette.types import Receive

from toolwire.errors import InputError
from toolwire.gateway.failures import Failure, FailureCode
from toolwire.generation.nesting import nests_deeper
from toolwire.generation.request import GenerationRequest
from toolwire.json_text import Json
from toolwire.messages.message import Note

MAX_BYTES = 32 * 2**20
MAX_DEPTH = 128
MAX_MESSAGES = 20_000
MAX_TOOLS = 1024

# Only a lone half is captured. Escaped backslashes and whole pairs are matched too, so that they are stepped over.
_SURROGATE = re.compile(rb"\\(?:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f][0-9a-f]{2}))", re.IGNORECASE)
_TOO_DEEP = f"The request is nested more than {MAX_DEPTH} levels deep."


async def read_body(headers: Headers, receive: Receive, timeout: float) -> bytes:
    _check_size(int(headers.get("content-length", 0)))
    body = bytearray()
    while True:
        message = await _receive_part(receive, timeout)
        body += message.get("body", b"")
        _check_size(len(body))
        if not message.get("more_body", False):
            return bytes(body)


def decode_body(data: bytes) -> tuple[Json, list[Note]]:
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


def check_counts(request: GenerationRequest) -> None:
    if len(request.messages) > MAX_MESSAGES:
        raise InputError(f"The request has {len(request.messages)} messages, and the limit is {MAX_MESSAGES}.")
    if len(request.tools) > MAX_TOOLS:
        raise InputError(f"The request has {len(request.tools)} tools, and the limit is {MAX_TOOLS}.")


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise Failure(FailureCode.REQUEST_TOO_LARGE, f"The request is larger than the limit of {MAX_BYTES >> 20} MiB.")


async def _receive_part(receive: Receive, timeout: float) -> AsgiMessage:
    try:
        async with asyncio.timeout(timeout):
            message = await receive()
    except TimeoutError:
        raise Failure(FailureCode.REQUEST_TIMEOUT, f"The request's body stalled for {timeout:g} seconds.") from None
    if message["type"] == "http.disconnect":
        raise ClientDisconnect
    return message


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
