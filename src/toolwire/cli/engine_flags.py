"""The engine that a command's flags name."""

import os
from argparse import Namespace

from toolwire.engines.connect import EngineOptions


def engine_options(flags: Namespace) -> EngineOptions:
    return EngineOptions(
        model=flags.model,
        upstream=flags.upstream,
        engine=flags.engine,
        format=flags.format,
        chat_template=flags.chat_template,
        revision=flags.revision,
        upstream_key=flags.upstream_key or os.environ.get("TOOLWIRE_UPSTREAM_KEY") or None,
    )
