"""The one path from an engine's text to a finished turn."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import aclosing, suppress
from dataclasses import replace

from toolwire.delivery.gate import CallGate
from toolwire.delivery.handback import CUT
from toolwire.delivery.problems import delivery_problem
from toolwire.engines.base import Outcome
from toolwire.engines.errors import ContextOverflow, EngineError
from toolwire.generation.accumulator import Accumulator
from toolwire.generation.attempt import Attempt
from toolwire.generation.budget import MAX_CLOSINGS, ends_in_reasoning, plan_closing
from toolwire.generation.constraints import ConstraintChecker
from toolwire.generation.prepare import ESTIMATED, PreparedRequest
from toolwire.generation.reading import OutputReader, ReadingRules
from toolwire.generation.resample import Spent, plan_resample
from toolwire.generation.result import GenerationResult, Usage
from toolwire.generation.rollout import read_rollout
from toolwire.generation.sink import PartSink
from toolwire.generation.stops import StopStrings
from toolwire.generation.transcript import AttemptRecord, transcribe
from toolwire.messages.choice import Mode
from toolwire.messages.parts import Reasoning, ToolCall
from toolwire.parsing.events import Event, FailedCall, FinishReason, Problem

MAX_RESAMPLES = 2  # In one turn, unless the operator says otherwise.
LAST_WORD_WAIT = 0.1  # Seconds between an end-of-turn marker and the engine's own end, which brings its usage.
_RECENT_PIECES = 32  # Enough to hold such a marker, even a character at a time.
_SPARE_TOKENS = 8  # Engines stop a few tokens short of their context's end.


class GenerationLoop:
    """One turn. `whole_calls` is the parser's option, and `on_raw` is given the model's own text as it comes."""

    def __init__(
        self,
        prepared: PreparedRequest,
        sink: PartSink | None = None,
        *,
        whole_calls: bool = False,
        max_resamples: int = MAX_RESAMPLES,
        on_raw: Callable[[str], None] | None = None,
    ) -> None:
        request = prepared.request
        self._prepared = prepared
        self._sink = sink or PartSink()
        # A client that waits for the result sees no part of a call, so one of any length can be resampled.
        self.reader = _reader(prepared, whole_calls=whole_calls or not self._sink.streams)
        self._max_resamples = max_resamples if request.resample else 0
        self._on_raw = on_raw
        self._stops = _stop_strings(request.stop)
        self._checker = _checker(prepared)
        self._gate = CallGate(request.tools, request.argument_rules)
        self._accumulator = Accumulator(self._sink)

        self._attempts = [Attempt(request, self.reader, prepared.generation, prepared.prefill, kept=None)]
        self._problems: list[Problem] = []
        self._finish_reason: FinishReason = "stop"
        self._reasoning_tokens = 0
        self._prompt_is_estimate = False
        self._stopped_early = False

    async def run(self) -> GenerationResult:
        """Raises an `EngineError` or an `UnmetConstraint`. Cancelling it ends the generation."""
        if self._prepared.request.max_tokens == 0:
            await self._read_prompt_only()
        else:
            await self._run_attempt(self._attempts[0])
            await self._finish(await self._resample_failed_calls())
        self._count_prompt()
        return self.result()

    def result(self) -> GenerationResult:
        """After `run` has failed or was cancelled, this tells how far it got."""
        prepared = self._prepared
        pieces = (piece for attempt in self._attempts for piece in attempt.pieces)
        notes = [*prepared.notes, ESTIMATED] if self._prompt_is_estimate else list(prepared.notes)
        rollout = read_rollout(prepared.generation, self._attempts[0].outcomes[0], notes)
        return GenerationResult(
            parts=self._accumulator.parts(),
            last_part_is_cut=self._accumulator.last_part_is_cut,
            finish_reason=self._finish_reason,
            filled_context=self._finish_reason == "length" and self._has_filled_context(),
            stop_sequence=self._stops.matched if self._stops else None,
            stopped_early=self._stopped_early,
            resamples=len(self._attempts) - 1,
            handed_back=self._gate.handed_back,
            usage=self._usage(),
            problems=self._problems,
            notes=notes,
            rollout=rollout,
            raw="".join(pieces) if prepared.request.wants_raw else None,
        )

    @property
    def first_text_at(self) -> float | None:
        return self._attempts[0].first_text_at

    def transcript(self, problems: Sequence[Problem]) -> list[AttemptRecord]:
        """As far as it has got. `problems` are those of its result."""
        return transcribe(self._attempts, problems)

    async def _read_prompt_only(self) -> None:
        """It fills the engine's cache. No engine takes a limit of 0, so one token is made and dropped."""
        attempt = self._attempts[0]
        generation = replace(attempt.generation, max_tokens=1, grammar=None)
        async with aclosing(self._prepared.engine.generate(generation, attempt.outcome)) as stream:
            async for _ in stream:
                pass
        attempt.outcome.completion_tokens = 0
        attempt.outcome.tokens.clear()
        self._finish_reason = "length"

    # One attempt.

    async def _run_attempt(self, attempt: Attempt) -> None:
        is_over_budget = await self._run_engine(attempt)
        while is_over_budget:
            is_over_budget = await self._answer_without_more_reasoning(attempt)
        if not self._gate.is_shut:  # Otherwise the parser would find fault with a turn that we cut ourselves.
            await self._deliver(self._filter(attempt.finish()))
        if not self._was_ended():
            self._problems += attempt.problems

    async def _run_engine(self, attempt: Attempt) -> bool:
        """Whether it was cut because the model has spent its thinking budget."""
        attempt.ended = None
        try:
            async with aclosing(self._prepared.engine.generate(attempt.generation, attempt.outcome)) as stream:
                return await self._read(attempt, stream)
        finally:
            attempt.ended = time.monotonic()

    async def _read(self, attempt: Attempt, stream: AsyncIterator[str]) -> bool:
        """The body runs once a token, so all that it uses is looked up beforehand."""
        outcome = attempt.outcome
        earlier_tokens = attempt.completion_tokens
        budget = self._prepared.request.thinking_budget if len(attempt.outcomes) <= MAX_CLOSINGS else None
        parser = attempt.parser
        accumulator = self._accumulator
        stops = self._stops
        record = self._gate.record
        keep_raw = self._show_raw if self._on_raw else attempt.pieces.append
        has_filters = stops is not None or self._checker is not None or attempt.is_resample
        is_first = attempt.first_text_at is None
        ended = False
        is_over_budget = False
        async for text in stream:
            if is_first:
                is_first = False
                attempt.first_text_at = time.monotonic()
                text = attempt.prefill + text  # Only now, so that nothing is sent before the engine has agreed.
            keep_raw(text)
            if events := parser.feed(text):
                if type(events[0]) is Reasoning and not attempt.is_resample:
                    self._reasoning_tokens = earlier_tokens + outcome.completion_tokens
                    if budget is not None and self._reasoning_tokens >= budget:
                        is_over_budget = ends_in_reasoning(text, events[-1]) and self._may_go_on(outcome)
                if has_filters:
                    events = self._filter(attempt.filter(events))
                    ended = attempt.is_over or self._was_ended()
                if len(events) == 1 and type(events[0]) is accumulator.continued_by:
                    text = events[0].text  # type: ignore[union-attr]
                    record(text)
                    if sending := accumulator.extend(text):
                        await sending
                else:
                    # Even with no filter, problems are recorded and a failed call ends the attempt.
                    await self._deliver(events if has_filters else self._filter(attempt.filter(events)))
                    ended = attempt.is_over or self._was_ended()
            if parser.done or ended:
                await self._stop(attempt, stream)
                return False
            if is_over_budget:
                return True
        return False

    def _show_raw(self, text: str) -> None:
        self._attempts[-1].pieces.append(text)
        if self._on_raw:
            self._on_raw(text)

    def _was_ended(self) -> bool:
        """Whether a stop string or a run of identical calls has ended the turn, whatever the model wrote after it."""
        return self._gate.is_shut or (self._stops is not None and self._stops.matched is not None)

    async def _stop(self, attempt: Attempt, stream: AsyncIterator[str]) -> None:
        """If the model ended its turn, the engine is about to stop too, and only its usage is at stake."""
        if "".join(attempt.pieces[-_RECENT_PIECES:]).rstrip().endswith(self._prepared.model.format.end):
            with suppress(TimeoutError, EngineError):
                async with asyncio.timeout(LAST_WORD_WAIT):
                    await anext(stream, None)
        self._stopped_early = attempt.outcome.finish is None

    # Reasoning that has spent its budget.

    async def _answer_without_more_reasoning(self, attempt: Attempt) -> bool:
        """Whether the model began to reason once more."""
        turn = attempt.text()
        is_last = len(attempt.outcomes) == MAX_CLOSINGS
        plan = await asyncio.to_thread(plan_closing, self._prepared, turn, attempt.completion_tokens, is_last=is_last)
        self._problems.append(delivery_problem("closed_reasoning", plan.text, len(turn)))
        attempt.go_on(plan.generation)
        self._show_raw(plan.text)
        await self._deliver(self._filter(attempt.filter(attempt.parser.feed(plan.text))))
        try:
            return await self._run_engine(attempt)
        except ContextOverflow:  # The prompt did fit, and the reasoning has filled the context.
            attempt.outcome.finish = "length"
            return False

    def _may_go_on(self, outcome: Outcome) -> bool:
        return outcome.finish is None and self._has_tokens_left()

    # A call that could not be read.

    async def _resample_failed_calls(self) -> FailedCall | None:
        """The failure that is left to hand back, if any."""
        failed = self._attempts[0]
        failure = failed.failure
        while failure and failure.reason != CUT and self._may_resample():
            self._problems.append(delivery_problem("resampled_call", failure.raw, failure.offset))
            started = self._gate.started
            attempt = await self._rewind(failed, failure)
            try:
                await self._run_attempt(attempt)
            except EngineError:
                if self._gate.started > started:
                    raise
                break
            if self._gate.started > started:  # Otherwise the same call is still owed, under the name that it had.
                failed = attempt
                failure = attempt.failure
        return None if self._was_ended() else failure

    def _may_resample(self) -> bool:
        has_attempts = len(self._attempts) <= self._max_resamples
        return has_attempts and self._has_tokens_left() and not self._gate.is_sending and not self._was_ended()

    async def _rewind(self, failed: Attempt, failure: FailedCall) -> Attempt:
        prepared = self._prepared
        calls = failed.complete_calls
        spent = Spent(len(self._attempts), self._completion_tokens())
        plan = await asyncio.to_thread(plan_resample, prepared, failed.text(), failure, calls, spent)
        attempt = Attempt(prepared.request, self.reader, plan.generation, plan.prefill, kept=plan.kept)
        attempt.problems_before = len(self._problems)
        attempt.replay(calls)
        self._attempts.append(attempt)
        return attempt

    # The end of the turn.

    async def _finish(self, failure: FailedCall | None) -> None:
        """Each stage in turn gives up what it holds, to the stages after it."""
        if self._stops:
            await self._deliver(self._check(self._stops.release()))
        if failure:
            await self._deliver(self._check([failure]))
        self._finish_reason = "tool_calls" if failure else self._find_finish_reason()
        cut = self._finish_reason == "length"
        if self._checker:
            await self._deliver(self._checker.finish(cut=cut))
            self._problems += self._checker.problems
        # A call that was cut while it was held leaves the part before it open, though that part is whole.
        self._accumulator.finish(cut=cut and not any(problem.code == "truncated_call" for problem in self._problems))
        await self._flush()

    def _find_finish_reason(self) -> FinishReason:
        reason = self._attempts[-1].parser.turn.finish_reason
        if reason == "length" and not self._was_ended():
            return reason
        # The parser may have read on past our end of the turn, so only what was delivered counts.
        called = any(isinstance(part, ToolCall) for part in self._accumulator.parts())
        return "tool_calls" if called else "stop"

    # From an attempt's events to the sink.

    def _filter(self, events: Sequence[Event]) -> Sequence[Event]:
        if self._stops:
            events = self._stops.filter(events)
        self._problems += [event for event in events if type(event) is Problem]
        return self._check(events)

    def _check(self, events: Sequence[Event]) -> Sequence[Event]:
        return self._checker.filter(events) if self._checker else events

    async def _deliver(self, events: Sequence[Event]) -> None:
        """The parser's problems are recorded by now, so any that leaves the gate is the gate's own."""
        for event in self._gate.filter([event for event in events if type(event) is not Problem]):
            if type(event) is Problem:
                self._problems.append(event)
            else:
                self._accumulator.add(event)
        await self._flush()

    async def _flush(self) -> None:
        if sending := self._sink.flush():
            await sending

    # Tokens.

    def _completion_tokens(self) -> int:
        return sum(attempt.completion_tokens for attempt in self._attempts)

    def _has_tokens_left(self) -> bool:
        limit = self._prepared.request.max_tokens
        return limit is None or self._completion_tokens() < limit

    def _has_filled_context(self) -> bool:
        context = self._prepared.engine.context_length
        if context is None or not self._has_tokens_left():
            return False
        runs = [outcome for attempt in self._attempts for outcome in attempt.outcomes]
        return any((run.prompt_tokens or 0) + run.completion_tokens + _SPARE_TOKENS >= context for run in runs)

    def _count_prompt(self) -> None:
        """Where the engine has not."""
        first = self._attempts[0].outcomes[0]
        if first.prompt_tokens is None:
            first.prompt_tokens = self._prepared.prompt_tokens()
            self._prompt_is_estimate = not self._prepared.is_tokenized

    def _usage(self) -> Usage:
        """The prompt is the client's, so it counts once. Every token that was generated counts, kept or not."""
        first = self._attempts[0].outcomes[0]
        prompt = first.prompt_tokens or 0
        completion = self._completion_tokens()
        return Usage(
            prompt=prompt,
            cached=min(first.cached_tokens or 0, prompt),
            completion=completion,
            reasoning=min(self._reasoning_tokens, completion),
            prompt_is_estimate=self._prompt_is_estimate,
            cached_is_known=first.cached_tokens is not None,
        )


def _reader(prepared: PreparedRequest, *, whole_calls: bool) -> OutputReader:
    request = prepared.request
    rules = ReadingRules(
        may_call=bool(request.tools) and request.tool_choice.mode is not Mode.NONE,
        parallel_calls=request.tool_choice.parallel,
        whole_calls=whole_calls,
        repair=request.repair,
        answers_in_json=request.response_schema is not None,
        reasons_again=request.thinking_budget is not None,
        defused=prepared.defused,
    )
    return OutputReader(prepared.model.format, request.tools, prepared.prompt.text, rules)


def _stop_strings(given: Sequence[str]) -> StopStrings | None:
    stops = [stop for stop in given if stop]
    return StopStrings(stops) if stops else None


def _checker(prepared: PreparedRequest) -> ConstraintChecker | None:
    if prepared.constraints is None:
        return None
    return ConstraintChecker(prepared.constraints, has_grammar=prepared.generation.grammar is not None)
