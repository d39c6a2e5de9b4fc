"""This tree beside another git revision, in one run. `pairs` has the method."""

import asyncio
import compileall
import io
import json
import os
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import uvloop

from benchmarks import gateway, tasks
from benchmarks.pages import ROOT
from benchmarks.pairs import PAUSE, STREAMS, Ask, Pair, PairClient, duration_text, in_any_order, ratio_text, shared_core
from benchmarks.parsers import COLUMNS, Worker
from benchmarks.report import markdown
from benchmarks.work import FORMATS, TOOLS, agent_tools, job_for, long_conversation, save_model
from tests.support.templates import trl_template

ROUNDS = 6
CELL = 0.1  # Seconds for which one cell of the parsers' table is sampled in a round.
# 1 MB would take most of the run, and the full benchmark shows whether a token costs the same there as at 16 KB.
PARSER_COLUMNS = {name: column for name, column in COLUMNS.items() if name != "1 MB"}
TEMPLATES = ("qwen3", "gemma4", "gptoss", "olmo3_instruct")

_FUNCTION = TOOLS[0]["function"]
_MESSAGES = gateway.REQUEST["messages"]


APIS = {
    "Chat Completions": Ask("/v1/chat/completions", gateway.REQUEST, b'"finish_reason":"tool_calls"'),
    "Responses": Ask(
        "/v1/responses",
        {"model": "m", "stream": True, "input": _MESSAGES, "tools": [{"type": "function", **_FUNCTION}]},
        b"response.function_call_arguments.done",
    ),
    "Messages": Ask(
        "/v1/messages",
        {
            "model": "m",
            "stream": True,
            "max_tokens": 1000,
            "messages": _MESSAGES,
            "tools": [{"name": _FUNCTION["name"], "input_schema": _FUNCTION["parameters"]}],
        },
        b'"stop_reason":"tool_use"',
    ),
}


def measure(revision, rounds):
    """By what was measured, each round's seconds for the two sides and their ratio."""
    if sys.platform != "linux":
        raise SystemExit("--beside needs Linux, to keep both sides on one core.")
    results = defaultdict(list)
    jobs = {
        f"{format}, {name}": (job_for(format, kind, size), whole)
        for format in FORMATS
        for name, (kind, size, whole) in PARSER_COLUMNS.items()
    }
    with tempfile.TemporaryDirectory() as scratch:
        sources = _copy_sources(revision, Path(scratch))
        model = Path(scratch, "model")
        model.mkdir()
        save_model(model, trl_template("qwen3"))
        for number in range(1, rounds + 1):
            print(f"Round {number} of {rounds}", file=sys.stderr)
            envs = sources.map(partial(_environment, seed=number))
            for name, samples in (*_in_workers(envs, jobs), *_in_gateways(envs, model)):
                results[name].append(_medians(samples))
    return results


def _copy_sources(revision, scratch):
    """Both are copied and compiled, so that neither gains from where it lies, and an edit cannot reach a run."""
    archive = subprocess.run(["git", "archive", "--end-of-options", revision, "src"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        raise SystemExit(f"Cannot read the revision {revision}: {archive.stderr.decode().strip()}")
    sources = Pair(scratch / "a/src", scratch / "b/src")
    shutil.copytree(ROOT / "src", sources.ours, ignore=shutil.ignore_patterns("__pycache__"))
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(sources.theirs.parent, filter="data")
    compileall.compile_dir(scratch, quiet=1)
    return sources


def _environment(source, seed):
    return os.environ | {"PYTHONPATH": str(source), "PYTHONHASHSEED": str(seed)}


def _repeat(sample, seconds):
    """One sample or more, for about this long."""
    deadline = time.monotonic() + seconds
    pairs = [sample()]
    while time.monotonic() < deadline:
        pairs.append(sample())
    return pairs


def _ask_both(workers, **request):
    for worker in in_any_order(workers):
        worker.send(**request)
    return workers.map(Worker.receive)


def _medians(pairs):
    return {
        "ours": statistics.median(pair.ours for pair in pairs),
        "theirs": statistics.median(pair.theirs for pair in pairs),
        "ratio": statistics.median(pair.ours / pair.theirs for pair in pairs),
    }


def _in_workers(envs, jobs):
    with ExitStack() as stack:
        with shared_core():
            workers = envs.map(lambda env: Worker("toolwire", stack, env))
        for name, (job, whole) in jobs.items():
            yield name, _parser_cell(workers, job, whole)
        for syntax in tasks.SYNTAXES:
            by_format = [_task(workers, "build_grammar", format, syntax) for format in FORMATS]
            yield f"A `{syntax}` grammar for 50 tools", [pair for pairs in by_format for pair in pairs]
        by_template = [_task(workers, "load_template", str(trl_template(name))) for name in TEMPLATES]
        yield "Loading a template and choosing its format", [pair for pairs in by_template for pair in pairs]
        for kind, label in tasks.STARTS.items():
            yield f"`{label}`", _task(workers, "start", kind, seconds=1)


def _parser_cell(workers, job, whole):
    faults = _ask_both(workers, job=vars(job), whole=whole)
    if any(faults):
        raise SystemExit(f"A parser gave no right result in {job.format}: {faults}")
    return _repeat(partial(_ask_both, workers, whole=whole), CELL)


def _task(workers, name, *arguments, seconds=CELL):
    return _repeat(partial(_ask_both, workers, task=name, arguments=arguments), seconds)


def _in_gateways(envs, model):
    with ExitStack() as stack:
        upstream, _ = stack.enter_context(gateway.server("benchmarks.servers", "upstream", "{port}"))
        with shared_core():
            gateways = envs.map(lambda env: stack.enter_context(gateway.serve(model, upstream, "vllm", env)))
        run = stack.enter_context(asyncio.Runner(loop_factory=uvloop.new_event_loop)).run
        client = PairClient(upstream, gateways)
        run(client.open())
        stack.callback(lambda: run(client.close()))

        pieces = gateway.reply_pieces()
        for name, api in APIS.items():
            run(client.script(pieces, pause=0))
            run(client.cpu_for(api))  # The first request loads and compiles things.
            run(client.script(pieces, PAUSE))
            cpu = run(client.cpu_for(api, STREAMS))
            yield f"Gateway CPU a token, {name}", [cpu.map(lambda seconds: seconds / STREAMS / len(pieces))]

        run(client.script(job_for("hermes", "small call", 0).pieces, pause=0))
        yield "Gateway CPU for a short request", _repeat(lambda: run(client.cpu_for(APIS["Chat Completions"])), 1)

        # Both sides must count the same tokens, or they would not be doing the same work.
        counting = Ask("/v1/messages/count_tokens", _long_request(), b"input_tokens")
        tokens = json.loads(run(client.post(gateways.theirs, counting)))["input_tokens"]
        counting = counting._replace(expected=b'"input_tokens":%d' % tokens)
        run(client.post(gateways.ours, counting))
        yield "Rendering and encoding a 200 KB prompt", _repeat(lambda: run(client.cpu_for(counting)), 3)


def _long_request():
    """The long conversation in the Messages API, which alone has a route that prepares a prompt and stops there."""
    question, *rest = long_conversation()
    messages = [question]
    for asked, answered in zip(rest[::2], rest[1::2], strict=True):
        (call,) = asked["tool_calls"]
        function = call["function"]
        use = {
            "type": "tool_use",
            "id": call["id"],
            "name": function["name"],
            "input": json.loads(function["arguments"]),
        }
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": answered["content"]}
        messages += [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]
    functions = [tool["function"] for tool in agent_tools()]
    tools = [
        {"name": each["name"], "description": each["description"], "input_schema": each["parameters"]}
        for each in functions
    ]
    return {"model": "m", "messages": messages, "tools": tools}


def report(results, revision):
    cells = {(format, column): results[f"{format}, {column}"] for format in FORMATS for column in PARSER_COLUMNS}
    parsing = [["Format", *PARSER_COLUMNS], ["---", *["--:"] * len(PARSER_COLUMNS)]]
    for format in FORMATS:
        parsing.append([f"`{format}`", *(ratio_text(cells[format, column]) for column in PARSER_COLUMNS)])
    parsing.append(["All", *(ratio_text(*(cells[format, column] for format in FORMATS)) for column in PARSER_COLUMNS)])

    others = [["What", "This tree", revision, "Ratio"], ["---", "--:", "--:", "--:"]]
    others.append(["Parsing, all cells", "", "", ratio_text(*cells.values())])
    for name, rounds in results.items():
        if name.partition(", ")[0] not in FORMATS:
            others.append([name, duration_text(rounds, "ours"), duration_text(rounds, "theirs"), ratio_text(rounds)])
    legend = f"This tree's time over that of {revision}, so under 1 is faster. ± gives the 95% interval."
    return "\n\n".join([legend, markdown(parsing), markdown(others)])
