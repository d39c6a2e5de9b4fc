"""Messages to a recipient that is no declared tool, such as gpt-oss's to `container.exec`.

The parser drops them. An agent that is sent nothing exits having done nothing, but it recovers from an unknown tool.
"""

import json
import re
from dataclasses import replace
from functools import lru_cache

from toolwire.format.markers import Marker, holes, split_holes
from toolwire.format.spec import Format
from toolwire.format.syntax import Pair
from toolwire.json_text import load_object
from toolwire.messages.parts import Content
from toolwire.parsing.events import Arguments, CallEnd, CallStart, Event, Problem
from toolwire.parsing.problems import CODES

_HOLE_PATTERNS = {"recipient": r"(?P<recipient>[^\s<]+)"}


def as_call(dropped: Problem, format: Format) -> list[Event]:
    """For an `unknown_recipient` problem. A body that is no JSON object becomes the one argument, `input`."""
    recipient, body = _split(dropped.raw, format)
    if not recipient:
        return [dropped]
    try:
        load_object(body)
    except (ValueError, RecursionError):
        body = json.dumps({"input": body} if body else {}, ensure_ascii=False)
    message = f"{CODES['undeclared_tool']} Its name is {recipient!r}."
    undeclared = Problem("undeclared_tool", message, dropped.raw, dropped.offset)
    return [undeclared, CallStart(0, "", recipient), Arguments(0, body), CallEnd(0, "complete")]


def as_text(dropped: Problem, format: Format) -> list[Event]:
    _, body = _split(dropped.raw, format)
    return [Content(body)] if body else []


@lru_cache(16)
def without_calls(format: Format) -> Format:
    """The format for a request with no tools. A call is only text, and a message's header is still no part of that."""
    syntaxes = [
        replace(syntax, call=_to_anyone(syntax.call), section=_to_anyone(syntax.section))
        for syntax in format.calls
        if _recipient_headers(syntax.wrapper.open)
    ]
    return replace(format, calls=tuple(syntaxes))


def _to_anyone(markers: Pair) -> Pair:
    return replace(markers, open=_recipient_headers(markers.open) or markers.open)


def _recipient_headers(marker: Marker) -> Marker:
    return tuple(spelling for spelling in marker if "recipient" in holes(spelling))


def _split(message: str, format: Format) -> tuple[str, str]:
    """The recipient and the body. With no header that fits, all of it is the body."""
    for syntax in format.calls:
        for spelling in _recipient_headers(syntax.wrapper.open):
            if header := re.match(_pattern(spelling), message, re.DOTALL):
                return header["recipient"], message[header.end() :].strip()
    return "", message


def _pattern(spelling: str) -> str:
    parts = split_holes(spelling.strip())
    return r"\s*" + "".join(
        _HOLE_PATTERNS.get(part, ".*?") if position % 2 else re.escape(part) for position, part in enumerate(parts)
    )
