"""Who may read the inspector's data, and what a browser lets its page do. `--allow-origin` has no say here."""

from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers

from toolwire.gateway.failures import Failure, FailureCode
from toolwire.gateway.keys import check_key

# The page loads nothing from elsewhere, stands in no other page's frame, and cannot turn a string into markup.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
PRIVATE_HEADERS = {
    "cache-control": "no-store",
    "content-security-policy": _POLICY,
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


def check_reader(headers: Headers, key: str | None) -> None:
    if _is_from_another_site(headers):
        raise Failure(FailureCode.ORIGIN_NOT_ALLOWED, "Only the inspector's own page may read its data.")
    check_key(headers, key)
    # A site can point its own name at this machine, and a browser then takes us for that site. It cannot know the key.
    if not key and not _is_address_or_localhost(headers.get("host", "")):
        message = "With no API key, the inspector answers only at an IP address or at localhost."
        raise Failure(FailureCode.ORIGIN_NOT_ALLOWED, f"{message} Open it so, or start the gateway with --api-key.")


def _is_from_another_site(headers: Headers) -> bool:
    """A browser sends the first header only to HTTPS and to loopback. A proxy may have changed the host."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")


def _is_address_or_localhost(host: str) -> bool:
    with suppress(ValueError):
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or bool(ip_address(name))
    return False
