"""The channel of one call's arguments, which decides when the caller gets to see the call."""

from functools import partial

from toolwire.parsing.events import Arguments, CallStart, Event
from toolwire.parsing.scan.channels import Channel


class CallOutlet(Channel):
    """Keeps a call back until its arguments pass `hold` characters, or to its end if that is None.

    What has not been sent can still be read again, mended or dropped, and the caller never knows.
    """

    __slots__ = ("_room", "_sent", "is_counting", "is_sent", "start")

    def __init__(self, events: list[Event], start: CallStart, hold: int | None) -> None:
        Channel.__init__(self, events)
        self.start = start
        self.is_sent = False  # The call's start has gone out.
        self.is_counting = bool(hold)
        self._room = hold or 0
        self._sent = ""  # The arguments that had gone out when it was paused.
        if hold == 0:
            self._open()

    def write(self, text: str) -> None:
        Channel.write(self, text)
        if self.is_counting:
            self._room -= len(text)
            if self._room < 0:
                self._open()

    def pause(self) -> None:
        """Sends nothing more until the call ends, because what follows is in doubt."""
        self.is_counting = False
        if self.event:
            self._sent = self.joined()
            self.event = None

    def text(self) -> str:
        """All the arguments, once no more will come. A long text is joined only once."""
        was_streaming = self.event is not None
        self.pause()
        return self._sent if was_streaming else self.joined()

    def can_become(self, name: str, arguments: str) -> bool:
        """Whether the call can end as this one without anything being taken back."""
        self.pause()
        return name == self.start.name and len(arguments) > len(self._sent) and arguments.startswith(self._sent)

    def send_rest(self, arguments: str) -> None:
        """Sends what is left of the whole `arguments`. Only their last brace makes them parse."""
        if not self.is_sent:
            self.events.append(self.start)
        self.events.append(Arguments(self.start.index, arguments[len(self._sent) :]))

    def _open(self) -> None:
        self.is_sent = True
        self.is_counting = False
        self.event = partial(Arguments, self.start.index)
        self.events.append(self.start)
        if self.recent or self.batches:
            self.events.append(self.event(self.joined()))
