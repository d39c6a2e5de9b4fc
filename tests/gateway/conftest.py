import logging

import pytest

from tests.support.gateway import APIS, gateway_for
from tests.support.valkey import valkey_server
from toolwire.engines.remote import stream as upstream_stream
from toolwire.gateway import app, responder, upstreams


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    """No short wait runs out by itself, however busy the machine is. A test of one sets it again."""
    monkeypatch.setattr(responder, "HEADER_WAIT", 600)
    monkeypatch.setattr(responder, "KEEP_ALIVE", 600)
    monkeypatch.setattr(app, "HEALTH_WAIT", 600)
    monkeypatch.setattr(upstreams, "LIST_WAIT", 600)
    monkeypatch.setattr(upstream_stream, "USAGE_WAIT", 600)


@pytest.fixture(scope="module")
def _plain():
    with gateway_for("qwen3", "openai") as client:
        yield client


@pytest.fixture(scope="module")
def _constrained():
    with gateway_for("qwen3", "vllm") as client:
        yield client


def _fresh(client, caplog):
    client.upstream.exchanges.clear()
    client.upstream.say("Fine.")
    yield client
    errors = [record for record in caplog.get_records("call") if record.levelno >= logging.ERROR]
    # Anthropic's tool runner logs each call that it refuses.
    assert not [record for record in errors if not record.name.startswith("anthropic.")]


@pytest.fixture
def gateway(_plain, caplog):
    """Qwen3's template, in front of a bare completions endpoint. The test fails if the gateway logs an error."""
    yield from _fresh(_plain, caplog)


@pytest.fixture
def constrained(_constrained, caplog):
    """The same in front of an engine that takes grammars."""
    yield from _fresh(_constrained, caplog)


@pytest.fixture(scope="module")
def _valkey():
    with valkey_server() as server:
        yield server


@pytest.fixture
def valkey(_valkey):
    """It is empty."""
    with _valkey.client() as client:
        client.flushall()
    return _valkey


@pytest.fixture(params=APIS)
def api(request):
    return request.param


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def stream(request):
    return request.param
