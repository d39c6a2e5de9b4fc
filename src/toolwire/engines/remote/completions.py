"""OpenAI's `/v1/completions`, as vLLM, SGLang and plainer servers speak it."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import msgspec

from toolwire.engines.base import Generation, Outcome
from toolwire.engines.errors import EngineError
from toolwire.engines.remote.client import UpstreamClient
from toolwire.engines.remote.engine import RemoteEngine, TokenizeFields
from toolwire.json_text import Json
from toolwire.model.model import Model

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


class _ChunkChoice(msgspec.Struct, gc=False):
    text: str | None = None
    finish_reason: str | None = None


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
        super().__init__(client, model)
        self._served_name = card.id
        self.context_length = card.max_model_len or model.context_length

    def body(self, generation: Generation, prompt_tokens: int | None) -> Json:
        return self._parameters(generation) | {
            "model": self._served_name,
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
            return wanted or _BLIND_MAX_TOKENS
        return min(wanted or room, room)

    def _read_event(self, event: bytes, outcome: Outcome) -> str:
        chunk = _decode(event)
        text = ""
        if chunk.choices:
            choice = chunk.choices[0]
            if choice.text:
                text = choice.text
                outcome.completion_tokens += 1  # A guess, which the engine's own count replaces.
            if choice.finish_reason:
                outcome.finish = self._finish_for(choice.finish_reason)
        elif _is_error(chunk, event):
            raise self._client.errors.from_body(event)
        if usage := chunk.usage:
            outcome.prompt_tokens = usage.prompt_tokens or outcome.prompt_tokens
            outcome.completion_tokens = usage.completion_tokens or outcome.completion_tokens
            if usage.prompt_tokens_details:
                outcome.cached_tokens = usage.prompt_tokens_details.cached_tokens
        return text

    def _finish_for(self, reason: str) -> Literal["stop", "length"]:
        if reason in ("abort", "error"):
            raise EngineError(f"The upstream at {self._client.url} gave up the generation ({reason}).")
        # An end that we do not know was not the model's choice, so nothing cut may pass for whole.
        return "stop" if reason in _NATURAL_ENDS else "length"


class ExtendedCompletionsEngine(CompletionsEngine):
    """What vLLM and SGLang both add to the route: token ids, structural tags, and usage as the stream goes."""

    takes_ids = True
    grammar_syntax = "xgrammar"
    tokenize_fields = TokenizeFields(text="prompt", add_bos="add_special_tokens")

    def body(self, generation: Generation, prompt_tokens: int | None) -> Json:
        body = super().body(generation, prompt_tokens)
        # Usage on every chunk, since we may never read the last.
        body["stream_options"]["continuous_usage_stats"] = True
        clients_ids = generation.extra.get("stop_token_ids")
        body["stop_token_ids"] = [*self._model.stop_ids, *(clients_ids if isinstance(clients_ids, list) else ())]
        return body


def _is_error(chunk: _Chunk, event: bytes) -> bool:
    """Some servers send an error flat, as `{"object": "error", "message": ...}`."""
    return chunk.error is not None or (chunk.choices is None and chunk.usage is None and b'"error"' in event)
