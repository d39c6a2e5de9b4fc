"""The context length of a model that has never been opened."""

import asyncio
import os
from contextlib import suppress

from toolwire.engines.loading import in_background
from toolwire.engines.offers import Offer
from toolwire.engines.remote.discovery import ServerKind
from toolwire.errors import ToolwireError
from toolwire.model.files.sources import read_model


class ExpectedContexts:
    """What the upstream says, or else the model's files if they are on this machine. Each is read once."""

    def __init__(self) -> None:
        self._trained: dict[str, asyncio.Future[int | None]] = {}  # By path.

    async def of(self, offer: Offer) -> int | None:
        listed = offer.listed.card.max_model_len
        if offer.server.kind is ServerKind.OLLAMA:  # It chooses by its free memory, mostly far below the files' figure.
            return listed
        # The router gives a model no more than it was trained for, but tells that only once it has loaded it.
        if listed and not offer.server.is_router:
            return listed
        path = offer.options.model or offer.listed.source
        if path not in self._trained:
            self._trained[path] = asyncio.ensure_future(in_background(_trained_context, path))
        trained = await asyncio.shield(self._trained[path])
        return min(filter(None, (listed, trained)), default=None)


def _trained_context(path: str) -> int | None:
    with suppress(ToolwireError, OSError):
        if os.path.exists(path):  # Nothing is downloaded for a list.
            return read_model(path).context_length
    return None
