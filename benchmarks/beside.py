"""This tree beside another git revision, in one run.

A shared machine's speed changes from second to second, and from core to core. So the two sides do the same work at once
on one core, where the scheduler alternates them every few milliseconds, and their CPU times are compared. A process is
also a little faster or slower for its whole life, by where its memory lies. So each round starts new ones, and the
rounds' spread gives the error.
"""

import asyncio
import compileall
import io
import json
import math
import os
import random
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import aiohttp
import uvloop

from benchmarks import gateway, tasks
from benchmarks.pages import ROOT
from benchmarks.parsers import COLUMNS, Worker
from benchmarks.report import markdown
from benchmarks.work import FORMATS, TOOLS, agent_tools, job_for, long_conversation, save_model
from tests.support.templates import trl_template

ROUNDS = 6
CELL = 0.1  # Seconds for which one cell of the parsers' table is sampled in a round.
# 1 MB would take most of the run, and the full benchmark shows whether a token costs the same there as at 16 KB.
PARSER_COLUMNS = {name: column for name, column in COLUMNS.items() if name != "1 MB"}
TEMPLATES = ("qwen3", "gemma4", "gptoss", "olmo3_instruct")
STREAMS = 8  # For each side.
PAUSE = 0.005  # Seconds between a stream's tokens.
# By the number of rounds, the standard errors that a 95% interval reaches to each side. It falls little after these.
STUDENTS_T = {2: 12.7, 3: 4.3, 4: 3.2, 5: 2.8, 6: 2.6, 7: 2.4, 8: 2.4}

_FUNCTION = TOOLS[0]["function"]
_MESSAGES = gateway.REQUEST["messages"]


class Ask(NamedTuple):
    path: str
    body: dict
    expected: bytes  # What a right reply holds.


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


class Pair(NamedTuple):
    """The same thing for this tree and for the other revision."""

    ours: object
    theirs: object

    def map(self, function):
        return Pair(function(self.ours), function(self.theirs))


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


@contextmanager
def _shared_core():
    """Processes that are started inside stay on the last core."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def _repeat(sample, seconds):
    """One sample or more, for about this long."""
    deadline = time.monotonic() + seconds
    pairs = [sample()]
    while time.monotonic() < deadline:
        pairs.append(sample())
    return pairs


def _in_any_order(sides):
    """The side that is woken first has the core to itself for a moment."""
    return random.sample(sides, k=2)


def _ask_both(workers, **request):
    for worker in _in_any_order(workers):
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
        with _shared_core():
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
        with _shared_core():
            gateways = envs.map(lambda env: stack.enter_context(gateway.serve(model, upstream, "vllm", env)))
        run = stack.enter_context(asyncio.Runner(loop_factory=uvloop.new_event_loop)).run
        client = _Client(upstream, gateways)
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


class _Client:
    def __init__(self, upstream, gateways):
        self._upstream = upstream
        self._gateways = gateways

    async def open(self):
        self._session = aiohttp.ClientSession()

    async def close(self):
        await self._session.close()

    async def script(self, pieces, pause):
        await self._session.post(f"{self._upstream}/script", json={"pieces": pieces, "pause": pause})

    async def post(self, server, ask, delay=0):
        await asyncio.sleep(delay)
        async with self._session.post(server.url + ask.path, json=ask.body) as response:
            reply = await response.read()
        if response.status != 200 or ask.expected not in reply:
            raise SystemExit(f"A reply from {ask.path} lacks {ask.expected!r}: {reply[-400:]!r}")
        return reply

    async def cpu_for(self, ask, copies=1):
        """Each side's CPU seconds for this many requests at once, whose tokens are spread evenly over one pause."""
        servers = _in_any_order(self._gateways) * copies
        before = self._gateways.map(gateway.cpu_seconds)
        step = PAUSE / (2 * STREAMS)
        await asyncio.gather(*(self.post(server, ask, step * number) for number, server in enumerate(servers)))
        after = self._gateways.map(gateway.cpu_seconds)
        return Pair(after.ours - before.ours, after.theirs - before.theirs)


def report(results, revision):
    cells = {(format, column): results[f"{format}, {column}"] for format in FORMATS for column in PARSER_COLUMNS}
    parsing = [["Format", *PARSER_COLUMNS], ["---", *["--:"] * len(PARSER_COLUMNS)]]
    for format in FORMATS:
        parsing.append([f"`{format}`", *(_ratio(cells[format, column]) for column in PARSER_COLUMNS)])
    parsing.append(["All", *(_ratio(*(cells[format, column] for format in FORMATS)) for column in PARSER_COLUMNS)])

    others = [["What", "This tree", revision, "Ratio"], ["---", "--:", "--:", "--:"]]
    others.append(["Parsing, all cells", "", "", _ratio(*cells.values())])
    for name, rounds in results.items():
        if name.partition(", ")[0] not in FORMATS:
            others.append([name, _duration(rounds, "ours"), _duration(rounds, "theirs"), _ratio(rounds)])
    legend = f"This tree's time over that of {revision}, so under 1 is faster. ± gives the 95% interval."
    return "\n\n".join([legend, markdown(parsing), markdown(others)])


def _ratio(*measurements):
    """The geometric mean of all their rounds, with the error that the rounds' spread gives."""
    logs = [
        statistics.fmean(math.log(each["ratio"]) for each in same_round)
        for same_round in zip(*measurements, strict=True)
    ]
    ratio = math.exp(statistics.fmean(logs))
    standard_error = statistics.stdev(logs) / math.sqrt(len(logs))
    return f"{ratio:.3f} ± {ratio * standard_error * STUDENTS_T.get(len(logs), 2.3):.3f}"


def _duration(rounds, side):
    seconds = statistics.median(each[side] for each in rounds)
    return f"{seconds * 1e6:.0f} µs" if seconds < 1e-3 else f"{seconds * 1e3:.1f} ms"
