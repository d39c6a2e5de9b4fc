"""The gateway beside a bare proxy, in front of a scripted upstream on loopback."""

import asyncio
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import aiohttp
import psutil
import uvloop

from benchmarks.work import TOOLS, job_for, tokenizer_for
from tests.support.processes import free_port
from tests.support.templates import trl_template

REQUEST = {"model": "m", "stream": True, "tools": TOOLS, "messages": [{"role": "user", "content": "Save the notes."}]}
PAUSES = {64: 1 / 40, 512: 1 / 10}  # Seconds between tokens, by the number of streams: what one core can send.
ROUNDS = 3


class Server(NamedTuple):
    url: str
    process: psutil.Process


def server(*arguments, env=None, python=sys.executable):
    return program(python, "-m", *arguments, env=env)


@contextmanager
def program(*words, env=None):
    """Runs a server, where `{port}` is a free port."""
    port = free_port()
    command = [str(word).replace("{port}", str(port)) for word in words]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=env) as process:
        try:
            uvloop.run(_until_healthy(url := f"http://127.0.0.1:{port}"))
            yield Server(url, psutil.Process(process.pid))
        finally:
            process.terminate()


async def _until_healthy(url):
    deadline = time.monotonic() + 60
    async with aiohttp.ClientSession(raise_for_status=True) as session:
        while True:
            try:
                await (await session.get(f"{url}/health")).read()
                return
            except aiohttp.ClientError:
                if time.monotonic() > deadline:
                    raise
                await asyncio.sleep(0.1)


def serve(model, upstream, engine="openai", env=None, *, flags=(), python=sys.executable):
    arguments = (model, "--upstream", upstream, "--engine", engine, "--port", "{port}", *flags)
    return server("toolwire", "serve", *arguments, env=env, python=python)


def cpu_seconds(server):
    """Of all its threads and workers. psutil counts in steps of 10 ms, so this reads the clocks that Linux keeps."""
    processes = (server.process, *server.process.children())
    return sum(time.clock_gettime(~process.pid << 3 | 2) for process in processes)


def reply_pieces():
    """Some prose and then a call: about 250 tokens."""
    return job_for("hermes", "prose", 300).pieces + job_for("hermes", "code", 400).pieces


async def _load(upstream, url, pieces, pause, streams, requests_each=1, expected=b"[DONE]"):
    """The number of pieces that the upstream sent."""
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), raise_for_status=True) as session:

        async def client(number):
            await asyncio.sleep(pause * number / streams)
            for _ in range(requests_each):
                async with session.post(f"{url}/v1/chat/completions", json=REQUEST) as response:
                    if expected not in (body := await response.read()):
                        raise SystemExit(f"A stream ended wrongly: {body[-400:]!r}")

        await session.post(f"{upstream}/script", json={"pieces": pieces, "pause": pause})
        await asyncio.gather(*map(client, range(streams)))
        await asyncio.sleep(pause * 10)  # An upstream that was not cut off would still be sending.
        return await (await session.get(f"{upstream}/sent")).json()


def _run_on():
    invented = "\nenvironment\n{}\nassistant\nHere is what I found:\n• notes\nuser\nThanks, and the rest?" * 100
    tokenizer = tokenizer_for("olmo3")
    call = job_for("olmo3", "small call", 0).pieces
    return len(call), call + [tokenizer.decode([id]) for id in tokenizer.encode(invented).ids[:2000]]


def measure():
    results = {"cpu": {}}
    called = b'"finish_reason":"tool_calls"'
    with ExitStack() as stack:
        upstream, _ = stack.enter_context(server("benchmarks.servers", "upstream", "{port}"))
        proxy = stack.enter_context(server("benchmarks.servers", "proxy", "{port}", upstream))
        gateway = stack.enter_context(serve(trl_template("qwen3"), upstream))
        for streams, pause in PAUSES.items():
            pieces = reply_pieces()
            costs = {"proxy": [], "gateway": []}
            for _ in range(ROUNDS):
                for name, (url, process), expected in ("proxy", proxy, b"[DONE]"), ("gateway", gateway, called):
                    before = sum(process.cpu_times()[:2])
                    sent = uvloop.run(_load(upstream, url, pieces, pause, streams, expected=expected))
                    costs[name].append((sum(process.cpu_times()[:2]) - before) / sent)
                    results["tokens a stream"] = len(pieces)
            results["cpu"][streams] = {name: sorted(each)[ROUNDS // 2] for name, each in costs.items()}

        results["memory"] = []
        for requests in (1000, 10_000):
            uvloop.run(
                _load(upstream, gateway.url, job_for("hermes", "small call", 0).pieces, 0, 20, requests // 20, called)
            )
            results["memory"].append(gateway.process.memory_info().rss)

        olmo, _ = stack.enter_context(serve(trl_template("olmo3_instruct"), upstream))
        in_call, pieces = _run_on()
        results["run-on"] = {
            "call": in_call,
            "proxy": uvloop.run(_load(upstream, proxy.url, pieces, 0.005, 1)),
            "gateway": uvloop.run(_load(upstream, olmo, pieces, 0.005, 1, expected=called)),
        }
    return results
