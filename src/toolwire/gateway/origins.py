"""Which web pages may use the gateway from a browser."""

from collections.abc import Sequence

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from toolwire.gateway.failures import Failure, FailureCode
from toolwire.gateway.tracing.channel import ID_HEADERS


def allowing_origins(app: ASGIApp, origins: Sequence[str]) -> ASGIApp:
    """A request with no `Origin` passes straight through."""
    if not origins:
        return app
    methods = ("GET", "POST", "DELETE")
    exposed = ("retry-after", *ID_HEADERS)
    return CORSMiddleware(app, origins, allow_methods=methods, allow_headers=("*",), expose_headers=exposed)


def check_origin(headers: Headers, origins: Sequence[str]) -> None:
    """For a POST. A browser asks before it sends JSON, but lets any page send a form or plain text unasked.

    That page could not read the answer, but it could keep the engine busy and fill the store. Desktop apps and
    extensions name an origin too, and send JSON.
    """
    origin = headers.get("origin")
    if origin is None or origin in origins or "*" in origins or headers.get("sec-fetch-site") == "same-origin":
        return
    if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        message = f"Pages from {origin!r} may not use this gateway. Start it with --allow-origin."
        raise Failure(FailureCode.ORIGIN_NOT_ALLOWED, message)
