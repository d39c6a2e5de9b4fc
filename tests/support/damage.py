"""A sound call with one of its tags doubled, dropped, misspelt or left open."""

import json
import re

from tests.support.streaming import tool
from toolwire import ToolCall, Turn, write

# A tag in angle brackets, a token in square ones, or the token that one family puts before each of its tags.
_TAG = re.compile(r"\]<\]minimax\[>\[|<[^<>\n]+>|\[/?[A-Z_]+\]")
_STRINGS = [
    "rm -r out/old",
    "src/main.py",
    'echo "done"',
    "def f(x):\n    return x < 3\n",
    "<p>Tea &amp; <b>cake</b></p>",
    "a > b",
    "  indented",
    '{"name": "x", "list": [1, 2]}',
    "42",
    "née 潮",
]


def random_call(rng):
    """A call of three arguments, and the tools. Any argument may be optional, and the tool may have a fourth."""
    values = {
        "cmd": rng.choice(_STRINGS),
        "folder": rng.choice(_STRINGS),
        "tries": rng.choice([3, 30]),
        "force": True,
        "files": ["a.txt", "b c"],
    }
    types = {"cmd": "string", "folder": "string", "tries": "integer", "force": "boolean", "files": "array"}
    keys = rng.sample(list(values), 4)
    required = [key for key in keys[:3] if rng.random() < 0.5]
    declared = {key: types[key] for key in keys[: rng.choice([3, 4])]}
    tools = [tool("run_job", required, **declared), tool("run"), tool("ping")]
    return ("run_job", {key: values[key] for key in keys[:3]}), tools


def written(format, calls, content=""):
    return write(Turn(content, tool_calls=[ToolCall("", name, json.dumps(each)) for name, each in calls]), format)


def tags_of(text, calls):
    """Where the format's own tags stand. Those in a value are not the format's."""
    strings = [value for _, arguments in calls for value in arguments.values() if isinstance(value, str)]
    for value in strings:
        text = text.replace(value, " " * len(value)) if "<" in value or ">" in value else text
    return [tag.span() for tag in _TAG.finditer(text.replace("<![CDATA[", " " * 9).replace("x < 3", "x _ 3"))]


def damages(tag, rng, names):
    """By its kind, what stands in the tag's place. A misspelling leaves the `names` alone: it would be another call."""
    masked = tag
    for name in names:
        masked = masked.replace(name, "_" * len(name))
    letters = [at for at, character in enumerate(masked) if character.isalpha()] or [len(tag) // 2]
    at = rng.choice(letters)
    misspelt = [tag[:at] + tag[at + 1 :], tag[:at] + "x" + tag[at:], tag[:at] + "q" + tag[at + 1 :]]
    return {"doubled": tag + tag, "dropped": "", "misspelt": rng.choice(misspelt), "left open": tag[:-1]}


def damaged_texts(format, calls, rng, content=""):
    text = written(format, calls, content)
    names = [name for called, arguments in calls for name in (called, *arguments)]
    for start, end in tags_of(text, calls):
        for kind, damaged in damages(text[start:end], rng, names).items():
            yield kind, text[:start] + damaged + text[end:]
