"""SGLang."""

import json
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import replace

import aiohttp

from toolwire.engines.base import Generation, ImageInput, Outcome
from toolwire.engines.errors import ContextOverflow
from toolwire.engines.remote import sglang_images
from toolwire.engines.remote.completions import ExtendedCompletionsEngine
from toolwire.json_text import Json
from toolwire.messages.images import MEDIA_TYPES


class SglangEngine(ExtendedCompletionsEngine):
    name = "sglang"
    reserved = ExtendedCompletionsEngine.reserved | {"no_stop_trim", "rid"}  # One request of a client's may be several.
    health_routes = ("/ready", "/model_info")  # Its /health runs a generation, and takes a second.
    grammar_fields = frozenset({"json_schema", "regex", "ebnf", "response_format"})
    spare_tokens = 64  # It refuses a request that would fill the context, drafts of speculative decoding included.
    image_parameters = sglang_images.PARAMETERS
    image_input = ImageInput(lack="SGLang takes no images for this model")
    _streams_increments = False

    async def start(self) -> None:
        # No request can turn its BOS off. Unless it shows otherwise, it adds one as most tokenizers do.
        if self._model.bos_token and self.server_tokenizer and await self.server_tokenizer.adds_bos() is not False:
            self._added_bos = self._model.bos_token
        if self._image_placeholder and (await self._client.ask("/model_info")).fields.get("has_image_understanding"):
            settings = (await self._client.ask("/server_info")).fields
            self._streams_increments = bool(settings.get("incremental_streaming_output"))
            if await self._reads_images():
                self.image_input = ImageInput(MEDIA_TYPES, sglang_images.MARKERS)

    def body(self, generation: Generation, prompt_tokens: int | None) -> Json:
        body = super().body(generation, prompt_tokens)
        if body.get("top_k") == 0:  # Other engines spell "no bound" so.
            body["top_k"] = -1
        if generation.images:
            # With no limit it fills the room that is left, which only it knows.
            body["max_tokens"] = generation.max_tokens
            return sglang_images.with_images(body, generation.images, generation.grammar)
        if generation.grammar:
            body["response_format"] = json.loads(generation.grammar)
        return body

    async def _open(self, generation: Generation, prompt_tokens: int | None) -> aiohttp.ClientResponse:
        if generation.images:
            return await super()._open(generation, prompt_tokens)
        # It does not clamp the limit, so we need the prompt's length, or a guess that errs on the long side.
        length = prompt_tokens or await self.count_tokens(generation.prompt) or len(generation.prompt) // 2
        return await super()._open(generation, length)

    async def _post(self, body: Json) -> aiohttp.ClientResponse:
        return await self._client.open_stream(sglang_images.PATH if sglang_images.IMAGES in body else self.path, body)

    def _event_reader(self, generation: Generation) -> Callable[[bytes, Outcome], str]:
        if generation.images:
            return sglang_images.EventReader(self._client.errors, incremental=self._streams_increments).read
        return self._read_event

    def _request(self, generation: Generation, outcome: Outcome) -> AsyncGenerator[str, None]:
        if generation.images and generation.max_tokens:
            return self._request_within_context(generation, outcome)
        return super()._request(generation, outcome)

    async def _request_within_context(self, generation: Generation, outcome: Outcome) -> AsyncGenerator[str, None]:
        """It refuses a limit beyond the room that the images leave, and says so only in the stream's first event."""
        try:
            async with aclosing(super()._request(generation, outcome)) as texts:
                async for text in texts:
                    yield text
            return
        except ContextOverflow as overflow:
            if overflow.room < 1 or outcome.completion_tokens:
                raise
        async with aclosing(super()._request(replace(generation, max_tokens=None), outcome)) as texts:
            async for text in texts:
                yield text
