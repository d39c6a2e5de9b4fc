"""The one path from an engine's text to a finished turn."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import aclosing, suppress

from toolwire.engines.base import Outcome
from toolwire.engines.errors import ContextOverflow, EngineError
from toolwire.generation.accumulator import Accumulator
from toolwire.generation.constraints import ConstraintChecker
from toolwire.generation.errors import MalformedCall
from toolwire.generation.prepare import ESTIMATED, PreparedRequest
from toolwire.generation.result import GenerationResult, Usage
from toolwire.generation.sink import PartSink
from toolwire.generation.stops import StopStrings
from toolwire.messages.parts import Content, Reasoning, ToolCall
from toolwire.parsing.events import CallEnd, CallStart, Event, FinishReason, Problem

LAST_WORD_WAIT = 0.1  # Seconds between an end-of-turn marker and the engine's own end, which brings its usage.
_RECENT_PIECES = 32  # Enough to hold such a marker, even a character at a time.


class GenerationLoop:
    """One generation. `whole_calls` is the parser's option, and `on_raw` is given the model's own text as it comes."""

    def __init__(
        self,
        prepared: PreparedRequest,
        sink: PartSink | None = None,
        *,
        whole_calls: bool = False,
        on_raw: Callable[[str], None] | None = None,
    ) -> None:
        request = prepared.request
        self._prepared = prepared
        self._sink = sink or PartSink()
        self._on_raw = on_raw
        self._parser = prepared.model.parser(
            request.tools, prompt=prepared.prompt, parallel_calls=request.tool_choice.parallel, whole_calls=whole_calls
        )
        self._stops = _stop_strings(request.stop)
        self._checker = _checker(prepared)
        self._accumulator = Accumulator(self._sink)

        self._outcome = Outcome()
        self._raw: deque[str] = deque(maxlen=None if request.wants_raw else _RECENT_PIECES)
        self._problems: list[Problem] = []
        self._finish_reason: FinishReason = "stop"
        self._reasoning_tokens = 0
        self._prompt_is_estimate = False
        self._stopped_early = False

    async def run(self) -> GenerationResult:
        """Raises an `EngineError`, an `UnmetConstraint` or a `MalformedCall`. Cancelling it ends the generation."""
        prepared = self._prepared
        if prepared.cannot_fit:
            raise ContextOverflow(prepared.prompt_tokens(), prepared.engine.context_length)
        async with aclosing(prepared.engine.generate(prepared.generation, self._outcome)) as stream:
            await self._read_turn(stream)
        await self._finish()
        return self.result()

    def result(self) -> GenerationResult:
        """After `run` has failed or was cancelled, this tells how far it got."""
        prepared = self._prepared
        return GenerationResult(
            parts=self._accumulator.parts(),
            last_part_is_cut=self._accumulator.last_part_is_cut,
            finish_reason=self._finish_reason,
            stop_sequence=self._stops.matched if self._stops else None,
            stopped_early=self._stopped_early,
            usage=self._usage(),
            problems=self._problems,
            notes=[*prepared.notes, ESTIMATED] if self._prompt_is_estimate else prepared.notes,
            raw="".join(self._raw) if prepared.request.wants_raw else None,
        )

    async def _read_turn(self, stream: AsyncIterator[str]) -> None:
        """The body runs once a token, so all that it uses is looked up beforehand."""
        parser = self._parser
        accumulator = self._accumulator
        stops = self._stops
        keep_raw = self._show_raw if self._on_raw else self._raw.append
        has_filters = stops is not None or self._checker is not None
        # The prefill waits for the engine's first text, so that nothing is sent before the engine has agreed.
        prefill = self._prepared.prefill
        async for text in stream:
            if prefill:
                text = prefill + text
                prefill = ""
            keep_raw(text)
            if events := parser.feed(text):
                if type(events[0]) is Reasoning:
                    self._reasoning_tokens = self._outcome.completion_tokens
                if has_filters:
                    events = self._filter(events)
                if len(events) == 1 and type(events[0]) is accumulator.continued_by:
                    if sending := accumulator.extend(events[0].text):  # type: ignore[union-attr]
                        await sending
                else:
                    # Even with no filter, problems are recorded and a malformed call is cut short.
                    await self._deliver(events if has_filters else self._filter(events))
            if parser.done or (stops and stops.matched is not None):
                await self._stop(stream)
                return

    def _show_raw(self, text: str) -> None:
        self._raw.append(text)
        if self._on_raw:
            self._on_raw(text)

    async def _stop(self, stream: AsyncIterator[str]) -> None:
        """The turn is over. If the model ended it, the engine is about to stop too, and only its usage is at stake."""
        if "".join(self._raw).rstrip().endswith(self._prepared.model.format.end):
            with suppress(TimeoutError, EngineError):
                async with asyncio.timeout(LAST_WORD_WAIT):
                    await anext(stream, None)
        self._stopped_early = self._outcome.finish is None

    async def _finish(self) -> None:
        """Each stage in turn gives up what it holds, to the stages after it."""
        ran_out = self._outcome.finish == "length" and not self._parser.done
        await self._deliver(self._filter(self._parser.finish("length" if ran_out else "stop")))
        if self._stops:
            await self._deliver(self._check(self._stops.release()))
        self._finish_reason = self._find_finish_reason()
        cut = self._finish_reason == "length"
        if self._checker:
            await self._deliver(self._checker.finish(cut=cut))
        self._accumulator.finish(cut=cut)
        await self._flush()
        if self._outcome.prompt_tokens is None:
            self._outcome.prompt_tokens = self._prepared.prompt_tokens()
            self._prompt_is_estimate = not self._prepared.is_tokenized

    def _find_finish_reason(self) -> FinishReason:
        if self._stops is None or self._stops.matched is None:
            return self._parser.turn.finish_reason
        # The parser has read on past the stop string, so only what was delivered counts.
        called = any(isinstance(part, ToolCall) for part in self._accumulator.parts())
        return "tool_calls" if called else "stop"

    def _filter(self, events: Sequence[Event]) -> Sequence[Event]:
        if self._sink.streams:
            events = _up_to_malformed_end(events)
        if self._stops:
            events = self._stops.filter(events)
        self._problems += [event for event in events if type(event) is Problem]
        return self._check(events)

    def _check(self, events: Sequence[Event]) -> Sequence[Event]:
        return self._checker.filter(events) if self._checker else events

    async def _deliver(self, events: Sequence[Event]) -> None:
        for event in events:
            if _is_malformed_end(event) and self._sink.streams:
                # The call has begun at the client and cannot be taken back. Only an error keeps it from being run.
                await self._flush()
                raise MalformedCall(
                    "The model's tool call turned out malformed after it had begun to stream. Send the request again."
                )
            self._accumulator.add(event)
        await self._flush()

    async def _flush(self) -> None:
        if sending := self._sink.flush():
            await sending

    def _usage(self) -> Usage:
        prompt = self._outcome.prompt_tokens or 0
        completion = self._outcome.completion_tokens
        return Usage(
            prompt=prompt,
            cached=min(self._outcome.cached_tokens or 0, prompt),
            completion=completion,
            reasoning=min(self._reasoning_tokens, completion),
            prompt_is_estimate=self._prompt_is_estimate,
        )


def _stop_strings(given: Sequence[str]) -> StopStrings | None:
    stops = [stop for stop in given if stop]
    return StopStrings(stops) if stops else None


def _checker(prepared: PreparedRequest) -> ConstraintChecker | None:
    if prepared.constraints is None:
        return None
    return ConstraintChecker(prepared.constraints, has_grammar=prepared.generation.grammar is not None)


def _is_malformed_end(event: Event) -> bool:
    return type(event) is CallEnd and event.status == "malformed"


def _up_to_malformed_end(events: Sequence[Event]) -> Sequence[Event]:
    """A stream ends at a malformed call, and without the call's raw text, which the parser gives back as content."""
    start = 0
    for index, event in enumerate(events):
        if type(event) is CallStart:
            start = index
        elif _is_malformed_end(event):
            of_call = [each for each in events[start : index + 1] if type(each) is not Content]
            return [*events[:start], *of_call]
    return events
