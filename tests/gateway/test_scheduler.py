"""Long requests give way to short ones, and end when their client leaves. Events order these tests, never a clock."""

import asyncio
import threading
import time

import pytest

from tests.support.gateway import PATHS, eventually, gateway_for, question
from tests.support.templates import trl_template
from toolwire.gateway import handler
from toolwire.gateway.scheduler import SHORT, Scheduler
from toolwire.model.template.jinja import budget
from toolwire.model.template.pacing import checkpoint

# It runs until it is ended, for a conversation that asks for that.
ENDLESS = """{% if messages[-1].content == "endless" %}
{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}{% endif %}"""


class Renders:
    """How each call of `prepare` ended."""

    def __init__(self, monkeypatch):
        self.begun = []
        self.ended = []
        prepare = handler.prepare

        def watched(request, *arguments, **options):
            self.begun.append(request.messages[-1].text())
            try:
                return prepare(request, *arguments, **options)
            finally:
                self.ended.append(request.messages[-1].text())

        monkeypatch.setattr(handler, "prepare", watched)


@pytest.fixture
def slow_gateway(tmp_path, monkeypatch):
    template = tmp_path / "slow.jinja"
    template.write_text(ENDLESS + trl_template("qwen3").read_text())
    with gateway_for(template) as gateway:
        monkeypatch.setattr(budget, "BASE_SECONDS", 3600)
        gateway.upstream.say("Fine.")
        yield gateway


def test_a_short_request_passes_many_long_ones_which_end_with_their_clients(slow_gateway, monkeypatch):
    renders = Renders(monkeypatch)
    clients = [slow_gateway.open("POST", PATHS["chat"], question("chat", "endless")) for _ in range(12)]
    eventually(lambda: len(renders.begun) == len(clients))
    assert slow_gateway.ask("chat", "short").content == "Fine."
    assert renders.ended == ["short"]
    for client in clients:
        client.close()
    eventually(lambda: len(renders.ended) == 1 + len(clients))
    assert len(slow_gateway.upstream.exchanges) == 1


def work_for(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        checkpoint()


def test_a_job_that_has_cost_much_waits_for_a_cheaper_one():
    is_costly = threading.Event()
    finished = []

    def costly():
        work_for(17 * SHORT)
        is_costly.set()
        while not finished:
            checkpoint()
            rounds.append(None)

    def cheap():
        work_for(3 * SHORT)
        before = len(rounds)
        time.sleep(0.05)  # The other would now have the processor to itself.
        finished.append(len(rounds) - before)

    async def run():
        scheduler = Scheduler()
        first = asyncio.create_task(scheduler.run(costly))
        await asyncio.to_thread(is_costly.wait)
        await asyncio.gather(first, scheduler.run(cheap))
        scheduler.close()

    rounds = []
    asyncio.run(run())
    assert finished[0] <= 1
