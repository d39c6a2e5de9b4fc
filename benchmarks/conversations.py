"""Long conversations through the gateway of a plain install, beside vLLM's Rust front end.

An agent sends its whole history on every turn. The servers take turns at the same conversations, and a figure is all
the CPU time of a server's processes.
"""

import asyncio
import os
import re
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import aiohttp
import msgspec
import uvloop
from tokenizers import AddedToken, Tokenizer

from benchmarks import gateway
from benchmarks.pages import ROOT
from benchmarks.work import Conversation, job_for, save_model
from tests.support.templates import trl_template

TOKENIZER = "HuggingFaceTB/SmolLM3-3B"
TURNS = 100
INTERLEAVED = 32
WORKERS = 4
ROUNDS = 9
# Each looks through the history for every call. trl has no copy of DeepSeek V3.2's or Command R7B's: see --template.
SCANNING_TEMPLATES = ("gemma4", "gptoss")
CALLS = (40, 400)
MANY_CONVERSATIONS = (5_000, 10_000)
SMALL_CACHE = 32  # MiB. The first of those numbers fills it.

PLAIN_PYTHON = ROOT / ".cache/plain/bin/python"
VLLM = Path(os.environ.get("TOOLWIRE_ENGINES_DIR", ROOT / ".cache/engines"), "vllm")
_CONTROL_TOKEN = re.compile(r'<[|｜][\w▁"]+[|｜]?>|<\w+\|>')


class Route(NamedTuple):
    server: gateway.Server
    path: str
    connection: str = "keep-alive"


class _Client:
    def __init__(self, stack):
        self._run = stack.enter_context(asyncio.Runner(loop_factory=uvloop.new_event_loop)).run
        self._session = self._run(self._open())
        stack.callback(lambda: self._run(self._session.close()))

    async def _open(self):
        return aiohttp.ClientSession()

    def post(self, url, data, connection="keep-alive"):
        return self._run(self._post(url, data, {"content-type": "application/json", "connection": connection}))

    async def _post(self, url, data, headers):
        async with self._session.post(url, data=data, headers=headers) as response:
            reply = await response.read()
        if response.status != 200:
            raise SystemExit(f"{url} answered {response.status}: {reply[:400]!r}")
        return reply

    def cpu_for(self, routes: dict[str, Route], requests: Iterable[dict]):
        """By the route's name, the seconds that its server spends on these."""
        requests = list(requests)
        seconds = {}
        for name, (server, path, connection) in routes.items():
            before = gateway.cpu_seconds(server)
            for request in requests:
                self.post(server.url + path, msgspec.json.encode(request), connection)
            seconds[name] = gateway.cpu_seconds(server) - before
        return seconds


class _Bench:
    def __init__(self, stack):
        self._stack = stack
        self._numbers = iter(range(10**6))
        self.client = _Client(stack)
        self.upstream = stack.enter_context(gateway.server("benchmarks.servers", "upstream", "{port}")).url
        script = {"pieces": ["".join(job_for("hermes", "small call", 0).pieces)], "pause": 0}
        self.client.post(f"{self.upstream}/script", msgspec.json.encode(script))

    def conversation(self):
        """One that no server has seen."""
        return Conversation(next(self._numbers))

    def model(self, template):
        folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory()))
        save_model(folder, template, TOKENIZER)
        _add_control_tokens(folder, template)
        return folder

    def gateway(self, model, *flags):
        serving = gateway.serve(model, self.upstream, "vllm", flags=flags, python=PLAIN_PYTHON)
        return Route(self._stack.enter_context(serving), "/v1/chat/completions")

    def rust_front_end(self, model):
        program = next(VLLM.glob("lib/*/site-packages/vllm/vllm-rs"))
        flags = ("--served-model-name", "m", "--tool-call-parser", "hermes", "--reasoning-parser", "none")
        env = os.environ | {"VLLM_NO_USAGE_STATS": "1", "DO_NOT_TRACK": "1"}
        serving = gateway.program(program, "render", model, "--host", "127.0.0.1", "--port", "{port}", *flags, env=env)
        return Route(self._stack.enter_context(serving), "/v1/chat/completions/render")

    def same_ids(self, ours, theirs):
        """The number of tokens in a last turn. Both must make the same, or they would not be doing the same work."""
        data = msgspec.json.encode(self.conversation().request(TURNS))
        self.client.post(ours.server.url + ours.path, data)
        sent = msgspec.json.decode(self.client.post(f"{self.upstream}/last", b""))["prompt"]
        if sent != msgspec.json.decode(self.client.post(theirs.server.url + theirs.path, data))["token_ids"]:
            raise SystemExit("The gateway's ids differ from those of vLLM's front end.")
        return len(sent)


def _add_control_tokens(folder, template):
    """A family's own tokenizer has them, and ids are kept by the stretch between two."""
    path = str(folder / "tokenizer.json")
    tokenizer = Tokenizer.from_file(path)
    tokens = sorted(set(_CONTROL_TOKEN.findall(template.read_text("utf-8"))))
    tokenizer.add_tokens([AddedToken(token, normalized=False) for token in tokens if not tokenizer.token_to_id(token)])
    tokenizer.save(path)


def measure(more_templates=()):
    results = {}
    with ExitStack() as stack:
        results |= _beside_the_peer(_Bench(stack))
    results["growth"] = {}
    for template in (*map(trl_template, SCANNING_TEMPLATES), *more_templates):
        with ExitStack() as stack:
            results["growth"][template.stem] = _growth(_Bench(stack), template)
    with ExitStack() as stack:
        results["memory"] = _memory(_Bench(stack))
    return results


def _beside_the_peer(bench):
    model = bench.model(trl_template("qwen3_instruct_2507"))
    pair = {"toolwire": bench.gateway(model), "vLLM": bench.rust_front_end(model)}
    # With a new connection for each request, a conversation goes from worker to worker.
    routes = pair | {"workers": bench.gateway(model, "--workers", WORKERS)._replace(connection="close")}
    time.sleep(5 * WORKERS)  # The first worker that is ready answers for all.
    tokens = bench.same_ids(*pair.values())
    cpu_for = bench.client.cpu_for
    cpu_for(routes, bench.conversation().requests(TURNS))  # The first requests load and compile things.

    whole = [cpu_for(routes, bench.conversation().requests(TURNS)) for _ in range(ROUNDS)]
    cold = [cpu_for(pair, [bench.conversation().request(TURNS)]) for _ in range(2 * ROUNDS)]
    side_by_side = zip(*(bench.conversation().requests(TURNS) for _ in range(INTERLEAVED)), strict=True)
    interleaved = [cpu_for(pair, requests) for requests in side_by_side]
    return {
        "tokens": tokens,
        "whole": _medians(whole),
        "cold": _medians(cold),
        "interleaved": {name: sum(turn[name] for turn in interleaved) / INTERLEAVED for name in pair},
    }


def _growth(bench, template):
    """By the number of calls, the seconds for one more turn of a conversation whose last turn the gateway has seen."""
    route = {"toolwire": bench.gateway(bench.model(template))}
    conversations = {calls: bench.conversation() for calls in CALLS}
    turns = defaultdict(list)
    for offset in range(-ROUNDS - 1, ROUNDS):
        for calls, conversation in conversations.items():
            turns[calls].append(bench.client.cpu_for(route, [conversation.request(calls + offset)])["toolwire"])
    return {calls: statistics.median(seconds[1:]) for calls, seconds in turns.items()}


def _memory(bench):
    """The gateway's size in bytes after each of `MANY_CONVERSATIONS`, each of two turns."""
    route = bench.gateway(bench.model(trl_template("qwen3_instruct_2507")), "--cache-size", SMALL_CACHE)
    sizes = []
    for done, total in zip((0, *MANY_CONVERSATIONS), MANY_CONVERSATIONS, strict=False):
        requests = (request for _ in range(done, total) for request in bench.conversation().requests(2))
        bench.client.cpu_for({"toolwire": route}, requests)
        sizes.append(route.server.process.memory_info().rss)
    return sizes


def _medians(rounds):
    return {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}
