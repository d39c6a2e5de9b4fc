"""From the operator's options to an engine that is ready, and the model that it runs.

What opens a model raises an `EngineError` while the upstream is down or loading, and another error if waiting will not
help. The event loop stays free meanwhile.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec

from toolwire.engines.base import Engine
from toolwire.engines.loading import described_model, described_templates, in_background, load_model
from toolwire.engines.offers import NAME_THE_MODEL, Offer, first_offers, is_ollamas_name
from toolwire.engines.options import EngineOptions
from toolwire.engines.remote.client import UpstreamClient
from toolwire.engines.remote.discovery import ServerInfo, ServerKind, discover, routed_model
from toolwire.engines.remote.engine import RemoteEngine
from toolwire.engines.remote.listing import ListedModel
from toolwire.engines.remote.llama_cpp import LlamaCppEngine, control_tokens
from toolwire.engines.remote.ollama.engine import OllamaEngine
from toolwire.engines.remote.ollama.library import show_model
from toolwire.engines.remote.openai import OpenAIEngine, harm_of_stripping
from toolwire.engines.remote.pairing import WrongModel, check_pairing
from toolwire.engines.remote.sglang import SglangEngine
from toolwire.engines.remote.vllm import VllmEngine
from toolwire.errors import InputError, ModelError, ToolwireError
from toolwire.json_text import Json
from toolwire.model.model import Model

_ENGINE_NAMES = ("auto", VllmEngine.name, SglangEngine.name, LlamaCppEngine.name, OllamaEngine.name, OpenAIEngine.name)
_NAMES_SHOWN = 20


@dataclass(frozen=True, slots=True)
class Backend:
    """An engine and its model, both ready for a request. The engine has its own connections, and must be closed."""

    engine: Engine
    model: Model


async def open_engine(options: EngineOptions) -> tuple[Engine, Model]:
    """The model that the options name, or else the upstream's first."""
    check_options(options)
    named = await load_named(options)
    _, backend = await open_first(options, await survey(options), named)
    return backend.engine, backend.model


def check_options(options: EngineOptions) -> None:
    if options.engine not in _ENGINE_NAMES:
        raise InputError(f"Unknown engine {options.engine!r}. Choose from {', '.join(_ENGINE_NAMES)}.")
    if options.upstream is not None:
        return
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


async def load_named(options: EngineOptions) -> Model | None:
    """Named files come before the upstream, so that a misspelt name is not kept waiting for it."""
    if not options.model or not options.names_files:
        return None
    try:
        return await load_model(options.model, options)
    except ModelError:
        with suppress(ToolwireError):
            if is_ollamas_name(options.model, await survey(options)):
                return None
        raise


async def survey(options: EngineOptions) -> ServerInfo:
    if options.upstream is None:
        return ServerInfo()
    client = UpstreamClient(options.upstream, options.upstream_key, options.timeout)
    try:
        return await discover(client, options.engine)
    finally:
        await client.close()


async def open_first(options: EngineOptions, server: ServerInfo, named: Model | None) -> tuple[Offer, Backend]:
    """The first of the server's models that the options fit. `named` is what `load_named` gave."""
    offers = first_offers(options, server)
    source = offers[0].options.model
    if source is None:
        named = None
    elif named is None:
        named = await _load_unlisted(source, options, server)
    try:
        return offers[0], await open_offer(offers[0], named)
    except WrongModel:
        for offer in offers[1:]:
            with suppress(ModelError):
                return offer, await open_offer(offer, named)
        raise


async def open_offer(offer: Offer, model: Model | None = None) -> Backend:
    """`model` saves loading it again, if the caller has it from an offer with the same `model_key`."""
    options = offer.options
    if model is None and options.model:
        model = await load_model(options.model, options)
    if options.upstream is None:
        assert model is not None
        return await in_background(_open_embedded, offer.listed.name, model, options)
    client = UpstreamClient(options.upstream, options.upstream_key, options.timeout)
    try:
        if offer.server.kind is ServerKind.OLLAMA:
            return await _open_ollama(client, offer, model)
        return await _open_remote(client, offer, model)
    except BaseException:
        await client.close()
        raise


async def _load_unlisted(source: str, options: EngineOptions, server: ServerInfo) -> Model:
    try:
        return await load_model(source, options)
    except ModelError as error:
        if not server.models:
            raise
        names = ", ".join(listed.name for listed in server.models[:_NAMES_SHOWN])
        raise ModelError(f"{error} Nor does the upstream list it. Among its models are: {names}.") from None


def _open_embedded(source: str, model: Model, options: EngineOptions) -> Backend:
    from toolwire.engines.embedded.engine import EmbeddedEngine

    return Backend(EmbeddedEngine(source, model, options.revision), model)


async def _open_ollama(client: UpstreamClient, offer: Offer, model: Model | None) -> Backend:
    options = offer.options
    served = await show_model(client, offer.listed.card.id)
    if model is None:
        model = await in_background(partial(served.load, chat_template=options.chat_template, format=options.format))
    model.require_renderer()
    engine = OllamaEngine(client, model, served)
    await engine.start()
    return Backend(engine, model)


async def _open_remote(client: UpstreamClient, offer: Offer, model: Model | None) -> Backend:
    listed = offer.listed
    props = offer.server.props
    if offer.server.is_router:
        listed, props = await routed_model(client, listed.name)
    if model is None:
        model = await _served_model(client, offer, listed, props)
    model.require_renderer()
    engine = await _choose_engine(client, offer, model, props)
    if offer.options.model:
        await check_pairing(engine, model, client.url)
    await engine.start()
    return Backend(engine, model)


async def _choose_engine(client: UpstreamClient, offer: Offer, model: Model, props: Json) -> RemoteEngine:
    kind = offer.server.kind
    card = offer.listed.card
    options = offer.options
    name = kind.value if options.engine == "auto" else options.engine
    if name == LlamaCppEngine.name:
        return LlamaCppEngine(client, model, props, card.id)
    if kind is ServerKind.LLAMA_CPP and (harm := harm_of_stripping(model)):
        raise InputError(
            f"The upstream at {client.url} is llama-server, which ignores skip_special_tokens, "
            f"{harm}. Use --engine llama.cpp."
        )
    if name == VllmEngine.name:
        return VllmEngine(client, model, card)
    if name == SglangEngine.name:
        return SglangEngine(client, model, card)
    engine = OpenAIEngine(client, model, card)
    # An operator who names this engine is taken at their word, unless we know the server to strip markers.
    if options.engine == "auto" or kind is ServerKind.TRANSFORMERS:
        await engine.check_markers_kept()
    return engine


async def _served_model(client: UpstreamClient, offer: Offer, listed: ListedModel, props: Json) -> Model:
    """The model as the server describes it, for an operator who named no files."""
    if "chat_template" in props:
        templates = "\n".join(described_templates(props).values())
        tokens = await control_tokens(client, listed.card.id, templates, (listed.card.meta or {}).get("n_vocab", 0))
        return await described_model(listed.name, props, tokens, offer.options)
    # vLLM tells its template only if it was started with --enable-tokenizer-info-endpoint.
    description = (await client.ask("/tokenizer_info")).fields
    try:
        return await load_model(listed.source, offer.options)
    except ModelError as error:
        if not described_templates(description):
            message = f"The upstream serves {listed.source}, which cannot be loaded here. {error} {NAME_THE_MODEL}"
            raise ModelError(message) from None
    return await described_model(listed.name, description, {}, offer.options)
