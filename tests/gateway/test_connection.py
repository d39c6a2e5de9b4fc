"""A client that stalls loses its socket."""

import socket
from functools import partial

import pytest

from tests.support.gateway import PATHS, eventually, gateway_for, question
from tests.support.upstream import Reply
from toolwire.gateway import connection, server

HALF_A_REQUEST = b"POST /v1/chat/completions HTTP/1.1\r\nhost: here\r\ncontent-le"
WHOLE_REQUEST = b"GET / HTTP/1.1\r\nhost: here\r\n\r\n"


@pytest.fixture
def impatient(monkeypatch):
    """Only the waits for a client are short. The flag would shorten that for the upstream too."""
    monkeypatch.setattr(server, "Connection", lambda timeout, **rest: connection.Connection(timeout=0.3, **rest))
    with gateway_for() as gateway:
        yield gateway


def read_to_end(client):
    return b"".join(iter(partial(client.recv, 65536), b""))


@pytest.mark.parametrize("sent", [b"", HALF_A_REQUEST], ids=["nothing", "half its headers"])
def test_a_connection_that_brings_no_request_is_closed(impatient, sent):
    with socket.create_connection(("127.0.0.1", impatient.port), timeout=30) as client:
        client.sendall(sent)
        assert read_to_end(client) == b""


def test_half_a_second_request_is_closed_too(impatient):
    with socket.create_connection(("127.0.0.1", impatient.port), timeout=30) as client:
        client.sendall(WHOLE_REQUEST)
        first = client.recv(65536)
        client.sendall(HALF_A_REQUEST)
        assert (first + read_to_end(client)).endswith(b"toolwire\n")


def test_a_client_that_waits_for_a_slow_model_is_kept(impatient):
    impatient.upstream.say(Reply(["Slow", " and", " sure."], delay=0.4))
    assert impatient.ask("chat").content == "Slow and sure."


def test_a_client_that_stops_reading_holds_the_engine_back_and_is_dropped(impatient):
    pieces = ["word " * 20_000] * 2000  # 200 MB, far more than the sockets on the way can hold.
    impatient.upstream.say(Reply(pieces))
    client = impatient.open("POST", PATHS["chat"], question("chat", stream=True))
    client.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    generation = eventually(lambda: impatient.upstream.exchanges)[0].wait()
    assert generation.disconnected and generation.sent < len(pieces) / 2
    eventually(lambda: impatient.metric("toolwire_requests_total", outcome="client_left"))
    eventually(lambda: not impatient.server.server_state.connections)
    with pytest.raises(ConnectionResetError):
        read_to_end(client.sock)
    client.close()


def test_a_request_that_offers_http2_is_answered_with_its_body_read(gateway):
    offer = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": "AAMAAABk"}
    assert gateway.post("chat", question("chat"), offer).content == "Fine."
