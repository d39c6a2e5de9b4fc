"""What the engines behind HTTP share: which parameters pass, how the prompt is sent, and the life of a generation."""

from abc import abstractmethod
from collections.abc import AsyncGenerator, Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import ClassVar

import aiohttp

from toolwire.engines.base import Engine, Generation, Outcome
from toolwire.engines.errors import ContextOverflow, EngineError, LimitTooHigh
from toolwire.engines.remote.client import UpstreamClient
from toolwire.engines.remote.stream import ReplyStream
from toolwire.engines.remote.tokenizing import ServerTokenizer, TokenizeDialect
from toolwire.json_text import Json
from toolwire.model.model import Model


class RemoteEngine(Engine):
    path: ClassVar[str]
    health_routes: ClassVar[tuple[str, ...]] = ("/health", "/v1/models")  # The first that the server has is believed.
    tokenize_dialect: ClassVar[TokenizeDialect | None] = None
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

    def __init__(self, client: UpstreamClient, model: Model, served_name: str) -> None:
        dialect = self.tokenize_dialect
        self.served_name = served_name
        self.server_tokenizer = ServerTokenizer(client, dialect, served_name) if dialect else None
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

    def _event_reader(self, generation: Generation) -> Callable[[bytes, Outcome], str]:
        """For an engine whose routes answer differently."""
        return self._read_event

    async def generate(self, generation: Generation, outcome: Outcome) -> AsyncGenerator[str, None]:
        if generation.breaks and generation.prompt_ids is None:
            generation = replace(generation, prompt_ids=await self._ids_from_server(generation))
        if generation.prompt_ids is not None and not generation.images:
            outcome.prompt_tokens = len(generation.prompt_ids)
        response = await self._open(generation, outcome.prompt_tokens)
        read_event = self._event_reader(generation)
        pieces: list[str] = []
        last = ""  # Held until the usage that follows it is in, since our reader may stop at it.
        try:
            with ReplyStream(response, self._client) as stream:
                decoder = stream.decoder
                while not decoder.ended:
                    data = await (stream.read() if outcome.finish is None else stream.read_after_finish())
                    stream.waiting_since = None
                    for event in decoder.decode(data):
                        text = read_event(event, outcome)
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
        tokens = await self.server_tokenizer.encode(prompt) if self.server_tokenizer else None
        return None if tokens is None else len(tokens)

    async def healthy(self) -> bool:
        try:
            await self._client.check_ready(self.health_routes)
        except EngineError:
            return False
        return True

    async def close(self) -> None:
        await self._client.close()

    @property
    def _image_placeholder(self) -> str:
        """Empty if the model's template shows no image, and then the server need not be asked about them."""
        supports = (self._model.capabilities(with_tools=with_tools).images for with_tools in (False, True))
        return next((support.placeholder for support in supports if support), "")

    async def _open(self, generation: Generation, prompt_tokens: int | None) -> aiohttp.ClientResponse:
        body = self.body(generation, prompt_tokens)
        try:
            return await self._post_within_context(body)
        except ContextOverflow as overflow:
            # An engine may stop counting at its limit, and a client shortens its history by the difference.
            tokens = len(generation.prompt_ids or ())
            limit = overflow.limit or self.context_length
            if limit is None or tokens < limit or generation.images:
                raise
            raise ContextOverflow(tokens, min(limit, tokens - 1)) from None  # An answer needs one token too.

    async def _post_within_context(self, body: Json) -> aiohttp.ClientResponse:
        try:
            return await self._post(body)
        except LimitTooHigh as refusal:
            if body.get("max_tokens", 0) <= refusal.context_length:
                raise
            return await self._post_within_context(body | {"max_tokens": refusal.context_length})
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

    def _prompt(self, generation: Generation) -> str | Sequence[int]:
        """No engine adds a BOS to ids. Text gives up its own where the engine would add a second."""
        if self.takes_ids and generation.prompt_ids is not None:
            return generation.prompt_ids
        return generation.prompt.removeprefix(self._added_bos)

    async def _ids_from_server(self, generation: Generation) -> list[int] | None:
        """A quoted control token that is cut in two needs no zero-width space, so the model sees what was written."""
        if self.server_tokenizer is None:
            return None
        edges = pairwise([-1, *generation.breaks, len(generation.prompt)])
        pieces = [generation.prompt[space + 1 : end] for space, end in edges]
        pieces[0] = pieces[0].removeprefix(self._added_bos)
        return await self.server_tokenizer.encode_pieces(pieces, add_bos=bool(self._added_bos))
