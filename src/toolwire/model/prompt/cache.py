"""The latest turn of each recent conversation, within a number of bytes.

No request says which conversation it belongs to. So each start of a conversation has a hash, and a request looks for
its longest start that is known. A hash only finds a candidate: what the two share is settled by comparing them whole.
"""

import marshal
import threading
from collections import OrderedDict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, repeat
from sys import getsizeof
from typing import Any, Generic, NamedTuple, TypeVar

from toolwire.messages.message import Message
from toolwire.messages.parts import Content, Media, PastCall
from toolwire.model.sharing import shared_items

T = TypeVar("T")
Key = tuple[Hashable, ...]

_REPLACED_TAIL = 2  # A turn takes the place of one that has only so many messages of its own.
_INDEX_SIZE = 200  # Bytes for each message.


class NotPlainData(Exception):
    """Such as an SDK's own object, of which it cannot be told whether it has changed."""


def exact_key(data: object) -> bytes:
    """Unlike `==`, it tells 1 from 1.0 and True, and heeds the order of keys, as a prompt does."""
    try:
        return marshal.dumps(data, 2)  # type: ignore[arg-type]  # Later versions also tell which parts are shared.
    except ValueError:
        raise NotPlainData from None


def conversation_keys(settings: Key, messages: Sequence[Message]) -> list[Key]:
    """`settings` is all else that bears on the prompt."""
    return [settings, *map(_message_key, messages)]


def _message_key(message: Message) -> Key:
    key: list[Any] = [message.role, message.call_id, exact_key(message.extra) if message.extra else None]
    for part in message.parts:
        if isinstance(part, Content):
            key += ("content", part.text)
        elif isinstance(part, PastCall):
            arguments = part.arguments
            key += ("call", part.id, part.name, arguments if isinstance(arguments, str) else exact_key(arguments))
        elif isinstance(part, Media):
            key += ("media", part.kind, part.reason, part.image and part.image.base64)
        else:
            key += ("reasoning", part.text)
    return tuple(key)


@dataclass(eq=False, slots=True)
class _Entry(Generic[T]):
    keys: list[Key]
    hashes: list[int]
    keys_size: int
    value: T
    size: int


class Lookup(NamedTuple, Generic[T]):
    """Where a conversation stands among those that are kept."""

    keys: list[Key]
    hashes: list[int]
    nearest: _Entry[T] | None  # It has the same settings.
    shared: int  # How many keys it has in common with that.

    @property
    def earlier(self) -> T | None:
        return self.nearest.value if self.nearest else None

    @property
    def goes_on(self) -> bool:
        """Whether this conversation starts with all the messages of the earlier one."""
        return self.nearest is not None and self.shared == len(self.nearest.keys)


class ConversationCache(Generic[T]):
    """Threads may share it. The conversation that has been quiet for longest makes room."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.size = 0
        self._entries: OrderedDict[_Entry[T], None] = OrderedDict()
        self._by_hash: dict[int, _Entry[T]] = {}
        self._lock = threading.Lock()

    def resize(self, capacity: int) -> None:
        with self._lock:
            self.capacity = capacity
            self._make_room()

    def find(self, keys: list[Key]) -> Lookup[T]:
        hashes = list(accumulate(map(hash, keys), lambda start, key: hash((start, key))))
        nearest = next(filter(None, map(self._by_hash.get, reversed(hashes))), None)
        shared = shared_items(keys, nearest.keys) if nearest else 0
        return Lookup(keys, hashes, nearest if shared else None, shared)

    def keep(self, lookup: Lookup[T], value: T, size: int) -> None:
        keys, hashes, nearest, shared = lookup
        if nearest and lookup.goes_on:
            keys_size = nearest.keys_size + _size_of_keys(keys[shared:])
            keys = nearest.keys + keys[shared:]
        else:
            keys_size = _size_of_keys(keys)
        entry = _Entry(keys, hashes, keys_size, value, size + keys_size)
        if entry.size > self.capacity:
            return
        with self._lock:
            self._entries[entry] = None
            self._by_hash.update(zip(hashes, repeat(entry)))
            self.size += entry.size
            if nearest and nearest in self._entries and len(nearest.keys) - shared <= _REPLACED_TAIL:
                self._remove(nearest, indexed_from=shared)
            self._make_room()

    def _make_room(self) -> None:
        while self.size > self.capacity:
            self._remove(next(iter(self._entries)))

    def _remove(self, entry: _Entry[T], indexed_from: int = 0) -> None:
        del self._entries[entry]
        self.size -= entry.size
        for start in entry.hashes[indexed_from:]:
            if self._by_hash.get(start) is entry:
                del self._by_hash[start]


def _size_of_keys(keys: list[Key]) -> int:
    return sum(map(getsizeof, chain(keys, *keys))) + _INDEX_SIZE * len(keys)
