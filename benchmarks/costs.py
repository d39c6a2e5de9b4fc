"""What is paid once a process, a model or a request: starting, loading, rendering, building a grammar."""

import compileall
import json
import statistics
import tempfile
from pathlib import Path

from jinja2.sandbox import ImmutableSandboxedEnvironment

import toolwire
from benchmarks import tasks
from benchmarks.work import FORMATS, agent_tools, long_conversation, save_model
from tests.support.models import prompt_of
from tests.support.templates import trl_template, trl_templates
from toolwire.model.prompt.builder import CONVERSATIONS

ROUNDS = 9


def starting():
    compileall.compile_dir(Path(toolwire.__file__).parent, quiet=1)  # As pip does when it installs.
    return {kind: min(tasks.start(kind) for _ in range(ROUNDS)) for kind in tasks.STARTS}


def loading():
    """Seconds for one of trl's templates. Each is loaded once, as a server does it."""
    seconds = [tasks.load_template(path) for path in trl_templates()]
    return {"median": statistics.median(seconds), "most": max(seconds), "templates": len(seconds)}


def grammars():
    """By syntax, the seconds that the slowest format takes to be built."""
    return {
        syntax: max(min(tasks.build_grammar(format, syntax) for _ in range(ROUNDS)) for format in FORMATS)
        for syntax in tasks.SYNTAXES
    }


def rendering():
    """Seconds for a 200 KB conversation with 50 tools, from messages to token ids, seen for the first time."""
    messages = long_conversation()
    tools = agent_tools()
    with tempfile.TemporaryDirectory() as folder:
        save_model(Path(folder), trl_template("qwen3"))
        model = toolwire.Model.load(folder)
        tokenizer = model.tokenizer
    environment = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
    environment.filters["tojson"] = lambda value: json.dumps(value, ensure_ascii=False)
    template = environment.from_string(trl_template("qwen3").read_text("utf-8"))

    def bare():
        return tokenizer.encode(template.render(messages=messages, tools=tools, add_generation_prompt=True))

    def ours():
        return prompt_of(model, messages, tools, with_ids=True).ids

    if bare() != list(ours()):
        raise SystemExit("toolwire's prompt differs from the bare one.")
    capacity = CONVERSATIONS.capacity
    CONVERSATIONS.resize(0)
    rounds = [{"bare": tasks.timed(bare), "toolwire": tasks.timed(ours)} for _ in range(ROUNDS)]
    CONVERSATIONS.resize(capacity)  # The rollouts run in this process too.
    return {name: min(each[name] for each in rounds) for name in ("bare", "toolwire")}
