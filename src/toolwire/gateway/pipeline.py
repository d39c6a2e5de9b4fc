"""The one path from an engine's text to a client: parse, apply stop strings, check demands, write."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass

from toolwire.engines.base import ContextOverflow, Engine, EngineError, Outcome
from toolwire.gateway.apis.base import Api
from toolwire.gateway.demands import Inspector
from toolwire.gateway.failures import Failure, as_failure
from toolwire.gateway.job import Job
from toolwire.gateway.metrics import Metrics
from toolwire.gateway.request import Result, Usage
from toolwire.gateway.stops import StopStrings
from toolwire.messages.parts import Content, Reasoning, ToolCall
from toolwire.model.model import Model
from toolwire.parsing.events import Arguments, CallEnd, CallStart, Event, Problem, Turn

Send = Callable[[bytes], Awaitable[None]]

_TEXT = (Content, Arguments, Reasoning)
_LAST_WORD_WAIT = 0.1  # Seconds between an end-of-turn marker and the engine's own end, which brings its usage.
_RECENT_PIECES = 32  # Enough to hold such a marker, even a character at a time.


@dataclass(frozen=True, slots=True)
class Pipeline:
    engine: Engine
    model: Model
    metrics: Metrics
    whole_calls: bool

    async def run(self, job: Job, api: Api, send: Send | None) -> list[Result]:
        """Generate every choice. With `send`, the reply is streamed."""
        if job.cannot_fit:
            raise ContextOverflow(job.prompt_tokens(), self.engine.context_length)
        choices = [_Choice(self, job, api, index, send) for index in range(job.request.n)]
        if len(choices) == 1:
            return [await choices[0].run()]
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(choice.run()) for choice in choices]
        return [task.result() for task in tasks]


class _Choice:
    def __init__(self, pipeline: Pipeline, job: Job, api: Api, index: int, send: Send | None) -> None:
        request = job.request
        self._pipeline, self._job, self._api, self._index, self._send = pipeline, job, api, index, send
        self._parser = pipeline.model.parser(
            job.tools.values(),
            prompt=job.prompt,
            parallel_calls=request.tool_choice.parallel,
            whole_calls=pipeline.whole_calls,
        )
        stops = [stop for stop in request.stop if stop]
        self._stops = StopStrings(stops) if stops else None
        constrained = job.generation.grammar is not None
        self._inspector = Inspector(job.demands, constrained=constrained) if job.demands else None
        self._outcome = Outcome()
        self._pieces: deque[str] = deque(maxlen=None if request.wants_raw else _RECENT_PIECES)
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
            failure.problems, failure.raw = self._problems, self._raw()
            raise failure from None
        finally:
            self._pipeline.metrics.count_choice(self._usage(), self._problems, self._calls, self._stopped_early)

    async def _generate(self) -> None:
        """The loop that runs once a token. Most tokens give one event of text, which goes straight to the client."""
        parser, stops, keep, outcome = self._parser, self._stops, self._pieces.append, self._outcome
        write, index = self._api.write, self._index
        direct = self._send if stops is None and self._inspector is None else None
        # The prefill waits for the engine's first text, so that nothing is sent before the engine has agreed.
        prefill = self._job.prefill
        async with aclosing(self._pipeline.engine.generate(self._job.generation_for(index), outcome)) as stream:
            async for text in stream:
                if prefill:
                    text, prefill = prefill + text, ""
                keep(text)
                if events := parser.feed(text):
                    kind = type(events[0])
                    if kind is Reasoning:
                        self._reasoning_tokens = outcome.completion_tokens
                    if direct and len(events) == 1 and kind in _TEXT:
                        if frames := write(index, events[0]):
                            await direct(frames)
                    else:
                        await self._deliver(self._screen(events))
                if parser.done or (stops and stops.matched is not None):
                    if "".join(self._pieces).rstrip().endswith(self._pipeline.model.format.end):
                        await _await_end(stream)
                    self._stopped_early = outcome.finish is None
                    break

    async def _finish(self) -> Result:
        cut = self._outcome.finish == "length" and not self._parser.done
        await self._deliver(self._screen(self._parser.finish("length" if cut else "stop")))
        finish, stop_sequence = self._parser.turn.finish_reason, None
        if self._stops:
            await self._deliver(self._inspect(self._stops.flush()))
            if (stop_sequence := self._stops.matched) is not None:
                finish = "tool_calls" if self._calls else "stop"
        if self._inspector:
            await self._deliver(self._inspector.finish(cut=finish == "length"))
        if self._outcome.prompt_tokens is None:
            self._outcome.prompt_tokens = self._job.reported_prompt_tokens()
        # The parser's own turn would not do: stop strings and demands have changed the events since.
        content, reasoning = (_text(self._events, kind) for kind in (Content, Reasoning))
        turn = Turn(content, reasoning, _complete_calls(self._events), finish, self._problems)
        return Result(turn, self._usage(), stop_sequence, self._raw())

    def _screen(self, events: Sequence[Event]) -> Sequence[Event]:
        if self._send:
            events = _up_to_malformed_end(events)
        if self._stops:
            events = self._stops.screen(events)
        self._problems += [event for event in events if type(event) is Problem]
        return self._inspect(events)

    def _inspect(self, events: Sequence[Event]) -> Sequence[Event]:
        return self._inspector.screen(events) if self._inspector else events

    async def _deliver(self, events: Sequence[Event]) -> None:
        statuses = [event.status for event in events if type(event) is CallEnd]
        self._calls += statuses.count("complete")
        if self._send is None:
            self._events += events
            return
        malformed = "malformed" in statuses
        if frames := b"".join(
            [self._api.write(self._index, event) for event in (events[:-1] if malformed else events)]
        ):
            await self._send(frames)
        if malformed:
            # The call has begun at the client and cannot be taken back, so only an error keeps it from being run.
            message = "The model's tool call turned out malformed after it had begun to stream. Send the request again."
            raise Failure(502, "malformed_tool_call", message)

    def _raw(self) -> str | None:
        return "".join(self._pieces) if self._job.request.wants_raw else None

    def _usage(self) -> Usage:
        prompt, completion = self._outcome.prompt_tokens or 0, self._outcome.completion_tokens
        cached = min(self._outcome.cached_tokens or 0, prompt)
        return Usage(prompt, cached, completion, min(self._reasoning_tokens, completion))


async def _await_end(stream: AsyncIterator[str]) -> None:
    """The turn is whole by now, so only the usage is at stake."""
    with suppress(TimeoutError, EngineError):
        async with asyncio.timeout(_LAST_WORD_WAIT):
            await anext(stream, None)


def _up_to_malformed_end(events: Sequence[Event]) -> Sequence[Event]:
    """A stream ends at a malformed call, and without the call's raw text, which the parser gives back as content."""
    start = 0
    for at, event in enumerate(events):
        if type(event) is CallStart:
            start = at
        elif type(event) is CallEnd and event.status == "malformed":
            return [*events[:start], *(each for each in events[start : at + 1] if type(each) is not Content)]
    return events


def _text(events: Sequence[Event], kind: type[Content | Reasoning]) -> str:
    return "".join([event.text for event in events if isinstance(event, kind)])


def _complete_calls(events: Sequence[Event]) -> list[ToolCall]:
    calls = []
    start = CallStart(0, "", "")
    arguments: list[str] = []
    for event in events:
        if type(event) is Arguments:
            arguments.append(event.text)
        elif type(event) is CallStart:
            start, arguments = event, []
        elif type(event) is CallEnd and event.status == "complete":
            calls.append(ToolCall(start.id, start.name, "".join(arguments)))
    return calls
