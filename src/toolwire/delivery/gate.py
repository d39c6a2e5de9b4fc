"""The gate that each call passes on its way to a client."""

from collections.abc import Mapping, Sequence

from toolwire.delivery.handback import ArgumentRules, can_be_spoiled, spoiling, stand_in
from toolwire.messages.parts import ToolCall
from toolwire.messages.tools import Tool
from toolwire.parsing.events import Arguments, CallEnd, CallStart, Event, FailedCall

HOLD = 1024  # Characters of arguments that a parser keeps back. Most calls are shorter, and so arrive checked.
MAX_REPEATS = 8  # Identical calls in a row. A model that writes more is in a loop.


class CallGate:
    """Takes a parser's events, and numbers the calls that it lets through. Each of them ends as complete or truncated.

    A call streams only if it could still be spoiled, should it turn out malformed. Any other waits until it is whole.
    """

    def __init__(self, tools: Mapping[str, Tool], rules: ArgumentRules) -> None:
        self.started = 0  # Calls that have gone out, whole or not.
        self.handed_back = 0
        self.is_sending = False  # Part of the open call has gone out.
        self.repeated: ToolCall | None = None  # The call that came once too often. Nothing passes from there on.
        self._tools = tools
        self._rules = rules
        self._open: CallStart | None = None
        self._pieces: list[str] = []  # Its arguments.
        self._latest = ToolCall("", "", "")
        self._repeats = 0  # How often the latest call has come in a row.

        self.record = self._pieces.append
        """For a caller that sends more of the open part without `filter`, to save time on a token."""

    def filter(self, events: Sequence[Event]) -> list[Event]:
        passed: list[Event] = []
        for event in events:
            if self.repeated:
                break
            match event:
                case Arguments():
                    passed += self._add(event.text)
                case CallStart():
                    passed += self._start(event)
                case CallEnd():
                    passed += self._end(event)
                case FailedCall():
                    passed += self._hand_back(event.name)
                case _:
                    passed.append(event)
        return passed

    def _start(self, start: CallStart) -> list[Event]:
        self._open = start
        self._pieces.clear()
        may_be_too_many = self._repeats == MAX_REPEATS and start.name == self._latest.name
        self.is_sending = can_be_spoiled(start.name, self._tools, self._rules) and not may_be_too_many
        return [self._next_start(start.id, start.name)] if self.is_sending else []

    def _add(self, text: str) -> list[Event]:
        self._pieces.append(text)
        return [Arguments(self.started - 1, text)] if self.is_sending else []

    def _end(self, end: CallEnd) -> list[Event]:
        start = self._open
        if start is None:  # It has been handed back.
            return []
        was_sent = self.is_sending
        if was_sent and end.status == "malformed":
            return self._hand_back(start.name)
        self._close()
        if end.status == "complete":
            call = ToolCall(start.id, start.name, "".join(self._pieces))
            self._count(call)
            if not was_sent and not self.repeated:
                return self._whole(call)
        return [CallEnd(self.started - 1, end.status)] if was_sent else []

    def _count(self, call: ToolCall) -> None:
        is_repeat = (call.name, call.arguments) == (self._latest.name, self._latest.arguments)
        self._repeats = self._repeats + 1 if is_repeat else 1
        self._latest = call
        if self._repeats > MAX_REPEATS:
            self.repeated = call

    def _hand_back(self, name: str) -> list[Event]:
        self.handed_back += 1
        begun = self._open if self.is_sending else None
        self._close()
        if begun:
            ending = spoiling("".join(self._pieces), self._tools[begun.name], self._rules)
            return [Arguments(self.started - 1, ending), CallEnd(self.started - 1, "complete")]
        call = stand_in(name, self._tools, self._rules)
        self._count(call)
        return [] if self.repeated else self._whole(call)

    def _whole(self, call: ToolCall) -> list[Event]:
        start = self._next_start(call.id, call.name)
        return [start, Arguments(start.index, call.arguments), CallEnd(start.index, "complete")]

    def _next_start(self, id: str, name: str) -> CallStart:
        self.started += 1
        return CallStart(self.started - 1, id, name)

    def _close(self) -> None:
        self._open = None
        self.is_sending = False
