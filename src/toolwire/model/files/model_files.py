"""The facts that toolwire needs of a model, whichever files they came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from toolwire.errors import ModelError


class AddedToken(NamedTuple):
    id: int
    special: bool  # Default decoding strips it.


@dataclass
class ModelFiles:
    name: str
    templates: dict[str, str] = field(default_factory=dict)  # By name, such as "default" and "tool_use".
    named_tokens: dict[str, str] = field(default_factory=dict)  # Such as "bos_token".
    added_tokens: dict[str, AddedToken] = field(default_factory=dict)
    lists_tokens: bool = False  # The files list the added tokens, so one that is not there is missing.
    stop_ids: list[int] = field(default_factory=list)
    tokenizer_path: Path | None = None  # A tokenizer.json, a tekken.json or a tiktoken.model.
    # What that file leaves to others: added tokens, as a tokenizer.json would list them, and how text is split.
    tokenizer_additions: list[dict[str, Any]] = field(default_factory=list)
    split_pattern: str = ""
    response_template: Any = None
    # The Python sources that some models ship in place of a template, by the file's name. They are never run.
    encoders: dict[str, str] = field(default_factory=dict)
    template_advice: str = "Give a template with --chat-template (chat_template=)."  # For when there is none.
    sampling_defaults: dict[str, Any] = field(default_factory=dict)
    context_length: int | None = None

    @property
    def encoder(self) -> str:
        """All of `encoders`, as one text to search."""
        return "\n".join(self.encoders.values())


def named_templates(value: Any, origin: object) -> dict[str, str]:
    """Templates by name, from any of the shapes that transformers gives `chat_template`."""
    if not value:
        return {}
    if isinstance(value, str):
        return {"default": value}
    if isinstance(value, list) and all(isinstance(entry, dict) for entry in value):
        value = {str(entry.get("name")): entry.get("template") for entry in value}
    if not isinstance(value, Mapping) or not all(isinstance(text, str) for text in value.values()):
        raise ModelError(f"chat_template in {origin} must be text, or a list of objects with a name and a template.")
    return dict(value)
