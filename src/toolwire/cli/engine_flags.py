"""The engines that a command's flags name."""

import os
from argparse import Namespace

from toolwire.engines.options import EngineOptions
from toolwire.errors import InputError

_KEY_VARIABLE = "TOOLWIRE_UPSTREAM_KEY"


def engine_options(flags: Namespace) -> list[EngineOptions]:
    """One for each upstream, or one for the model that runs here."""
    upstreams = flags.upstream or [None]
    engines = _one_each("--engine", flags.engine or ["auto"], len(upstreams))
    keys = _one_each("--upstream-key", _given_keys(flags.upstream_key, len(upstreams)), len(upstreams))
    return [
        EngineOptions(
            model=flags.model,
            upstream=upstream,
            engine=engine,
            format=flags.format,
            chat_template=flags.chat_template,
            revision=flags.revision,
            upstream_key=key or None,
        )
        for upstream, engine, key in zip(upstreams, engines, keys, strict=True)
    ]


def _given_keys(flagged: list[str], upstreams: int) -> list[str]:
    """Among one for each, an empty key means none. Alone it is a variable that was not set."""
    if flagged and (flagged[-1] or (upstreams > 1 and len(flagged) > 1)):
        return flagged
    for_all = os.environ.get(_KEY_VARIABLE, "")
    return [os.environ.get(f"{_KEY_VARIABLE}_{number}", for_all) for number in range(1, upstreams + 1)]


def _one_each(flag: str, values: list[str], upstreams: int) -> list[str]:
    if upstreams == 1 or len(values) == 1:  # With one upstream the last word counts, as for any other flag.
        return [values[-1]] * upstreams
    if len(values) != upstreams:
        raise InputError(
            f"{flag} is given {len(values)} times, and --upstream {upstreams} times. "
            "Give it once for all upstreams, or once for each, in their order."
        )
    return values
