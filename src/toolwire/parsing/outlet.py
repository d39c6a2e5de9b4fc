"""The channel of one call's arguments, which decides when the caller gets to see the call."""

from functools import partial

from toolwire.parsing.events import Arguments, CallStart, Event
from toolwire.parsing.scan.channels import Channel


class CallOutlet(Channel):
    """Gets all of the arguments but their last brace. This one is for a call that streams from its start."""

    __slots__ = ("is_sent", "start")

    def __init__(self, events: list[Event], start: CallStart) -> None:
        Channel.__init__(self, events, partial(Arguments, start.index))
        self.start = start
        self.is_sent = True  # The call's start has gone out.
        events.append(start)

    def closed(self) -> str:
        """The arguments with their last brace, which is what makes them parse."""
        return "".join([*self.batches, *self.recent, "}"])

    def can_become(self, name: str, arguments: str) -> bool:
        """Whether the call can end as this other one without anything being taken back."""
        sent = self.joined() if self.is_sent else ""
        return name == self.start.name and len(arguments) > len(sent) and arguments.startswith(sent)

    def send_rest(self, arguments: str, *, is_changed: bool) -> None:
        """Sends what is left of the whole `arguments`. Unless `is_changed`, they are `closed()`."""
        if not self.is_sent:
            self.events.append(self.start)
            rest = arguments
        else:
            rest = arguments[len(self.joined()) :] if is_changed else "}"
        self.events.append(Arguments(self.start.index, rest))


class HoldingOutlet(CallOutlet):
    """Keeps a call back until its arguments pass `hold` characters, or to its end if that is None.

    What has not been sent can still be read again, mended or dropped, and the caller never knows.
    """

    __slots__ = ("_room", "is_counting")

    def __init__(self, events: list[Event], start: CallStart, hold: int | None) -> None:
        Channel.__init__(self, events)
        self.start = start
        self.is_sent = False
        self.is_counting = hold is not None
        self._room = hold or 0

    def write(self, text: str) -> None:
        Channel.write(self, text)
        if self.is_counting:
            self._room -= len(text)
            if self._room < 0:
                self.is_counting = False
                self.is_sent = True
                self.event = partial(Arguments, self.start.index)
                self.events += [self.start, self.event(self.joined())]
