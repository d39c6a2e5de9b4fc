"""The log of `toolwire serve` as a process."""

import json
import logging
import os
import subprocess
from contextlib import contextmanager

import pytest

from tests.support.gateway import Client, eventually
from tests.support.processes import TOOLWIRE, free_port
from tests.support.templates import trl_template
from tests.support.upstream import Upstream
from toolwire.gateway.tracing import writer


@contextmanager
def served(*flags):
    """Nobody reads its standard error."""
    with Upstream() as upstream:
        client = Client(free_port(), upstream)
        words = [trl_template("qwen3"), "--upstream", upstream.url, "--engine", "openai", "--port", client.port, *flags]
        with subprocess.Popen([*TOOLWIRE, "serve", *map(str, words)], stderr=subprocess.PIPE, text=True) as process:
            try:
                eventually(lambda: is_healthy(client))
                yield client, process
            finally:
                process.terminate()


def is_healthy(client):
    try:
        return client.send("GET", "/health").status == 200
    except ConnectionError:
        return False


def log_of(*flags):
    with served(*flags) as (client, process):
        ids = [client.ask("chat").id for _ in range(8)]
        process.terminate()
        return ids, process.stderr.read().splitlines()


def test_by_default_each_request_has_one_line_even_just_before_the_exit():
    ids, lines = log_of()
    assert [line.split()[3] for line in lines if "/v1/chat" in line] == ids


@pytest.mark.parametrize("workers", [1, 2])
def test_in_json_every_line_is_an_object(workers):
    ids, lines = log_of("--request-log", "json", "--workers", workers)
    objects = list(map(json.loads, lines))
    assert sorted(each["id"] for each in objects if "id" in each) == sorted(ids)
    assert objects[0]["message"].startswith("Listening on")


def test_it_can_be_off_and_the_id_is_still_sent():
    ids, lines = log_of("--request-log", "off")
    assert len(set(ids)) == 8 and "Listening" in lines[0]
    assert not [line for line in lines if "req_" in line]


def test_a_log_that_nobody_reads_holds_up_no_request_and_no_exit():
    with served() as (client, process):
        statuses = {client.send("GET", "/" + "%FF" * 100).status for _ in range(400)}  # Four times what a pipe holds.
        assert statuses == {404} and client.ask("chat").status == 200
        process.terminate()
        assert process.wait(60) == 0


def test_lines_that_were_dropped_are_counted(monkeypatch):
    monkeypatch.setattr(writer, "MAX_WAITING", 3)
    reading, writing = os.pipe()
    handler = writer.BackgroundHandler(writing)
    for text in ["x" * 2**20, *"abcdef"]:  # The first fills the pipe.
        handler.handle(logging.makeLogRecord({"msg": text}))
    with open(reading) as pipe, open(writing):
        assert [pipe.readline()[:2] for _ in range(3)] == ["xx", "a\n", "b\n"]
        handler.handle(logging.makeLogRecord({"msg": "g"}))
        assert pipe.readline().startswith("4 lines of the log were dropped")
        assert pipe.readline() == "g\n"
