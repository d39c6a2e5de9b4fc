"""The models of all upstreams under the names that clients use. It is made anew whenever a list changes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from toolwire.engines.offers import Offer, first_offers, listed_as, named_source
from toolwire.engines.options import EngineOptions
from toolwire.engines.remote.discovery import ServerInfo
from toolwire.engines.remote.listing import ListedModel
from toolwire.errors import ToolwireError
from toolwire.gateway.pool import BackendKey, backend_key
from toolwire.gateway.upstreams import UpstreamWatch


@dataclass(frozen=True, slots=True)
class Replica:
    watch: UpstreamWatch
    offer: Offer
    key: BackendKey


@dataclass(frozen=True, slots=True)
class ServedModel:
    name: str  # In `/v1/models` and the metrics.
    replicas: list[Replica] = field(default_factory=list)  # Each upstream that lists this name, in the flags' order.


@dataclass(frozen=True, slots=True)
class FirstModel:
    """The one that the start settled on. It stays first for as long as its upstream lists it."""

    listed_name: str
    shown_name: str | None  # If the operator gave it another.


class Roster:
    """`first` is None until the first upstream's models can be served. `sources` has other models' files, by name."""

    def __init__(self, watches: Sequence[UpstreamWatch], first: FirstModel | None, sources: Mapping[str, str]) -> None:
        self.models: list[ServedModel] = []
        self.first: ServedModel | None = None
        self._sources = sources
        self._by_name: dict[str, ServedModel] = {}
        self._first_offer: Offer | None = None
        if first and (offer := _first_offer(watches[0], first.listed_name)):
            self._first_offer = offer
            self.first = self._add(watches[0], self._offer(watches[0], offer.server, offer.listed), first.shown_name)
        for watch in watches if first else watches[1:]:
            for offer in self._offers(watch):
                self._add(watch, offer)
        for served in self.models:
            for replica in served.replicas:
                for alias in replica.offer.listed.aliases:
                    self._by_name.setdefault(alias, served)

    def named(self, name: str | None) -> ServedModel | None:
        return self._by_name.get(name or "")

    def replicas(self) -> Iterator[Replica]:
        return (replica for served in self.models for replica in served.replicas)

    def _add(self, watch: UpstreamWatch, offer: Offer, shown_name: str | None = None) -> ServedModel:
        name = offer.listed.name
        served = self._by_name.get(name)
        if served is None:
            served = ServedModel(shown_name or name)
            self.models.append(served)
            self._by_name |= {name: served, served.name: served}
        if all(replica.watch is not watch for replica in served.replicas):
            served.replicas.append(Replica(watch, offer, backend_key(offer)))
        return served

    def _offers(self, watch: UpstreamWatch) -> list[Offer]:
        server = watch.server
        if server is None:
            return []
        if not server.models and not server.lists_all and watch.options.model:
            # It says nothing of itself, so it serves what the operator named.
            name = self._first_offer.listed.name if self._first_offer else watch.options.model
            return [Offer(watch.options, server, ListedModel.called(name))]
        return [self._offer(watch, server, listed) for listed in server.models]

    def _offer(self, watch: UpstreamWatch, server: ServerInfo, listed: ListedModel) -> Offer:
        return Offer(self._options_for(listed, watch.options, server), server, listed)

    def _options_for(self, listed: ListedModel, options: EngineOptions, server: ServerInfo) -> EngineOptions:
        """MODEL, the format and the template go with the first model, wherever it is listed, and its adapters."""
        source = named_source(self._sources, server, listed)
        first = self._first_offer
        if first and (listed.name == first.listed.name or (listed.base == first.listed.base and not source)):
            return replace(options, model=first.options.model or source)
        if options.names_files and not source and listed is listed_as(options.model, server):
            return options
        return options.for_another_model(source)


def _first_offer(watch: UpstreamWatch, listed_name: str) -> Offer | None:
    """None while the upstream lists nothing that could be first."""
    assert watch.server is not None
    try:
        offer = first_offers(watch.options, watch.server)[0]
    except ToolwireError:
        return None
    return replace(offer, listed=next((each for each in watch.server.models if each.name == listed_name), offer.listed))
