"""Finding out what an upstream is, and which models it serves."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from urllib.parse import quote

import msgspec

from toolwire.engines.errors import EngineError
from toolwire.engines.remote.client import Answer, UpstreamClient
from toolwire.engines.remote.failures import KEY_REFUSED
from toolwire.engines.remote.listing import (
    ListedModel,
    ListEntry,
    RouterStatus,
    llama_models,
    ollama_models,
    plain_models,
    read_entries,
    sglang_models,
)
from toolwire.engines.remote.ollama.engine import OllamaEngine
from toolwire.engines.remote.ollama.library import ollama_cards, ollama_version
from toolwire.errors import InputError, ModelError
from toolwire.json_text import Json


class ServerKind(StrEnum):
    VLLM = "vllm"
    SGLANG = "sglang"
    LLAMA_CPP = "llama.cpp"
    TRANSFORMERS = "transformers serve"
    OLLAMA = "Ollama"
    LM_STUDIO = "LM Studio"
    MLX = "mlx_lm.server"
    UNKNOWN = "unknown"


# By `owned_by` in /v1/models.
_OWNERS = {"vllm": ServerKind.VLLM, "sglang": ServerKind.SGLANG, "llamacpp": ServerKind.LLAMA_CPP}

# Servers whose /v1/completions is not the model's raw text, whatever we ask of them.
NOT_RAW = {
    ServerKind.MLX: "it removes tool calls and reasoning from its completions. "
    "Use toolwire's mlx-lm plugin, or llama-server",
}

_BUSY = (429, 502, 503, 504)


@dataclass(frozen=True, slots=True)
class ServerInfo:
    kind: ServerKind = ServerKind.UNKNOWN
    models: Sequence[ListedModel] = ()
    props: Json = field(default_factory=dict)  # llama-server's.
    entries: Sequence[ListEntry] = ()  # Its `/v1/models`, by which a change is noticed.
    release: str | None = None  # Ollama's. It may update itself while the gateway runs.

    @property
    def is_router(self) -> bool:
        """llama-server with no model of its own. It starts another llama-server for each model that is asked for."""
        return self.props.get("role") == "router"

    @property
    def lists_all(self) -> bool:
        """Any other server may take names that it does not list."""
        return self.kind in (*_OWNERS.values(), ServerKind.OLLAMA)


async def discover(client: UpstreamClient, engine_name: str = "auto", *, has_listed: bool = False) -> ServerInfo:
    """Asks only questions that load no model, any of which the server may not know."""
    await client.check_ready()
    listing = await _ask_for_models(client, has_listed=has_listed)
    entries = read_entries(listing)
    kind = _OWNERS.get(entries[0].owned_by or "") if entries else None
    props, model_info = await asyncio.gather(client.ask("/props"), client.ask("/model_info"))
    if kind is ServerKind.LLAMA_CPP:  # It lists its model to anyone.
        _check_key(client, props)
    kind = kind or _engine_kind(props, model_info)
    release = None if kind else await ollama_version(client)
    kind = kind or (await _other_kind(client, listing, entries) if release is None else ServerKind.OLLAMA)
    if kind in NOT_RAW:
        raise InputError(f"The upstream at {client.url} is {kind}: {NOT_RAW[kind]}.")
    if kind is ServerKind.OLLAMA and engine_name not in ("auto", OllamaEngine.name):
        raise InputError(
            f"The upstream at {client.url} is Ollama: its /v1/completions applies a chat template of its own. "
            "Use --engine ollama."
        )
    if kind is not ServerKind.OLLAMA and engine_name == OllamaEngine.name:
        raise InputError(f"The upstream at {client.url} is not Ollama, having no /api/version. Leave out --engine.")
    if release is None:
        models = await _list_models(client, kind, entries, props.fields, model_info.fields)
    else:
        models = ollama_models(await ollama_cards(client), entries, release)
    return ServerInfo(kind, models, props.fields, entries, release)


async def is_unchanged(client: UpstreamClient, server: ServerInfo) -> bool:
    """A question or two in place of all those of `discover`."""
    entries = read_entries(await _ask_for_models(client, has_listed=bool(server.entries)))
    if server.kind is ServerKind.OLLAMA:  # Its date is when the model was pulled. The others give the time of asking.
        return entries == server.entries and await ollama_version(client) == server.release
    return _undated(entries) == _undated(server.entries)


async def routed_model(client: UpstreamClient, name: str) -> tuple[ListedModel, Json]:
    """Has llama-server's router load a model. Only then does it tell the model's sizes and its `/props`."""
    try:
        # A plain question would load it too, but is not given the minutes that this can take.
        (await client.open_stream("/tokenize", {"model": name, "content": ""})).close()
    except EngineError:
        statuses = [entry.status for entry in read_entries(await _ask_for_models(client)) if entry.id == name]
        if any(isinstance(status, RouterStatus) and status.failed for status in statuses):
            raise ModelError(f"llama-server at {client.url} cannot load {name}. Its log has the cause.") from None
        raise
    props = await client.ask(f"/props?model={quote(name, safe='')}")
    for listed in llama_models(read_entries(await _ask_for_models(client)), props.fields):
        if listed.name == name and listed.card.meta and props.fields:
            return listed, props.fields
    raise EngineError(f"llama-server at {client.url} did not keep {name} loaded for long enough to describe it.")


async def _ask_for_models(client: UpstreamClient, *, has_listed: bool = False) -> Answer:
    """A busy server may well have models. So may a failing one, though some fail here always and serve all the same."""
    answer = await client.ask("/v1/models")
    _check_key(client, answer)
    if answer.status in _BUSY or (has_listed and answer.status >= 500):
        raise EngineError(f"The upstream at {client.url} is not ready (its /v1/models answers {answer.status}).")
    return answer


def _undated(entries: Sequence[ListEntry]) -> list[ListEntry]:
    return [msgspec.structs.replace(entry, created=None) for entry in entries]


def _check_key(client: UpstreamClient, answer: Answer) -> None:
    if answer.status in KEY_REFUSED:
        raise InputError(client.errors.key_advice())


async def _list_models(
    client: UpstreamClient, kind: ServerKind, entries: list[ListEntry], props: Json, model_info: Json
) -> list[ListedModel]:
    if kind is ServerKind.LLAMA_CPP:
        unlisted = [] if props.get("role") == "router" else [ListEntry("default")]
        return llama_models(entries or unlisted, props)
    if kind is ServerKind.SGLANG:
        return sglang_models(entries or [ListEntry("default")], model_info)
    if kind is ServerKind.LM_STUDIO:  # Its own list has the contexts, and tells which models only embed.
        return plain_models(read_entries(await client.ask("/api/v0/models")))
    return plain_models(entries)


def _engine_kind(props: Answer, model_info: Answer) -> ServerKind | None:
    """For an engine whose list of models does not give it away, as behind a proxy."""
    if "default_generation_settings" in props.fields:
        return ServerKind.LLAMA_CPP
    if "tokenizer_path" in model_info.fields:
        return ServerKind.SGLANG
    return None


async def _other_kind(client: UpstreamClient, models: Answer, entries: list[ListEntry]) -> ServerKind:
    if "/load_model" in ((await client.ask("/openapi.json")).fields.get("paths") or ()):
        return ServerKind.TRANSFORMERS
    if any(entry.max_context_length for entry in read_entries(await client.ask("/api/v0/models"))):
        return ServerKind.LM_STUDIO
    return ServerKind.MLX if _looks_like_mlx(models, entries) else ServerKind.UNKNOWN


def _looks_like_mlx(models: Answer, entries: list[ListEntry]) -> bool:
    """It has no route of its own, but no other engine is Python's own HTTP server, open to all, with unowned models."""
    return (
        models.status == 200
        and models.headers.get("Server", "").startswith("BaseHTTP")
        and models.headers.get("Access-Control-Allow-Methods") == "*"
        and not any(entry.owned_by for entry in entries)
    )
