"""What the request log and the inspector cost, each beside a gateway that has it off. `pairs` has the method."""

import asyncio
import json
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

import msgspec
import uvloop

from benchmarks import gateway
from benchmarks.pairs import PAUSE, STREAMS, Ask, Pair, PairClient, ratio_text, shared_core
from benchmarks.report import markdown
from benchmarks.work import Conversation, job_for, save_model
from tests.support.templates import trl_template

ROUNDS = 5
SHORT_REQUESTS = 400
TURNS = 100
# The flags of the two sides.
COMPARISONS = {
    "The log, over `--request-log off`": Pair((), ("--request-log", "off")),
    "`--inspect` with its page open, over the default": Pair(("--inspect",), ()),
}
_SHORT = Ask("/v1/chat/completions", gateway.REQUEST, b'"finish_reason":"tool_calls"')


def measure():
    """By comparison and then by work, each round's seconds for the two sides and their ratio."""
    results = {name: defaultdict(list) for name in COMPARISONS}
    with tempfile.TemporaryDirectory() as model:
        save_model(Path(model), trl_template("qwen3_instruct_2507"))
        for _ in range(ROUNDS):
            for name, flags in COMPARISONS.items():
                for work, (ours, theirs) in _round(model, flags).items():
                    results[name][work].append({"ours": ours, "theirs": theirs, "ratio": ours / theirs})
    return results


def _round(model, flags):
    with ExitStack() as stack:
        upstream, _ = stack.enter_context(gateway.server("benchmarks.servers", "upstream", "{port}"))
        with shared_core():
            gateways = flags.map(lambda each: stack.enter_context(gateway.serve(model, upstream, "vllm", flags=each)))
        return uvloop.run(_work(PairClient(upstream, gateways), gateways, has_page="--inspect" in flags.ours))


async def _work(client, gateways, *, has_page):
    async def cpu_for(asks, copies=1):
        """All that is spent from the first to the last, so the log's thread and the page's questions count."""
        before = gateways.map(gateway.cpu_seconds)
        for ask in asks:
            await client.cpu_for(ask, copies)
        after = gateways.map(gateway.cpu_seconds)
        return Pair(after.ours - before.ours, after.theirs - before.theirs)

    await client.open()
    page = asyncio.create_task(_watch(client, gateways.ours)) if has_page else None
    await client.script(job_for("hermes", "small call", 0).pieces, pause=0)
    await cpu_for([_SHORT] * 20)  # The first requests load and compile things.
    results = {"A short request": await cpu_for([_SHORT] * SHORT_REQUESTS)}

    turns = (msgspec.json.encode(request | {"stream": True}) for request in Conversation(0).requests(TURNS))
    results[f"A conversation of {TURNS} turns"] = await cpu_for(_SHORT._replace(body=turn) for turn in turns)

    await client.script(gateway.reply_pieces(), PAUSE)
    results["A streamed token"] = await cpu_for([_SHORT] * 2, STREAMS)
    if page:
        if page.done():
            page.result()
        page.cancel()
    await client.close()
    return results


async def _watch(client, server):
    """As the page does."""
    since = 0
    while True:
        since = json.loads(await client.get(server, f"/inspect/data/requests?since={since}"))["now"]
        await asyncio.sleep(1)


def report(results):
    works = list(next(iter(results.values())))
    rows = [["The gateway's CPU time", *works], ["---", *["--:"] * len(works)]]
    return markdown(rows + [[name, *map(ratio_text, by_work.values())] for name, by_work in results.items()])


if __name__ == "__main__":
    print(report(measure()))
