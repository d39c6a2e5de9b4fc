"""The gate that each call passes on its way to a client."""

import secrets
from collections.abc import Iterable, Mapping, Sequence

from toolwire.delivery.handback import CUT, MALFORMED, ArgumentRules, Carrier, can_be_spoiled, spoiling, stand_in
from toolwire.delivery.problems import delivery_problem
from toolwire.messages.parts import ToolCall
from toolwire.messages.tools import Tool
from toolwire.parsing.events import Arguments, CallEnd, CallStart, Event, FailedCall

HOLD = 1024  # Characters of arguments that a parser keeps back. Most calls are shorter, and so arrive checked.
MAX_REPEATS = 8  # Identical calls in a row. A model that writes more is in a loop.


class CallGate:
    """Takes a parser's events, and numbers the calls that it lets through. One that is handed back ends as complete.

    A call streams only if it could still be spoiled, should it turn out malformed. Any other waits until it is whole.
    """

    def __init__(self, tools: Mapping[str, Tool], rules: ArgumentRules) -> None:
        self.started = 0  # Calls that have gone out, whole or not.
        self.handed_back = 0
        self.is_sending = False  # Part of the open call has gone out.
        self.is_shut = False  # A call came once too often. Nothing passes from there on.
        self._tools = tools
        self._rules = rules
        self._spoils = rules.carrier is not Carrier.EVENTS
        self._open: CallStart | None = None
        self._pieces: list[str] = []  # Its arguments.
        self._latest = ToolCall("", "", "")
        self._repeats = 0  # How often the latest call has come in a row.

        self.record = self._pieces.append
        """For a caller that sends more of the open part without `filter`, to save time on a token."""

    def filter(self, events: Sequence[Event]) -> list[Event]:
        passed: list[Event] = []
        for event in events:
            if self.is_shut:
                break
            match event:
                case Arguments():
                    passed += self._add(event.text)
                case CallStart():
                    passed += self._start(event)
                case CallEnd():
                    passed += self._end(event)
                case FailedCall():
                    passed += self._hand_back(event)
                case _:
                    passed.append(event)
        return passed

    def _start(self, start: CallStart) -> list[Event]:
        self._open = start
        self._pieces.clear()
        may_be_too_many = self._repeats == MAX_REPEATS and start.name == self._latest.name
        may_stream = not self._spoils or can_be_spoiled(start.name, self._tools, self._rules)
        self.is_sending = may_stream and not may_be_too_many
        return [self._next_start(start.id, start.name)] if self.is_sending else []

    def _add(self, text: str) -> list[Event]:
        self._pieces.append(text)
        return [Arguments(self.started - 1, text)] if self.is_sending else []

    def _end(self, end: CallEnd) -> list[Event]:
        start = self._open
        if start is None:  # It has been handed back.
            return []
        was_sent = self.is_sending
        if was_sent and end.status == "malformed" and self._spoils:  # The parser has read it anew, as the next call.
            return self._hand_back(FailedCall(0, start.name, raw="", reason="", sent=True))
        self._close()
        if end.status == "complete":
            call = ToolCall(start.id, start.name, "".join(self._pieces))
            self._count(call)
            if not was_sent:
                return self._whole(call)
        return [CallEnd(self.started - 1, end.status)] if was_sent else []

    def _hand_back(self, failure: FailedCall) -> list[Event]:
        self.handed_back += 1
        events: list[Event] = [delivery_problem("handed_back_call", failure.raw, failure.offset)]
        fault = CUT if failure.reason == CUT else MALFORMED
        begun = self._open if self.is_sending else None
        self._close()
        if begun and self._spoils:
            ending = spoiling("".join(self._pieces), self._tools[begun.name], self._rules, fault)
            return [*events, Arguments(self.started - 1, ending), CallEnd(self.started - 1, "complete")]
        if begun:
            events.append(CallEnd(self.started - 1, "malformed"))
        call = stand_in(failure.name, self._tools, self._rules, fault)
        self._count(call)
        return events + self._whole(call)

    def _count(self, call: ToolCall) -> None:
        is_repeat = (call.name, call.arguments) == (self._latest.name, self._latest.arguments)
        self._repeats = self._repeats + 1 if is_repeat else 1
        self._latest = call
        self.is_shut = self._repeats > MAX_REPEATS

    def _whole(self, call: ToolCall) -> list[Event]:
        if self.is_shut:
            return [delivery_problem("repeated_call", call.arguments)]
        start = self._next_start(call.id or f"call_{secrets.token_hex(12)}", call.name)
        return [start, Arguments(start.index, call.arguments), CallEnd(start.index, "complete")]

    def _next_start(self, id: str, name: str) -> CallStart:
        self.started += 1
        return CallStart(self.started - 1, id, name)

    def _close(self) -> None:
        self._open = None
        self.is_sending = False


def complete_calls(events: Iterable[Event]) -> list[ToolCall]:
    """For a caller that wants what passed the gate as a whole."""
    calls = []
    start = CallStart(0, "", "")
    pieces: list[str] = []
    for event in events:
        match event:
            case CallStart():
                start = event
                pieces.clear()
            case Arguments():
                pieces.append(event.text)
            case CallEnd(status="complete"):
                calls.append(ToolCall(start.id, start.name, "".join(pieces)))
    return calls
