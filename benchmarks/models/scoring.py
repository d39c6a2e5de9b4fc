"""What a reply is worth to the client that gets it."""

import json
import re
from enum import Enum
from typing import Any

import jsonschema_rs

from benchmarks.models.cases import ABSENT, ANYTHING, Case, Containing, Expected
from benchmarks.models.client import Reply

Call = tuple[str, dict[str, Any]]

# Both models call in the Hermes syntax. A tag of it, or a call's JSON without the tags, is no answer for a user.
_MARKUP = re.compile(r"""</?tool_call|["']name["']\s*:.*["'](arguments|parameters)["']\s*:""", re.DOTALL)
# Berkeley's own checker ignores the same characters, so that "April 1, 2024" equals "april 1 2024".
_IGNORED = re.compile(r"[ ,./\-_*^]")
_HANDED_BACK = "handed_back_call"


class Outcome(Enum):
    RIGHT = "Right"
    WRONG = "Wrong"
    NO_CALL = "No call"
    BREAKS_SCHEMA = "Breaks schema"
    HANDED_BACK = "Handed back"
    MALFORMED = "Malformed"


def score(case: Case, reply: Reply) -> Outcome:
    """A reply has one outcome, which is that of its worst part."""
    if reply.error is not None or _MARKUP.search(reply.content):
        return Outcome.MALFORMED
    calls = [(call["name"], _read_arguments(call["arguments"])) for call in reply.calls]
    if reply.finish == "length" and calls and calls[-1][1] is None:
        calls.pop()  # The finish reason tells the client that this one was cut.
    if any(arguments is None for _, arguments in calls):
        return Outcome.HANDED_BACK if _HANDED_BACK in reply.problems else Outcome.MALFORMED
    if not calls:
        return Outcome.NO_CALL
    # This comes first because a few of Berkeley's answers break their own schemas.
    if any(_pair_off(calls, answer) for answer in case.answers):
        return Outcome.RIGHT
    if all(_fits_schema(call, case.tools) for call in calls):
        return Outcome.WRONG
    return Outcome.BREAKS_SCHEMA


def _read_arguments(text: str) -> dict[str, Any] | None:
    try:
        arguments = json.loads(text)
    except ValueError:
        return None
    return arguments if isinstance(arguments, dict) else None


def _fits_schema(call: Call, tools: list[dict[str, Any]]) -> bool:
    name, arguments = call
    for tool in tools:
        if tool["name"] == name:
            return jsonschema_rs.is_valid({**tool["parameters"], "additionalProperties": False}, arguments)
    return False


def _pair_off(calls: list[Call], answer: list[Expected]) -> bool:
    """Whether each call has an expected one of its own, with none left over."""
    if len(calls) != len(answer):
        return False
    if not calls:
        return True
    name, arguments = calls[0]
    return any(
        name == expected.name
        and _matches(arguments, expected.arguments)
        and _pair_off(calls[1:], answer[:index] + answer[index + 1 :])
        for index, expected in enumerate(answer)
    )


def _matches(value: Any, right: Any) -> bool:
    if right is ANYTHING:
        return value is not ABSENT
    if isinstance(right, Containing):
        return isinstance(value, str) and right.text.lower() in value.lower()
    if isinstance(right, str):
        return isinstance(value, str) and _plain(value) == _plain(right)
    if isinstance(right, list):
        return isinstance(value, list) and len(value) == len(right) and all(map(_matches, value, right))
    if isinstance(right, dict):
        if not isinstance(value, dict) or value.keys() - right.keys():
            return False
        return all(any(_matches(value.get(key, ABSENT), one) for one in choices) for key, choices in right.items())
    return value == right and isinstance(value, bool) == isinstance(right, bool)


def _plain(text: str) -> str:
    return _IGNORED.sub("", text).lower().replace("'", '"')
