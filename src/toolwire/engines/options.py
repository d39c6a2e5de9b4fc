"""What the operator says of one engine and its model."""

import os
from dataclasses import dataclass, field, replace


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

    @property
    def speaks_of_a_model(self) -> bool:
        return self != self.for_another_model(None)

    @property
    def names_files(self) -> bool:
        """Whether `model` is a path or a hub id. If not, it may be an upstream's own name for one, like `qwen3:8b`."""
        if self.model is None:
            return False
        if self.upstream is None or os.path.exists(self.model):
            return True
        is_path = self.model.startswith((".", "/", "~")) or self.model.endswith((".gguf", ".jinja"))
        return is_path or ("/" in self.model and ":" not in self.model)

    def for_another_model(self, source: str | None) -> "EngineOptions":
        """A format, a template or a revision fits one model, and would silently spoil any other."""
        return replace(self, model=source, format=None, chat_template=None, revision=None)
