"""A prompt's token ids, kept as the JSON in which an engine is sent them."""

from collections.abc import Iterator, Sequence
from typing import overload

import msgspec


class TokenIds(Sequence[int]):
    """A long prompt is mostly the last one. In pieces of JSON, the two share their ids and nothing is encoded again."""

    def __init__(self, pieces: tuple[bytes, ...] = (), length: int = 0) -> None:
        """Each piece is one id or more, with commas between."""
        self.pieces = pieces
        self._length = length

    def __add__(self, ids: list[int]) -> "TokenIds":
        if not ids:
            return self
        return TokenIds((*self.pieces, msgspec.json.encode(ids)[1:-1]), self._length + len(ids))

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[int]:
        return iter(self.to_list())

    @overload
    def __getitem__(self, key: int) -> int: ...

    @overload
    def __getitem__(self, key: slice) -> list[int]: ...

    def __getitem__(self, key: int | slice) -> int | list[int]:
        return self.to_list()[key]

    def to_json(self) -> bytes:
        return b"[%b]" % b",".join(self.pieces)

    def to_list(self) -> list[int]:
        return msgspec.json.decode(self.to_json(), type=list[int])
