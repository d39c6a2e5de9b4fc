"""Refusing an engine that is too old, on which a plugin would misread outputs in silence."""

import re


def refusal(engine: str, installed: str, needed: str) -> str | None:
    """What to tell an operator who asks for our parsers, or None if they work in this version."""
    release = _release(installed)
    is_untagged = release < (0, 2)  # A build from a checkout without tags, such as `0.1.dev7`, may be of any age.
    if is_untagged or release >= _release(needed):
        return None
    return (
        f"toolwire's parsers need {engine} {needed} or newer, and this is {engine} {installed}. Upgrade {engine}, or "
        "start it without them and put `toolwire serve --upstream` in front of it."
    )


def _release(version: str) -> tuple[int, ...]:
    numbers = re.match(r"\d+(\.\d+)*", version)
    return tuple(map(int, numbers[0].split("."))) if numbers else ()
