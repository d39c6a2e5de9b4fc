"""A body or a prompt, which gives up its start once a later one has the same.

Each turn of an agent repeats the one before it. Keeping every copy would take memory in the square of a run's length,
and fresh memory costs the gateway more time than all else that the inspector does.
"""

import sys
from typing import AnyStr, Generic, NamedTuple

from toolwire.model.sharing import shared_characters


class _State(NamedTuple, Generic[AnyStr]):
    later: "KeptText[AnyStr] | None"
    shared: int  # The length of the start that the later one has too.
    rest: AnyStr


class KeptText(Generic[AnyStr]):
    """A thread may read it while the event loop changes it, so its state is replaced whole."""

    def __init__(self, whole: AnyStr) -> None:
        self._state: _State[AnyStr] = _State(None, 0, whole)

    def __len__(self) -> int:
        return self._state.shared + len(self._state.rest)

    @property
    def size(self) -> int:
        """In bytes, without what a later one holds."""
        return sys.getsizeof(self._state.rest)

    def share_start(self, later: "KeptText[AnyStr]") -> None:
        """`later` must be kept for at least as long."""
        whole = self.whole()
        shared = shared_characters(later.whole(), whole)
        self._state = _State(later, shared, whole[shared:])

    def whole(self) -> AnyStr:
        later, wanted, rest = self._state
        pieces = [rest]
        while later is not None and wanted:
            later, shared, rest = later._state
            if shared < wanted:
                pieces.append(rest[: wanted - shared])
                wanted = shared
        return rest[:0].join(reversed(pieces))
