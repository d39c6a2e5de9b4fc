"""OpenAI's `/v1/completions`, as vLLM, SGLang and plainer servers speak it."""

from dataclasses import dataclass
from typing import Any, ClassVar

import msgspec

from toolwire.engines.base import EngineError, Generation, Outcome
from toolwire.engines.remote import RemoteEngine
from toolwire.engines.server import Server
from toolwire.model.model import Model

# Asked for when nobody knows the room that is left. Asking for nothing would give 16.
_BLIND_MAX_TOKENS = 8192


@dataclass(frozen=True, slots=True)
class Card:
    """A model in the server's `/v1/models`."""

    id: str
    root: str | None = None
    owned_by: str | None = None
    max_model_len: int | None = None
    meta: dict[str, Any] | None = None


class _Choice(msgspec.Struct, gc=False):
    text: str | None = None
    finish_reason: str | None = None


class _Details(msgspec.Struct, gc=False):
    cached_tokens: int | None = None


class _Usage(msgspec.Struct, gc=False):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: _Details | None = None


class _Chunk(msgspec.Struct, gc=False):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None


_decode = msgspec.json.Decoder(_Chunk).decode


class CompletionsEngine(RemoteEngine):
    path = "/v1/completions"
    spare_tokens: ClassVar[int] = 0  # Of the context, which the engine keeps for itself.

    def __init__(self, server: Server, model: Model, card: Card) -> None:
        super().__init__(server, model)
        self._served_name = card.id
        self.context_length = card.max_model_len or model.context_length

    def body(self, generation: Generation, prompt_tokens: int | None) -> dict[str, Any]:
        return self._parameters(generation) | {
            "model": self._served_name,
            "prompt": self._prompt(generation),
            "max_tokens": self._max_tokens(generation.max_tokens, prompt_tokens),
            "stream": True,
            "stream_options": {"include_usage": True},
            "skip_special_tokens": False,
        }

    def _own_stop_ids(self, generation: Generation) -> list[Any]:
        given = generation.extra.get("stop_token_ids")
        return [*self._model.stop_ids, *(given if isinstance(given, list) else ())]

    def _max_tokens(self, wanted: int | None, prompt_tokens: int | None) -> int:
        if self.context_length is None:
            return wanted or _BLIND_MAX_TOKENS
        room = self.context_length - (prompt_tokens or 0) - self.spare_tokens
        if room < 1:  # The engine has the last word: it may run with a longer context than the model's files say.
            return wanted or _BLIND_MAX_TOKENS
        return min(wanted or room, room)

    def _read(self, event: bytes, outcome: Outcome) -> str:
        chunk = _decode(event)
        text = ""
        if chunk.choices:
            choice = chunk.choices[0]
            if choice.text:
                text = choice.text
                outcome.completion_tokens += 1
            if reason := choice.finish_reason:
                if reason in ("abort", "error"):
                    raise EngineError(f"The upstream at {self._server.url} gave up the generation ({reason}).")
                # An end that we do not know was not the model's choice, so nothing cut may pass for whole.
                outcome.finish = "stop" if reason in ("stop", "eos", "eos_token", "stop_sequence") else "length"
        elif chunk.error is not None or (chunk.choices is None and chunk.usage is None and b'"error"' in event):
            raise self._server.complaint(event)
        if usage := chunk.usage:
            outcome.prompt_tokens = usage.prompt_tokens or outcome.prompt_tokens
            outcome.completion_tokens = usage.completion_tokens or outcome.completion_tokens
            if usage.prompt_tokens_details:
                outcome.cached_tokens = usage.prompt_tokens_details.cached_tokens
        return text
