"""The models that an Ollama holds, and what it tells of each."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from toolwire.engines.errors import EngineError
from toolwire.engines.remote.client import UpstreamClient
from toolwire.engines.remote.completions import ModelCard
from toolwire.errors import InputError, ModelError
from toolwire.json_text import Json
from toolwire.model.files.gguf import describe_gguf, read_gguf
from toolwire.model.files.model_files import ModelFiles
from toolwire.model.files.sources import read_template
from toolwire.model.model import Model

_WEIGHTS = re.compile(r"^FROM (.+)$", re.MULTILINE)  # In a Modelfile.
_SHOWN_AT_ONCE = 4  # Ollama reads a GGUF's header for each.


@dataclass(frozen=True)
class OllamaModel:
    name: str
    files: ModelFiles  # From its GGUF's metadata, which Ollama gives without the default template.
    template: str  # The one that Ollama itself uses, in Jinja or in Go's syntax.
    weights: Path | None  # On Ollama's machine.

    def load(self, *, chat_template: str | None, format: str | None) -> Model:
        """For an operator who named no MODEL. It may take seconds."""
        if chat_template is None:
            templates = self.files.templates | {"default": self._own_template()}
        else:
            templates = {"default": self.files.templates.get(chat_template) or read_template(chat_template)}
        return Model(replace(self.files, templates=templates), format)

    def _own_template(self) -> str:
        """The GGUF's comes first, since it is the vendor's. It can be read if Ollama runs on this machine."""
        with suppress(ModelError, OSError):
            if self.weights and self.weights.is_file():
                stored = read_gguf(self.weights, self.name)
                if stored.added_tokens == self.files.added_tokens and "default" in stored.templates:
                    return stored.templates["default"]
        if "{%" in self.template and "messages" in self.template:
            return self.template
        raise ModelError(
            f"Ollama has no Jinja chat template for {self.name}, only one in Go's syntax, and its GGUF file gives none "
            "here. Name the model's hub id or folder as MODEL, or give --chat-template."
        )


async def ollama_cards(client: UpstreamClient) -> list[ModelCard]:
    """Not the models that only embed, or that run in Ollama's cloud. Only a running one has a context length yet."""
    lengths = await context_lengths(client)
    turns = asyncio.Semaphore(_SHOWN_AT_ONCE)
    entries = await _entries(client, "/api/tags")
    described = await asyncio.gather(*(_with_capabilities(client, entry, turns) for entry in entries))
    names = [entry["name"] for entry in described if _generates_here(entry)]
    return [ModelCard(name, max_model_len=lengths.get(name)) for name in names]


async def ollama_version(client: UpstreamClient) -> str | None:
    """None for any other server."""
    fields = (await client.ask("/api/version")).fields
    return str(fields["version"]) if "version" in fields else None


async def context_lengths(client: UpstreamClient) -> dict[str, int]:
    """Those that Ollama has given to the models that are running. It chooses by the memory that it has."""
    lengths = {entry["name"]: entry.get("context_length") for entry in await _entries(client, "/api/ps")}
    return {name: length for name, length in lengths.items() if isinstance(length, int)}


async def show_model(client: UpstreamClient, name: str) -> OllamaModel:
    answer = await client.ask("/api/show", {"model": name, "verbose": True})
    if answer.status in (400, 404):
        raise InputError(f"Ollama at {client.url} has no model {name!r}. `ollama list` shows those that it has.")
    metadata = answer.fields.get("model_info")
    if not isinstance(metadata, dict):
        raise EngineError(f"Ollama at {client.url} does not describe {name!r} (status {answer.status}).")
    if not _generates_here(answer.fields):
        raise InputError(f"Ollama at {client.url} does not generate text with {name!r} itself. Choose another model.")
    weights = _WEIGHTS.search(str(answer.fields.get("modelfile") or ""))
    template = str(answer.fields.get("template") or "")
    return OllamaModel(name, describe_gguf(metadata, name), template, Path(weights[1]) if weights else None)


async def _entries(client: UpstreamClient, path: str) -> list[Json]:
    listed = (await client.ask(path)).fields.get("models")
    entries = listed if isinstance(listed, list) else []
    return [entry for entry in entries if isinstance(entry, dict) and isinstance(entry.get("name"), str)]


async def _with_capabilities(client: UpstreamClient, entry: Json, turns: asyncio.Semaphore) -> Json:
    """Earlier releases leave them out of the list. A model that cannot be asked about stays in it."""
    if "capabilities" in entry or entry.get("remote_host"):
        return entry
    async with turns:
        with suppress(EngineError):
            shown = await client.ask("/api/show", {"model": entry["name"]})
            return entry | {"capabilities": shown.fields.get("capabilities")}
    return entry


def _generates_here(description: Json) -> bool:
    return not description.get("remote_host") and "completion" in (description.get("capabilities") or ["completion"])
