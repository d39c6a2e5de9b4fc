"""The API key."""

import hmac

from starlette.datastructures import Headers

from toolwire.gateway.failures import Failure, FailureCode


def check_key(headers: Headers, key: str | None) -> None:
    """OpenAI's clients send it as a bearer token, and Anthropic's in a header of its own."""
    if not key:
        return
    scheme, _, token = headers.get("authorization", "").partition(" ")
    bearer = token.strip() if scheme.lower() == "bearer" else ""
    offered = (bearer, headers.get("x-api-key", ""))
    if not any(hmac.compare_digest(given.encode("latin-1"), key.encode()) for given in offered):
        message = "The API key is missing or wrong. Send it as a bearer token or in the x-api-key header."
        raise Failure(FailureCode.INVALID_API_KEY, message)
