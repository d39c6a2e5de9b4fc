"""What a store does, and what it is given."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from toolwire.errors import ToolwireError

NO_LINK = b""  # The parent of a conversation's first link.


class StoreError(ToolwireError):
    """The store could not be reached, or could not do it. The message never holds a password."""


@dataclass(frozen=True)
class StoreOptions:
    url: str | None = field(default=None, repr=False)  # Of Redis or Valkey. It may hold a password.
    path: str | None = None  # Of the embedded store, if processes share it.
    max_bytes: int = 512 * 2**20  # Of the embedded store.
    max_age: float = 24 * 3600.0  # Seconds since a response's last use.


class Link(NamedTuple):
    key: bytes
    parent: bytes
    data: bytes


@dataclass(frozen=True, slots=True)
class Record:
    id: str
    response: bytes
    items: Mapping[str, bytes]  # Those that can be asked for by their id.
    history: Sequence[Link]

    @property
    def last_link(self) -> bytes:
        return self.history[-1].key if self.history else NO_LINK


def chained(items: Iterable[bytes]) -> list[Link]:
    links = []
    parent = NO_LINK
    for data in items:
        key = hashlib.blake2b(data, key=parent, digest_size=20).hexdigest().encode()
        links.append(Link(key, parent, data))
        parent = key
    return links


class Store(ABC):
    """Threads may share it. To ask for a response's history or for one of its items is to use the response."""

    @abstractmethod
    def save(self, record: Record) -> None: ...

    @abstractmethod
    def response(self, id: str) -> bytes | None: ...

    @abstractmethod
    def history(self, id: str) -> list[bytes] | None:
        """The whole conversation up to the end of this response, or None if any of it is gone."""

    @abstractmethod
    def items(self, ids: Sequence[str], max_bytes: int) -> dict[str, bytes]:
        """In order. It stops before the first that is not there, and after the one that passes `max_bytes`."""

    @abstractmethod
    def delete(self, id: str) -> bool:
        """Whether it was there."""

    @abstractmethod
    def sweep(self) -> None:
        """Removes what has expired, which would otherwise wait for the next call."""

    @abstractmethod
    def close(self) -> None: ...
