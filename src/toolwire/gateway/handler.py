"""The life of one request: it is admitted, read, prepared and answered, and however it ends it is counted."""

import asyncio
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from toolwire.engines.base import ImageInput
from toolwire.engines.connect import Backend
from toolwire.engines.errors import ContextOverflow, EngineRefusal
from toolwire.gateway.apis.reading import ApiRequest
from toolwire.gateway.apis.responses.reply import ResponsesReply
from toolwire.gateway.apis.responses.stored import ExpandedRequest, StoredResponses
from toolwire.gateway.apis.table import Api
from toolwire.gateway.apis.writing import Reply, extension
from toolwire.gateway.body import check_counts, decode_body, read_body
from toolwire.gateway.failures import Failure, FailureCode, as_failure
from toolwire.gateway.metrics import Metrics
from toolwire.gateway.models import ServedModels
from toolwire.gateway.responder import Responder
from toolwire.gateway.scheduler import Scheduler
from toolwire.gateway.settings import Settings
from toolwire.gateway.tracing.channel import ClientChannel
from toolwire.gateway.tracing.trace import CLIENT_LEFT, ChoiceTrace, RequestTrace
from toolwire.generation.loop import GenerationLoop
from toolwire.generation.prepare import ESTIMATED, PreparedRequest, prepare
from toolwire.generation.result import GenerationResult
from toolwire.generation.sink import PartSink
from toolwire.json_text import Json
from toolwire.model.template.pacing import checkpoint

_FAREWELL_WAIT = 1.0  # Seconds in which a client can be told that the gateway is shutting down.


@dataclass(frozen=True, slots=True)
class _Accepted:
    request: ApiRequest
    prepared: PreparedRequest
    reply: Reply
    trace: RequestTrace
    conversation: list[Json] | None  # If the response is to be stored.


@dataclass(frozen=True)
class RequestHandler(ABC):
    """A route of one API. Starlette hands it the raw ASGI channel, as it does any callable that is not a function."""

    api: Api[Any]
    admit: Callable[[Headers], None]  # Raises a `Failure` for a wrong key, or while the gateway is not ready.
    models: ServedModels
    settings: Settings
    metrics: Metrics
    scheduler: Scheduler
    stored: StoredResponses | None  # For the API that has them.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        channel = ClientChannel.of(scope)
        responder = Responder(receive, channel, self.api.error_body)
        trace = channel.trace
        trace.api = self.api.name
        try:
            headers = Headers(scope=scope)
            self.admit(headers)
            with self._running_unnamed():
                trace.body = await read_body(headers, receive, self.settings.engine.timeout)
            trace.end_step("receive")
            await responder.while_connected(self._serve(trace, responder))
        except ClientDisconnect:
            trace.outcome = CLIENT_LEFT
        except asyncio.CancelledError:
            # The server cancels the requests that outlast its time for shutting down.
            failure = Failure(FailureCode.SHUTTING_DOWN, "The gateway is shutting down. Send the request again.")
            trace.fail(failure)
            with suppress(TimeoutError):
                await asyncio.wait_for(responder.fail(failure), _FAREWELL_WAIT)
        except Exception as error:
            failure = as_failure(error)
            trace.fail(failure)
            await responder.fail(failure)
        finally:
            responder.release()
            self.metrics.count_request(trace.model_name, self.api.name, trace.outcome, trace.seconds())

    def _running_unnamed(self) -> AbstractContextManager[None]:
        """Until its model is known, a request counts as the first model's."""
        return self.metrics.running(self.models.first_name).track_inprogress()

    async def _serve(self, trace: RequestTrace, responder: Responder) -> None:
        with self._running_unnamed():
            expanded, prepared = await self.scheduler.run(partial(self._read, trace), len(trace.body))
        request = expanded.request
        served = await self.models.find(request.model)
        trace.model_name = served.name
        running = self.metrics.running(served.name)
        running.inc()
        try:
            with await self.models.lease(served) as backend:
                reply = self.api.new_reply(request, request.model or served.name)
                if prepared is None or prepared.engine is not backend.engine:
                    trace.end_step("load")
                    try:
                        prepared = await self.scheduler.run(partial(self._prepare, request, backend, trace))
                    except ContextOverflow as overflow:
                        return await self._answer_overflow(request, reply, overflow, responder)
                await self._answer(_Accepted(request, prepared, reply, trace, expanded.conversation), responder)
        finally:
            running.dec()

    def _read(self, trace: RequestTrace) -> tuple[ExpandedRequest, PreparedRequest | None]:
        """It prepares the request too if its model is in memory, which saves a second trip to a thread."""
        body, notes = decode_body(trace.body)
        name = body.get("model")
        served, backend = self.models.peek(name if isinstance(name, str) else None)
        if served:
            trace.model_name = served.name
        expanded = self.stored.read_request(body) if self.stored else ExpandedRequest(self.api.read_request(body))
        trace.whole_body = expanded.whole_body
        request = expanded.request
        check_counts(request.generation)
        generation = self.settings.defaults.fill(request.generation)
        sent_bytes = math.inf if self.stored else len(trace.body)
        generation = replace(generation, notes=[*generation.notes, *notes], sent_bytes=sent_bytes)
        request = replace(request, generation=generation)
        expanded = replace(expanded, request=request)
        trace.end_step("read")
        with suppress(ContextOverflow):  # It is found at once, and answered when there is a reply to put it in.
            return expanded, self._prepare(request, backend, trace) if backend else None
        return expanded, None

    def _prepare(self, request: ApiRequest, backend: Backend, trace: RequestTrace) -> PreparedRequest:
        checkpoint()
        constrain_auto = self.settings.constrain_auto
        trace.prepared = prepare(request.generation, backend.model, backend.engine, constrain_auto=constrain_auto)
        trace.end_step("prompt")
        return trace.prepared

    @abstractmethod
    async def _answer(self, accepted: _Accepted, responder: Responder) -> None: ...

    @abstractmethod
    async def _answer_overflow(
        self, request: ApiRequest, reply: Reply, overflow: ContextOverflow, responder: Responder
    ) -> None:
        """For a request that is too long to be worth rendering."""


class GenerateHandler(RequestHandler):
    async def _answer(self, accepted: _Accepted, responder: Responder) -> None:
        reply = accepted.reply
        choices = range(accepted.request.choices)
        if accepted.request.stream:
            responder.begin_stream(reply, reply.start(accepted.prepared.prompt_tokens()))
            sinks = [reply.sink(choice, responder.send_frames) for choice in choices]
            results = await self._generate_all(accepted, sinks)
            if isinstance(reply, ResponsesReply):
                await self._store(accepted, reply.conclude(results))
            await responder.end_stream(reply.end(results))
        else:
            results = await self._generate_all(accepted, [PartSink() for _ in choices])
            response = reply.whole(results)
            await self._store(accepted, response)
            await responder.send_json(response)

    async def _store(self, accepted: _Accepted, response: Json) -> None:
        """Before the client has the response's end, since its next request may reach another worker at once."""
        if self.stored and accepted.conversation is not None:
            await self.scheduler.run(partial(self.stored.save, accepted.conversation, response))

    async def _answer_overflow(
        self, request: ApiRequest, reply: Reply, overflow: ContextOverflow, responder: Responder
    ) -> None:
        if request.stream:
            responder.begin_stream(reply, reply.start(overflow.prompt_tokens or 0))
        raise overflow

    async def _generate_all(self, accepted: _Accepted, sinks: Sequence[PartSink]) -> list[GenerationResult]:
        """One generation for each sink, side by side. When one fails, the others are ended."""
        prepared = accepted.prepared
        if len(sinks) == 1:
            return [await self._generate(accepted, 0, prepared, sinks[0])]
        async with asyncio.TaskGroup() as group:
            tasks = [
                group.create_task(self._generate(accepted, choice, prepared.for_choice(choice), sink))
                for choice, sink in enumerate(sinks)
            ]
        return [task.result() for task in tasks]

    async def _generate(
        self, accepted: _Accepted, choice: int, prepared: PreparedRequest, sink: PartSink
    ) -> GenerationResult:
        settings = self.settings
        trace = accepted.trace
        loop = GenerationLoop(prepared, sink, whole_calls=settings.whole_calls, max_resamples=settings.max_resamples)
        traced = trace.choices[choice] = ChoiceTrace(loop)
        try:
            result = traced.final = accepted.reply.as_delivered(await loop.run())
        except BaseException as error:
            so_far = traced.final = loop.result()
            if prepared.generation.images and type(error) is EngineRefusal and not so_far.parts:
                trace.prepared = await self._without_images(prepared, error)
                return await self._generate(accepted, choice, trace.prepared, sink)
            self.metrics.count_choice(trace.model_name, so_far)
            if not isinstance(error, Exception):  # It was cancelled.
                raise
            failure = as_failure(error)
            failure.problems = so_far.problems
            failure.raw = so_far.raw
            raise failure from None
        self.metrics.count_choice(trace.model_name, result)
        return result

    async def _without_images(self, prepared: PreparedRequest, refusal: EngineRefusal) -> PreparedRequest:
        """An image that the engine cannot take stays in the client's history. It does not say which, so all go."""
        lack = ImageInput(lack=f"the engine would not take the request with its images ({str(refusal).rstrip('.')})")
        again = partial(prepare, prepared.request, prepared.model, prepared.engine, image_input=lack)
        return await self.scheduler.run(partial(again, constrain_auto=self.settings.constrain_auto))


class CountTokensHandler(RequestHandler):
    async def _answer(self, accepted: _Accepted, responder: Responder) -> None:
        count, notes = await accepted.prepared.count_prompt()
        await responder.send_json({"input_tokens": count, **extension(notes=[*accepted.prepared.notes, *notes])})

    async def _answer_overflow(
        self, request: ApiRequest, reply: Reply, overflow: ContextOverflow, responder: Responder
    ) -> None:
        await responder.send_json({"input_tokens": overflow.prompt_tokens, **extension(notes=[ESTIMATED])})
