"""The life of one request: it is admitted, read, prepared and answered, and however it ends it is counted."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from toolwire.gateway.apis.reading import ApiRequest
from toolwire.gateway.apis.table import Api
from toolwire.gateway.apis.writing import Reply, extension
from toolwire.gateway.backend import Backend
from toolwire.gateway.body import check_counts, decode_body, read_body
from toolwire.gateway.failures import Failure, FailureCode, as_failure
from toolwire.gateway.metrics import Metrics
from toolwire.gateway.responder import Responder
from toolwire.gateway.settings import Settings
from toolwire.generation.loop import GenerationLoop
from toolwire.generation.prepare import ESTIMATED, PreparedRequest, prepare
from toolwire.generation.result import GenerationResult
from toolwire.generation.sink import PartSink

_FAREWELL_WAIT = 1.0  # Seconds in which a client can be told that the gateway is shutting down.


@dataclass(frozen=True, slots=True)
class _Accepted:
    request: ApiRequest
    prepared: PreparedRequest
    reply: Reply


@dataclass(frozen=True)
class RequestHandler(ABC):
    """A route of one API. Starlette hands it the raw ASGI channel, as it does any callable that is not a function."""

    api: Api[Any]
    admit: Callable[[Headers], Backend]  # Raises a `Failure` for a wrong key, or while the gateway is not ready.
    settings: Settings
    metrics: Metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        timeout = self.settings.engine.timeout
        responder = Responder(receive, send, self.api.error_body, timeout)
        began = time.monotonic()
        outcome = "ok"
        self.metrics.running.inc()
        try:
            headers = Headers(scope=scope)
            backend = self.admit(headers)
            data = await read_body(headers, receive, timeout)
            await responder.while_connected(self._serve(data, backend, responder))
        except ClientDisconnect:
            outcome = "client_left"
        except asyncio.CancelledError:
            # The server cancels the requests that outlast its time for shutting down.
            failure = Failure(FailureCode.SHUTTING_DOWN, "The gateway is shutting down. Send the request again.")
            outcome = failure.code
            await _tell(responder, failure, _FAREWELL_WAIT)
        except Exception as error:
            failure = as_failure(error)
            outcome = failure.code
            await _tell(responder, failure, timeout)
        finally:
            self.metrics.running.dec()
            self.metrics.count_request(self.api.name, outcome, time.monotonic() - began)

    async def _serve(self, data: bytes, backend: Backend, responder: Responder) -> None:
        accepted = await asyncio.to_thread(self._accept, data, backend)
        await self._answer(accepted, responder)

    def _accept(self, data: bytes, backend: Backend) -> _Accepted:
        body, notes = decode_body(data)
        request = self.api.read_request(body)
        check_counts(request.generation)
        generation = request.generation
        if notes:
            generation = replace(generation, notes=[*generation.notes, *notes])
        prepared = prepare(generation, backend.model, backend.engine, constrain_auto=self.settings.constrain_auto)
        return _Accepted(request, prepared, self.api.new_reply(request, request.model or backend.name))

    @abstractmethod
    async def _answer(self, accepted: _Accepted, responder: Responder) -> None: ...


class GenerateHandler(RequestHandler):
    async def _answer(self, accepted: _Accepted, responder: Responder) -> None:
        reply = accepted.reply
        choices = range(accepted.request.choices)
        if accepted.request.stream:
            responder.begin_stream(reply, reply.start(accepted.prepared.prompt_tokens()))
            sinks = [reply.sink(choice, responder.send_frames) for choice in choices]
            await responder.end_stream(reply.end(await self._generate_all(accepted.prepared, sinks)))
        else:
            results = await self._generate_all(accepted.prepared, [PartSink() for _ in choices])
            await responder.send_json(reply.whole(results))

    async def _generate_all(self, prepared: PreparedRequest, sinks: Sequence[PartSink]) -> list[GenerationResult]:
        """One generation for each sink, side by side. When one fails, the others are ended."""
        if len(sinks) == 1:
            return [await self._generate(prepared, sinks[0])]
        async with asyncio.TaskGroup() as group:
            tasks = [
                group.create_task(self._generate(prepared.for_choice(choice), sink))
                for choice, sink in enumerate(sinks)
            ]
        return [task.result() for task in tasks]

    async def _generate(self, prepared: PreparedRequest, sink: PartSink) -> GenerationResult:
        settings = self.settings
        loop = GenerationLoop(prepared, sink, whole_calls=settings.whole_calls, max_resamples=settings.max_resamples)
        try:
            result = await loop.run()
        except BaseException as error:
            so_far = loop.result()
            self.metrics.count_choice(so_far)
            if not isinstance(error, Exception):  # It was cancelled.
                raise
            failure = as_failure(error)
            failure.problems = so_far.problems
            failure.raw = so_far.raw
            raise failure from None
        self.metrics.count_choice(result)
        return result


class CountTokensHandler(RequestHandler):
    async def _answer(self, accepted: _Accepted, responder: Responder) -> None:
        prepared = accepted.prepared
        count = prepared.prompt_tokens()
        notes = list(prepared.notes)
        if not prepared.is_tokenized:
            if by_engine := await prepared.engine.count_tokens(prepared.generation.prompt):
                count = by_engine
            else:
                notes.append(ESTIMATED)
        await responder.send_json({"input_tokens": count, **extension(notes=notes)})


async def _tell(responder: Responder, failure: Failure, timeout: float) -> None:
    """A client that is not reading must not keep the request alive."""
    with suppress(TimeoutError):
        async with asyncio.timeout(timeout):
            await responder.fail(failure)
