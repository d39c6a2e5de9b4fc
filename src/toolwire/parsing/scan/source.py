"""The text received so far, and the parser's place in it."""

from typing import Literal

from toolwire.parsing.limits import MAX_RESCAN, REREAD_FACTOR

BATCH = 512  # Pieces.

Finish = Literal["stop", "length"]  # The model ended by itself, or it was cut.


class Transcript:
    """Text that grows by small pieces. They are joined in batches, since each string costs some 50 bytes."""

    __slots__ = ("batches", "recent")

    def __init__(self) -> None:
        self.batches: list[str] = []
        self.recent: list[str] = []

    def compact(self) -> None:
        self.batches.append("".join(self.recent))
        self.recent.clear()

    def joined(self) -> str:
        return "".join(self.batches + self.recent)

    def tail(self, length: int) -> str:
        """The last characters, at a cost that depends on their number alone."""
        pieces = []
        for earlier in (self.recent, self.batches):
            for piece in reversed(earlier):
                if length <= 0:
                    break
                pieces.append(piece[-length:])
                length -= len(piece)
        return "".join(reversed(pieces))


class Source(Transcript):
    """The whole output, and a window on its end in which the scanners work: `text[position:]` is unread.

    A *position* is an index into the window, and holds only until the next piece. An *offset* counts from the start
    of the output, so it does not depend on the splits. Only scanners use positions.
    """

    __slots__ = ("finish", "furthest", "held_from", "position", "reread", "size", "text")

    def __init__(self) -> None:
        Transcript.__init__(self)
        self.text = ""
        self.position = 0
        self.size = 0  # Of the whole output so far.
        self.finish: Finish | None = None  # Set once no more text will come.
        self.held_from: int | None = None  # The offset at which a lookahead began, while it runs,
        self.furthest = 0  # and the furthest from which it has gone back.
        self.reread = 0  # Characters that recovery has read in vain.

    @staticmethod
    def of(text: str) -> "Source":
        """For a scanner that is run on finished text."""
        source = Source()
        source.receive(text)
        source.finish = "stop"
        return source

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

    def rewind(self, offset: int) -> None:
        """A `seek` back that counts towards `may_reread`."""
        self.reread += max(0, self.offset - offset)
        self.seek(offset)

    def may_reread(self, offset: int) -> bool:
        """The budget grows with the text before this offset."""
        return self.reread <= REREAD_FACTOR * offset + MAX_RESCAN

    def seek(self, offset: int) -> None:
        """Moves to any offset that was received, and widens the window if that lies before it."""
        base = self.size - len(self.text)
        if base + self.position > self.furthest:
            self.furthest = base + self.position
        if offset < base:
            self.text = self.tail(self.size - offset)
            base = offset
        self.position = offset - base
