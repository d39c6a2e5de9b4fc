"""HTTP to the upstream. No redirect is followed and no proxy is used, so the key goes nowhere else."""

import asyncio
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import aiohttp
import msgspec
from yarl import URL

from toolwire.engines.errors import EngineError, EngineRefusal
from toolwire.engines.remote.failures import UpstreamErrors, json_object
from toolwire.errors import InputError
from toolwire.json_text import Json
from toolwire.model.token_ids import TokenIds

_SHORT_WAIT = 10.0  # Seconds to connect, or to answer a question that runs no model.
_MAX_ERROR_BYTES = 16_384
_DOWN = (500, 502, 503, 504)
_ANY_SERVERS_ROUTES = ("/ready", "/health", "/v1/models")  # SGLang has the first, and generates to answer the second.


@dataclass(frozen=True, slots=True)
class Answer:
    """The reply to a question. `fields` is empty unless it is a JSON object with status 200."""

    status: int
    headers: Mapping[str, str]
    fields: Json


class UpstreamClient:
    def __init__(self, url: str, key: str | None, timeout: float) -> None:
        self.url = _root_url(url)
        if key and not (key.isascii() and key.isprintable()):
            raise InputError("The upstream's key holds a character that no header can carry. Check it for a line end.")
        self.timeout = timeout
        self.errors = UpstreamErrors(self.url, key)
        self._pooled = _session(key, keep_alive=True)
        self._fresh = _session(key, keep_alive=False)

    async def close(self) -> None:
        await self._pooled.close()
        await self._fresh.close()

    async def ask(self, path: str, body: Json | None = None) -> Answer:
        """GET, or POST if there is a body. A route that the server lacks is an answer too."""
        try:
            async with await self._send(path, body, timeout=aiohttp.ClientTimeout(total=_SHORT_WAIT)) as response:
                data = await response.read()
        except (aiohttp.ClientError, TimeoutError) as cause:
            raise self.errors.from_connection(cause, _SHORT_WAIT) from None
        return Answer(response.status, response.headers, json_object(data) if response.status == 200 else {})

    async def check_ready(self, routes: Sequence[str] = _ANY_SERVERS_ROUTES) -> None:
        """Raises unless the first of these routes that it has is up. A server with none is alive enough to say so."""
        for path in routes:
            status = (await self.ask(path)).status
            if status in _DOWN:
                raise EngineError(f"The upstream at {self.url} is not ready (its {path} answers {status}).")
            if status == 200:
                return

    async def open_stream(self, path: str, body: Json) -> aiohttp.ClientResponse:
        """A response with status 200, of which nothing has been read. The caller must close it."""
        try:
            async with asyncio.timeout(self.timeout):
                response = await self._send(path, body)
                if response.status == 200:
                    return response
                error = await _read_error(response)
        except (aiohttp.ClientError, TimeoutError) as cause:
            raise self.errors.from_connection(cause, self.timeout) from None
        raise self.errors.from_body(error, response.status, response.headers.get("Retry-After", ""))

    async def _send(self, path: str, body: Json | None, **options: Any) -> aiohttp.ClientResponse:
        try:
            data = None if body is None else msgspec.json.encode(body, enc_hook=_as_it_is)
        except UnicodeEncodeError:
            raise EngineRefusal("The request holds a lone surrogate, which is not text.") from None
        try:
            return await _request(self._pooled, self.url + path, data, **options)
        except (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError, aiohttp.ClientConnectionResetError):
            # A server may close its idle connections just as we reuse one. Nothing came back, so once more is safe.
            return await _request(self._fresh, self.url + path, data, **options)


def _as_it_is(ids: TokenIds) -> msgspec.Raw:
    return msgspec.Raw(ids.to_json())


def _root_url(url: str) -> str:
    """People give the address with or without `/v1`."""
    try:
        parsed = URL(url)
    except ValueError:
        parsed = URL()
    if parsed.scheme not in ("http", "https") or not parsed.host or parsed.query_string:
        raise InputError("--upstream takes a server's address, such as http://127.0.0.1:8000.")
    if parsed.user or parsed.password:
        raise InputError("--upstream holds a password, which would be logged. Set TOOLWIRE_UPSTREAM_KEY instead.")
    root = parsed.with_path(re.sub(r"(/v1(/completions)?)?/*$", "", parsed.path))
    return str(root).rstrip("/")


def _session(key: str | None, *, keep_alive: bool) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, force_close=not keep_alive),
        headers={"Authorization": f"Bearer {key}"} if key else None,
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(sock_connect=_SHORT_WAIT),
    )


async def _request(
    session: aiohttp.ClientSession, url: str, data: bytes | None, **options: Any
) -> aiohttp.ClientResponse:
    if data is None:
        return await session.get(url, allow_redirects=False, **options)
    # As a file, a long prompt is written in pieces and other streams go on.
    payload = aiohttp.BytesIOPayload(io.BytesIO(data), content_type="application/json", disposition=None)
    return await session.post(url, data=payload, allow_redirects=False, **options)


async def _read_error(response: aiohttp.ClientResponse) -> bytes:
    data = b""
    async with response:
        while len(data) < _MAX_ERROR_BYTES and (more := await response.content.read(_MAX_ERROR_BYTES - len(data))):
            data += more
    return data
