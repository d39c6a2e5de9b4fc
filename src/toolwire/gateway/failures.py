"""Why a request failed, in terms that each API can put into its own shape."""

import logging
from collections.abc import Sequence

from toolwire.engines.base import ContextOverflow, EngineError, EngineRefusal, EngineTimeout
from toolwire.errors import ToolwireError
from toolwire.parsing.events import Problem

log = logging.getLogger("toolwire.gateway")

OVERFLOW = "context_length_exceeded"


class Failure(ToolwireError):
    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.message = message
        self.problems: Sequence[Problem] = ()
        self.raw: str | None = None


def as_failure(error: BaseException) -> Failure:
    """Logs what the operator has to act on. A client's mistake is told to the client alone."""
    match error:
        case Failure():
            return error
        case BaseExceptionGroup():
            return as_failure(error.exceptions[0])
        case ContextOverflow():
            return Failure(400, OVERFLOW, str(error))
        case EngineRefusal():
            return Failure(400, "invalid_request", str(error))
        case EngineError():
            log.warning("The engine failed: %r", str(error))
            if isinstance(error, EngineTimeout):
                return Failure(504, "upstream_timeout", str(error))
            return Failure(502, "upstream_error", str(error))
        case ToolwireError():
            return Failure(400, "invalid_request", str(error))
    log.error("A request failed unexpectedly", exc_info=error)
    return Failure(500, "internal_error", "The gateway failed unexpectedly. Its log has the cause.")
