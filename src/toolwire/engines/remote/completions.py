"""OpenAI's `/v1/completions`, as vLLM, SGLang and plainer servers speak it."""

import logging
from collections.abc import AsyncGenerator
from dataclasses import dataclass, replace
from itertools import chain, repeat
from typing import Any, ClassVar, Literal

import aiohttp
import msgspec

from toolwire.engines.base import Generation, Outcome, SampledToken
from toolwire.engines.errors import EngineBusy, EngineError, EngineTimeout
from toolwire.engines.remote.client import UpstreamClient
from toolwire.engines.remote.engine import RemoteEngine
from toolwire.engines.remote.legs import Legs, ending_at_call
from toolwire.engines.remote.tokenizing import TokenizeDialect
from toolwire.json_text import Json
from toolwire.messages.images import blank_image
from toolwire.model.model import Model

log = logging.getLogger("toolwire")

# Asked for when nobody knows the room that is left. Asking for nothing would give 16.
_BLIND_MAX_TOKENS = 8192
_NATURAL_ENDS = ("stop", "eos", "eos_token", "stop_sequence")

# vLLM's switches that keep the prompt and the text exactly as they are. Many plainer servers know them too.
VERBATIM = {"add_special_tokens": False, "spaces_between_special_tokens": False}


@dataclass(frozen=True, slots=True)
class ModelCard:
    """An entry in the server's `/v1/models`."""

    id: str
    root: str | None = None
    owned_by: str | None = None
    max_model_len: int | None = None
    meta: Json | None = None


class _ChunkLogprobs(msgspec.Struct, gc=False):
    tokens: list[str] = []
    token_logprobs: list[float | None] = []
    top_logprobs: list[dict[str, float] | None] = []


class _ChunkChoice(msgspec.Struct, gc=False):
    text: str | None = None
    finish_reason: str | None = None
    # The stop string or the token's id that ended the text, and was left out of it.
    stop_reason: Any = None  # vLLM's.
    matched_stop: Any = None  # SGLang's.
    token_ids: list[int] | None = None
    logprobs: _ChunkLogprobs | None = None


class _PromptDetails(msgspec.Struct, gc=False):
    cached_tokens: int | None = None


class _ChunkUsage(msgspec.Struct, gc=False):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: _PromptDetails | None = None


class _Chunk(msgspec.Struct, gc=False):
    choices: list[_ChunkChoice] | None = None
    usage: _ChunkUsage | None = None
    error: Any = None


_decode = msgspec.json.Decoder(_Chunk).decode


class CompletionsEngine(RemoteEngine):
    path = "/v1/completions"
    spare_tokens: ClassVar[int] = 0  # Of the context, which the engine keeps for itself.

    def __init__(self, client: UpstreamClient, model: Model, card: ModelCard) -> None:
        super().__init__(client, model, card.id)
        self.context_length = card.max_model_len or model.context_length

    def body(self, generation: Generation, prompt_tokens: int | None) -> Json:
        return self._parameters(generation) | {
            "model": self.served_name,
            "prompt": self._prompt(generation),
            "max_tokens": self._max_tokens(generation.max_tokens, prompt_tokens),
            "stream": True,
            "stream_options": {"include_usage": True},
            "skip_special_tokens": False,
        }

    def _max_tokens(self, wanted: int | None, prompt_tokens: int | None) -> int:
        if self.context_length is None:
            return wanted or _BLIND_MAX_TOKENS
        room = self.context_length - (prompt_tokens or 0) - self.spare_tokens
        if room < 1:  # The engine has the last word: it may run with a longer context than the model's files say.
            return min(wanted or _BLIND_MAX_TOKENS, self.context_length)
        return min(wanted or room, room)

    def _read_event(self, event: bytes, outcome: Outcome) -> str:
        chunk = _decode(event)
        text = ""
        if chunk.error or (not chunk.choices and _is_error(chunk, event)):
            raise self._client.errors.from_body(event)
        if chunk.choices:
            choice = chunk.choices[0]
            if choice.text:
                text = choice.text
                outcome.completion_tokens += 1  # A guess, which the engine's own count replaces.
            if choice.token_ids:
                outcome.tokens += _sampled_tokens(choice.token_ids, choice.logprobs)
            if choice.finish_reason:
                outcome.finish = self._finish_for(choice.finish_reason)
                text += self._stop_string(choice)
        if usage := chunk.usage:
            outcome.prompt_tokens = usage.prompt_tokens or outcome.prompt_tokens
            outcome.completion_tokens = usage.completion_tokens or outcome.completion_tokens
            if usage.prompt_tokens_details:
                outcome.cached_tokens = usage.prompt_tokens_details.cached_tokens
        return text

    def _stop_string(self, choice: _ChunkChoice) -> str:
        """The one that the text ended at, for an engine that is sent any."""
        return ""

    def _finish_for(self, reason: str) -> Literal["stop", "length"]:
        if reason in ("abort", "error"):
            raise EngineError(f"The upstream at {self._client.url} gave up the generation ({reason}).")
        # An end that we do not know was not the model's choice, so nothing cut may pass for whole.
        return "stop" if reason in _NATURAL_ENDS else "length"


class ExtendedCompletionsEngine(CompletionsEngine):
    """What vLLM and SGLang both add to the route: token ids, structural tags, and usage as the stream goes."""

    takes_ids = True
    grammar_syntax: Literal["xgrammar"] | None = "xgrammar"
    tokenize_dialect = TokenizeDialect(text="prompt", add_bos="add_special_tokens")
    image_parameters: ClassVar[frozenset[str]]  # Those that its route for images takes.

    def unsupported(self, generation: Generation) -> list[str]:
        names = super().unsupported(generation)
        if generation.images:
            given = (*generation.sampling, *generation.extra)
            names += [name for name in given if name not in self.image_parameters and name not in names]
        return names

    def body(self, generation: Generation, prompt_tokens: int | None) -> Json:
        body = super().body(generation, prompt_tokens)
        # Usage on every chunk, since we may never read the last.
        body["stream_options"]["continuous_usage_stats"] = True
        if body.get("top_p") == 0:  # OpenAI takes this for the likeliest token alone. These two refuse it.
            body |= {"top_p": 1, "top_k": 1}
        clients_ids = generation.extra.get("stop_token_ids")
        body["stop_token_ids"] = [*self._model.stop_ids, *(clients_ids if isinstance(clients_ids, list) else ())]
        if wishes := generation.token_wishes:
            body |= {"return_token_ids": True, "logprobs": wishes.rivals if wishes.logprobs else None}
        if generation.stop:
            body["stop"] = list(generation.stop)
        return body

    def generate(self, generation: Generation, outcome: Outcome) -> AsyncGenerator[str, None]:
        """Not a generator itself, so that most generations pass through no further layer."""
        if generation.ends_at_call and not generation.token_wishes:
            return ending_at_call(self._legs(generation, outcome), self._model.format)
        return self._request(generation, outcome)

    def _request(self, generation: Generation, outcome: Outcome) -> AsyncGenerator[str, None]:
        return super().generate(generation, outcome)

    def _legs(self, generation: Generation, outcome: Outcome) -> Legs:
        return Legs(self._request, self._model, generation, outcome)

    async def _open(self, generation: Generation, prompt_tokens: int | None) -> aiohttp.ClientResponse:
        if generation.images and generation.prompt_ids is None:
            generation = replace(generation, prompt_ids=await self._required_ids(generation.prompt))
        return await super()._open(generation, prompt_tokens)

    async def _required_ids(self, prompt: str) -> list[int]:
        """The routes for images take no text."""
        if self._model.tokenizer:
            return self._model.tokenizer.encode(prompt)
        if self.server_tokenizer and (ids := await self.server_tokenizer.encode(prompt)):
            return ids
        raise EngineError(f"The upstream at {self._client.url} did not tokenize a prompt with images.")

    async def _reads_images(self) -> bool:
        """It does if one makes a prompt longer. A server may also ignore an image, or fail on it."""
        placeholder = self._image_placeholder
        outcome = Outcome()
        try:
            ids = await self._required_ids(placeholder)
            probe = Generation(placeholder, ids, max_tokens=1, images=[blank_image()], image_placeholder=placeholder)
            async for _ in self._request(probe, outcome):
                pass
        except (EngineBusy, EngineTimeout):
            raise
        except EngineError as failure:
            log.info("%r took no image: %r", self.served_name, str(failure))
            return False
        return (outcome.prompt_tokens or 0) > len(ids)

    def _stop_string(self, choice: _ChunkChoice) -> str:
        matched = choice.stop_reason or choice.matched_stop
        return matched if isinstance(matched, str) else ""


def _sampled_tokens(ids: list[int], logprobs: _ChunkLogprobs | None) -> list[SampledToken]:
    if logprobs is None or not len(logprobs.tokens) == len(logprobs.token_logprobs) == len(ids):
        return list(map(SampledToken, ids))
    tops = chain(logprobs.top_logprobs, repeat(None))
    rivals = (sorted((top or {}).items(), key=lambda rival: -rival[1]) for top in tops)
    return list(map(SampledToken, ids, logprobs.tokens, logprobs.token_logprobs, rivals))


def _is_error(chunk: _Chunk, event: bytes) -> bool:
    """Some servers send an error flat, as `{"object": "error", "message": ...}`."""
    return chunk.error is not None or (chunk.choices is None and chunk.usage is None and b'"error"' in event)
