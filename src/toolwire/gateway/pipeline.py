"""The one path from an engine's text to a client: parse, apply stop strings, check demands, write."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from typing import Literal

from toolwire.gateway.apis.base import Api
from toolwire.gateway.demands import Inspector
from toolwire.gateway.engines.base import Engine, EngineError, Outcome
from toolwire.gateway.failures import Failure, as_failure
from toolwire.gateway.job import Job, generation_for
from toolwire.gateway.metrics import Metrics
from toolwire.gateway.request import Result, Usage
from toolwire.gateway.stops import StopStrings
from toolwire.model.loaded import LoadedModel
from toolwire.parsing.events import (
    Arguments,
    CallEnd,
    CallStart,
    Content,
    Event,
    FinishReason,
    Problem,
    Reasoning,
    ToolCall,
    Turn,
)

Send = Callable[[bytes], Awaitable[None]]

_LAST_WORD_WAIT = 0.1  # Seconds between an end-of-turn marker and the engine's own end, which brings its usage.
_ESTIMATED = "Neither a tokenizer nor the engine counted the prompt, so its tokens are estimated from its length."


@dataclass(frozen=True, slots=True)
class Pipeline:
    engine: Engine
    model: LoadedModel
    metrics: Metrics
    whole_calls: bool

    async def run(self, job: Job, api: Api, send: Send | None) -> list[Result]:
        """Generate every choice. With `send`, the reply is streamed."""
        choices = [_Choice(self, job, api, index, send) for index in range(job.request.n)]
        if len(choices) == 1:
            return [await choices[0].run()]
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(choice.run()) for choice in choices]
        return [task.result() for task in tasks]


def estimate_tokens(job: Job) -> int:
    return job.prompt_tokens or len(job.generation.prompt.encode()) // 4 + 1


def estimated_prompt_tokens(job: Job) -> int:
    """For a count that the client will rely on, and so has to be told about."""
    if job.prompt_tokens is None and _ESTIMATED not in job.request.notes:
        job.request.notes.append(_ESTIMATED)
    return estimate_tokens(job)


class _Choice:
    def __init__(self, pipeline: Pipeline, job: Job, api: Api, index: int, send: Send | None) -> None:
        request = job.request
        self._pipeline, self._job, self._api, self._index, self._send = pipeline, job, api, index, send
        self._parser = pipeline.model.parser(
            job.tools,
            prompt=job.prompt,
            parallel_calls=request.tool_choice.parallel,
            whole_calls=pipeline.whole_calls,
        )
        stops = [stop for stop in request.stop if stop]
        self._stops = StopStrings(stops) if stops else None
        constrained = job.generation.grammar is not None
        self._inspector = Inspector(job.demands, constrained=constrained) if job.demands else None
        self._outcome = Outcome()
        self._raw: list[str] | None = [] if request.wants_raw else None
        self._events: list[Event] = []  # Of a reply that is not streamed.
        self._problems: list[Problem] = []
        self._calls = 0
        self._reasoning_tokens = 0
        self._stopped_early = False

    async def run(self) -> Result:
        try:
            await self._generate()
            return await self._finish()
        except Exception as error:
            failure = as_failure(error)
            failure.problems, failure.raw = self._problems, self._raw_text()
            raise failure from None
        finally:
            self._pipeline.metrics.count_choice(self._usage(), self._problems, self._calls, self._stopped_early)

    async def _generate(self) -> None:
        """The loop that runs once a token. Most tokens give one event of text, which goes straight to the client."""
        parser, stops, raw, outcome = self._parser, self._stops, self._raw, self._outcome
        send, write, index = self._send, self._api.write, self._index
        unscreened = stops is None and self._inspector is None
        # The prefill waits for the engine's first text, so that nothing is sent before the engine has agreed.
        prefill = self._job.prefill
        async with aclosing(self._pipeline.engine.generate(generation_for(self._job, index), outcome)) as stream:
            async for text in stream:
                if prefill:
                    text, prefill = prefill + text, ""
                if raw is not None:
                    raw.append(text)
                if events := parser.feed(text):
                    kind = type(events[0])
                    if kind is Reasoning:
                        self._reasoning_tokens = outcome.completion_tokens
                    if send and unscreened and len(events) == 1 and kind in (Content, Arguments, Reasoning):
                        if frames := write(index, events[0]):
                            await send(frames)
                    else:
                        await self._deliver(self._screen(events))
                if parser.done or (stops and stops.matched is not None):
                    if text.rstrip().endswith(self._pipeline.model.wire_format.end):
                        await _await_end(stream)
                    self._stopped_early = outcome.finish is None
                    break

    async def _finish(self) -> Result:
        stop_sequence = None
        cut = self._outcome.finish == "length" and not self._parser.done
        reason: Literal["stop", "length"] = "length" if cut else "stop"
        await self._deliver(self._screen(self._parser.finish(reason)))
        finish: FinishReason = self._parser.turn.finish_reason
        if self._stops:
            await self._deliver(self._inspect(self._stops.flush()))
            if (stop_sequence := self._stops.matched) is not None:
                finish = "tool_calls" if self._calls else "stop"
        if self._inspector:
            await self._deliver(self._inspector.finish(cut=finish == "length"))
        if self._outcome.prompt_tokens is None:
            self._outcome.prompt_tokens = estimated_prompt_tokens(self._job)
        turn = replace(_merge(self._events), finish_reason=finish, problems=self._problems)
        return Result(turn, self._usage(), stop_sequence, self._raw_text())

    def _screen(self, events: Sequence[Event]) -> Sequence[Event]:
        if self._stops:
            events = self._stops.screen(events)
        for event in events:
            if type(event) is Problem:
                self._problems.append(event)
        return self._inspect(events)

    def _inspect(self, events: Sequence[Event]) -> Sequence[Event]:
        return self._inspector.screen(events) if self._inspector else events

    async def _deliver(self, events: Sequence[Event]) -> None:
        statuses = [event.status for event in events if type(event) is CallEnd]
        self._calls += statuses.count("complete")
        if self._send is None:
            self._events += events
            return
        if "malformed" in statuses:
            # The call has begun at the client and cannot be taken back, so only an error keeps it from being run.
            end = next(at for at, event in enumerate(events) if type(event) is CallEnd and event.status == "malformed")
            await self._deliver_frames(events[:end], self._send)
            why = " ".join(problem.message for problem in self._problems if problem.code == "malformed_call")
            raise Failure(502, "malformed_tool_call", f"The model's tool call is malformed. {why}")
        await self._deliver_frames(events, self._send)

    async def _deliver_frames(self, events: Sequence[Event], send: Send) -> None:
        if frames := b"".join([self._api.write(self._index, event) for event in events]):
            await send(frames)

    def _raw_text(self) -> str | None:
        return None if self._raw is None else "".join(self._raw)

    def _usage(self) -> Usage:
        outcome = self._outcome
        prompt, completion = outcome.prompt_tokens or 0, outcome.completion_tokens
        return Usage(
            prompt, min(outcome.cached_tokens or 0, prompt), completion, min(self._reasoning_tokens, completion)
        )


async def _await_end(stream: AsyncIterator[str]) -> None:
    """The turn is whole by now, so only the usage is at stake."""
    with suppress(TimeoutError, EngineError):
        async with asyncio.timeout(_LAST_WORD_WAIT):
            await anext(stream, None)


def _merge(events: Sequence[Event]) -> Turn:
    """The parser's own turn would not do: stop strings and demands have changed the events since."""
    calls: list[ToolCall] = []
    start, arguments = CallStart(0, "", ""), []
    for event in events:
        match event:
            case Arguments(_, text):
                arguments.append(text)
            case CallStart():
                start, arguments = event, []
            case CallEnd(status="complete"):
                calls.append(ToolCall(start.id, start.name, "".join(arguments)))
    content = "".join([event.text for event in events if type(event) is Content])
    return Turn(content, "".join([event.text for event in events if type(event) is Reasoning]), calls)
