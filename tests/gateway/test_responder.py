"""Statuses, keep-alives, time-outs, and clients that are slow or leave."""

import threading
import time
from contextlib import closing
from types import SimpleNamespace

import anthropic
import openai
import pytest

from tests.support.gateway import PATHS, Answer, call, eventually, gateway_for, question
from tests.support.upstream import NEVER, Reply, frame
from toolwire.gateway import responder

OVERFLOW = {"error": {"type": "exceed_context_size_error", "message": "", "n_prompt_tokens": 300, "n_ctx": 200}}
KEEP_ALIVES = {
    "chat": b'"delta":{},"finish_reason":null',
    "responses": b"event: response.in_progress",
    "messages": b"event: ping",
}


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
        seen += KEEP_ALIVES[api] in response.readline()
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
    assert {"chat": "[DONE]", "responses": "response.completed", "messages": "message_stop"}[api] not in answer.text


def test_a_silent_engine_and_a_stalled_body_time_out():
    with gateway_for(timeout=0.5) as gateway:
        gateway.upstream.say(Reply(prefill=NEVER))
        assert gateway.ask("chat", stream=True).status == 504
        assert gateway.send("POST", PATHS["chat"], b"{", {"content-length": "10"}).status == 408


def sdk_request(gateway, api, stream, retries):
    if api == "messages":
        create = gateway.anthropic().with_options(max_retries=retries).messages.create
    else:
        client = gateway.openai().with_options(max_retries=retries)
        create = client.responses.create if api == "responses" else client.chat.completions.create
    reply = create(**question(api, stream=stream))
    return str(list(reply) if stream else reply)


@pytest.mark.parametrize("status", [429, 503])
def test_each_sdk_waits_as_long_as_a_busy_upstream_asks_and_tries_again(gateway, api, stream, status, monkeypatch):
    sleeps = []
    for sdk in (openai, anthropic):
        monkeypatch.setattr(sdk._base_client, "time", SimpleNamespace(**vars(time) | {"sleep": sleeps.append}))
    gateway.upstream.say(Reply(status=status, headers={"Retry-After": "7"}), "Fine")
    assert "Fine" in sdk_request(gateway, api, stream, retries=1)
    assert sleeps == [7]


@pytest.mark.parametrize(
    ("status", "given", "passed"),
    [
        (429, "Sat, 26 Dec 2026 09:00:00 GMT", "Sat, 26 Dec 2026 09:00:00 GMT"),
        (429, "é", None),
        (429, None, None),
        (503, None, "1"),
    ],
)
def test_a_busy_upstream_keeps_its_status_and_any_wait_that_a_header_can_hold(gateway, api, status, given, passed):
    gateway.upstream.say(Reply(status=status, headers={"Retry-After": given} if given else None))
    with pytest.raises((openai.APIStatusError, anthropic.APIStatusError)) as raised:
        sdk_request(gateway, api, stream=False, retries=0)
    assert (raised.value.status_code, raised.value.response.headers.get("retry-after")) == (status, passed)


@pytest.mark.parametrize(
    ("api", "status", "field", "value"),
    [
        ("messages", 429, "type", "rate_limit_error"),
        ("messages", 503, "type", "overloaded_error"),
        ("chat", 429, "code", "rate_limit_exceeded"),
        ("chat", 503, "code", "upstream_busy"),
        ("responses", 429, "code", "rate_limit_exceeded"),
    ],
)
def test_a_stream_that_has_begun_tells_of_a_busy_upstream_in_its_apis_words(gateway, api, status, field, value):
    gateway.upstream.say(Reply(["Hi", frame({"error": {"message": "The queue is full.", "code": status}})]))
    answer = gateway.ask(api, stream=True)
    assert (answer.status, answer.error[field]) == (200, value)


def test_the_wait_is_in_the_message_too_where_codex_reads_it(gateway):
    gateway.upstream.say(Reply(status=429, headers={"Retry-After": "7"}))
    assert gateway.ask("responses").error["message"].endswith("scripted. Please try again in 7s.")
