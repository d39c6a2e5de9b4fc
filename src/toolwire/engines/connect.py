"""From the operator's options to an engine that is ready, and the model that it runs."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.util import find_spec
from typing import Any, TypeVar

from toolwire.engines.base import Engine
from toolwire.engines.discovery import NOT_RAW, Survey, survey
from toolwire.engines.llama_cpp import LlamaCppEngine, control_tokens
from toolwire.engines.openai import OpenAIEngine, lost_markers
from toolwire.engines.remote import RemoteEngine
from toolwire.engines.server import Server
from toolwire.engines.sglang import SglangEngine
from toolwire.engines.vllm import VllmEngine
from toolwire.errors import InputError, ModelError
from toolwire.model.files.sources import read_template
from toolwire.model.model import Model

T = TypeVar("T")

ENGINES = ("auto", "vllm", "sglang", "llama.cpp", "openai")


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
    """Raises `EngineError` while the upstream is down or loading, and another error if waiting will not help."""
    if options.engine not in ENGINES:
        raise InputError(f"Unknown engine {options.engine!r}. Choose from {', '.join(ENGINES)}.")
    if options.upstream is None:
        return await _in_background(_open_embedded, options)
    server = Server(options.upstream, options.upstream_key, options.timeout)
    try:
        # The model comes first, so that a misspelt name is not kept waiting for the upstream.
        model = await _in_background(_load_once, options.model, options) if options.model else None
        found = await survey(server)
        if found.kind in NOT_RAW:
            raise InputError(f"The upstream at {server.url} is {found.kind}: {NOT_RAW[found.kind]}.")
        model = model or await _served_model(server, found, options)
        engine = await _remote_engine(server, found, model, options)
    except BaseException:
        await server.close()
        raise
    _load_once.cache_clear()
    return engine, model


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


def _load(source: str, options: EngineOptions) -> Model:
    return Model.load(source, format=options.format, chat_template=options.chat_template, revision=options.revision)


_load_once = lru_cache(maxsize=1)(_load)  # For a caller that keeps trying until the upstream is up.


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
    model = _load(options.model, options)
    from toolwire.engines.embedded import EmbeddedEngine

    return EmbeddedEngine(options.model, model, options.revision), model


async def _remote_engine(server: Server, found: Survey, model: Model, options: EngineOptions) -> RemoteEngine:
    kind = found.kind if options.engine == "auto" else options.engine
    card = found.card(options.model)
    engine: RemoteEngine
    if kind == "llama.cpp":
        engine = LlamaCppEngine(server, model, found.props)
    elif lost_markers(model) and found.kind == "llama.cpp":
        raise InputError(
            f"The upstream at {server.url} is llama-server, which ignores skip_special_tokens, "
            f"{lost_markers(model)}. Use --engine llama.cpp."
        )
    elif kind in ("vllm", "sglang"):
        engine = (VllmEngine if kind == "vllm" else SglangEngine)(server, model, card)
    else:
        engine = OpenAIEngine(server, model, card)
        if kind != "openai" or found.kind == "transformers serve":
            await engine.check_markers_kept()
    await engine.prepare()
    return engine


async def _served_model(server: Server, found: Survey, options: EngineOptions) -> Model:
    """The model as the server describes it, for an operator who named none."""
    advice = "Name it: toolwire serve MODEL --upstream URL, with a hub id, a folder, a .gguf or a .jinja file."
    if "chat_template" in found.props:
        size = (found.card(None).meta or {}).get("n_vocab", 0)
        tokens = await control_tokens(server, found.props["chat_template"], size)
        return await _in_background(_described_model, found.props, tokens, found, options)
    source = found.model_source()
    if source is None:
        raise InputError(f"The upstream at {server.url} does not say which model it serves. {advice}")
    # vLLM tells its template only if it was started with --enable-tokenizer-info-endpoint.
    told = (await server.ask("/tokenizer_info")).fields
    try:
        return await _in_background(_load, source, options)
    except ModelError as error:
        if not isinstance(told.get("chat_template"), str):
            raise ModelError(f"The upstream serves {source}, which cannot be loaded here. {error} {advice}") from None
    return await _in_background(_described_model, told, {}, found, options)


def _described_model(
    told: dict[str, object], tokens: dict[str, tuple[int, bool]], found: Survey, options: EngineOptions
) -> Model:
    return Model.from_template(
        read_template(options.chat_template) if options.chat_template else told["chat_template"],
        name=found.card(None).id,
        bos_token=str(told.get("bos_token") or ""),
        eos_token=str(told.get("eos_token") or ""),
        added_tokens=tokens,
        format=options.format,
    )
