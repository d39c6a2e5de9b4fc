"""The ASGI application: its routes, and the trace that each request leaves."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing, nullcontext, suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, Router
from starlette.types import Receive, Scope, Send

from toolwire.errors import InputError, ToolwireError
from toolwire.gateway.apis.responses.stored import StoredResponses
from toolwire.gateway.apis.table import CHAT, MESSAGES, RESPONSES, Api
from toolwire.gateway.failures import Failure, FailureCode, as_failure
from toolwire.gateway.handler import CountTokensHandler, GenerateHandler, RequestHandler
from toolwire.gateway.inspector.routes import Inspector
from toolwire.gateway.keys import check_key
from toolwire.gateway.metrics import Metrics
from toolwire.gateway.models import ServedModels
from toolwire.gateway.origins import allowing_origins, check_origin
from toolwire.gateway.roster import ServedModel
from toolwire.gateway.scheduler import Scheduler
from toolwire.gateway.settings import Settings
from toolwire.gateway.store.base import Store, StoreError
from toolwire.gateway.store.opening import open_store
from toolwire.gateway.tracing.channel import ClientChannel
from toolwire.gateway.tracing.lines import log_request
from toolwire.gateway.tracing.summary import summarize
from toolwire.gateway.tracing.trace import RequestTrace
from toolwire.gateway.tracing.writer import flush_log
from toolwire.json_text import Json
from toolwire.model.prompt.builder import CONVERSATIONS

HEALTH_WAIT = 5.0  # Seconds.
SWEEP_WAIT = 60.0  # Seconds for which an idle gateway may keep a response that has expired.
_UNTRACED = frozenset({"/", "/health", "/metrics", "/favicon.ico"})  # Probes would bury the requests.


class Gateway:
    """It listens at once and answers 503 until a model can be served. `refuse` is told if that can never be."""

    def __init__(self, settings: Settings, refuse: Callable[[ToolwireError], None]) -> None:
        self._settings = settings
        self._models = ServedModels(settings, refuse)
        CONVERSATIONS.resize(settings.cache_bytes)
        self._metrics = Metrics()
        self._store = open_store(settings.store)
        self._stored = StoredResponses(self._store)
        self._scheduler = Scheduler()
        self._created = int(time.time())
        routes = [
            self._post("/v1/chat/completions", GenerateHandler, CHAT),
            self._post("/v1/responses", GenerateHandler, RESPONSES),
            Route("/v1/responses/{id}", self._stored_response, methods=["GET", "DELETE"]),
            self._post("/v1/messages", GenerateHandler, MESSAGES),
            self._post("/v1/messages/count_tokens", CountTokensHandler, MESSAGES),
            Route("/v1/models", self._models_page),
            Route("/v1/models/{name:path}", self._models_page),
            Route("/health", self._health),
            Route("/metrics", self._metrics_page),
            Route("/", Response("toolwire\n", media_type="text/plain"), methods=["GET"]),
        ]
        # A bare router: Starlette's middleware would wrap the send of every token.
        self._router = Router(routes, default=_not_found, lifespan=self._lifespan)
        self.app = allowing_origins(self, settings.allowed_origins)
        self._inspector = Inspector(settings.inspect, settings, self._models) if settings.inspect else None
        if self._inspector:
            self.app = self._inspector.in_front_of(self.app)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in _UNTRACED:
            return await self._route(scope, receive, send)
        trace = RequestTrace(scope["method"], scope["path"])
        if self._inspector:
            send = self._inspector.journal.begin(trace, scope, send)
        try:
            with ClientChannel(scope, trace, send) as channel:
                await self._route(scope, receive, channel.send)
        except Exception:  # The server logs it, and answers 500.
            trace.outcome = FailureCode.INTERNAL_ERROR
            raise
        finally:
            self._end(trace)

    def _end(self, trace: RequestTrace) -> None:
        trace.ended = time.monotonic()
        summary = summarize(trace)
        if self._settings.request_log != "off":
            log_request(summary)
        if self._inspector:
            self._inspector.journal.end(summary)
        trace.choices.clear()  # A loop's sink leads back to the trace, and that cycle would keep the request's text.

    async def _route(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["method"] == "GET" and _wants_websocket(scope):
            await _refuse_websocket(scope, receive, send)
        else:
            await self._router(scope, receive, send)

    @asynccontextmanager
    async def _lifespan(self, app: object) -> AsyncIterator[None]:
        with closing(self._store), closing(self._scheduler):
            sweeping = asyncio.create_task(_sweep(self._store))
            try:
                async with (
                    self._inspector.listening() if self._inspector else nullcontext(),
                    self._models.lifespan(app),
                ):
                    yield
            finally:
                sweeping.cancel()
                flush_log()

    def _post(self, path: str, handler: type[RequestHandler], api: Api[Any]) -> Route:
        stored = self._stored if api is RESPONSES else None
        endpoint = handler(api, self._admit_post, self._models, self._settings, self._metrics, self._scheduler, stored)
        return Route(path, endpoint, methods=["POST"])

    def _admit_post(self, headers: Headers) -> None:
        check_origin(headers, self._settings.allowed_origins)
        self._admit(headers)

    def _admit(self, headers: Headers) -> None:
        check_key(headers, self._settings.api_key)
        self._models.check_ready()

    async def _stored_response(self, request: Request) -> Response:
        act = self._stored.delete if request.method == "DELETE" else self._stored.get
        try:
            check_key(request.headers, self._settings.api_key)
            if request.query_params.get("stream") == "true":
                raise InputError("A stored response cannot be streamed again. Leave `stream` out.")
            data = await self._scheduler.run(partial(act, request.path_params["id"]))
        except ToolwireError as error:
            return _error_response(request.scope, as_failure(error))
        return Response(data, media_type="application/json")

    async def _models_page(self, request: Request) -> Response:
        try:
            self._admit(request.headers)
            if name := request.path_params.get("name"):
                return JSONResponse(await self._model_card(name, await self._models.find(name)))
            cards = [await self._model_card(served.name, served) for served in await self._models.all()]
        except Failure as failure:
            return _error_response(request.scope, failure)
        page = {"first_id": cards[0]["id"], "last_id": cards[-1]["id"], "has_more": False}
        # Codex needs `models`. An entry there would replace its own instructions and tools, so there is none.
        return JSONResponse({"object": "list", "data": cards, **page, "models": []})

    async def _model_card(self, name: str, served: ServedModel) -> Json:
        """OpenAI's fields and Anthropic's in one, since both ask at this route."""
        context_length = await self._models.context_length(served)
        return {
            "id": name,
            "object": "model",
            "created": self._created,
            "owned_by": "toolwire",
            "type": "model",
            "display_name": name,
            "created_at": datetime.fromtimestamp(self._created, UTC).isoformat(),
            "max_model_len": context_length,
            "max_input_tokens": context_length,
        }

    async def _health(self, request: Request) -> Response:
        if self._models.is_starting:
            return JSONResponse({"status": "starting"}, 503)
        if await _is_healthy(self._models):
            return JSONResponse({"status": "ok"})
        return JSONResponse({"status": "upstream down"}, 503)

    async def _metrics_page(self, request: Request) -> Response:
        for served in self._models.in_metrics():
            self._metrics.show(served.name)
        return Response(self._metrics.render(), media_type=CONTENT_TYPE_LATEST)


async def _sweep(store: Store) -> None:
    while True:
        await asyncio.sleep(SWEEP_WAIT)
        with suppress(StoreError):  # The next request that needs the store reports it.
            await asyncio.to_thread(store.sweep)


async def _is_healthy(models: ServedModels) -> bool:
    try:
        async with asyncio.timeout(HEALTH_WAIT):
            return await models.is_healthy()
    except TimeoutError:
        return False


def _wants_websocket(scope: Scope) -> bool:
    return Headers(scope=scope).get("upgrade", "").lower() == "websocket"


async def _refuse_websocket(scope: Scope, receive: Receive, send: Send) -> None:
    message = "WebSockets are not supported. Use POST, with `stream` for server-sent events."
    response = _error_response(scope, Failure(FailureCode.WEBSOCKET_UNSUPPORTED, message))
    response.headers.update({"upgrade": "HTTP/1.1", "connection": "upgrade, close"})
    await response(scope, receive, send)


async def _not_found(scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] == "http":
        message = "There is no such route. The APIs are at /v1/chat/completions, /v1/responses and /v1/messages."
        if scope["path"].rstrip("/") == "/inspect":
            message = "The inspector is off, since it shows private text. Start the gateway with --inspect."
        response = _error_response(scope, Failure(FailureCode.NOT_FOUND, message))
        await response(scope, receive, send)


def _error_response(scope: Scope, failure: Failure) -> Response:
    """For a route that belongs to no one API."""
    ClientChannel.note_failure(scope, failure)
    api = MESSAGES if "anthropic-version" in Headers(scope=scope) else CHAT
    return JSONResponse(api.error_body(failure), failure.status)
