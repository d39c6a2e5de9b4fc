"""The models that an upstream lists, in one shape whichever server it is."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import msgspec

from toolwire.engines.remote.client import Answer
from toolwire.engines.remote.completions import ModelCard
from toolwire.json_text import Json


@dataclass(frozen=True, slots=True)
class ListedModel:
    name: str
    card: ModelCard  # As an engine needs it. Its `id` is what a request to the server must say.
    source: str  # Where the server loaded its tokenizer and template from, as far as it tells: a hub id or a path.
    base: str  # The same for models that share those, such as a model and its adapters.
    aliases: tuple[str, ...] = ()
    version: str = ""  # Changes when the server puts another model, or another context, under this name.

    @classmethod
    def called(cls, name: str) -> "ListedModel":
        """For a server that has not listed it."""
        return cls(name, ModelCard(name), source=name, base=name)


class RouterStatus(msgspec.Struct, frozen=True):
    args: list[str] = []  # Of the llama-server that the router starts for this model.
    failed: bool = False

    def option(self, name: str) -> str:
        return next((value for flag, value in zip(self.args, self.args[1:], strict=False) if flag == name), "")


class ListEntry(msgspec.Struct, frozen=True):
    """What servers put into an entry of `/v1/models`."""

    id: str
    owned_by: str | None = None
    created: int | float | str | None = None
    root: str | None = None
    parent: str | None = None  # Of an adapter.
    aliases: list[str] | None = None
    meta: Json | None = None
    status: RouterStatus | str | None = None
    type: str | None = None
    # Each server has a word of its own for the context.
    max_model_len: int | None = None
    loaded_context_length: int | None = None
    context_length: int | None = None
    context_window: int | None = None
    max_context_length: int | None = None

    @property
    def context(self) -> int | None:
        in_use = self.max_model_len or self.loaded_context_length
        return in_use or self.context_length or self.context_window or self.max_context_length


def read_entries(models: Answer) -> list[ListEntry]:
    """An entry that cannot be read is kept by its name, and does not cost the others theirs."""
    data = models.fields.get("data")
    entries = []
    for fields in data if isinstance(data, list) else ():
        if isinstance(fields, dict) and isinstance(fields.get("id"), str) and fields["id"]:
            entry = ListEntry(fields["id"])
            with suppress(msgspec.ValidationError):
                entry = msgspec.convert(fields, ListEntry, strict=False)
            entries.append(entry)
    return entries


def plain_models(entries: Sequence[ListEntry]) -> list[ListedModel]:
    """vLLM lists its model once for each of its names, and then its adapters. Other servers list what is on disk."""
    by_name = {entry.id: entry for entry in entries}
    return [
        _listed(entry, by_name.get(entry.parent or "", entry))
        for entry in entries
        if not (entry.type or "").startswith("embedding")
    ]


def sglang_models(entries: Sequence[ListEntry], model_info: Json) -> list[ListedModel]:
    """Asked for an adapter by its bare name, SGLang answers with the base model. It has to be `base:adapter`."""
    by_name = {entry.id: entry for entry in entries}
    # The paths are those of one model, so they say nothing where a router stands before several.
    is_one_model = sum(entry.parent is None for entry in entries) == 1
    path = model_info.get("tokenizer_path") or model_info.get("model_path")
    return [
        _listed(
            entry,
            by_name.get(entry.parent or "", entry),
            served_name=f"{entry.parent}:{entry.id}" if entry.parent else entry.id,
            source=str(path) if path and is_one_model else None,
        )
        for entry in entries
    ]


def _listed(
    entry: ListEntry, base: ListEntry, *, served_name: str | None = None, source: str | None = None
) -> ListedModel:
    context = entry.context or base.context
    card = ModelCard(served_name or entry.id, entry.root, entry.owned_by, context, entry.meta)
    source = source or base.root or base.id
    return ListedModel(entry.id, card, source, base=source, version=str(base.context))


def llama_models(entries: Sequence[ListEntry], props: Json) -> list[ListedModel]:
    """llama-server's one model, or all those of its router."""
    models = []
    for entry in entries:
        meta = entry.meta or {}
        if isinstance(entry.status, RouterStatus):
            if {"--embeddings", "--reranking"} & set(entry.status.args):
                continue
            path = entry.status.option("--model")
            context = meta.get("n_ctx") or _planned_context(entry.status)
            version = f"{path} {_planned_context(entry.status)}"
        else:
            path = str(props.get("model_path") or "")
            context = (props.get("default_generation_settings") or {}).get("n_ctx")
            version = f"{path} {context} {meta}"
        card = ModelCard(entry.id, path or entry.root, entry.owned_by, context, entry.meta)
        aliases = tuple(entry.aliases or ())
        models.append(ListedModel(entry.id, card, path or entry.id, base=entry.id, aliases=aliases, version=version))
    return models


def ollama_models(cards: Sequence[ModelCard], entries: Sequence[ListEntry], release: str) -> list[ListedModel]:
    """Its users leave out the tag `latest`. Whether a model can be served depends on Ollama's release too."""
    pulled_at = {entry.id: entry.created for entry in entries}
    return [
        ListedModel(
            card.id,
            card,
            source=card.id,
            base=card.id,
            aliases=(card.id.removesuffix(":latest"),),
            version=f"{pulled_at.get(card.id)} {release}",
        )
        for card in cards
    ]


def _planned_context(status: RouterStatus) -> int | None:
    """What each slot is to get, of a model that the router has yet to load."""
    size = status.option("--ctx-size")
    slots = status.option("--parallel")
    if not size.isdecimal():
        return None
    is_divided = slots.isdecimal() and int(slots) > 1 and "--kv-unified" not in status.args
    return (int(size) // int(slots) if is_divided else int(size)) or None
