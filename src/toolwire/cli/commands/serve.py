"""`toolwire serve`."""

import os
from argparse import Namespace
from dataclasses import replace

from toolwire.cli.engine_flags import engine_options
from toolwire.errors import InputError
from toolwire.gateway.server import serve
from toolwire.gateway.settings import Settings


def run(flags: Namespace) -> None:
    settings = Settings(
        engine=replace(engine_options(flags), timeout=flags.timeout),
        host=flags.host,
        port=flags.port,
        api_key=_api_key(flags),
        served_model_name=flags.served_model_name,
        whole_calls=flags.whole_calls,
        workers=flags.workers,
        constrain_auto=flags.constrain_auto,
        max_resamples=flags.max_resamples,
    )
    serve(settings)


def _api_key(flags: Namespace) -> str | None:
    """An empty key is usually a variable that was never set, in a deployment that meant to have one."""
    key: str | None = os.environ.get("TOOLWIRE_API_KEY") if flags.api_key is None else flags.api_key
    if key == "":
        source = "$TOOLWIRE_API_KEY" if flags.api_key is None else "--api-key"
        raise InputError(f"{source} is empty, which would let anyone in. Give a key, or leave it out.")
    return key
