"""The ASGI application: routes, the API key, and the life of one request."""

import asyncio
import hmac
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime

from prometheus_client import CONTENT_TYPE_LATEST
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.requests import Request as HttpRequest
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, Router
from starlette.types import Receive, Scope, Send

from toolwire.engines.base import EngineError
from toolwire.engines.connect import open_engine
from toolwire.errors import ToolwireError
from toolwire.gateway.apis.base import Api, extension
from toolwire.gateway.apis.chat import Chat
from toolwire.gateway.apis.messages import Messages
from toolwire.gateway.apis.responses import Responses
from toolwire.gateway.body import decode_body, read_body
from toolwire.gateway.exchange import Exchange
from toolwire.gateway.failures import Failure, as_failure, log
from toolwire.gateway.job import Job, prepare
from toolwire.gateway.metrics import Metrics
from toolwire.gateway.pipeline import Pipeline
from toolwire.gateway.request import Json
from toolwire.gateway.settings import Settings

RETRY_WAIT = 0.5  # Seconds between attempts to reach an upstream that is not up yet.
HEALTH_WAIT = 5.0

Answer = Callable[[Pipeline, Job, Api, Exchange], Awaitable[None]]


class Gateway:
    """It listens at once and answers 503 until the engine is ready. `refuse` is told if that can never be."""

    def __init__(self, settings: Settings, refuse: Callable[[ToolwireError], None]) -> None:
        self._settings = settings
        self._refuse = refuse
        self._metrics = Metrics()
        self._pipeline: Pipeline | None = None
        self._waiting_for = "The model is loading."
        self._created = int(time.time())
        # A bare router: Starlette's middleware would wrap the send of every token.
        self.app = Router(
            [
                Route("/v1/chat/completions", _Endpoint(self, Chat, _generate), methods=["POST"]),
                Route("/v1/responses", _Endpoint(self, Responses, _generate), methods=["POST"]),
                Route("/v1/messages", _Endpoint(self, Messages, _generate), methods=["POST"]),
                Route("/v1/messages/count_tokens", _Endpoint(self, Messages, _count_tokens), methods=["POST"]),
                Route("/v1/models", self._models),
                Route("/v1/models/{name:path}", self._models),
                Route("/health", self._health),
                Route("/metrics", self._metrics_page),
                Route("/", Response("toolwire\n", media_type="text/plain"), methods=["GET"]),
            ],
            default=_not_found,
            lifespan=self._lifespan,
        )

    async def handle(self, protocol: type[Api], answer: Answer, scope: Scope, receive: Receive, send: Send) -> None:
        timeout = self._settings.engine.timeout
        exchange = Exchange(protocol, receive, send, timeout)
        began, outcome = time.monotonic(), "ok"
        self._metrics.running.inc()
        try:
            headers = Headers(scope=scope)
            pipeline = self._admit(headers)
            await exchange.attend(
                self._work(pipeline, protocol, answer, await read_body(headers, receive, timeout), exchange)
            )
        except ClientDisconnect:
            outcome = "client_left"
        except asyncio.CancelledError:
            # The server cancels the requests that outlast its time for shutting down.
            outcome = "shutting_down"
            await _tell(exchange, Failure(503, outcome, "The gateway is shutting down. Send the request again."), 1)
        except Exception as error:
            failure = as_failure(error)
            outcome = failure.code
            await _tell(exchange, failure, timeout)
        finally:
            self._metrics.running.dec()
            self._metrics.count_request(protocol.name, outcome, time.monotonic() - began)

    async def _work(
        self, pipeline: Pipeline, protocol: type[Api], answer: Answer, data: bytes, exchange: Exchange
    ) -> None:
        def read() -> tuple[Job, Api]:
            body, notes = decode_body(data)
            api = protocol(body, self._model_name(pipeline))
            api.request.notes += notes
            return prepare(
                api.request, pipeline.model, pipeline.engine, constrain_auto=self._settings.constrain_auto
            ), api

        await answer(pipeline, *await asyncio.to_thread(read), exchange)

    def _admit(self, headers: Headers) -> Pipeline:
        if key := self._settings.api_key:
            scheme, _, bearer = headers.get("authorization", "").partition(" ")
            offered = (bearer.strip() if scheme.lower() == "bearer" else "", headers.get("x-api-key", ""))
            if not any(hmac.compare_digest(given.encode("latin-1"), key.encode()) for given in offered):
                message = "The API key is missing or wrong. Send it as a bearer token or in the x-api-key header."
                raise Failure(401, "invalid_api_key", message)
        if self._pipeline is None:
            raise Failure(503, "not_ready", f"The gateway is not ready. {self._waiting_for}")
        return self._pipeline

    def _model_name(self, pipeline: Pipeline) -> str:
        return self._settings.served_model_name or pipeline.model.name

    async def _models(self, request: HttpRequest) -> Response:
        try:
            pipeline = self._admit(request.headers)
        except Failure as failure:
            return _error_response(request.headers, failure)
        name = request.path_params.get("name") or self._model_name(pipeline)
        card: Json = {"id": name, "object": "model", "created": self._created, "owned_by": "toolwire"}
        card |= {
            "type": "model",
            "display_name": name,
            "created_at": datetime.fromtimestamp(self._created, UTC).isoformat(),
        }
        card |= dict.fromkeys(("max_model_len", "max_input_tokens"), pipeline.engine.context_length)
        if request.path_params.get("name"):
            return JSONResponse(card)
        # Codex needs `models`. An entry there would replace its own instructions and tools, so there is none.
        return JSONResponse({"object": "list", "data": [card], "has_more": False, "models": []})

    async def _health(self, request: HttpRequest) -> Response:
        with suppress(TimeoutError):
            async with asyncio.timeout(HEALTH_WAIT):
                if self._pipeline and await self._pipeline.engine.healthy():
                    return JSONResponse({"status": "ok"})
        return JSONResponse({"status": "upstream down" if self._pipeline else "starting"}, 503)

    async def _metrics_page(self, request: HttpRequest) -> Response:
        return Response(self._metrics.render(), media_type=CONTENT_TYPE_LATEST)

    @asynccontextmanager
    async def _lifespan(self, app: object) -> AsyncIterator[None]:
        connecting = asyncio.create_task(self._connect())
        try:
            yield
        finally:
            connecting.cancel()
            await asyncio.wait((connecting,))
            if self._pipeline:
                await self._pipeline.engine.close()

    async def _connect(self) -> None:
        while self._pipeline is None:
            try:
                engine, model = await open_engine(self._settings.engine)
            except EngineError as error:
                if str(error) != self._waiting_for:
                    log.info("Waiting for the upstream: %r", str(error))
                self._waiting_for = str(error)
                await asyncio.sleep(RETRY_WAIT)
            except Exception as error:
                self._refuse(error if isinstance(error, ToolwireError) else as_failure(error))
                return
            else:
                self._pipeline = Pipeline(engine, model, self._metrics, self._settings.whole_calls)
                name = self._model_name(self._pipeline)
                log.info("Serving %r in the format %s, on the engine %s", name, model.format.name, engine.name)


class _Endpoint:
    """A route that Starlette hands the raw ASGI channel, as it does for any callable that is not a function."""

    def __init__(self, gateway: Gateway, protocol: type[Api], answer: Answer) -> None:
        self._gateway, self._protocol, self._answer = gateway, protocol, answer

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._gateway.handle(self._protocol, self._answer, scope, receive, send)


async def _generate(pipeline: Pipeline, job: Job, api: Api, exchange: Exchange) -> None:
    if job.request.stream:
        exchange.will_stream(api, api.start(job.prompt_tokens()))
        await exchange.end(api.end(await pipeline.run(job, api, exchange.write)))
    else:
        await exchange.reply(api.whole(await pipeline.run(job, api, None)))


async def _count_tokens(pipeline: Pipeline, job: Job, api: Api, exchange: Exchange) -> None:
    generation = job.generation
    by_engine = None if generation.prompt_ids else await pipeline.engine.count_tokens(generation.prompt)
    count = by_engine or job.reported_prompt_tokens()
    await exchange.reply({"input_tokens": count, **extension((), None, job.request.notes)})


async def _tell(exchange: Exchange, failure: Failure, timeout: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(timeout):
            await exchange.fail(failure)


async def _not_found(scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] == "http":
        message = "There is no such route. The APIs are at /v1/chat/completions, /v1/responses and /v1/messages."
        await _error_response(Headers(scope=scope), Failure(404, "not_found", message))(scope, receive, send)


def _error_response(headers: Headers, failure: Failure) -> Response:
    protocol: type[Api] = Messages if "anthropic-version" in headers else Chat
    return JSONResponse(protocol.error(failure), failure.status)
