"""Each way in which a client can ask an engine itself: three APIs, streamed or whole."""

from dataclasses import dataclass
from functools import cache

import pytest

from tests.support.gateway import APIS
from tests.support.sdks import Sdks
from tests.support.servers.server import MODEL

LIMIT = 3000  # An engine refuses a limit that leaves no room for the prompt.


@cache
def _sdks(url):
    return Sdks(url, MODEL)


@dataclass(frozen=True)
class Client:
    api: str
    stream: bool

    def ask(self, server, *text, limit=LIMIT, **options):
        """Takes the arguments of `Sdks.ask`."""
        return _sdks(server.url).ask(self.api, *text, stream=self.stream, limit=limit, **options)

    def __str__(self):
        return f"{self.api}-{'streamed' if self.stream else 'whole'}"


_CLIENTS = [Client(api, stream) for api in APIS for stream in (True, False)]
every_client = pytest.mark.parametrize("client", _CLIENTS, ids=str)
chat_clients = pytest.mark.parametrize("client", [client for client in _CLIENTS if client.api == "chat"], ids=str)
