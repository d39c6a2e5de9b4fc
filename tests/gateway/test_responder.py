"""Statuses, keep-alives, time-outs, and clients that are slow or leave."""

import socket
import threading
from contextlib import closing

import pytest

from tests.support.gateway import PATHS, Answer, call, eventually, gateway_for, question
from tests.support.upstream import NEVER, Reply
from toolwire.gateway import handler, responder

OVERFLOW = {"error": {"type": "exceed_context_size_error", "message": "", "n_prompt_tokens": 300, "n_ctx": 200}}
KEEP_ALIVES = {"chat": b": keep-alive", "responses": b"event: response.in_progress", "messages": b"event: ping"}


@pytest.fixture
def hasty(monkeypatch):
    monkeypatch.setattr(responder, "HEADER_WAIT", 0.01)
    monkeypatch.setattr(responder, "KEEP_ALIVE", 0.01)


@pytest.mark.parametrize(("theirs", "ours"), [(500, 502), (400, 400)])
def test_an_engines_error_before_the_first_byte_is_a_status(gateway, api, stream, theirs, ours):
    gateway.upstream.say(Reply(status=theirs, error={"error": {"message": "out of order"}}))
    answer = gateway.ask(api, stream=stream)
    assert answer.status == ours and "out of order" in answer.error["message"]


def test_a_context_overflow_is_worded_as_clients_expect(gateway, api, stream):
    gateway.upstream.say(Reply(status=400, error=OVERFLOW))
    answer = gateway.ask(api, stream=stream)
    assert answer.error["message"].startswith("prompt is too long: 300 tokens > 200 maximum")
    assert answer.error["type"] == "invalid_request_error"
    assert api == "messages" or answer.error["code"] == "context_length_exceeded"
    if api == "responses" and stream:
        assert answer.types == ["response.created", "response.in_progress", "response.failed"]
    else:
        assert answer.status == 400


def test_a_refusal_after_the_headers_is_an_event(gateway, hasty, api):
    headers_seen = threading.Event()
    gateway.upstream.say(Reply(status=400, error=OVERFLOW, prefill=headers_seen))
    with closing(gateway.open("POST", PATHS[api], question(api, stream=True))) as connection:
        response = connection.getresponse()
        headers_seen.set()
        answer = Answer(response.status, response.read().decode())
    assert answer.status == 200
    assert answer.finish is None and "prompt is too long" in answer.error["message"]


@pytest.mark.parametrize(
    "silence", [Reply(prefill=NEVER), Reply("<tool_call>\n{", finish="stall")], ids=["prefill", "held call"]
)
def test_a_silent_engine_gets_keep_alives_until_the_client_leaves(gateway, hasty, api, silence):
    gateway.upstream.say(silence)
    connection = gateway.open("POST", PATHS[api], question(api, stream=True))
    response = connection.getresponse()
    assert (response.status, response.getheader("content-type")) == (200, "text/event-stream; charset=utf-8")
    seen = 0
    while seen < 4:
        seen += response.readline().startswith(KEEP_ALIVES[api])
    eventually(lambda: gateway.upstream.exchanges)
    connection.close()
    assert gateway.upstream.exchanges[0].wait().disconnected


def test_the_sdks_read_past_keep_alives(gateway, hasty):
    gateway.upstream.say(Reply("Hi.\n" + call("weather", city="Oslo"), size=12, delay=0.04))
    with gateway.openai().responses.stream(**question("responses")) as stream:
        numbers = [event.sequence_number for event in stream]
        assert stream.get_final_response().output[1].name == "weather"
    assert numbers == list(range(len(numbers)))
    with gateway.anthropic().messages.stream(**question("messages")) as stream:
        assert stream.get_final_message().content[1].input == {"city": "Oslo"}
    with gateway.openai().chat.completions.stream(**question("chat")) as stream:
        assert stream.get_final_completion().choices[0].finish_reason == "tool_calls"


def test_a_client_that_leaves_an_unstreamed_request_ends_the_generation(gateway, api):
    gateway.upstream.say(Reply("Hi", finish="stall"))
    connection = gateway.open("POST", PATHS[api], question(api))
    eventually(lambda: gateway.upstream.exchanges)
    connection.close()
    assert gateway.upstream.exchanges[0].wait().disconnected


@pytest.mark.parametrize("fault", ["die", "eof"])
def test_an_engine_that_breaks_off_never_looks_like_a_finish(gateway, api, stream, fault):
    gateway.upstream.say(Reply("Looking.\n" + call("weather", city="Oslo"), finish=fault))
    answer = gateway.ask(api, stream=stream)
    assert answer.finish is None and "upstream" in answer.error["message"]
    assert "[DONE]" not in answer.text and "message_stop" not in answer.text


def test_a_silent_engine_and_a_stalled_body_time_out():
    with gateway_for(timeout=0.5) as gateway:
        gateway.upstream.say(Reply(prefill=NEVER))
        assert gateway.ask("chat", stream=True).status == 504
        assert gateway.send("POST", PATHS["chat"], b"{", {"content-length": "10"}).status == 408


def test_a_client_that_stops_reading_holds_the_engine_back_and_is_dropped(hasty, monkeypatch):
    pieces = ["word " * 20_000] * 2000  # 200 MB, far more than the sockets on the way can hold.
    # Only the wait for the client is short. The flag would shorten that for the upstream too.
    monkeypatch.setattr(handler, "Responder", lambda *channel: responder.Responder(*channel[:-1], timeout=0.1))
    with gateway_for() as gateway:
        gateway.upstream.say(Reply(pieces))
        connection = gateway.open("POST", PATHS["chat"], question("chat", stream=True))
        connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        generation = eventually(lambda: gateway.upstream.exchanges)[0].wait()
        assert generation.disconnected and generation.sent < len(pieces) / 2
        eventually(lambda: gateway.metric("toolwire_requests_total", outcome="client_left"))
        connection.close()


def test_a_slow_render_does_not_stall_other_requests(gateway, monkeypatch):
    entered, release, prepare = threading.Event(), threading.Event(), handler.prepare

    def slow_prepare(request, *arguments, **options):
        if request.messages[0].text() == "slow":
            entered.set()
            release.wait(60)
        return prepare(request, *arguments, **options)

    monkeypatch.setattr(handler, "prepare", slow_prepare)
    slow = gateway.open("POST", PATHS["chat"], question("chat", "slow"))
    assert entered.wait(60)
    assert gateway.ask("chat", stream=True).content == "Fine."
    assert len(gateway.upstream.exchanges) == 1
    release.set()
    assert slow.getresponse().status == 200
    slow.close()
