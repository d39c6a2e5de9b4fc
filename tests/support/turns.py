"""Seeded random turns, and text made to trip a parser."""

import dataclasses
import json

from tests.support.streaming import tool
from toolwire import ToolCall, Turn, write
from toolwire.format.markers import fill
from toolwire.format.syntax import LiteralBody, TaggedBody

POINT = {"type": "object", "properties": {"x": {"type": "number"}, "label": {"type": "string"}}}
TOOLS = [
    tool("save.file", path="string", body="string", force="boolean"),
    tool("plot-it", points={"type": "array", "items": POINT}, count="integer", note=["string", "null"], origin=POINT),
    tool("ping"),
]
FRAGMENTS = [
    *"\"'\\{}[]()<>,:=&`/ \t\n\r\x00\x1b\x7fé潮🌊\u2028",
    *("007", "true", "1e5", "\\n", "\\u0041", "&amp;", "\n\n", "    ", "def f(x):", "</", "<|", "```", "word"),
]


def spellings(value):
    """Every marker in a format, with its holes filled."""
    if isinstance(value, str):
        return [fill((value,), name="ping", recipient="ping", id="functions.ping:0", key="path", index=0, number=1)]
    if dataclasses.is_dataclass(value):
        value = [getattr(value, field.name) for field in dataclasses.fields(value) if field.name != "name"]
    return [text for item in value for text in spellings(item) if text] if isinstance(value, tuple | list) else []


def random_string(rng, format):
    """Markers are in it too. In a raw value, a word follows each, since a closer with a continuation is ambiguous."""
    body = format.calls[0].body
    markers = spellings(format)
    if isinstance(body, TaggedBody):
        opens_child = spellings(body.argument.open) + spellings(body.verbatim)
        markers = [f"see {marker.strip()} here" for marker in markers if marker not in opens_child]
    elif isinstance(body, LiteralBody) and body.dialect == "braces":
        markers.remove(body.quote)
    return "".join(rng.choice(markers if rng.random() < 0.15 else FRAGMENTS) for _ in range(rng.randint(0, 12)))


def random_turn(rng, format):
    def point():
        return {"x": rng.choice([0, -1.5, 1e-7, 12345678901234567890]), "label": random_string(rng, format)}

    def call(index):
        name, arguments = rng.choice(
            [
                ("save.file", {"path": random_string(rng, format), "body": random_string(rng, format), "force": True}),
                ("plot-it", {"points": [point() for _ in range(rng.randint(0, 3))], "count": -3, "note": None}),
                ("plot-it", {"origin": point(), "note": "nullable"}),
                ("ping", {}),
            ]
        )
        return ToolCall(f"call_{index}", name, json.dumps(arguments, ensure_ascii=rng.random() < 0.3))

    def prose():
        return rng.choice(["", "On it.", "First a < b.\n\nThen {x} and [y] é", "Code:\n```py\nprint(1)\n```\nNext."])

    return Turn(prose(), prose() if format.reasoning.open else "", [call(index) for index in range(rng.randint(0, 3))])


def damaged_text(rng, format):
    """A written turn with pieces cut out, or with markers and punctuation thrown in."""
    markers = spellings(format)
    text = "".join(write(random_turn(rng, format), format) for _ in range(rng.randint(0, 2)))
    for _ in range(rng.randint(1, 6) if text else rng.randint(1, 30)):
        start = rng.randint(0, len(text))
        if rng.random() < 0.5 and (found := text.find(marker := rng.choice(markers), start)) >= 0:
            text = text[:found] + text[found + len(marker) * rng.randint(0, 1) :]
            start = found
        end = start + rng.choice([0, 0, 0, 1, 5, 40])
        text = text[:start] + rng.choice(rng.choice([markers, FRAGMENTS, [""], ["\n```\n", " " * 300]])) + text[end:]
    return text
