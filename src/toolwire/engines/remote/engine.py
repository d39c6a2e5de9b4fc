"""What the engines behind HTTP share: which parameters pass, how the prompt is sent, and the life of a generation."""

from abc import abstractmethod
from collections.abc import AsyncGenerator
from typing import ClassVar, NamedTuple

import aiohttp

from toolwire.engines.base import Engine, Generation, Outcome
from toolwire.engines.errors import ContextOverflow, EngineError
from toolwire.engines.remote.client import UpstreamClient
from toolwire.engines.remote.stream import ReplyStream
from toolwire.json_text import Json
from toolwire.model.model import Model


class TokenizeFields(NamedTuple):
    """What a server's `/tokenize` calls its two arguments."""

    text: str
    add_bos: str


class RemoteEngine(Engine):
    path: ClassVar[str]
    tokenize_fields: ClassVar[TokenizeFields | None] = None
    # What a client may not pass through, since it would change what the text is.
    reserved: ClassVar[frozenset[str]] = frozenset(
        {
            *("model", "prompt", "prompt_embeds", "suffix", "echo", "stream", "stream_options"),
            *("n", "best_of", "use_beam_search", "max_tokens", "stop", "logprobs", "prompt_logprobs"),
            *("skip_special_tokens", "spaces_between_special_tokens", "add_special_tokens"),
        }
    )
    # The engine's own ways to constrain the text, which cannot stand beside our grammar.
    grammar_fields: ClassVar[frozenset[str]] = frozenset()

    def __init__(self, client: UpstreamClient, model: Model) -> None:
        self._client = client
        self._model = model
        self._added_bos = ""  # What the engine puts before a prompt of text.

    async def start(self) -> None:
        """Ask the server, once, whatever every request depends on."""

    @abstractmethod
    def body(self, generation: Generation, prompt_tokens: int | None) -> Json:
        """The request."""

    @abstractmethod
    def _read_event(self, event: bytes, outcome: Outcome) -> str:
        """The event's text. Runs once a token. Raises a `ValueError` if the event is not this engine's."""

    async def generate(self, generation: Generation, outcome: Outcome) -> AsyncGenerator[str, None]:
        if generation.prompt_ids is not None:
            outcome.prompt_tokens = len(generation.prompt_ids)
        response = await self._open(generation, outcome.prompt_tokens)
        pieces: list[str] = []
        last = ""  # Held until the usage that follows it is in, since our reader may stop at it.
        try:
            with ReplyStream(response, self._client) as stream:
                decoder = stream.decoder
                while not decoder.ended:
                    data = await (stream.read() if outcome.finish is None else stream.read_after_finish())
                    stream.waiting_since = None
                    for event in decoder.decode(data):
                        text = self._read_event(event, outcome)
                        if outcome.finish is not None:
                            last += text
                        elif text:
                            pieces.append(text)
                            yield text
        finally:
            if outcome.finish is None:
                await self._mend_usage(pieces, outcome)
        if outcome.finish is None:
            raise EngineError(f"The upstream at {self._client.url} ended the stream before the generation finished.")
        if last:
            yield last

    def unsupported(self, generation: Generation) -> list[str]:
        refused = self.reserved | self.grammar_fields if generation.grammar else self.reserved
        return [name for name in (*generation.sampling, *generation.extra) if name in refused]

    async def count_tokens(self, prompt: str) -> int | None:
        tokens = await self._tokenize(prompt)
        return None if tokens is None else len(tokens)

    async def healthy(self) -> bool:
        try:
            await self._client.check_ready()
        except EngineError:
            return False
        return True

    async def close(self) -> None:
        await self._client.close()

    async def _open(self, generation: Generation, prompt_tokens: int | None) -> aiohttp.ClientResponse:
        body = self.body(generation, prompt_tokens)
        try:
            return await self._post(body)
        except ContextOverflow as overflow:
            # Some engines refuse a prompt that fits, because the answer might not.
            if not 0 < overflow.room < body.get("max_tokens", 0):
                raise
            return await self._post(body | {"max_tokens": overflow.room})

    async def _post(self, body: Json) -> aiohttp.ClientResponse:
        return await self._client.open_stream(self.path, body)

    async def _mend_usage(self, pieces: list[str], outcome: Outcome) -> None:
        """After a stream was cut, for an engine that tells its usage only at the end."""

    def _parameters(self, generation: Generation) -> Json:
        """What the client asked for and may pass through."""
        refused = self.unsupported(generation)
        given = {**generation.extra, **generation.sampling}
        return {name: value for name, value in given.items() if name not in refused and value is not None}

    def _prompt(self, generation: Generation) -> str | list[int]:
        """No engine adds a BOS to ids. Text gives up its own where the engine would add a second."""
        if self.takes_ids and generation.prompt_ids is not None:
            return generation.prompt_ids
        return generation.prompt.removeprefix(self._added_bos)

    async def _tokenize(self, text: str, *, add_bos: bool = False) -> list[int] | None:
        if self.tokenize_fields is None:
            return None
        question = {self.tokenize_fields.text: text, self.tokenize_fields.add_bos: add_bos}
        tokens = (await self._client.ask("/tokenize", question)).fields.get("tokens")
        return tokens if isinstance(tokens, list) else None

    async def _tokenizer_adds_bos(self) -> bool | None:
        """None if the server does not say."""
        added = await self._tokenize("a", add_bos=True)
        plain = await self._tokenize("a")
        if added is None or plain is None:
            return None
        return added[:1] != plain[:1]
