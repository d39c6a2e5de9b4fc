"""Clients that store nothing replay reasoning only if it has an opaque form. Ours is encoded, not encrypted."""

import base64

from toolwire.errors import InputError

_PREFIX = "toolwire:"


def seal(reasoning: str) -> str:
    return _PREFIX + base64.b64encode(reasoning.encode(errors="replace")).decode()


def unseal(sealed: str | None) -> str:
    """Another vendor's reasoning cannot be read, and reads as none."""
    if not sealed or not sealed.startswith(_PREFIX):
        return ""
    try:
        return base64.b64decode(sealed.removeprefix(_PREFIX)).decode()
    except ValueError:
        raise InputError("A reasoning item's `encrypted_content` is damaged. Send it back as it came.") from None
