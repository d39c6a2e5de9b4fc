"""From the operator's options to an engine that is ready, and the model that it runs."""

import asyncio
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.util import find_spec
from typing import Any, TypeVar

from toolwire.engines.base import Engine
from toolwire.engines.remote.client import UpstreamClient
from toolwire.engines.remote.discovery import NOT_RAW, ServerInfo, ServerKind, discover
from toolwire.engines.remote.engine import RemoteEngine
from toolwire.engines.remote.llama_cpp import LlamaCppEngine, control_tokens
from toolwire.engines.remote.openai import OpenAIEngine, harm_of_stripping
from toolwire.engines.remote.sglang import SglangEngine
from toolwire.engines.remote.vllm import VllmEngine
from toolwire.errors import InputError, ModelError
from toolwire.json_text import Json
from toolwire.model.files.sources import read_template
from toolwire.model.model import Model

T = TypeVar("T")

_ENGINE_NAMES = ("auto", VllmEngine.name, SglangEngine.name, LlamaCppEngine.name, OpenAIEngine.name)
_NAME_THE_MODEL = "Name it: toolwire serve MODEL --upstream URL, with a hub id, a folder, a .gguf or a .jinja file."


@dataclass(frozen=True)
class EngineOptions:
    model: str | None = None
    upstream: str | None = None  # None runs the model in this process.
    engine: str = "auto"
    format: str | None = None
    chat_template: str | None = None
    revision: str | None = None
    upstream_key: str | None = field(default=None, repr=False)
    timeout: float = 600.0  # Seconds for which the upstream may stay silent.


async def open_engine(options: EngineOptions) -> tuple[Engine, Model]:
    """Both are ready for a request, with the tokenizer loaded. The event loop stays free meanwhile.

    Raises an `EngineError` while the upstream is down or loading, and another error if waiting will not help.
    """
    if options.engine not in _ENGINE_NAMES:
        raise InputError(f"Unknown engine {options.engine!r}. Choose from {', '.join(_ENGINE_NAMES)}.")
    if options.upstream is None:
        return await _in_background(_open_embedded, options)
    client = UpstreamClient(options.upstream, options.upstream_key, options.timeout)
    try:
        return await _open_remote(client, options)
    except BaseException:
        await client.close()
        raise


def _open_embedded(options: EngineOptions) -> tuple[Engine, Model]:
    if options.engine != "auto":
        raise InputError(f"--engine {options.engine} needs --upstream URL. Leave both out to run the model here.")
    if options.model is None:
        raise InputError("Name a MODEL to run here, or give --upstream URL.")
    if missing := [name for name in ("torch", "transformers", "llguidance") if find_spec(name) is None]:
        raise InputError(
            f"Running a model here needs the extra 'local' ({', '.join(missing)} missing). Install it with "
            "pip install '.[local]' in toolwire's folder, or pip install 'toolwire[local] @ git+URL' with the "
            "repository's URL. Or give --upstream URL."
        )
    model = _load_model(options.model, options)
    from toolwire.engines.embedded.engine import EmbeddedEngine

    return EmbeddedEngine(options.model, model, options.revision), model


async def _open_remote(client: UpstreamClient, options: EngineOptions) -> tuple[Engine, Model]:
    # A named model comes first, so that a misspelt name is not kept waiting for the upstream.
    named = await _in_background(_load_model_once, options.model, options) if options.model else None
    server = await discover(client)
    if server.kind in NOT_RAW:
        raise InputError(f"The upstream at {client.url} is {server.kind}: {NOT_RAW[server.kind]}.")
    model = named or await _served_model(client, server, options)
    engine = await _choose_engine(client, server, model, options)
    await engine.start()
    _load_model_once.cache_clear()
    return engine, model


async def _choose_engine(
    client: UpstreamClient, server: ServerInfo, model: Model, options: EngineOptions
) -> RemoteEngine:
    name = server.kind.value if options.engine == "auto" else options.engine
    if name == LlamaCppEngine.name:
        return LlamaCppEngine(client, model, server.props)
    if server.kind is ServerKind.LLAMA_CPP and (harm := harm_of_stripping(model)):
        raise InputError(
            f"The upstream at {client.url} is llama-server, which ignores skip_special_tokens, "
            f"{harm}. Use --engine llama.cpp."
        )
    card = server.card(options.model)
    if name == VllmEngine.name:
        return VllmEngine(client, model, card)
    if name == SglangEngine.name:
        return SglangEngine(client, model, card)
    engine = OpenAIEngine(client, model, card)
    # An operator who names this engine is taken at their word, unless we know the server to strip markers.
    if options.engine == "auto" or server.kind is ServerKind.TRANSFORMERS:
        await engine.check_markers_kept()
    return engine


async def _served_model(client: UpstreamClient, server: ServerInfo, options: EngineOptions) -> Model:
    """The model as the server describes it, for an operator who named none."""
    name = server.card(None).id
    if "chat_template" in server.props:
        vocabulary_size = (server.card(None).meta or {}).get("n_vocab", 0)
        tokens = await control_tokens(client, server.props["chat_template"], vocabulary_size)
        return await _in_background(_described_model, name, server.props, tokens, options)
    source = server.model_source()
    if source is None:
        raise InputError(f"The upstream at {client.url} does not say which model it serves. {_NAME_THE_MODEL}")
    # vLLM tells its template only if it was started with --enable-tokenizer-info-endpoint.
    description = (await client.ask("/tokenizer_info")).fields
    try:
        return await _in_background(_load_model, source, options)
    except ModelError as error:
        if not isinstance(description.get("chat_template"), str):
            message = f"The upstream serves {source}, which cannot be loaded here. {error} {_NAME_THE_MODEL}"
            raise ModelError(message) from None
    return await _in_background(_described_model, name, description, {}, options)


def _described_model(
    name: str, description: Json, added_tokens: Mapping[str, tuple[int, bool]], options: EngineOptions
) -> Model:
    return Model.from_template(
        read_template(options.chat_template) if options.chat_template else description["chat_template"],
        name=name,
        bos_token=str(description.get("bos_token") or ""),
        eos_token=str(description.get("eos_token") or ""),
        added_tokens=added_tokens,
        format=options.format,
    )


def _load_model(source: str, options: EngineOptions) -> Model:
    model = Model.load(source, format=options.format, chat_template=options.chat_template, revision=options.revision)
    _check_tokenizer(model)
    return model


_load_model_once = lru_cache(maxsize=1)(_load_model)  # For a caller that keeps trying until the upstream is up.


def _check_tokenizer(model: Model) -> None:
    """A model loads its tokenizer on first use. That must be now, or every request would meet a broken one."""
    tokenizer = model.tokenizer
    if tokenizer is None:
        return
    try:
        tokenizer.encode("Hello, world.")
    except Exception as cause:  # The library raises nothing more exact.
        raise ModelError(
            f"The tokenizer of {model.name} cannot encode text: {cause}. Replace its tokenizer.json."
        ) from None


async def _in_background(work: Callable[..., T], *arguments: Any) -> T:
    """Like `asyncio.to_thread`, but a process that is told to stop does not wait for a download to end."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work(*arguments))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)
