"""Which of an upstream's models the operator's options speak of."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import NamedTuple

from toolwire.engines.errors import EngineError
from toolwire.engines.options import EngineOptions
from toolwire.engines.remote.discovery import ServerInfo, ServerKind
from toolwire.engines.remote.listing import ListedModel
from toolwire.errors import InputError

NAME_THE_MODEL = (
    "Name its files, as a hub id, a folder, a .gguf or a .jinja file: toolwire serve MODEL --upstream URL, "
    "or --model NAME=SOURCE for one of several."
)


class ModelKey(NamedTuple):
    """Offers with the same key can share one `Model`."""

    options: EngineOptions
    base: str
    version: str


@dataclass(frozen=True, slots=True)
class Offer:
    """One model of one upstream, with all that it takes to open it."""

    options: EngineOptions  # If they have a `model`, it names this one's files.
    server: ServerInfo
    listed: ListedModel

    @property
    def model_key(self) -> ModelKey:
        return ModelKey(self.options, self.listed.base, self.listed.version)


def first_offers(options: EngineOptions, server: ServerInfo) -> list[Offer]:
    """The models that the options may mean, the likeliest first. There is at least one."""
    if listed := listed_as(options.model, server):
        is_only_a_name = not options.names_files or is_ollamas_name(options.model, server)
        return [Offer(replace(options, model=None) if is_only_a_name else options, server, listed)]
    return [Offer(options, server, listed) for listed in _candidates(options, server)]


def listed_as(model: str | None, server: ServerInfo) -> ListedModel | None:
    """The model that the server lists under this name, or has loaded from this place."""
    if model is None:
        return None
    by_name = (listed for listed in server.models if model in (listed.name, *listed.aliases))
    by_place = (listed for listed in server.models if _is_same_source(model, listed.card.root or listed.name))
    return next(by_name, None) or next(by_place, None)


def is_ollamas_name(model: str | None, server: ServerInfo) -> bool:
    """One like `someone/tuned` has the shape of a hub id, and need not be one."""
    return server.kind is ServerKind.OLLAMA and listed_as(model, server) is not None and not os.path.exists(model or "")


def named_source(sources: Mapping[str, str], server: ServerInfo, listed: ListedModel) -> str | None:
    """The files that the operator gave under any of this model's names, or else for the model that it is tuned from."""
    if not sources:
        return None
    family = (other for other in server.models if other.base == listed.base)
    names = (name for each in (listed, *family) for name in (each.name, *each.aliases))
    return next((sources[name] for name in names if name in sources), None)


def _is_same_source(ours: str, theirs: str) -> bool:
    if os.path.exists(ours):
        return os.path.realpath(ours) == os.path.realpath(theirs)
    return ours.lower() == theirs.lower()  # The hub takes an id in any case.


def _candidates(options: EngineOptions, server: ServerInfo) -> list[ListedModel]:
    if not server.models:
        if server.is_router or server.kind is ServerKind.OLLAMA:
            raise EngineError(f"The upstream at {options.upstream} has no models yet.")
        if options.model is None:
            raise InputError(f"The upstream at {options.upstream} does not say which model it serves. {NAME_THE_MODEL}")
        return [ListedModel.called(options.model)]
    if options.model is None:
        return [server.models[0]]
    if server.lists_all:
        return _likeliest_first(options.model, server)
    # A template or a GGUF file is nobody's name for a model.
    if os.path.isfile(options.model) or (len(server.models) == 1 and server.kind is not ServerKind.TRANSFORMERS):
        return [server.models[0]]
    return [ListedModel.called(options.model)]


def _likeliest_first(model: str, server: ServerInfo) -> list[ListedModel]:
    """The names only set the order in which the server's models are tried. Their token ids decide."""
    bases: dict[str, ListedModel] = {}
    for listed in server.models:
        bases.setdefault(listed.base, listed)
    ours = _words(PurePath(model).name)
    return sorted(bases.values(), key=lambda listed: -len(ours & _words(listed.name)))


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z0-9]+", name.lower()))
