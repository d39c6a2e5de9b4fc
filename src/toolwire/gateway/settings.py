"""What the operator chooses."""

from dataclasses import dataclass, field

from toolwire.engines.connect import EngineOptions
from toolwire.generation.loop import MAX_RESAMPLES


@dataclass(frozen=True)
class Settings:
    engine: EngineOptions
    host: str = "127.0.0.1"
    port: int = 8400
    api_key: str | None = field(default=None, repr=False)
    served_model_name: str | None = None
    whole_calls: bool = False
    workers: int = 1
    constrain_auto: bool = False
    max_resamples: int = MAX_RESAMPLES
