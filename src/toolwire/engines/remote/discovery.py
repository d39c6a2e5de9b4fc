"""Finding out what an upstream is, and which model it serves."""

import asyncio
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import msgspec

from toolwire.engines.remote.client import Answer, UpstreamClient
from toolwire.engines.remote.completions import ModelCard
from toolwire.engines.remote.failures import KEY_REFUSED
from toolwire.errors import InputError
from toolwire.json_text import Json


class ServerKind(StrEnum):
    VLLM = "vllm"
    SGLANG = "sglang"
    LLAMA_CPP = "llama.cpp"
    TRANSFORMERS = "transformers serve"
    OLLAMA = "Ollama"
    MLX = "mlx_lm.server"
    UNKNOWN = "unknown"


# By `owned_by` in /v1/models.
_OWNERS = {"vllm": ServerKind.VLLM, "sglang": ServerKind.SGLANG, "llamacpp": ServerKind.LLAMA_CPP}

# Servers whose /v1/completions is not the model's raw text, whatever we ask of them.
NOT_RAW = {
    ServerKind.OLLAMA: "its /v1/completions applies a chat template of its own, and even its raw mode strips control "
    "tokens. Run the same GGUF file with llama-server",
    ServerKind.MLX: "it removes tool calls and reasoning from its completions. "
    "Use toolwire's mlx-lm plugin, or llama-server",
}


@dataclass(frozen=True, slots=True)
class ServerInfo:
    kind: ServerKind
    cards: list[ModelCard]
    props: Json  # llama-server's.
    model_info: Json  # SGLang's.

    def card(self, model: str | None) -> ModelCard:
        """The served model that the operator means."""
        for card in self.cards:
            if model is not None and model in (card.id, card.root):
                return card
        if self.cards and model and Path(model).is_file():  # A template or a GGUF file is nobody's name for a model.
            return self.cards[0]
        return self._only_card() or ModelCard(model or "default")

    def model_source(self) -> str | None:
        """Where the server loaded its tokenizer and template from: a hub id or a path."""
        if source := self.model_info.get("tokenizer_path") or self.model_info.get("model_path"):
            return str(source)
        card = self._only_card()
        return (card.root or card.id) if card else None

    def _only_card(self) -> ModelCard | None:
        """An engine lists its model and then its adapters. Other servers may list whatever they have on disk."""
        if self.cards and self.kind in _OWNERS.values():
            return self.cards[0]
        if len(self.cards) == 1 and self.kind is not ServerKind.TRANSFORMERS:
            return self.cards[0]
        return None


async def discover(client: UpstreamClient) -> ServerInfo:
    """Asks only GET questions, any of which the server may not know."""
    await client.check_ready()
    models = await client.ask("/v1/models")
    _check_key(client, models)
    cards = _read_cards(models)
    kind = _OWNERS.get(cards[0].owned_by or "") if cards else None
    props, model_info = await asyncio.gather(client.ask("/props"), client.ask("/model_info"))
    if kind is ServerKind.LLAMA_CPP:  # It lists its model to anyone.
        _check_key(client, props)
    kind = kind or _engine_kind(props, model_info) or await _other_kind(client, models, cards)
    return ServerInfo(kind, cards, props.fields, model_info.fields)


def _check_key(client: UpstreamClient, answer: Answer) -> None:
    if answer.status in KEY_REFUSED:
        raise InputError(client.errors.key_advice())


def _read_cards(models: Answer) -> list[ModelCard]:
    try:
        return msgspec.convert(models.fields.get("data") or [], list[ModelCard])
    except msgspec.ValidationError:
        return []


def _engine_kind(props: Answer, model_info: Answer) -> ServerKind | None:
    """For an engine whose list of models does not give it away, as behind a proxy."""
    if "default_generation_settings" in props.fields:
        return ServerKind.LLAMA_CPP
    if "tokenizer_path" in model_info.fields:
        return ServerKind.SGLANG
    return None


async def _other_kind(client: UpstreamClient, models: Answer, cards: list[ModelCard]) -> ServerKind:
    if "version" in (await client.ask("/api/version")).fields:
        return ServerKind.OLLAMA
    if "/load_model" in ((await client.ask("/openapi.json")).fields.get("paths") or ()):
        return ServerKind.TRANSFORMERS
    return ServerKind.MLX if _looks_like_mlx(models, cards) else ServerKind.UNKNOWN


def _looks_like_mlx(models: Answer, cards: list[ModelCard]) -> bool:
    """It has no route of its own, but no other engine is Python's own HTTP server, open to all, with unowned models."""
    return (
        models.status == 200
        and models.headers.get("Server", "").startswith("BaseHTTP")
        and models.headers.get("Access-Control-Allow-Methods") == "*"
        and not any(card.owned_by for card in cards)
    )
