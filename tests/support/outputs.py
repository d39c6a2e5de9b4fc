"""Short outputs in a few formats, and a parse that checks them both whole and by character."""

import json

from tests.support.streaming import stream, tool

TOOLS = [
    tool("run", ["cmd"], cmd="string", tries="integer", note=["string", "null"], files="array"),
    tool("ping"),
    tool("weather.get", city="string"),
]
RUN = ("run", {"cmd": "ls"})
PING = ("ping", {})


def hermes(arguments='{"cmd": "ls"}', name="run"):
    return f'<tool_call>\n{{"name": "{name}", "arguments": {arguments}}}\n</tool_call>'


def kimi(arguments='{"cmd": "ls"}', id="functions.run:0"):
    return f"<|tool_call_begin|>{id}<|tool_call_argument_begin|>{arguments}<|tool_call_end|>"


def section(calls):
    return f"<|tool_calls_section_begin|>{calls}<|tool_calls_section_end|>"


def glm(**values):
    tags = "".join(f"<arg_key>{key}</arg_key><arg_value>{value}</arg_value>" for key, value in values.items())
    return f"<tool_call>run{tags}</tool_call>"


def olmo(calls):
    return f"<function_calls>{calls}</function_calls>"


QWEN = "<function=run>\n<parameter=cmd>\nls\n</parameter>\n</function>"


def read(text, format, tools=TOOLS, **options):
    turn, events = stream([text], format, tools, **options)
    assert stream(text, format, tools, **options)[1] == events
    return turn


def calls(turn):
    return [(call.name, json.loads(call.arguments)) for call in turn.tool_calls]


def codes(turn):
    return [problem.code for problem in turn.problems]
