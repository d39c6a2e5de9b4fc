"""Which grammar backend the server runs. vLLM tells a parser nothing of its configuration."""

from functools import cache, wraps
from typing import Any

_backend = "auto"


def takes_structural_tags() -> bool:
    return _backend.startswith(("auto", "xgrammar"))


@cache
def watch_backend() -> None:
    """The configuration is made before any parser is, so this must be called as the plugin loads. It only looks."""
    from vllm.engine.arg_utils import EngineArgs

    create = EngineArgs.create_engine_config

    @wraps(create)
    def create_engine_config(*args: Any, **kwargs: Any) -> Any:
        global _backend
        config = create(*args, **kwargs)
        _backend = config.structured_outputs_config.backend
        return config

    EngineArgs.create_engine_config = create_engine_config
