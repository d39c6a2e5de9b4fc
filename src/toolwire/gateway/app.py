"""The ASGI application: its routes, and the API key."""

import asyncio
import hmac
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, Router
from starlette.types import Receive, Scope, Send

from toolwire.errors import ToolwireError
from toolwire.gateway.apis.table import CHAT, MESSAGES, RESPONSES, Api
from toolwire.gateway.backend import Backend, BackendLoader
from toolwire.gateway.failures import Failure, FailureCode
from toolwire.gateway.handler import CountTokensHandler, GenerateHandler, RequestHandler
from toolwire.gateway.metrics import Metrics
from toolwire.gateway.settings import Settings
from toolwire.json_text import Json

HEALTH_WAIT = 5.0  # Seconds.


class Gateway:
    """It listens at once and answers 503 until the engine is ready. `refuse` is told if that can never be."""

    def __init__(self, settings: Settings, refuse: Callable[[ToolwireError], None]) -> None:
        self._settings = settings
        self._loader = BackendLoader(settings, refuse)
        self._metrics = Metrics()
        self._created = int(time.time())
        routes = [
            self._post("/v1/chat/completions", GenerateHandler, CHAT),
            self._post("/v1/responses", GenerateHandler, RESPONSES),
            self._post("/v1/messages", GenerateHandler, MESSAGES),
            self._post("/v1/messages/count_tokens", CountTokensHandler, MESSAGES),
            Route("/v1/models", self._models),
            Route("/v1/models/{name:path}", self._models),
            Route("/health", self._health),
            Route("/metrics", self._metrics_page),
            Route("/", Response("toolwire\n", media_type="text/plain"), methods=["GET"]),
        ]
        # A bare router: Starlette's middleware would wrap the send of every token.
        self.app = Router(routes, default=_not_found, lifespan=self._loader.lifespan)

    def _post(self, path: str, handler: type[RequestHandler], api: Api[Any]) -> Route:
        return Route(path, handler(api, self._admit, self._settings, self._metrics), methods=["POST"])

    def _admit(self, headers: Headers) -> Backend:
        if self._settings.api_key and not _has_key(headers, self._settings.api_key):
            message = "The API key is missing or wrong. Send it as a bearer token or in the x-api-key header."
            raise Failure(FailureCode.INVALID_API_KEY, message)
        return self._loader.require()

    async def _models(self, request: Request) -> Response:
        try:
            backend = self._admit(request.headers)
        except Failure as failure:
            return _error_response(request.headers, failure)
        if name := request.path_params.get("name"):
            return JSONResponse(self._model_card(name, backend))
        # Codex needs `models`. An entry there would replace its own instructions and tools, so there is none.
        cards = [self._model_card(backend.name, backend)]
        return JSONResponse({"object": "list", "data": cards, "has_more": False, "models": []})

    def _model_card(self, name: str, backend: Backend) -> Json:
        """OpenAI's fields and Anthropic's in one, since both ask at this route."""
        return {
            "id": name,
            "object": "model",
            "created": self._created,
            "owned_by": "toolwire",
            "type": "model",
            "display_name": name,
            "created_at": datetime.fromtimestamp(self._created, UTC).isoformat(),
            "max_model_len": backend.engine.context_length,
            "max_input_tokens": backend.engine.context_length,
        }

    async def _health(self, request: Request) -> Response:
        backend = self._loader.backend
        if backend is None:
            return JSONResponse({"status": "starting"}, 503)
        if await _is_healthy(backend):
            return JSONResponse({"status": "ok"})
        return JSONResponse({"status": "upstream down"}, 503)

    async def _metrics_page(self, request: Request) -> Response:
        return Response(self._metrics.render(), media_type=CONTENT_TYPE_LATEST)


def _has_key(headers: Headers, key: str) -> bool:
    """OpenAI's clients send it as a bearer token, and Anthropic's in a header of its own."""
    scheme, _, token = headers.get("authorization", "").partition(" ")
    bearer = token.strip() if scheme.lower() == "bearer" else ""
    offered = (bearer, headers.get("x-api-key", ""))
    return any(hmac.compare_digest(given.encode("latin-1"), key.encode()) for given in offered)


async def _is_healthy(backend: Backend) -> bool:
    try:
        async with asyncio.timeout(HEALTH_WAIT):
            return await backend.engine.healthy()
    except TimeoutError:
        return False


async def _not_found(scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] == "http":
        message = "There is no such route. The APIs are at /v1/chat/completions, /v1/responses and /v1/messages."
        response = _error_response(Headers(scope=scope), Failure(FailureCode.NOT_FOUND, message))
        await response(scope, receive, send)


def _error_response(headers: Headers, failure: Failure) -> Response:
    """For a route that belongs to no one API."""
    api = MESSAGES if "anthropic-version" in headers else CHAT
    return JSONResponse(api.error_body(failure), failure.status)
