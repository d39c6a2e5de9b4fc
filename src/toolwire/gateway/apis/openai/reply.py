"""How Chat Completions and Responses tell of an error, and of a call that was cut."""

import re

from toolwire.gateway.apis.writing import extension
from toolwire.gateway.failures import Failure, FailureCode
from toolwire.json_text import Json

_ESCAPE = re.compile(r"\\.", re.DOTALL)


def error_fields(failure: Failure) -> Json:
    message = failure.message
    if failure.code is FailureCode.CONTEXT_LENGTH_EXCEEDED:
        # Clients know an overflow by the code, by "prompt is too long", or in a stream by "exceeds the context window".
        message += ". The input exceeds the context window of this model."
    if failure.code is FailureCode.RATE_LIMIT_EXCEEDED and failure.retry_after and failure.retry_after.isdigit():
        # A stream that has begun has no header for it, and Codex reads the wait from these words.
        message = f"{message.rstrip('.')}. Please try again in {failure.retry_after}s."
    other = "server_error" if failure.status >= 500 else "invalid_request_error"
    kind = "rate_limit_error" if failure.status == 429 else other
    return {"message": message, "type": kind, "param": None, "code": failure.code}


def error_body(failure: Failure) -> Json:
    return {"error": error_fields(failure), **extension(failure.problems, failure.raw)}


def cut_mark(arguments: str) -> str:
    """What to add to a cut call's arguments so that a client cannot complete them.

    LangChain closes open strings and brackets by itself, and would run `rm -rf build/cache` as `rm -rf build`. It gives
    up only at brackets that do not match, outside a string.
    """
    return _end_of_open_string(arguments) + " [cut short}"


def _end_of_open_string(arguments: str) -> str:
    unescaped = _ESCAPE.sub("", arguments)
    if unescaped.count('"') % 2 == 0:
        return ""
    # After half an escape, a quote alone would be escaped.
    return '\\"' if unescaped.endswith("\\") else '"'
