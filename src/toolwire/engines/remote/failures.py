"""What an upstream's failure means, in words that the operator or the client can act on."""

import re
from dataclasses import dataclass, field

import aiohttp
import msgspec

from toolwire.engines.errors import (
    ContextOverflow,
    EngineBusy,
    EngineError,
    EngineRefusal,
    EngineTimeout,
    LimitTooHigh,
    RateLimited,
)
from toolwire.json_text import Json

KEY_REFUSED = (401, 403)
_REQUEST_REFUSED = (400, 413, 422)
_BUSY = {429: RateLimited, 503: EngineBusy, 529: EngineBusy}
_RETRY_AFTER = re.compile(r"[\w ,:.]{1,40}", re.ASCII)  # Seconds or a date. It goes into a header of our own.
_MAX_MESSAGE = 1000  # Characters.

# No two servers word an overflow alike, and few give it a code.
_OVERFLOW = re.compile(
    r"maximum context length|maximum model length|context_length_exceeded|exceed_context_size|prompt is too long"
    r"|exceeds? the (available )?context|(longer than|exceeds) the (model's context|maximum allowed) length"
    r"|max_tokens must be at least 1, got 0",  # We never ask for none. vLLM has lowered our limit to the room left.
    re.IGNORECASE,
)
_LIMIT = re.compile(r'(?:length is |length of |(?:context|allowed) length \(|"n_ctx": ?|tokens > )(\d{1,12})')
_PROMPT_SIZE = re.compile(
    r'(?:"n_prompt_tokens": ?|prompt \(length |[Tt]he input \(|Input length \(|too long: )(\d{1,12})'
    r"|(\d{1,12}) (?:input tokens|tokens from the input|in (?:the messages|your prompt))"
)
_LIMIT_TOO_HIGH = re.compile(r"max_tokens=\d+ ?cannot be greater than [a-z_=]+=(\d{1,12})")


@dataclass(frozen=True, slots=True)
class UpstreamErrors:
    """Makes the errors of one upstream. They reach clients, so none shows the key."""

    url: str
    key: str | None = field(repr=False)

    def from_connection(self, cause: BaseException, waited: float) -> EngineError:
        if isinstance(cause, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
            secure = " (TLS failed)" if isinstance(cause, aiohttp.ClientSSLError) else ""
            return EngineError(f"Cannot reach the upstream at {self.url}{secure}. Is it running?")
        if isinstance(cause, TimeoutError):
            return EngineTimeout(f"The upstream at {self.url} sent nothing for {waited:g} seconds.")
        return EngineError(f"The upstream at {self.url} broke off ({type(cause).__name__}).")

    def from_body(self, data: bytes, status: int | None = None, retry_after: str = "") -> EngineError:
        """An error that comes inside a stream has no `status`, and may carry its own."""
        text = data.decode(errors="replace")
        fields = json_object(data)
        error = fields["error"] if isinstance(fields.get("error"), dict) else fields
        message = self._safe(str(error.get("message") or error.get("detail") or error.get("error") or text))
        code = status or error.get("code")
        if isinstance(code, int) and (busy := _BUSY.get(code)):
            wait = retry_after if _RETRY_AFTER.fullmatch(retry_after) else None
            return busy(f"The upstream at {self.url} is busy: {message}", wait)
        if _OVERFLOW.search(text):
            return ContextOverflow(_number(_PROMPT_SIZE, text), _number(_LIMIT, text))
        if context_length := _number(_LIMIT_TOO_HIGH, text):
            return LimitTooHigh(f"The upstream refused the request: {message}", context_length)
        if code in _REQUEST_REFUSED:
            return EngineRefusal(f"The upstream refused the request: {message}")
        if code in KEY_REFUSED:
            return EngineError(self.key_advice())
        failed = f"failed with status {status}" if status else "failed"
        return EngineError(f"The upstream at {self.url} {failed}: {message}")

    def key_advice(self) -> str:
        wrong = "refused our key" if self.key else "wants a key"
        return f"The upstream at {self.url} {wrong}. Set TOOLWIRE_UPSTREAM_KEY, or pass --upstream-key."

    def _safe(self, message: str) -> str:
        if self.key:
            message = message.replace(self.key, "[key]")
        return "".join(char if char.isprintable() else " " for char in message[:_MAX_MESSAGE]).strip()


def json_object(data: bytes) -> Json:
    """Empty if the data is anything else."""
    try:
        return msgspec.json.decode(data, type=Json)
    except (ValueError, RecursionError):
        return {}


def _number(pattern: re.Pattern[str], text: str) -> int | None:
    match = pattern.search(text)
    return int(match[match.lastindex or 0]) if match else None
