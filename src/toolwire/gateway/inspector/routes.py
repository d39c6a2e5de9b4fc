"""The page and its data over HTTP. The data's routes serve the page alone, and may change with it."""

import asyncio
from collections.abc import Awaitable, Callable
from importlib.resources import files
from pathlib import PurePath
from typing import Annotated, cast, get_args

from msgspec import Meta
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from toolwire.errors import ToolwireError
from toolwire.files import decode_json
from toolwire.gateway.apis.reading import convert
from toolwire.gateway.apis.writing import encode_json
from toolwire.gateway.body import decode_body, read_body
from toolwire.gateway.failures import Failure, FailureCode, as_failure
from toolwire.gateway.inspector.access import PRIVATE_HEADERS, check_reader
from toolwire.gateway.inspector.journal import Journal
from toolwire.gateway.inspector.paste import Pasted, read_pasted, reader_for
from toolwire.gateway.inspector.questions import Inquiry, View
from toolwire.gateway.models import ServedModels
from toolwire.gateway.saved import read_saved
from toolwire.gateway.settings import InspectOptions, Settings
from toolwire.generation.reading import OutputReader

_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_Moment = Annotated[float, Meta(ge=0, le=2**53)]
_GONE = "This request is not kept. Newer ones have taken its place, or the gateway was started again."


class Inspector:
    def __init__(self, options: InspectOptions, settings: Settings, models: ServedModels) -> None:
        self.journal = Journal(options.max_bytes)
        self._inquiry = Inquiry(self.journal, options.folder)
        self.listening = self._inquiry.workers.listening
        self._settings = settings
        self._models = models
        # The page's own addresses are relative, so that it works under a proxy's prefix.
        routes = [
            *_page_routes(),
            Route("/inspect/", RedirectResponse("../inspect")),
            self._data_route("requests", self._requests),
            self._data_route("requests/{id}/{view}", self._request),
            self._data_route("models", self._model_names),
            self._data_route("parse", self._parse, "POST"),
        ]
        self._router = Router(routes, redirect_slashes=False)

    def in_front_of(self, app: ASGIApp) -> ASGIApp:
        async def dispatch(scope: Scope, receive: Receive, send: Send) -> None:
            is_ours = scope["type"] == "http" and f"{scope['path']}/".startswith("/inspect/")
            await (self._router if is_ours else app)(scope, receive, send)

        return dispatch

    def _data_route(self, path: str, find: Callable[[Request], Awaitable[bytes]], method: str = "GET") -> Route:
        async def endpoint(request: Request) -> Response:
            try:
                check_reader(request.headers, self._settings.api_key)
                # Some of it is a client's own bytes, which a browser must never take for a page or a script.
                return Response(await find(request), headers=PRIVATE_HEADERS, media_type="text/plain")
            except ToolwireError as error:
                failure = as_failure(error)
                return Response(failure.message, failure.status, PRIVATE_HEADERS, "text/plain")
            except ClientDisconnect:
                return Response()

        return Route(f"/inspect/data/{path}", endpoint, methods=[method])

    async def _requests(self, request: Request) -> bytes:
        since = convert(decode_json(request.query_params.get("since", "0"), "since"), _Moment, "since")
        return encode_json(await self._inquiry.requests(since))

    async def _request(self, request: Request) -> bytes:
        view = request.path_params["view"]
        if view not in get_args(View):
            raise Failure(FailureCode.NOT_FOUND, "There is no such view of a request.")
        return await self._show(request.path_params["id"], cast(View, view))

    async def _show(self, id: str, view: View) -> bytes:
        data = await self._inquiry.show(id, view)
        if data is None:
            is_kept = view != "overview" and await self._inquiry.show(id, "overview")
            raise Failure(FailureCode.NOT_FOUND, f"This request has no {view}." if is_kept else _GONE)
        return data

    async def _model_names(self, request: Request) -> bytes:
        self._models.check_ready()
        return encode_json([served.name for served in await self._models.all()])

    async def _parse(self, request: Request) -> bytes:
        data = await read_body(request.headers, request.receive, self._settings.engine.timeout)
        pasted = await asyncio.to_thread(lambda: convert(decode_body(data)[0], Pasted))
        pasted.check_size()
        reader = await self._reader(pasted)
        return await asyncio.to_thread(lambda: encode_json(read_pasted(pasted, reader)))

    async def _reader(self, pasted: Pasted) -> OutputReader:
        if pasted.request:
            file = await self._show(pasted.request, "file")
            return await asyncio.to_thread(lambda: read_saved(decode_json(file.decode(), "The request")).reader())
        self._models.check_ready()
        with await self._models.lease(await self._models.find(pasted.model)) as backend:
            return await asyncio.to_thread(reader_for, pasted, backend.model, self._settings.defaults)


def _page_routes() -> list[Route]:
    """They hold nothing private, so they need no key: the page asks for it."""
    routes = []
    for file in files(__package__).joinpath("page").iterdir():
        if media_type := _MEDIA_TYPES.get(PurePath(file.name).suffix):
            path = "/inspect" if file.name == "index.html" else f"/inspect/{file.name}"
            response = Response(file.read_bytes(), headers=PRIVATE_HEADERS, media_type=media_type)
            routes.append(Route(path, response, methods=["GET"]))
    return routes
