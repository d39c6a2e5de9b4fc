"""The text received so far, and the reader's place in it."""

from typing import Literal

BATCH = 512


class Transcript:
    """Text that grows by small pieces. They are joined in batches, since each string costs some 50 bytes."""

    __slots__ = ("_batches", "recent")

    def __init__(self) -> None:
        self._batches: list[str] = []
        self.recent: list[str] = []

    def compact(self) -> None:
        self._batches.append("".join(self.recent))
        self.recent.clear()

    def joined(self) -> str:
        return "".join(self._batches + self.recent)

    def tail(self, length: int) -> str:
        """The last characters, at a cost that depends on their number alone."""
        pieces = []
        for earlier in (self.recent, self._batches):
            for piece in reversed(earlier):
                if length <= 0:
                    break
                pieces.append(piece[-length:])
                length -= len(piece)
        return "".join(reversed(pieces))


class Source(Transcript):
    """`text[position:]` is unread. Offsets count from the start of the output, so they do not depend on its splits."""

    __slots__ = ("finish", "furthest", "held_from", "position", "size", "text")

    def __init__(self) -> None:
        super().__init__()
        self.text = ""
        self.position = 0
        self.size = 0
        self.finish: Literal["stop", "length"] | None = None
        self.held_from: int | None = None  # Where a call starts that is being read on trial,
        self.furthest = 0  # and how far that reading has looked.

    @property
    def offset(self) -> int:
        return self.size - len(self.text) + self.position

    def receive(self, piece: str) -> None:
        self.text = self.text[self.position :] + piece
        self.position = 0
        self.size += len(piece)
        self.recent.append(piece)
        if len(self.recent) > BATCH:
            self.compact()

    def slice(self, start: int, end: int) -> str:
        base = self.size - len(self.text)
        if start >= base:
            return self.text[start - base : end - base]
        return self.tail(self.size - start)[: end - start]

    def before(self, offset: int, length: int) -> str:
        return self.slice(max(0, offset - length), offset)

    def seek(self, offset: int) -> None:
        base = self.size - len(self.text)
        self.furthest = max(self.furthest, base + self.position)
        if offset < base:
            self.text, base = self.tail(self.size - offset), offset
        self.position = offset - base
