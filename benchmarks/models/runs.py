"""Which model is asked what, and the asking. Each reply is saved as it comes, so that a run can be resumed."""

import hashlib
import json
import os
import subprocess
import sys
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from benchmarks.models import agent, berkeley, terse
from benchmarks.models.cases import Case
from benchmarks.models.client import Reply, ask
from tests.support.llama import GRANITE, gguf_file, llama_server_on, smollm2
from tests.support.processes import toolwire_serve

ALONE = "alone"
BEHIND = "behind"
MAX_TOKENS = 256
SLOTS = 4  # A processor generates for four requests in little more than the time of two.
SERVER_FLAGS = ("--flash-attn", "on", "--threads", os.cpu_count())


@dataclass(frozen=True)
class Sample:
    case: Case
    number: int

    def request(self) -> dict[str, Any]:
        """Like the agents, it names no temperature. Both sides get the same seed."""
        return {
            "model": "any",
            "messages": self.case.messages,
            "tools": [{"type": "function", "function": tool} for tool in self.case.tools],
            "max_tokens": MAX_TOKENS,
            "seed": zlib.crc32(f"{self.case.id} {self.number}".encode()) >> 1,
            "stream": True,
            "stream_options": {"include_usage": True},
        }

    @property
    def key(self) -> str:
        """A case that was changed is asked again."""
        return hashlib.sha256(json.dumps(self.request()).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Suite:
    name: str
    cases: list[Case]
    repeats: int = 1
    at_once: int = SLOTS

    @property
    def samples(self) -> list[Sample]:
        return [Sample(case, number) for number in range(self.repeats) for case in self.cases]


@dataclass(frozen=True)
class Subject:
    name: str
    hub_id: str
    quantization: str
    context: int
    suites: list[Suite]
    max_tokens_alone: int = MAX_TOKENS

    def fields_for(self, side: str) -> dict[str, Any]:
        """What this side's requests have beyond a sample's own fields."""
        return {"max_tokens": self.max_tokens_alone} if side == ALONE else {"toolwire": {"raw": True}}


def subjects(folder: Path) -> list[Subject]:
    public = Suite("Berkeley", berkeley.cases(berkeley.fetch(folder)))
    short = Suite("Terse", terse.cases(), repeats=3)
    # Each slot would read the long prompt for itself.
    long = Suite("Agent", agent.cases(), repeats=3, at_once=1)
    return [
        Subject("granite-4.0-350m", GRANITE, "Q8_0", 4096, [public, short, long]),
        # Its template has no place for tools, so llama-server drops them, and the rest of its prose would tell nothing.
        Subject("SmolLM2-1.7B", smollm2("1.7B"), "Q4_0", 2048, [public], max_tokens_alone=32),
    ]


class Saved:
    """One model's replies on one side, in a file of JSON lines."""

    def __init__(self, folder: Path, subject: Subject, side: str) -> None:
        self.path = folder / f"{subject.name}.{side}.jsonl"
        lines = self.path.read_text("utf-8").splitlines() if self.path.exists() else []
        self.replies = {row["key"]: Reply(**row["reply"]) for row in map(json.loads, lines)}

    def add(self, sample: Sample, reply: Reply) -> None:
        self.replies[sample.key] = reply
        with self.path.open("a", encoding="utf-8") as file:
            print(json.dumps({"key": sample.key, "case": sample.case.id, "reply": asdict(reply)}), file=file)

    def missing(self, suite: Suite) -> list[Sample]:
        return [sample for sample in suite.samples if sample.key not in self.replies]


def run(subject: Subject, side: str, folder: Path) -> dict[str, Reply]:
    """The replies, by their samples' keys."""
    saved = Saved(folder, subject, side)
    if not any(saved.missing(suite) for suite in subject.suites):
        return saved.replies
    weights = _weights(subject, folder)
    with (
        llama_server_on(weights, *SERVER_FLAGS, context=subject.context, slots=SLOTS) as upstream,
        endpoint(subject, side, upstream) as url,
    ):
        for suite in subject.suites:
            ask_all(url, suite, subject.fields_for(side), saved)
    return saved.replies


@contextmanager
def endpoint(subject: Subject, side: str, upstream: str) -> Iterator[str]:
    if side == ALONE:
        yield upstream
    else:
        with toolwire_serve(subject.hub_id, "--upstream", upstream) as url:
            yield url


def ask_all(url: str, suite: Suite, fields: dict[str, Any], saved: Saved) -> None:
    pool = ThreadPoolExecutor(suite.at_once)
    try:
        asked = {pool.submit(ask, url, sample.request() | fields): sample for sample in saved.missing(suite)}
        for count, future in enumerate(as_completed(asked), 1):
            saved.add(asked[future], future.result())
            print(f"{saved.path.stem}, {suite.name}: {count} of {len(asked)}", file=sys.stderr)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # An interrupted run must not wait for the whole queue.


def _weights(subject: Subject, folder: Path) -> Path:
    source = gguf_file(subject.hub_id)
    if subject.quantization == "Q8_0":
        return source
    path = folder / f"{subject.name}-{subject.quantization}.gguf"
    if not path.exists():
        unfinished = path.with_suffix(".part")
        command = ["llama-quantize", "--allow-requantize", source, unfinished, subject.quantization]
        subprocess.run(command, check=True, capture_output=True)
        unfinished.replace(path)
    return path
