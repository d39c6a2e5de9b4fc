"""Finding out what an upstream is, and which model it serves."""

import asyncio
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from toolwire.engines.completions import Card
from toolwire.engines.server import Answer, Server
from toolwire.errors import InputError

_OWNERS = {"vllm": "vllm", "sglang": "sglang", "llamacpp": "llama.cpp"}

# Servers whose /v1/completions is not the model's raw text, whatever we ask of them.
NOT_RAW = {
    "Ollama": "its /v1/completions applies a chat template of its own, and even its raw mode strips control tokens. "
    "Run the same GGUF file with llama-server",
    "mlx_lm.server": "it removes tool calls and reasoning from its completions. "
    "Use toolwire's mlx-lm plugin, or llama-server",
}


@dataclass(frozen=True, slots=True)
class Survey:
    kind: str | None  # An engine's name, a key of NOT_RAW, "transformers serve", or None if nothing gives it away.
    cards: list[Card]
    props: dict[str, Any]  # llama-server's.
    model_info: dict[str, Any]  # SGLang's.

    def card(self, model: str | None) -> Card:
        """The served model that the operator means."""
        for card in self.cards:
            if model is not None and model in (card.id, card.root):
                return card
        if self.cards and model and Path(model).is_file():  # A template or a GGUF file is nobody's name for a model.
            return self.cards[0]
        return self._only_card() or Card(model or "default")

    def _only_card(self) -> Card | None:
        """An engine lists its model and then its adapters. Other servers may list whatever they have on disk."""
        single = len(self.cards) == 1 and self.kind != "transformers serve"
        return self.cards[0] if self.cards and (single or self.kind in _OWNERS.values()) else None

    def model_source(self) -> str | None:
        """Where the server loaded its tokenizer and template from: a hub id or a path."""
        if source := self.model_info.get("tokenizer_path") or self.model_info.get("model_path"):
            return str(source)
        card = self._only_card()
        return (card.root or card.id) if card else None


async def survey(server: Server) -> Survey:
    """Asks only GET questions, any of which the server may not know."""
    await server.check_ready()
    models = await server.ask("/v1/models")
    if models.status in (401, 403):
        raise InputError(server.key_refused())
    try:
        cards = msgspec.convert(models.fields.get("data") or [], list[Card])
    except msgspec.ValidationError:
        cards = []
    props, model_info = await asyncio.gather(server.ask("/props"), server.ask("/model_info"))
    if props.status in (401, 403) and cards and cards[0].owned_by == "llamacpp":  # It lists its model to anyone.
        raise InputError(server.key_refused())
    kind = _OWNERS.get(cards[0].owned_by or "") if cards else None
    if kind is None and "default_generation_settings" in props.fields:
        kind = "llama.cpp"
    elif kind is None and "tokenizer_path" in model_info.fields:
        kind = "sglang"
    return Survey(kind or await _other_kind(server, models, cards), cards, props.fields, model_info.fields)


async def _other_kind(server: Server, models: Answer, cards: list[Card]) -> str | None:
    if "version" in (await server.ask("/api/version")).fields:
        return "Ollama"
    if "/load_model" in ((await server.ask("/openapi.json")).fields.get("paths") or ()):
        return "transformers serve"
    # It has no route of its own, but no other engine is Python's own HTTP server, open to all, with unowned models.
    bare = models.headers.get("Server", "").startswith("BaseHTTP") and not any(card.owned_by for card in cards)
    if bare and models.status == 200 and models.headers.get("Access-Control-Allow-Methods") == "*":
        return "mlx_lm.server"
    return None
