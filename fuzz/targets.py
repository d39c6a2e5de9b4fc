"""Each target takes bytes and raises only on a fault. Each comes with the inputs that fuzzing starts from."""

import json
import random
from contextlib import suppress
from functools import cache
from types import SimpleNamespace

from tests.support.streaming import check_events_add_up, random_pieces, stream
from tests.support.templates import trl_template
from tests.support.turns import TOOLS, damaged_text, random_turn
from toolwire import FormatError, InputError, ToolwireError, build_grammar, format_names, get_format, write
from toolwire.format.markers import fill
from toolwire.format.spec import format_from_json, format_to_json
from toolwire.gateway.apis.table import CHAT, MESSAGES, RESPONSES
from toolwire.gateway.body import decode_body
from toolwire.generation.prepare import prepare
from toolwire.model.model import Model

FORMATS = [get_format(name) for name in format_names()]


def _parses_alike(text, format, flags):
    options = {
        "finish": "length" if flags & 1 else "stop",
        "prompt": fill(format.reasoning.open) if flags & 2 else "",
        "repair": not flags & 4,
        "parallel_calls": not flags & 8,
        "max_trailing_prose": 10 if flags & 16 else 512,
    }
    tools = None if flags & 32 else TOOLS
    turn, events = stream([text], format, tools, **options)
    check_events_add_up(turn, events)
    assert stream(random_pieces(text, random.Random(flags)), format, tools, **options)[1] == events


def parser(data):
    if len(data) > 2:
        _parses_alike(data[2:].decode(errors="surrogateescape"), FORMATS[data[0] % len(FORMATS)], data[1])


def parser_seeds():
    rng = random.Random(0)
    for number, format in enumerate(FORMATS):
        for flags in (0, 0, 1, 2):
            yield bytes([number, flags]) + write(random_turn(rng, format), format).encode()


def format_file(data):
    """A file is refused, or else it gives a format that every part can work with."""
    try:
        format = format_from_json(data.decode(errors="replace"))
    except FormatError:
        return
    assert format_from_json(format_to_json(format)) == format
    rng = random.Random(len(data))
    with suppress(InputError):
        _parses_alike(damaged_text(rng, format), format, rng.randrange(64))
    with suppress(ToolwireError):
        build_grammar(format, TOOLS, syntax=rng.choice(["lark", "xgrammar", "gbnf"]))


def format_seeds():
    return (json.dumps(json.loads(format_to_json(format)), ensure_ascii=False).encode() for format in FORMATS)


@cache
def _model():
    return Model.load(trl_template("qwen3"))


def request(data):
    """From a body's bytes to a prompt and a grammar."""
    engine = SimpleNamespace(
        name="engine", takes_ids=False, grammar_syntax="gbnf", context_length=None, unsupported=lambda generation: []
    )
    with suppress(ToolwireError):
        body, _ = decode_body(data[1:])
        api = (CHAT, RESPONSES, MESSAGES)[data[0] % 3]
        prepare(api.read_request(body).generation, _model(), engine)


def request_seeds():
    function = TOOLS[1]["function"]
    question = {"role": "user", "content": [{"type": "text", "text": "Plot it."}]}
    call = {"name": "plot-it", "arguments": '{"count": 1}'}
    chat = {
        "messages": [
            {"role": "system", "content": "Be brief."},
            question,
            {"role": "assistant", "reasoning_content": "Hm.", "tool_calls": [{"id": "a", "function": call}]},
            {"role": "tool", "tool_call_id": "a", "content": "done"},
        ],
        "tools": TOOLS,
        "tool_choice": "required",
        "stop": ["x"],
        "n": 2,
        "chat_template_kwargs": {"enable_thinking": False},
        "response_format": {"type": "json_schema", "json_schema": {"name": "p", "schema": {"$ref": "#"}}},
    }
    responses = {
        "input": [
            {"role": "user", "content": "Plot it."},
            {"type": "function_call", "call_id": "a", **call},
            {"type": "function_call_output", "call_id": "a", "output": "done"},
        ],
        "tools": [
            {"type": "namespace", "name": "n", "tools": [{"type": "function", "strict": True, **function}]},
            {"type": "custom", "name": "patch"},
        ],
        "reasoning": {"effort": "low"},
    }
    messages = {
        "system": "Be brief.",
        "max_tokens": 9,
        "messages": [
            question,
            {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "plot-it", "input": {}}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "done"}]},
        ],
        "tools": [{"name": "plot-it", "input_schema": function["parameters"]}],
        "tool_choice": {"type": "any"},
        "thinking": {"type": "adaptive"},
    }
    for number, body in enumerate((chat, responses, messages)):
        yield bytes([number]) + json.dumps(body).encode()


TARGETS = {"parser": (parser, parser_seeds), "format": (format_file, format_seeds), "request": (request, request_seeds)}
