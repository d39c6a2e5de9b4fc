"""What the operator chooses."""

from dataclasses import dataclass, field
from typing import Literal

from toolwire.engines.options import EngineOptions
from toolwire.gateway.store.base import StoreOptions
from toolwire.generation.defaults import RequestDefaults
from toolwire.generation.loop import MAX_RESAMPLES

MAX_LOADED_MODELS = 8
CACHE_BYTES = 256 * 2**20


@dataclass(frozen=True)
class InspectOptions:
    max_bytes: int = 128 * 2**20  # In each worker.
    folder: str | None = None  # Where several workers find each other.


@dataclass(frozen=True)
class Settings:
    engine: EngineOptions  # The first upstream, or the model that runs here.
    host: str = "127.0.0.1"
    port: int = 8400
    api_key: str | None = field(default=None, repr=False)
    served_model_name: str | None = None  # Of the first model.
    whole_calls: bool = False
    workers: int = 1
    constrain_auto: bool = False
    max_resamples: int = MAX_RESAMPLES
    other_engines: tuple[EngineOptions, ...] = ()
    model_sources: dict[str, str] = field(default_factory=dict)  # From a listed model's name to its files.
    max_loaded_models: int = MAX_LOADED_MODELS
    cache_bytes: int = CACHE_BYTES  # For the latest turns of conversations, in each worker.
    defaults: RequestDefaults = field(default_factory=RequestDefaults)
    store: StoreOptions = field(default_factory=StoreOptions)
    allowed_origins: tuple[str, ...] = ()  # As browsers spell them, or "*".
    request_log: Literal["text", "json", "off"] = "text"
    inspect: InspectOptions | None = None

    @property
    def engines(self) -> tuple[EngineOptions, ...]:
        return (self.engine, *self.other_engines)
