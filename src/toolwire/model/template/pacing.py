"""Where long work on a prompt can be paused or ended. A thread cannot be stopped from outside, so it has to ask.

Only a server sets a pacer. Its calls may block, and may raise something that no `except Exception` catches.
"""

from contextvars import ContextVar
from typing import Protocol

CHECKPOINT_SECONDS = 0.005  # How often a long loop should ask.


class Pacer(Protocol):
    def checkpoint(self) -> None: ...

    def before_tokenizing(self, characters: int) -> None:
        """Tokenizing has no checkpoints, but lets other threads run."""


PACER: ContextVar[Pacer | None] = ContextVar("pacer", default=None)


def checkpoint() -> None:
    if pacer := PACER.get():
        pacer.checkpoint()


def before_tokenizing(characters: int) -> None:
    if pacer := PACER.get():
        pacer.before_tokenizing(characters)
