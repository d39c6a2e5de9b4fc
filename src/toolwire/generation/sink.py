"""Whoever follows a turn while it is being written."""

from collections.abc import Awaitable
from typing import ClassVar

from toolwire.generation.result import TurnPart
from toolwire.messages.parts import ToolCall


class PartSink:
    """Is told of one part at a time: its start, its text in pieces, and its end. A call's text is its arguments.

    This one ignores it all, which suits a caller that waits for the result. A sink that streams collects what it is
    told, and sends it at `flush`. The loop awaits that, so a slow reader holds the model back.
    """

    streams: ClassVar[bool] = False  # A reader sees each part as it grows, so none can be taken back.

    def start_part(self, part: TurnPart) -> None:
        """The part has no text yet."""

    def add_text(self, text: str) -> None: ...

    def end_part(self, part: TurnPart, *, cut: bool) -> None:
        """The part is whole now. `cut` says that the token limit fell inside it, which is never so for a call."""

    def abandon_call(self, call: ToolCall) -> None:
        """In place of `end_part`, for a call that the token limit cut. Its arguments are those so far."""

    def flush(self) -> Awaitable[None] | None:
        """None if there is nothing to wait for."""
        return None

    def send_text(self, text: str) -> Awaitable[None] | None:
        """`add_text` and `flush` in one, with nothing collected before it. This runs once a token."""
        return None
