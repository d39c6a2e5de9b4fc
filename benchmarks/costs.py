"""What is paid once a process or once a request: importing, starting, rendering, building a grammar."""

import compileall
import json
import shutil
import subprocess
import sys
import tempfile
from itertools import count
from pathlib import Path
from time import perf_counter, process_time

from huggingface_hub import hf_hub_download
from jinja2.sandbox import ImmutableSandboxedEnvironment

import toolwire
from benchmarks.work import FORMATS, source_code
from tests.support.models import prompt_of
from tests.support.templates import trl_template
from toolwire.model.model import Model

ROUNDS = 9


def _timed(action, clock=process_time):
    start = clock()
    action()
    return clock() - start


def _python(*arguments):
    command = [sys.executable, *arguments]
    return subprocess.run(command, input="Hello", capture_output=True, text=True, check=True).stdout


def starting():
    """Seconds on the wall clock. The command's include Python's own start."""
    compileall.compile_dir(Path(toolwire.__file__).parent, quiet=1)  # As pip does when it installs.
    importing = "from time import perf_counter as now; start = now(); {}; print(now() - start)"
    command = ("-m", "toolwire", "parse", "--format", "hermes")
    return {
        "import": min(float(_python("-c", importing.format("import toolwire"))) for _ in range(ROUNDS)),
        "parser": min(float(_python("-c", importing.format("from toolwire import Parser"))) for _ in range(ROUNDS)),
        "command": min(_timed(lambda: _python(*command), perf_counter) for _ in range(ROUNDS)),
    }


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


def grammars():
    """By syntax, the seconds that the slowest format takes for 50 tools that the cache has not seen."""
    tags = count()

    def build(format, syntax):
        tools = agent_tools(next(tags))
        return _timed(lambda: toolwire.build_grammar(format, tools, syntax=syntax))

    return {
        syntax: max(min(build(format, syntax) for _ in range(ROUNDS)) for format in FORMATS)
        for syntax in ("lark", "xgrammar", "gbnf")
    }


def rendering():
    """Seconds for a 200 KB conversation with 50 tools, from messages to token ids."""
    messages, tools = [{"role": "user", "content": "Tidy the project."}], agent_tools()
    for number in range(50):
        call = {"name": "tool_0_0", "arguments": json.dumps({"path": f"src/{number}.py"})}
        messages.append(
            {
                "role": "assistant",
                "content": "",
                "tool_calls": [{"id": f"c{number}", "type": "function", "function": call}],
            }
        )
        messages.append({"role": "tool", "tool_call_id": f"c{number}", "content": source_code(4000)})
    with tempfile.TemporaryDirectory() as folder:
        for name in ("tokenizer.json", "tokenizer_config.json"):
            shutil.copy(hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", name), folder)
        source = trl_template("qwen3").read_text("utf-8")
        Path(folder, "chat_template.jinja").write_text(source, "utf-8")
        model = Model.load(folder)
        tokenizer = model.tokenizer
    environment = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
    environment.filters["tojson"] = lambda value: json.dumps(value, ensure_ascii=False)
    template = environment.from_string(source)

    def bare():
        text = template.render(messages=messages, tools=tools, add_generation_prompt=True)
        return tokenizer.encode(text)

    def ours():
        return tokenizer.encode_prompt(prompt_of(model, messages, tools))

    if bare() != ours():
        raise SystemExit("toolwire's prompt differs from the bare one.")
    rounds = [(_timed(bare), _timed(ours)) for _ in range(ROUNDS)]
    return dict(zip(("bare", "toolwire"), map(min, zip(*rounds, strict=True)), strict=True))
