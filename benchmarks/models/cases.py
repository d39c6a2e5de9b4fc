"""A question, the tools that go with it, and the calls that answer it."""

from dataclasses import dataclass
from typing import Any

ABSENT = object()  # Among an argument's right values: it may be left out.
ANYTHING = object()  # Among them: every value is right.


@dataclass(frozen=True)
class Containing:
    """Any text that holds this."""

    text: str


@dataclass(frozen=True)
class Expected:
    """One right call. Each argument has a list of right values, and so has each key of an object among those."""

    name: str
    arguments: dict[str, list[Any]]


@dataclass(frozen=True)
class Case:
    id: str
    messages: list[dict[str, Any]]
    tools: list[dict[str, Any]]  # Each has a name, parameters and perhaps a description.
    answers: list[list[Expected]]  # Any one of these is right, with its calls in any order.


def call(name: str, /, **arguments: Any) -> Expected:
    """A tuple stands for a choice of values."""
    choices = {key: list(value) if isinstance(value, tuple) else [value] for key, value in arguments.items()}
    return Expected(name, choices)


def user(text: str) -> dict[str, Any]:
    return {"role": "user", "content": text}
