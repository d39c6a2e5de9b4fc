"""The inputs: each family's text for the same turns, cut into a real tokenizer's pieces, and an agent's request."""

import inspect
import json
import random
import re
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from huggingface_hub import hf_hub_download
from tokenizers import AddedToken, Tokenizer
from tokenizers.decoders import DecodeStream

import toolwire

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
FORMATS = ("hermes", "qwen3_xml", "kimi_k2", "glm", "deepseek_v32", "olmo3", "harmony", "gemma4")
SIZES = {"1 KB": 2**10, "16 KB": 2**14, "128 KB": 2**17, "1 MB": 2**20}

# The markers that are single tokens in each family's own vocabulary.
_THINK = "<think> </think> "
TOKENS = {
    "hermes": _THINK + "<tool_call> </tool_call>",
    "qwen3_xml": _THINK + "<tool_call> </tool_call>",
    "kimi_k2": _THINK + "<|tool_calls_section_begin|> <|tool_calls_section_end|> <|tool_call_begin|> "
    "<|tool_call_argument_begin|> <|tool_call_end|>",
    "glm": _THINK + "<tool_call> </tool_call> <arg_key> </arg_key> <arg_value> </arg_value>",
    "deepseek_v32": _THINK + "｜DSML｜",
    "olmo3": "<function_calls> </function_calls>",
    "harmony": "<|start|> <|channel|> <|constrain|> <|message|> <|end|> <|call|>",
    "gemma4": '<|channel> <channel|> <|tool_call> <tool_call|> <|"|> <|turn> <|tool_response>',
}

_ROW = {"type": "object", "properties": {"id": {"type": "integer"}, "label": {"type": "string"}}}
_PROPERTIES = {"path": {"type": "string"}, "body": {"type": "string"}, "rows": {"type": "array", "items": _ROW}}
TOOLS = [
    {"type": "function", "function": {"name": "save", "parameters": {"type": "object", "properties": _PROPERTIES}}}
]

_PARAGRAPH = (
    "The ferry leaves at six, an hour before high water, so there is time to load the van and check the lines. If the "
    "wind backs to the south, as the forecast suggests, the crossing takes twenty minutes longer; we would then miss "
    "the early train, but not the next one. I have kept both options open (the tickets are flexible).\n\n"
)


@dataclass(frozen=True)
class Job:
    format: str
    text: str
    pieces: list[str]
    ids: list[int]
    expected: dict


def _fill(unit, size):
    return (unit * (size // len(unit) + 1))[:size].strip()


def source_code(size):
    """The start of a standard module, repeated, so that the mix of characters is the same at every size above it."""
    return _fill(inspect.getsource(shutil)[: 2**14], size)


def _saving(**arguments):
    return {"calls": [{"path": "notes/crossing.txt", **arguments}]}


def turn_for(kind, size):
    match kind:
        case "prose":
            return {"content": _fill(_PARAGRAPH, size)}
        case "reasoning":
            return {"reasoning": _fill(_PARAGRAPH, size), "content": "At six."}
        case "small call":
            return _saving(body=_PARAGRAPH[:100].strip())
        case "code":
            return _saving(body=source_code(size))
        case "HTML":
            return _saving(
                body=_fill('<tr class="row">\n  <td><a href="/tides">Oban</a></td><td>06:10</td>\n</tr>\n', size)
            )
        case "objects":
            return _saving(rows=[{"id": number, "label": f"berth {number % 97}"} for number in range(size // 33)])
        case "marker prefixes":
            return _saving(body=_fill("</ <| </param </arg_ </｜DSML <tool_c \\ ", size))
        case "whitespace":
            return _saving(body="a" + (" " * 31 + "\n") * (size // 32) + "z")
        case "calls":
            return {"calls": [{"path": f"notes/{number}.txt"} for number in range(size // 100)]}
    raise ValueError(kind)


@cache
def tokenizer_for(format):
    tokenizer = Tokenizer.from_file(hf_hub_download(TOKENIZER, "tokenizer.json"))
    tokenizer.add_tokens([AddedToken(token, normalized=False) for token in TOKENS[format].split()])
    return tokenizer


def job_for(format, kind, size):
    expected = {"content": "", "reasoning": "", "calls": [], **turn_for(kind, size)}
    calls = [toolwire.ToolCall("", "save", json.dumps(call, ensure_ascii=False)) for call in expected["calls"]]
    text = toolwire.write(toolwire.Turn(expected["content"], expected["reasoning"], calls), format)
    if format == "harmony" and calls:  # The header that the model samples, which is the only one that all peers read.
        sampled = "<|channel|>commentary to=functions.save <|constrain|>json"
        text = re.sub(r" to=functions\.save<\|channel\|>commentary json", sampled, text) + "<|call|>"
    tokenizer, stream = tokenizer_for(format), DecodeStream(skip_special_tokens=False)
    ids = tokenizer.encode(text).ids
    return Job(format, text, [stream.step(tokenizer, id) or "" for id in ids], ids, expected)


def agent_tools(tag=0):
    properties = {
        "path": {"type": "string", "description": "Where the file is, from the root of the project."},
        "mode": {"enum": ["read", "append", "replace"]},
        "limit": {"type": "integer"},
        "filters": {"type": "array", "items": {"type": "object", "properties": {"glob": {"type": "string"}}}},
    }
    return [
        {
            "type": "function",
            "function": {
                "name": f"tool_{tag}_{number}",
                "description": "Works on one file of the project, and says what it changed. " * 3,
                "parameters": {
                    "type": "object",
                    "properties": properties | {f"flag_{tag}_{number}": {"type": "boolean"}},
                    "required": ["path"],
                },
            },
        }
        for number in range(50)
    ]


def long_conversation():
    """200 KB: a question, then 50 calls and their results."""
    messages = [{"role": "user", "content": "Tidy the project."}]
    for number in range(50):
        function = {"name": "tool_0_0", "arguments": json.dumps({"path": f"src/{number}.py"})}
        call = {"id": f"c{number}", "type": "function", "function": function}
        messages.append({"role": "assistant", "content": "", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": source_code(4000)})
    return messages


@cache
def _standard_library():
    paths = sorted(Path(shutil.__file__).parent.glob("*.py"))
    return "".join(path.read_text("utf-8") for path in paths)


class Conversation:
    """An agent's run with 30 tools and 8 KB of instructions. Each turn adds a call and 4 KB of source code."""

    def __init__(self, number):
        """Two with different numbers share their tools, and no message."""
        self._number = number
        self._tools = agent_tools()[:30]
        instructions = {"role": "system", "content": f"Project {number}. {_fill(_PARAGRAPH, 8000)}"}
        self._messages = [instructions, {"role": "user", "content": f"Tidy project {number}."}]

    def request(self, calls):
        while len(self._messages) < 2 + 2 * calls:
            self._add_call(len(self._messages) // 2)
        return {"model": "m", "tools": self._tools, "messages": self._messages[: 2 + 2 * calls]}

    def requests(self, turns):
        return map(self.request, range(1, turns + 1))

    def _add_call(self, count):
        path = f"project{self._number}/src/{count}.py"
        function = {"name": "tool_0_0", "arguments": json.dumps({"path": path})}
        call = {"id": f"call_{self._number}_{count}", "type": "function", "function": function}
        library = _standard_library()
        start = random.Random(path).randrange(len(library) - 4000)
        self._messages.append({"role": "assistant", "content": "", "tool_calls": [call]})
        self._messages.append({"role": "tool", "tool_call_id": call["id"], "content": library[start : start + 4000]})


def save_model(folder, template, source=TOKENIZER):
    """A model's folder, with this chat template and a real tokenizer."""
    for name in ("config.json", "tokenizer.json", "tokenizer_config.json"):
        shutil.copy(hf_hub_download(source, name), folder)
    shutil.copy(template, folder / "chat_template.jinja")
