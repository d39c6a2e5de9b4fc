"""HTTP to an upstream server: connections, and what its failures mean."""

import asyncio
import io
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import aiohttp
import msgspec
from yarl import URL

from toolwire.engines.base import ContextOverflow, EngineError, EngineRefusal, EngineTimeout
from toolwire.errors import InputError

_SHORT_WAIT = 10.0  # Seconds to connect, or to answer a question that runs no model.
_ERROR_BYTES = 16_384
_DOWN = (500, 502, 503, 504)

_OVERFLOW = re.compile(
    r"maximum context length|maximum model length|context_length_exceeded|exceed_context_size|prompt is too long"
    r"|exceeds? the (available )?context|longer than the (model's context|maximum allowed) length",
    re.IGNORECASE,
)
_LIMIT = re.compile(r'(?:length is |length of |length \(|"n_ctx": ?|tokens > )(\d{1,12})')
_PROMPT_SIZE = re.compile(
    r'(?:"n_prompt_tokens": ?|prompt \(length |[Tt]he input \(|too long: )(\d{1,12})'
    r"|(\d{1,12}) (?:input tokens|tokens from the input|in (?:the messages|your prompt))"
)


@dataclass(frozen=True, slots=True)
class Answer:
    """The reply to a question. `fields` is empty unless it is a JSON object with status 200."""

    status: int
    headers: Mapping[str, str]
    fields: dict[str, Any]


class Server:
    def __init__(self, url: str, key: str | None, timeout: float) -> None:
        root = _root(url)
        if key and not (key.isascii() and key.isprintable()):
            raise InputError("The upstream's key holds a character that no header can carry. Check it for a line end.")
        self.url = str(root).rstrip("/")
        self._key = key
        self.timeout = timeout
        self._pooled, self._fresh = (
            aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0, force_close=fresh),
                headers={"Authorization": f"Bearer {key}"} if key else None,
                cookie_jar=aiohttp.DummyCookieJar(),
                timeout=aiohttp.ClientTimeout(sock_connect=_SHORT_WAIT),
            )
            for fresh in (False, True)
        )

    async def close(self) -> None:
        await self._pooled.close()
        await self._fresh.close()

    async def ask(self, path: str, body: Mapping[str, Any] | None = None) -> Answer:
        """GET, or POST if there is a body. A route that the server lacks is an answer too."""
        try:
            async with await self._send(path, body, timeout=aiohttp.ClientTimeout(total=_SHORT_WAIT)) as response:
                data = await response.read()
        except (aiohttp.ClientError, TimeoutError) as cause:
            raise self.failure(cause, _SHORT_WAIT) from None
        return Answer(response.status, response.headers, _json_object(data) if response.status == 200 else {})

    async def check_ready(self) -> None:
        """Raises unless the server is up. One that has neither route is alive enough to say so."""
        for path in ("/health", "/v1/models"):
            status = (await self.ask(path)).status
            if status in _DOWN:
                raise EngineError(f"The upstream at {self.url} is not ready (its {path} answers {status}).")
            if status == 200:
                return

    async def open_stream(self, path: str, body: Mapping[str, Any]) -> aiohttp.ClientResponse:
        try:
            async with asyncio.timeout(self.timeout):
                response = await self._send(path, body)
                if response.status == 200:
                    return response
                async with response:
                    data = b""
                    while len(data) < _ERROR_BYTES and (more := await response.content.read(_ERROR_BYTES)):
                        data += more
        except (aiohttp.ClientError, TimeoutError) as cause:
            raise self.failure(cause) from None
        raise self.complaint(data, response.status)

    async def _send(self, path: str, body: Mapping[str, Any] | None, **options: Any) -> aiohttp.ClientResponse:
        try:
            data = None if body is None else msgspec.json.encode(body)
        except UnicodeEncodeError:
            raise EngineRefusal("The request holds a lone surrogate, which is not text.") from None

        async def send(session: aiohttp.ClientSession) -> aiohttp.ClientResponse:
            if data is None:
                return await session.get(self.url + path, allow_redirects=False, **options)
            # As a file, a long prompt is written in pieces and other streams go on.
            payload = aiohttp.BytesIOPayload(io.BytesIO(data), content_type="application/json", disposition=None)
            return await session.post(self.url + path, data=payload, allow_redirects=False, **options)

        try:
            return await send(self._pooled)
        except (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError, aiohttp.ClientConnectionResetError):
            # A server may close its idle connections just as we reuse one. Nothing came back, so once more is safe.
            return await send(self._fresh)

    def failure(self, cause: Exception, waited: float | None = None) -> EngineError:
        """What a broken connection means."""
        if isinstance(cause, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
            secure = " (TLS failed)" if isinstance(cause, aiohttp.ClientSSLError) else ""
            return EngineError(f"Cannot reach the upstream at {self.url}{secure}. Is it running?")
        if isinstance(cause, TimeoutError):
            return EngineTimeout(f"The upstream at {self.url} sent nothing for {waited or self.timeout:g} seconds.")
        return EngineError(f"The upstream at {self.url} broke off ({type(cause).__name__}).")

    def complaint(self, data: bytes, status: int | None = None) -> EngineError:
        """What an error's body means. One that comes inside a stream carries its own status."""
        text = data.decode(errors="replace")
        if _OVERFLOW.search(text):
            return ContextOverflow(_number(_PROMPT_SIZE, text), _number(_LIMIT, text))
        fields = _json_object(data)
        error = fields["error"] if isinstance(fields.get("error"), dict) else fields
        message = str(error.get("message") or error.get("detail") or error.get("error") or text)
        if self._key:
            message = message.replace(self._key, "[key]")
        message = "".join(char if char.isprintable() else " " for char in message[:1000]).strip()
        code = status or error.get("code")
        if code in (400, 413, 422):
            return EngineRefusal(f"The upstream refused the request: {message}")
        if code in (401, 403):
            return EngineError(self.key_refused())
        return EngineError(f"The upstream at {self.url} failed{f' with status {status}' if status else ''}: {message}")

    def key_refused(self) -> str:
        wrong = "refused our key" if self._key else "wants a key"
        return f"The upstream at {self.url} {wrong}. Set TOOLWIRE_UPSTREAM_KEY, or pass --upstream-key."


def _root(url: str) -> URL:
    try:
        parsed = URL(url)
    except ValueError:
        parsed = URL()
    if parsed.scheme not in ("http", "https") or not parsed.host or parsed.query_string:
        raise InputError("--upstream takes a server's address, such as http://127.0.0.1:8000.")
    if parsed.user or parsed.password:
        raise InputError("--upstream holds a password, which would be logged. Set TOOLWIRE_UPSTREAM_KEY instead.")
    return parsed.with_path(re.sub(r"(/v1(/completions)?)?/*$", "", parsed.path))


def _json_object(data: bytes) -> dict[str, Any]:
    try:
        return msgspec.json.decode(data, type=dict[str, Any])
    except (ValueError, RecursionError):
        return {}


def _number(pattern: re.Pattern[str], text: str) -> int | None:
    match = pattern.search(text)
    return int(match[match.lastindex or 0]) if match else None
