"""The parsers side by side: one process each, taking turns on the same text, in CPU time."""

import json
import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from pathlib import Path

import toolwire
from benchmarks.pages import ROOT
from benchmarks.work import SIZES, TOOLS, job_for

PEERS = ("vLLM", "SGLang", "transformers")
ROUNDS = 5

# Each column: its kind of turn, its size, and whether the text is given whole.
COLUMNS = {
    "prose": ("prose", SIZES["16 KB"], False),
    "reasoning": ("reasoning", SIZES["16 KB"], False),
    "200 B call": ("small call", 0, False),
    **{name: ("code", size, False) for name, size in SIZES.items()},
    "HTML": ("HTML", SIZES["16 KB"], False),
    "objects": ("objects", SIZES["16 KB"], False),
    "whole": ("code", SIZES["128 KB"], True),
}
GROWING = ("code", "marker prefixes", "whitespace", "calls")


class Worker:
    def __init__(self, name, stack, env=os.environ):
        engines = Path(os.environ.get("TOOLWIRE_ENGINES_DIR", ROOT / ".cache/engines"))
        python = engines / name.lower() / "bin/python" if name in ("vLLM", "SGLang") else sys.executable
        quiet = {"VLLM_NO_USAGE_STATS": "1", "DO_NOT_TRACK": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
        command = [python, "-m", "benchmarks.worker", name]
        pipe = subprocess.PIPE
        process = subprocess.Popen(command, cwd=ROOT, env=env | quiet, stdin=pipe, stdout=pipe, text=True)
        self._process = stack.enter_context(process)

    def send(self, **request):
        print(json.dumps(request), file=self._process.stdin, flush=True)

    def receive(self):
        return json.loads(self._process.stdout.readline())

    def ask(self, **request):
        self.send(**request)
        return self.receive()


def _race(workers, job, whole):
    """Seconds a token, or for the whole text; or "wrong", "slow" or "none". Only a right result is timed."""
    results = {name: worker.ask(job=vars(job), whole=whole) for name, worker in workers.items()}
    times = {name: [] for name, fault in results.items() if not fault}
    for _ in range(ROUNDS):
        for name, taken in times.items():
            if sum(taken) * (1 if whole else len(job.ids)) < 1:  # A slow peer gets fewer rounds.
                taken.append(workers[name].ask(whole=whole))
    return results | {name: min(taken) for name, taken in times.items()}


def compare(formats, peers):
    """Results by format, column and contender."""
    table = {format: {} for format in formats}
    with ExitStack() as stack:
        workers = {name: Worker(name, stack) for name in ("floor", "toolwire", *peers)}
        for format, row in table.items():
            for column, (kind, size, whole) in COLUMNS.items():
                print(f"{format}, {column}", file=sys.stderr)
                earlier = [row[name] for name in SIZES if name in row] if column in SIZES else []
                out = {name: "slow" for cell in earlier for name, result in cell.items() if result == "slow"}
                running = {
                    name: each for name, each in workers.items() if name not in out and (name, whole) != ("floor", True)
                }
                row[column] = _race(running, job_for(format, kind, size), whole) | out
    return table


def growth(formats):
    """By kind of text, the worst of the formats: the cost a token at 1 MB over that at 16 KB."""
    ratios = dict.fromkeys(GROWING, 0)
    with ExitStack() as stack:
        workers = {size: Worker("toolwire", stack) for size in (SIZES["16 KB"], SIZES["1 MB"])}
        for kind in GROWING:
            for format in formats:
                print(f"{format}, growth on {kind}", file=sys.stderr)
                for size, worker in workers.items():
                    job = job_for(format, kind, size)
                    if fault := worker.ask(job=vars(job), whole=False, limit=60):
                        raise SystemExit(f"toolwire was {fault} on {kind} in {format}.")
                rounds = [[worker.ask(whole=False) for worker in workers.values()] for _ in range(3)]
                small, large = map(min, zip(*rounds, strict=True))
                ratios[kind] = max(ratios[kind], large / small)
    return ratios


def memory(formats):
    """By kind of text, the worst of the formats: peak memory over the text's. Nothing is timed, so all cores work."""
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        peaks = {kind: [pool.submit(_peak_memory, format, kind) for format in formats] for kind in GROWING}
        return {kind: max(peak.result() for peak in each) for kind, each in peaks.items()}


def _peak_memory(format, kind):
    job = job_for(format, kind, SIZES["1 MB"])
    encoded = [piece.encode() for piece in job.pieces]
    toolwire.parse(job.text[:2000], job.format, TOOLS)  # A format is compiled once, not for each stream.
    tracemalloc.start()
    parser = toolwire.Parser(job.format, TOOLS)
    for piece in encoded:
        parser.feed(piece.decode())  # A fresh string, as from an engine, so that keeping it is counted.
    parser.finish()
    assert parser.turn.tool_calls
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / sys.getsizeof(job.text)
