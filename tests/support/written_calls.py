"""Calls as toolwire writes them, for an engine's own parser to read."""

import json
import re

import toolwire
from toolwire.messages.parts import ToolCall
from toolwire.parsing.events import Turn

TYPES = {"city": "string", "days": "integer", "metric": "boolean", "options": "object"}
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": name,
            "parameters": {"type": "object", "properties": {key: {"type": type} for key, type in TYPES.items()}},
        },
    }
    for name in ("get_weather", "get_tides")
]
CALLS = [
    ("get_weather", {"city": "São Paulo", "days": 3}),
    ("get_tides", {"city": 'the "old"\nport', "metric": True, "options": {"unit": "m"}}),
]


def tool_calls(calls):
    return [ToolCall(f"call{i:05}", name, json.dumps(arguments)) for i, (name, arguments) in enumerate(calls)]


def written(format, calls, respelling=()):
    """The calls as text. An engine that knows only another spelling gets that one, which toolwire must read too."""
    text = toolwire.write(Turn(tool_calls=tool_calls(calls)), format)
    for pattern, replacement in respelling:
        text, count = re.subn(pattern, replacement, text)
        assert count
    turn = toolwire.parse(text, format, TOOLS)
    assert [(call.name, json.loads(call.arguments)) for call in turn.tool_calls] == calls
    assert not turn.content
    assert not turn.problems
    return text


def tags(text):
    """Whatever looks like a token of its own in this text."""
    return sorted(set(re.findall(r"<[^<>\s]+>|\[/?[A-Z_]+\]", text)))
