"""`toolwire serve` as a process."""

import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

from tests.support.gateway import PATHS, Client, eventually, gateway_for, question
from tests.support.processes import TOOLWIRE, free_port
from tests.support.templates import trl_template
from tests.support.upstream import Reply, Upstream
from toolwire.engines.connect import EngineOptions
from toolwire.errors import InputError
from toolwire.gateway.server import Settings, serve


def command(upstream, port, workers, model=None):
    source = model or trl_template("qwen3")
    words = ["serve", source, "--upstream", upstream.url, "--engine", "openai", "--port", port, "--workers", workers]
    return [*TOOLWIRE, *map(str, words)]


@contextmanager
def served(workers):
    with Upstream() as upstream:
        client = Client(free_port(), upstream)

        def all_ready():
            with suppress(ConnectionError), ThreadPoolExecutor(16) as pool:
                return all(pool.map(lambda _: client.send("GET", "/health").status == 200, range(32)))

        with subprocess.Popen(command(upstream, client.port, workers), stderr=subprocess.PIPE, text=True) as process:
            try:
                for _ in range(workers):
                    assert any("Serving" in line for line in process.stderr)
                eventually(all_ready)
                yield client, process
            finally:
                process.terminate()


@pytest.mark.parametrize("workers", [1, 2])
def test_metrics_are_summed_and_a_shutdown_lets_streams_finish(workers):
    with served(workers) as (client, process), ThreadPoolExecutor(16) as pool:
        assert set(pool.map(lambda _: client.ask("chat").status, range(48))) == {200}
        eventually(lambda: client.metric("toolwire_requests_total", outcome="ok") == 48)
        assert set(pool.map(lambda _: client.metric("toolwire_requests_total"), range(16))) == {48}

        client.upstream.say(Reply("word " * 30, size=5, delay=0.05))
        running = pool.submit(client.ask, "chat", stream=True)
        eventually(lambda: client.upstream.active)
        process.terminate()
        assert (running.result().finish, running.result().content.split()) == ("stop", ["word"] * 30)
        assert process.wait(60) == 0
        assert "Traceback" not in process.stderr.read()


def test_a_stream_that_outlasts_the_shutdown_ends_in_an_error(api):
    with gateway_for() as gateway:
        gateway.upstream.say(Reply("Hello there", finish="stall"))
        connection = gateway.open("POST", PATHS[api], question(api, stream=True))
        response = connection.getresponse()
    assert b"shutting down" in response.read()
    connection.close()


@pytest.mark.parametrize("workers", [1, 2])
def test_a_model_that_cannot_be_loaded_ends_the_server_with_the_reason(tmp_path, workers):
    with Upstream() as upstream:
        words = command(upstream, free_port(), workers, tmp_path / "absent.jinja")
        ended = subprocess.run(words, capture_output=True, text=True, timeout=120)
    assert ended.returncode != 0
    assert "absent.jinja" in ended.stderr and "Traceback" not in ended.stderr


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="--port"):
        serve(Settings(EngineOptions(model="unused"), port=taken.getsockname()[1]))


def test_workers_need_an_upstream():
    with pytest.raises(InputError, match="--upstream"):
        serve(Settings(EngineOptions(model="unused"), workers=2))
