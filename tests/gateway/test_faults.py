"""Two hundred streams at once, and something goes wrong. None gets another's text or a false success."""

import asyncio
import gc
import logging
import re
import time
from copy import copy

import aiohttp
import pytest

from tests.support.gateway import APIS, PATHS, Answer, eventually, gateway_for, question
from tests.support.upstream import Reply
from toolwire.engines.remote import engine, stream
from toolwire.gateway.apis import writing
from toolwire.gateway.responder import Responder
from toolwire.generation.prepare import PreparedRequest

STREAMS = 200
WORDS = 10
BROKEN = [
    b"data: {not json\n\n",
    b'data: {"choices": 7}\n\n',
    b'data: {"error": {"message": "out of memory"}}\n\n',
    b"data: \xff\xfe\n\n",
    b"data: [DONE]\n\n",
    b'data: {"choices": [{"text": "\\ud800"}]}\n\n',
]


def words(number):
    return [f"w{number}." for _ in range(WORDS)]


def scripted(fault):
    """Even streams go well, and odd ones get `fault`."""

    def script(body):
        number = int(re.search(r"stream (\d+)", body["prompt"])[1])
        return fault(number) if number % 2 else Reply(words(number), delay=0.002)

    return script


async def ask_all(gateway, *, leave=False, meanwhile=None):
    async def ask(session, number):
        api = APIS[number % len(APIS)]
        async with session.post(PATHS[api], json=question(api, f"stream {number}", stream=True, tools=[])) as response:
            if leave and number % 2:
                await response.content.readuntil(f"w{number}.".encode())
                return response.close()
            return Answer(response.status, await response.text())

    connector = aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(gateway.url, connector=connector) as session:
        answers = asyncio.gather(*(ask(session, number) for number in range(STREAMS)))
        if meanwhile:
            await asyncio.to_thread(meanwhile)
        return await asyncio.wait_for(answers, 120)


def assert_only_odd_streams_failed(answers):
    for number, answer in enumerate(answers):
        own = "".join(words(number))
        if number % 2 == 0:
            assert (answer.finish, answer.content) == ("stop", own)
        elif answer is not None:
            assert answer.finish is None and answer.error["message"]
            assert own.startswith(answer.content)


def live_requests():
    gc.collect()
    return sum(type(each) in (PreparedRequest, Responder, *writing.Reply.__subclasses__()) for each in gc.get_objects())


@pytest.fixture
def faulty(caplog):
    """A gateway that must be left with no generation, task or request in memory, and no error in its log."""
    with gateway_for() as gateway:
        tasks, requests = len(asyncio.all_tasks(gateway.loop)), live_requests()
        yield gateway
        eventually(lambda: gateway.upstream.active == 0 and gateway.metric("toolwire_running_requests") == 0)
        eventually(lambda: len(asyncio.all_tasks(gateway.loop)) <= tasks)
        eventually(lambda: live_requests() <= requests)
        gateway.upstream.say("Fine.")
        assert gateway.ask("chat").content == "Fine."
    assert not [record for record in caplog.get_records("call") if record.levelno >= logging.ERROR]


def stall(number):
    return Reply(words(number), finish="stall")


def wait_until_only_the_stalled_are_left(gateway):
    eventually(lambda: gateway.metric("toolwire_requests_total", outcome="ok") == STREAMS / 2)
    eventually(lambda: sum(exchange.sent for exchange in gateway.upstream.exchanges) == STREAMS * WORDS)


def test_the_upstream_is_killed(faulty):
    def kill():
        wait_until_only_the_stalled_are_left(faulty)
        faulty.upstream.stop()
        faulty.upstream.start()

    faulty.upstream.script = scripted(stall)
    assert_only_odd_streams_failed(asyncio.run(ask_all(faulty, meanwhile=kill)))


def test_the_upstream_stalls(faulty, monkeypatch):
    def impatient_stream(response, client):
        client = copy(client)
        client.timeout = 0.5
        return stream.ReplyStream(response, client)

    def let_time_pass():
        wait_until_only_the_stalled_are_left(faulty)
        monkeypatch.setattr(stream, "monotonic", time.monotonic)

    # The clock stands still until the sound streams are through, so that a busy machine times none of them out.
    monkeypatch.setattr(stream, "monotonic", lambda: 0.0)
    monkeypatch.setattr(engine, "ReplyStream", impatient_stream)
    faulty.upstream.script = scripted(stall)
    answers = asyncio.run(ask_all(faulty, meanwhile=let_time_pass))
    monkeypatch.setattr(engine, "ReplyStream", stream.ReplyStream)
    assert_only_odd_streams_failed(answers)
    eventually(lambda: faulty.metric("toolwire_requests_total", outcome="upstream_timeout") == STREAMS / 2)


def test_the_upstream_sends_broken_events(faulty):
    def broken(number):
        return Reply([*words(number)[:5], BROKEN[number // 6 % len(BROKEN)], *words(number)[5:]], delay=0.002)

    faulty.upstream.script = scripted(broken)
    assert_only_odd_streams_failed(asyncio.run(ask_all(faulty)))


def test_clients_leave(faulty):
    faulty.upstream.script = scripted(stall)
    assert_only_odd_streams_failed(asyncio.run(ask_all(faulty, leave=True)))
    assert sum(exchange.wait().disconnected for exchange in faulty.upstream.exchanges) == STREAMS / 2
