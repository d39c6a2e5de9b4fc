"""`toolwire serve` as a process."""

import http.client
import os
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from tests.support.engines import byte_model
from tests.support.gateway import PATHS, Client, eventually, gateway_for, question
from tests.support.processes import TOOLWIRE, toolwire_serve
from tests.support.templates import trl_template
from tests.support.upstream import Reply, Upstream
from toolwire.engines.connect import EngineOptions
from toolwire.errors import InputError
from toolwire.gateway.server import serve
from toolwire.gateway.settings import Settings


def command(upstream, workers, model=None):
    source = model or trl_template("qwen3")
    words = ["serve", source, "--upstream", upstream.url, "--engine", "openai", "--port", 0, "--workers", workers]
    return [*TOOLWIRE, *map(str, words)]


@contextmanager
def served(workers):
    with (
        Upstream() as upstream,
        subprocess.Popen(command(upstream, workers), stderr=subprocess.PIPE, text=True) as process,
    ):
        try:
            listening = next(line for line in process.stderr if "Listening" in line)
            for _ in range(workers):
                assert any("Serving" in line for line in process.stderr)
            yield Client(int(listening.rpartition(":")[2]), upstream), process
        finally:
            process.terminate()


def takes_no_requests(client):
    with closing(http.client.HTTPConnection("127.0.0.1", client.port, timeout=1)) as connection:
        try:
            connection.request("GET", "/")
            connection.getresponse()
        except OSError:
            return True
    return False


@pytest.mark.parametrize("workers", [1, 2])
def test_metrics_are_summed_and_a_shutdown_lets_streams_finish(workers):
    with served(workers) as (client, process), ThreadPoolExecutor(16) as pool:
        assert set(pool.map(lambda _: client.ask("chat").status, range(48))) == {200}
        eventually(lambda: client.metric("toolwire_requests_total", outcome="ok") == 48)
        assert set(pool.map(lambda _: client.metric("toolwire_requests_total"), range(16))) == {48}

        shutting_down = threading.Event()
        client.upstream.say(Reply(["Before", shutting_down, " and after."]))
        running = pool.submit(client.ask, "chat", stream=True)
        eventually(lambda: client.upstream.active)
        process.terminate()
        eventually(lambda: takes_no_requests(client))
        shutting_down.set()
        assert (running.result().finish, running.result().content) == ("stop", "Before and after.")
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
        words = command(upstream, workers, tmp_path / "absent.jinja")
        ended = subprocess.run(words, capture_output=True, text=True, timeout=120)
    assert ended.returncode != 0
    assert "absent.jinja" in ended.stderr and "Traceback" not in ended.stderr


def test_a_tokenizer_that_cannot_be_used_ends_the_server_with_the_reason(tmp_path):
    folder = byte_model(tmp_path)
    (tmp_path / "tokenizer.json").write_text('{"added_tokens": [], "model": {"type": "Unheard"}}')
    with Upstream() as upstream:
        ended = subprocess.run(command(upstream, 1, folder), capture_output=True, text=True, timeout=120)
    assert ended.returncode == 1
    assert "tokenizer.json is not a usable tokenizer" in ended.stderr
    assert "Serving" not in ended.stderr and "Traceback" not in ended.stderr


def test_workers_serve_several_upstreams_each_with_its_own_key():
    template = str(trl_template("qwen3"))
    with Upstream("vllm", model=template, key="first-key") as one, Upstream("sglang", model="/far") as two:
        one.say("One.")
        two.say("Two.")
        flags = ["--upstream", one.url, "--upstream", two.url, "--model", f"/far={template}", "--workers", 2]
        with toolwire_serve(*flags, env={**os.environ, "TOOLWIRE_UPSTREAM_KEY_1": "first-key"}) as url:
            client = Client(int(url.rpartition(":")[2]), one)
            eventually(lambda: client.ask("chat", model="other").content == "One.")
            assert eventually(lambda: client.ask("chat", model="/far").content) == "Two."
            eventually(lambda: client.metric("toolwire_requests_total", model="/far", outcome="ok") == 1)
    assert "Authorization" not in two.exchanges[0].headers


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="--port"):
        serve(Settings(EngineOptions(model="unused"), port=taken.getsockname()[1]))


def test_workers_need_an_upstream():
    with pytest.raises(InputError, match="--upstream"):
        serve(Settings(EngineOptions(model="unused"), workers=2))
