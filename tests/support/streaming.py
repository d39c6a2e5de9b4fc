"""Feeding a parser in pieces, and comparing what comes out."""

import json
from dataclasses import replace

import pytest

from toolwire import Arguments, CallEnd, CallStart, Content, Parser, Reasoning


def tool(name, required=(), **properties):
    schemas = {key: {"type": kind} if isinstance(kind, str | list) else kind for key, kind in properties.items()}
    parameters = {"type": "object", "properties": schemas, "required": list(required)}
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


def stream(pieces, format, tools=None, finish="stop", **options):
    """The turn, and the events with neighbours merged and ids blanked."""
    parser = Parser(format, tools, **options)
    events = []
    for event in [*(event for piece in pieces for event in parser.feed(piece)), *parser.finish(finish)]:
        if isinstance(event, Content | Reasoning | Arguments) and events and type(events[-1]) is type(event):
            events[-1] = replace(event, text=events[-1].text + event.text)
        else:
            events.append(replace(event, id="") if isinstance(event, CallStart) else event)
    return parser.turn, events


def random_pieces(text, rng, longest=8):
    position = 0
    while position < len(text):
        size = rng.randint(1, longest)
        yield text[position : position + size]
        position += size


def check_events_add_up(turn, events):
    assert "".join(event.text for event in events if isinstance(event, Content)) == turn.content
    complete, current, arguments, count = [], None, "", 0
    for event in events:
        match event:
            case CallStart(index):
                assert (current, index) == (None, count)
                current, arguments, count = event, "", count + 1
            case Arguments(index, text):
                assert index == current.index
                arguments += text
            case CallEnd(index, "complete"):
                assert isinstance(json.loads(arguments), dict)
                complete.append((current.name, arguments))
                current = None
            case CallEnd():
                with pytest.raises(json.JSONDecodeError):
                    json.loads(arguments)
                current = None
    assert current is None
    assert complete == [(call.name, call.arguments) for call in turn.tool_calls]
