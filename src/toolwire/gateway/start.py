"""The gateway's start: settling which model is the first, and refusing options that can never work.

An error ends the gateway if nothing else could be served, or if it shows at once that the operator's flags are wrong.
Any other is waited out, or left to the requests for that model.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from toolwire.engines.connect import Backend, load_named, open_first, open_offer
from toolwire.engines.errors import EngineError
from toolwire.engines.offers import Offer, first_offers, named_source
from toolwire.engines.remote.discovery import ServerInfo
from toolwire.errors import InputError, ToolwireError
from toolwire.gateway.failures import log
from toolwire.gateway.roster import FirstModel
from toolwire.gateway.settings import Settings
from toolwire.gateway.upstreams import UpstreamWatch, retry_wait
from toolwire.model.model import Model


@dataclass(frozen=True, slots=True)
class Settled:
    first: FirstModel
    offer: Offer
    backend: Backend | None  # If it had to be opened for that.


class Start:
    def __init__(self, settings: Settings) -> None:
        self.is_over = False  # The first model may still be awaited then, while other upstreams serve.
        self.waiting_for = "The model is loading."
        self._settings = settings

    async def settle_first(self, watches: Sequence[UpstreamWatch]) -> Settled:
        named = await load_named(self._settings.engine)
        watch = watches[0]
        has_others = len(watches) > 1
        while True:
            await watch.refresh()
            outcome = watch.error or await self._try(watch.server or ServerInfo(), named, has_others=has_others)
            if isinstance(outcome, Settled):
                self.is_over = True
                return outcome
            if not has_others and not isinstance(outcome, EngineError):
                raise outcome
            if outcome is not watch.error and str(outcome) != self.waiting_for:
                log.info("Waiting for the upstream: %r", str(outcome))
            self.waiting_for = str(outcome)
            self.is_over = has_others
            await asyncio.sleep(retry_wait(outcome))

    async def _try(self, server: ServerInfo, named: Model | None, *, has_others: bool) -> Settled | ToolwireError:
        """The model is opened now if it is the only one, or if the options speak of it."""
        settings = self._settings
        try:
            offer = first_offers(settings.engine, server)[0]
        except ToolwireError as error:
            return error
        is_alone = not has_others and len({listed.base for listed in server.models}) < 2
        backend = None
        if is_alone or settings.engine.speaks_of_a_model:
            try:
                offer, backend = await self._open(offer, named)
            except ToolwireError as error:
                if is_alone:
                    return error
                if not self.is_over and not isinstance(error, EngineError):
                    if has_others:
                        raise InputError(f"{error} MODEL and its flags speak of the first --upstream.") from None
                    raise
                log.warning("The first model cannot be served yet: %r", str(error))
        # Among several, the path of some files would be no name to tell it by.
        only_name = settings.engine.model if is_alone else None
        return Settled(FirstModel(offer.listed.name, settings.served_model_name or only_name), offer, backend)

    async def _open(self, likeliest: Offer, named: Model | None) -> tuple[Offer, Backend]:
        source = named_source(self._settings.model_sources, likeliest.server, likeliest.listed)
        if source is None or likeliest.options.model:
            return await open_first(self._settings.engine, likeliest.server, named)
        offer = replace(likeliest, options=replace(likeliest.options, model=source))
        return offer, await open_offer(offer)
