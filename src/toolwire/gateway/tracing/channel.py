"""The way back to one client."""

from collections.abc import Awaitable
from http import HTTPStatus
from typing import Self

from starlette.types import Message as AsgiMessage
from starlette.types import Scope, Send

from toolwire.gateway.failures import Failure
from toolwire.gateway.tracing.trace import OK, RequestTrace

ID_HEADERS = ("x-request-id", "request-id")  # OpenAI's SDKs read the first, and Anthropic's the second.
_KEY = "toolwire.channel"


class ClientChannel:
    """`send` puts the request's id into the headers and notes the status. A token goes by the bare `send_body`."""

    def __init__(self, scope: Scope, trace: RequestTrace, send: Send) -> None:
        self.trace = trace
        self.send_body = send
        self._scope = scope

    def __enter__(self) -> Self:
        self._scope[_KEY] = self
        return self

    def __exit__(self, *_: object) -> None:
        # The server's `send` refers to the scope. That cycle would keep the body and the prompt until a collection.
        del self._scope[_KEY]

    @staticmethod
    def of(scope: Scope) -> "ClientChannel":
        channel: ClientChannel = scope[_KEY]
        return channel

    @staticmethod
    def note_failure(scope: Scope, failure: Failure) -> None:
        """If the request is traced."""
        if _KEY in scope:
            scope[_KEY].trace.fail(failure)

    def send(self, message: AsgiMessage) -> Awaitable[None]:
        if message["type"] != "http.response.start":
            return self.send_body(message)
        trace = self.trace
        trace.status = message["status"]
        if trace.outcome == OK and message["status"] >= HTTPStatus.BAD_REQUEST:  # The router's own refusal.
            trace.outcome = HTTPStatus(message["status"]).name.lower()
        ids = [(name.encode(), trace.id.encode()) for name in ID_HEADERS]
        return self.send_body({**message, "headers": [*message["headers"], *ids]})
