"""Feeding a parser in pieces, and comparing what comes out."""

from dataclasses import replace

from toolwire import Arguments, CallStart, Content, Parser, Reasoning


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
