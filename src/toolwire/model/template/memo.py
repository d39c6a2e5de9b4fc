"""What the renders of one turn leave for those of the conversation's next turn.

From turn to turn, a message or a tool that has not changed is given to the renderer as the very same object. So a
renderer may keep what it made of one under its `id`, if it also keeps the object, whose `id` could otherwise be reused.
"""

from collections.abc import Hashable, Mapping
from contextvars import ContextVar
from itertools import chain
from sys import getsizeof
from typing import Any

from toolwire.json_text import ExactNumber
from toolwire.model.template.traced import Traced

RUN_SIZE = 104  # A tuple, its length, and its slot.
_OBJECT_SIZE = 100


class Memo:
    """Nothing in it is ever changed, since two requests may go on from one turn at once."""

    __slots__ = ("earlier", "kept", "size")

    def __init__(self, earlier: Mapping[Hashable, Any]) -> None:
        self.earlier = earlier
        self.kept: dict[Hashable, Any] = {}
        self.size = 0

    def keep(self, key: Hashable, value: Any, size: int) -> None:
        """`size` is in bytes, and leaves out the messages and tools that the renderer was given."""
        self.kept[key] = value
        self.size += size


MEMO: ContextVar[Memo | None] = ContextVar("memo", default=None)


def size_of(value: object) -> int:
    """The bytes that text or JSON data takes, or rather more. A part that is shared counts each time."""
    size = getsizeof(value)
    if type(value) is str:
        return size
    if isinstance(value, Traced):
        return size + _OBJECT_SIZE + RUN_SIZE * len(value._runs)
    if type(value) is dict:
        return size + sum(map(size_of, chain(value, value.values())))
    if type(value) is list or type(value) is tuple:
        return size + sum(map(size_of, value))
    return size + _OBJECT_SIZE + len(value.text) if type(value) is ExactNumber else size
