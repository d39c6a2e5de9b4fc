"""`toolwire serve`."""

import os
from argparse import Namespace
from dataclasses import replace

from toolwire.cli.engine_flags import engine_options
from toolwire.cli.serve_flags import SAMPLING
from toolwire.engines.base import TokenWishes
from toolwire.errors import InputError
from toolwire.gateway.server import serve
from toolwire.gateway.settings import InspectOptions, Settings
from toolwire.gateway.store.base import StoreOptions
from toolwire.generation.defaults import RequestDefaults


def run(flags: Namespace) -> None:
    first, *others = (replace(options, timeout=flags.timeout) for options in engine_options(flags))
    settings = Settings(
        engine=first,
        other_engines=tuple(others),
        model_sources=dict(flags.model_sources),
        max_loaded_models=flags.max_loaded_models,
        cache_bytes=flags.cache_size * 2**20,
        host=flags.host,
        port=flags.port,
        api_key=_api_key(flags),
        served_model_name=flags.served_model_name,
        whole_calls=flags.whole_calls,
        workers=flags.workers,
        constrain_auto=flags.constrain_auto,
        max_resamples=flags.max_resamples,
        defaults=_defaults(flags),
        store=_store(flags),
        allowed_origins=tuple(flags.allow_origin),
        request_log=flags.request_log,
        inspect=_inspect(flags),
    )
    serve(settings)


def _defaults(flags: Namespace) -> RequestDefaults:
    sampling = {name: getattr(flags, name) for name in SAMPLING}
    return RequestDefaults(
        sampling={name: value for name, value in sampling.items() if value is not None},
        thinking=None if flags.thinking is None else flags.thinking == "on",
        effort=flags.reasoning_effort,
        thinking_budget=flags.thinking_budget,
        template_options=flags.chat_template_kwargs,
        token_wishes=TokenWishes(ids=flags.token_ids, logprobs=flags.token_ids),
    )


def _inspect(flags: Namespace) -> InspectOptions | None:
    if flags.inspect_size is None:
        return InspectOptions() if flags.inspect else None
    if not flags.inspect:
        raise InputError("--inspect-size needs --inspect.")
    return InspectOptions(flags.inspect_size * 2**20)


def _store(flags: Namespace) -> StoreOptions:
    url = os.environ.get("TOOLWIRE_STORE") if flags.store is None else flags.store
    if url == "":
        source = "$TOOLWIRE_STORE" if flags.store is None else "--store"
        raise InputError(f"{source} is empty, so replicas would share nothing. Give a URL, or leave it out.")
    options = StoreOptions(url, max_age=flags.store_age * 3600)
    if flags.store_size is None:
        return options
    if url is not None:
        raise InputError("--store-size is for the embedded store. With --store, set the server's own `maxmemory`.")
    return replace(options, max_bytes=flags.store_size * 2**20)


def _api_key(flags: Namespace) -> str | None:
    """An empty key is usually a variable that was never set, in a deployment that meant to have one."""
    key: str | None = os.environ.get("TOOLWIRE_API_KEY") if flags.api_key is None else flags.api_key
    if key == "":
        source = "$TOOLWIRE_API_KEY" if flags.api_key is None else "--api-key"
        raise InputError(f"{source} is empty, which would let anyone in. Give a key, or leave it out.")
    return key
