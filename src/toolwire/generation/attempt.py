"""One parser and the text that it is fed. A turn has one attempt, and one more for each call that is resampled."""

import time
from collections.abc import Sequence

from toolwire.delivery.handback import CUT
from toolwire.engines.base import Generation, Outcome
from toolwire.generation import recipients
from toolwire.generation.reading import OutputReader
from toolwire.generation.request import GenerationRequest
from toolwire.messages.choice import Mode
from toolwire.parsing.events import CallEnd, CallStart, Event, FailedCall, Problem


class Attempt:
    """`kept` is the text of the turn up to the call that is resampled. The client has had its events already."""

    def __init__(
        self, request: GenerationRequest, reader: OutputReader, generation: Generation, prefill: str, kept: str | None
    ) -> None:
        self.generation = generation
        self.prefill = prefill
        self.outcomes = [Outcome()]  # One more for each time that we close the model's reasoning.
        self.kept = kept or ""
        self.is_resample = kept is not None
        self.pieces: list[str] = []  # What follows the kept text.
        self.failure: FailedCall | None = None  # The first call that could not be read. The attempt ends there.
        self.is_over = False  # For that reason or another, though the parser would go on.
        self.problems: list[Problem] = []  # The failure's own.
        self.is_cut = True  # Until it is finished, and after that if the token limit cut it.
        self.problems_before = 0  # How many the turn had when it began.
        self.began = time.monotonic()
        self.first_text_at: float | None = None
        self.ended: float | None = None

        self._format = reader.format
        self._may_call = reader.rules.may_call
        self._parallel = reader.rules.parallel_calls
        # A client that demands a call takes it for its data, and must be told of the limit.
        self._fails_cut_call = request.hand_back_cut and self._may_call and request.tool_choice.mode is Mode.AUTO
        self.parser = reader.new_parser()
        self.complete_calls = 0  # Those that the parser has read, from the start of the turn.
        self._calls_to_skip: int | None = None  # In a resample, until its own call starts.

    @property
    def outcome(self) -> Outcome:
        return self.outcomes[-1]

    @property
    def completion_tokens(self) -> int:
        return sum(outcome.completion_tokens for outcome in self.outcomes)

    def go_on(self, generation: Generation) -> None:
        """With another run of the engine, whose text the same parser reads."""
        self.generation = generation
        self.outcomes.append(Outcome())

    def replay(self, calls: int) -> None:
        """Brings the parser to the end of the kept text, which holds this many complete calls."""
        self._calls_to_skip = calls
        self.filter(self.parser.feed(self.kept))

    def text(self) -> str:
        return self.kept + "".join(self.pieces)

    def finish(self) -> Sequence[Event]:
        self.is_cut = self.outcome.finish == "length" and not self.parser.done
        events = self.parser.finish("length" if self.is_cut else "stop")
        if self.is_cut and self._fails_cut_call:
            events = _with_cut_call_failed(events)
        return self.filter(events, cut=self.is_cut)

    def filter(self, events: Sequence[Event], *, cut: bool = False) -> list[Event]:
        """The events that are new to the client, up to a failed call."""
        passed: list[Event] = []
        for event in events:
            if self.is_over:
                break
            if type(event) is FailedCall:
                return self._fail(event, passed)
            if type(event) is CallEnd and event.status == "complete":
                self.complete_calls += 1
            if self._is_replayed(event):
                continue
            if type(event) is Problem and event.code == "unknown_recipient":
                passed += self._redirect(event, cut=cut)
            else:
                passed.append(event)
        return passed

    def _is_replayed(self, event: Event) -> bool:
        """A parser may decide about kept text only once more has come, so this goes by calls and not by pieces."""
        if type(event) is Problem:
            return event.offset < len(self.kept)
        if type(event) is CallStart and self.complete_calls == self._calls_to_skip:
            self._calls_to_skip = None
        return self._calls_to_skip is not None

    def _fail(self, failure: FailedCall, before: list[Event]) -> list[Event]:
        self.failure = failure
        self.is_over = True
        others = []
        for event in before:
            if type(event) is Problem and event.code == "malformed_call" and event.offset >= failure.offset:
                self.problems.append(event)
            else:
                others.append(event)
        return others

    def _redirect(self, dropped: Problem, *, cut: bool) -> list[Event]:
        if not self._may_call:
            return recipients.as_text(dropped, self._format)
        if cut:
            return [dropped]
        self.is_over = not self._parallel
        return recipients.as_call(dropped, self._format)


def _with_cut_call_failed(events: Sequence[Event]) -> Sequence[Event]:
    cut = next((event for event in events if type(event) is Problem and event.code == "truncated_call"), None)
    if cut is None:
        return events
    kept = [event for event in events if not (type(event) is CallEnd and event.status == "truncated")]
    return [*kept, FailedCall(cut.offset, "", cut.raw, CUT, sent=len(kept) < len(events))]
