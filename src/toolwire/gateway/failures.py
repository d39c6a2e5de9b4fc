"""Why a request failed, in terms that each API can put into its own shape."""

import logging
from collections.abc import Sequence
from enum import StrEnum, auto

from toolwire.engines.errors import ContextOverflow, EngineBusy, EngineError, EngineRefusal, EngineTimeout, RateLimited
from toolwire.errors import ToolwireError
from toolwire.gateway.store.base import StoreError
from toolwire.generation.errors import UnmetConstraint
from toolwire.parsing.events import Problem

log = logging.getLogger("toolwire.gateway")


class FailureCode(StrEnum):
    """Clients and the metrics see these, in lower case."""

    INVALID_REQUEST = auto()
    CONTEXT_LENGTH_EXCEEDED = auto()
    THREAD_UNSUPPORTED_REQUEST = auto()  # Told this, Anthropic's tool runner sends the whole history by itself.
    PREVIOUS_RESPONSE_NOT_FOUND = auto()
    INVALID_API_KEY = auto()
    ORIGIN_NOT_ALLOWED = auto()
    NOT_FOUND = auto()
    REQUEST_TIMEOUT = auto()
    REQUEST_TOO_LARGE = auto()
    WEBSOCKET_UNSUPPORTED = auto()
    RATE_LIMIT_EXCEEDED = auto()
    INTERNAL_ERROR = auto()
    UPSTREAM_ERROR = auto()
    UNMET_DEMAND = auto()
    NOT_READY = auto()
    SHUTTING_DOWN = auto()
    STORE_UNAVAILABLE = auto()
    UPSTREAM_BUSY = auto()
    UPSTREAM_TIMEOUT = auto()


_STATUSES = {
    FailureCode.INVALID_REQUEST: 400,
    FailureCode.CONTEXT_LENGTH_EXCEEDED: 400,
    FailureCode.THREAD_UNSUPPORTED_REQUEST: 400,
    FailureCode.PREVIOUS_RESPONSE_NOT_FOUND: 400,
    FailureCode.INVALID_API_KEY: 401,
    FailureCode.ORIGIN_NOT_ALLOWED: 403,
    FailureCode.NOT_FOUND: 404,
    FailureCode.REQUEST_TIMEOUT: 408,
    FailureCode.REQUEST_TOO_LARGE: 413,
    FailureCode.WEBSOCKET_UNSUPPORTED: 426,  # Codex falls back at once on this, and tries seven times on any other.
    FailureCode.RATE_LIMIT_EXCEEDED: 429,
    FailureCode.INTERNAL_ERROR: 500,
    FailureCode.UPSTREAM_ERROR: 502,
    FailureCode.UNMET_DEMAND: 502,
    FailureCode.NOT_READY: 503,
    FailureCode.SHUTTING_DOWN: 503,
    FailureCode.STORE_UNAVAILABLE: 503,
    FailureCode.UPSTREAM_BUSY: 503,
    FailureCode.UPSTREAM_TIMEOUT: 504,
}

# The first that an error is an instance of.
_CODES: dict[type[ToolwireError], FailureCode] = {
    ContextOverflow: FailureCode.CONTEXT_LENGTH_EXCEEDED,
    EngineRefusal: FailureCode.INVALID_REQUEST,
    EngineTimeout: FailureCode.UPSTREAM_TIMEOUT,
    RateLimited: FailureCode.RATE_LIMIT_EXCEEDED,
    EngineBusy: FailureCode.UPSTREAM_BUSY,
    EngineError: FailureCode.UPSTREAM_ERROR,
    UnmetConstraint: FailureCode.UNMET_DEMAND,
    StoreError: FailureCode.STORE_UNAVAILABLE,
    ToolwireError: FailureCode.INVALID_REQUEST,
}


class Failure(ToolwireError):
    def __init__(self, code: FailureCode, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.status = _STATUSES[code]
        self.message = message
        self.retry_after = "1" if self.status == 503 else None  # As the header has it: seconds, or a date.
        # Of the generation that failed, as far as it got.
        self.problems: Sequence[Problem] = ()
        self.raw: str | None = None


def as_failure(error: BaseException) -> Failure:
    """Logs what the operator has to act on. A client's mistake is told to the client alone."""
    if isinstance(error, BaseExceptionGroup):
        return as_failure(error.exceptions[0])
    if isinstance(error, Failure):
        return error
    if not isinstance(error, ToolwireError):
        log.error("A request failed unexpectedly", exc_info=error)
        return Failure(FailureCode.INTERNAL_ERROR, "The gateway failed unexpectedly. Its log has the cause.")
    if isinstance(error, EngineError) and not isinstance(error, EngineRefusal):
        log.warning("The engine failed: %r", str(error))
    if isinstance(error, StoreError):
        log.warning("The store could not be read: %r", str(error))
    failure = Failure(next(code for kind, code in _CODES.items() if isinstance(error, kind)), str(error))
    if isinstance(error, EngineBusy) and error.retry_after:
        failure.retry_after = error.retry_after
    return failure
