"""What the engines behind HTTP share: a request's life, and the loop that reads its events."""

import asyncio
from abc import abstractmethod
from collections.abc import AsyncGenerator, Mapping
from contextlib import suppress
from time import monotonic
from typing import Any, ClassVar

import aiohttp

from toolwire.engines.base import ContextOverflow, Engine, EngineError, Generation, Outcome
from toolwire.engines.server import Server
from toolwire.model.model import Model

_EVENT_BYTES = 16 * 2**20
_USAGE_WAIT = 2.0  # Seconds between an engine's last token and its usage.

# What a client may not pass through to any engine: it would change what the text is, or replace our grammar.
_RESERVED = frozenset(
    """model prompt prompt_embeds suffix echo stream stream_options n best_of use_beam_search max_tokens stop
    skip_special_tokens spaces_between_special_tokens add_special_tokens logprobs prompt_logprobs""".split()  # noqa: SIM905
)


class RemoteEngine(Engine):
    path: ClassVar[str]
    reserved: ClassVar[frozenset[str]] = _RESERVED
    constraints: ClassVar[frozenset[str]] = frozenset()  # The engine's own, which cannot stand beside a grammar.
    tokenize_fields: ClassVar[tuple[str, str] | None] = None  # What `/tokenize` calls the text and the BOS switch.

    def __init__(self, server: Server, model: Model) -> None:
        self._server = server
        self._model = model
        self._added_bos = ""  # What the engine puts before a prompt of text.

    async def prepare(self) -> None:
        """Ask the server whatever every request depends on."""

    @abstractmethod
    def body(self, generation: Generation, prompt_tokens: int | None) -> dict[str, Any]:
        """The JSON request."""

    @abstractmethod
    def _read(self, event: bytes, outcome: Outcome) -> str:
        """One event's text. Raises `ValueError` if it is not this engine's."""

    def unsupported(self, generation: Generation) -> list[str]:
        refused = self.reserved | self.constraints if generation.grammar else self.reserved
        return [name for name in (*generation.sampling, *generation.extra) if name in refused]

    def _parameters(self, generation: Generation) -> dict[str, Any]:
        refused = self.unsupported(generation)
        given: Mapping[str, Any] = {**generation.extra, **generation.sampling}
        return {name: value for name, value in given.items() if name not in refused and value is not None}

    def _prompt(self, generation: Generation) -> str | list[int]:
        """No engine adds a BOS to ids. Text gives up its own where the engine would add a second."""
        if self.takes_ids and generation.prompt_ids is not None:
            return generation.prompt_ids
        return generation.prompt.removeprefix(self._added_bos)

    async def _tokenize(self, text: str, *, add_special: bool = False) -> list[int] | None:
        if self.tokenize_fields is None:
            return None
        question = dict(zip(self.tokenize_fields, (text, add_special), strict=True))
        tokens = (await self._server.ask("/tokenize", question)).fields.get("tokens")
        return tokens if isinstance(tokens, list) else None

    async def _tokenizer_adds_bos(self) -> bool | None:
        added, plain = await self._tokenize("a", add_special=True), await self._tokenize("a")
        return None if added is None or plain is None else added[:1] != plain[:1]

    async def count_tokens(self, prompt: str) -> int | None:
        tokens = await self._tokenize(prompt)
        return None if tokens is None else len(tokens)

    async def _post(self, body: dict[str, Any]) -> aiohttp.ClientResponse:
        return await self._server.open_stream(self.path, body)

    async def _open(self, generation: Generation, prompt_tokens: int | None) -> aiohttp.ClientResponse:
        body = self.body(generation, prompt_tokens)
        try:
            return await self._post(body)
        except ContextOverflow as overflow:
            # Some engines refuse a prompt that fits, because the answer might not.
            room = overflow.limit - overflow.prompt_tokens if overflow.limit and overflow.prompt_tokens else 0
            if not 0 < room < body.get("max_tokens", 0):
                raise
            return await self._post(body | {"max_tokens": room})

    async def _count_cut(self, pieces: list[str], outcome: Outcome) -> None:
        """Mend the usage of a stream that was cut, for an engine that tells it only at the end."""

    async def generate(self, generation: Generation, outcome: Outcome) -> AsyncGenerator[str, None]:
        ids = generation.prompt_ids
        outcome.prompt_tokens = None if ids is None else len(ids)
        response = await self._open(generation, outcome.prompt_tokens)
        receive, read = response.content.readany, self._read
        lines, watch = _Lines(), _Watchdog(response, self._server.timeout)
        pieces: list[str] = []
        last = ""  # Held until the usage that follows it is in, since our reader may stop at it.
        try:
            if response.content_type == "application/json":  # The server does not stream.
                last = read(await response.read(), outcome)
            ended = False
            while not ended:
                watch.waiting_since = monotonic()
                data = await (receive() if outcome.finish is None else _remainder(response))
                watch.waiting_since = None
                ended = not data
                for line in lines.feed(data or b"\n"):
                    if line.startswith(b"data:"):
                        event = line[5:].strip()
                        if event == b"[DONE]":
                            ended = True
                            break
                        text = read(event, outcome) if event else ""
                        if outcome.finish is not None:
                            last += text
                        elif text:
                            pieces.append(text)
                            yield text
                    elif line.startswith(b"error:"):
                        raise self._server.complaint(line[6:])
        except (aiohttp.ClientError, TimeoutError) as cause:
            raise self._server.failure(cause) from None
        except (ValueError, RecursionError) as cause:
            raise EngineError(f"The upstream at {self._server.url} sent a broken event ({cause}).") from None
        finally:
            # A response that was read to its end has given its connection back. Any other hangs up, which aborts it.
            response.close()
            watch.stop()
            if outcome.finish is None:
                await self._count_cut(pieces, outcome)
        if outcome.finish is None:
            raise EngineError(f"The upstream at {self._server.url} ended the stream before the generation finished.")
        if last:
            yield last

    async def healthy(self) -> bool:
        try:
            await self._server.check_ready()
        except EngineError:
            return False
        return True

    async def close(self) -> None:
        await self._server.close()


async def _remainder(response: aiohttp.ClientResponse) -> bytes:
    """More of a stream whose generation has finished. Only the usage is at stake, so a fault is just the end."""
    with suppress(aiohttp.ClientError, TimeoutError):
        async with asyncio.timeout(_USAGE_WAIT):
            return await response.content.readany()
    return b""


class _Watchdog:
    """Fails a read that has waited too long, with one timer a request where aiohttp's would be set for each token."""

    __slots__ = ("_response", "_timeout", "_timer", "waiting_since")

    def __init__(self, response: aiohttp.ClientResponse, timeout: float) -> None:
        self._response, self._timeout = response, timeout
        self.waiting_since: float | None = monotonic()  # None while it is our own reader that holds things up.
        self._check()

    def _check(self) -> None:
        left = self._timeout - (0 if self.waiting_since is None else monotonic() - self.waiting_since)
        if left > 0:
            self._timer = asyncio.get_running_loop().call_later(left, self._check)
        else:
            self._response.content.set_exception(TimeoutError())

    def stop(self) -> None:
        self._timer.cancel()


class _Lines:
    """Splits a stream into lines, scanning each byte once."""

    __slots__ = ("_partial",)

    def __init__(self) -> None:
        self._partial = bytearray()

    def feed(self, data: bytes) -> list[bytes]:
        lines = data.split(b"\n")
        rest = lines.pop()
        if self._partial and lines:
            lines[0] = bytes(self._partial) + lines[0]
            self._partial.clear()
        if rest:
            self._partial += rest
            if len(self._partial) > _EVENT_BYTES:
                raise ValueError(f"it is longer than {_EVENT_BYTES} bytes")
        return lines
