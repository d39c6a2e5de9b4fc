"""What a running gateway says of itself."""

import json
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import quote, urlsplit

from toolwire.errors import ToolwireError

KEY_VARIABLE = "TOOLWIRE_API_KEY"
LIST_TIMEOUT = 30.0  # Seconds.
LOAD_TIMEOUT = 600.0
_MAX_REPLY = 2**24  # Bytes.
_NAMES_SHOWN = 20


@dataclass(frozen=True)
class Endpoint:
    url: str  # Without /v1.
    model: str
    context_length: int | None
    key: str | None = field(repr=False)


def find_endpoint(
    url: str, key: str | None, model: str | None, context_length: int | None, note: Callable[[str], None]
) -> Endpoint:
    """Without `model`, the gateway's first. Without `context_length`, what the gateway knows."""
    gateway = _Gateway(url, key)
    lengths = gateway.context_lengths()
    if model is None:
        model = next(iter(lengths))
    elif model not in lengths:
        # The gateway would answer with its first model, and the user would never know.
        names = ", ".join(list(lengths)[:_NAMES_SHOWN]) + (", ..." if len(lengths) > _NAMES_SHOWN else "")
        raise ToolwireError(f"The gateway at {gateway.url} lists no model {model!r}. It has: {names}.")
    context_length = context_length or lengths[model]
    if context_length is None:
        note(f"Asking {model} for one token, since its context length is not known until it is loaded.")
        gateway.load(model)
        context_length = gateway.context_lengths().get(model)
    return Endpoint(gateway.url, model, context_length, key)


class _Gateway:
    """It follows no redirect, which could take the key elsewhere."""

    def __init__(self, url: str, key: str | None) -> None:
        self.url = _base_url(url)
        if key and not (key.isprintable() and key == key.strip()):
            raise ToolwireError("The key has a control character, or space at one end, so no header can carry it.")
        self._key = key

    def context_lengths(self) -> dict[str, int | None]:
        """By name, in the gateway's order."""
        page = self._ask("/v1/models", LIST_TIMEOUT)
        cards = page.get("data") if isinstance(page, dict) else None
        if not isinstance(cards, list) or not cards or not all(map(_is_card, cards)):
            raise ToolwireError(f"{self.url} is not a toolwire gateway. Give --url the address of `toolwire serve`.")
        return {card["id"]: _length(card.get("max_model_len")) for card in cards}

    def load(self, model: str) -> None:
        request = {"model": model, "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 1}
        self._ask("/v1/chat/completions", LOAD_TIMEOUT, request)

    def _ask(self, path: str, timeout: float, request: object = None) -> Any:
        try:
            status, body = self._send(path, timeout, request)
        except (OSError, HTTPException, UnicodeError) as error:
            reason = getattr(error, "strerror", None) or error
            fix = "Start one with `toolwire serve`, or give its address with --url."
            raise ToolwireError(f"No gateway answers at {self.url} ({reason}). {fix}") from None
        reply = None
        with suppress(ValueError, RecursionError):
            reply = json.loads(body)
        if status == HTTPStatus.UNAUTHORIZED:
            fault = "refused the key" if self._key else "needs a key"
            raise ToolwireError(f"The gateway at {self.url} {fault}. Set {KEY_VARIABLE} to its key, or give --api-key.")
        if status != HTTPStatus.OK:
            reason = _error_message(reply) or "Give --url the address of `toolwire serve`."
            raise ToolwireError(f"{self.url}{path} answered {status}. {reason}")
        return reply

    def _send(self, path: str, timeout: float, request: object) -> tuple[int, bytes]:
        parts = urlsplit(self.url)
        kind = HTTPSConnection if parts.scheme == "https" else HTTPConnection
        headers = {"Content-Type": b"application/json"}
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}".encode()
        target = quote(parts.path + path, safe="/%")
        with closing(kind(parts.netloc, timeout=timeout)) as connection:
            if request is None:
                connection.request("GET", target, None, headers)
            else:
                connection.request("POST", target, json.dumps(request), headers)
            response = connection.getresponse()
            return response.status, response.read(_MAX_REPLY)


def _base_url(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url if "://" in url else f"http://{url}")
        is_plain = "@" not in parts.netloc and not parts.query and not parts.fragment
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and is_plain:
            return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/').removesuffix('/v1')}"
    raise ToolwireError("--url must be an address such as http://127.0.0.1:8400, with no user, password or query.")


def _is_card(card: object) -> bool:
    """An engine lists its models in the same shape, and an agent that is sent there would go without toolwire."""
    return isinstance(card, dict) and card.get("owned_by") == "toolwire" and isinstance(card.get("id"), str)


def _length(value: object) -> int | None:
    return value if type(value) is int and value > 0 else None


def _error_message(reply: object) -> str | None:
    match reply:
        case {"error": {"message": str(message)}}:
            return message
    return None
