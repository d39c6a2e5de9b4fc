"""What is kept, and for how long."""

import gc
import json
import os
import signal
import tempfile
import tracemalloc
from pathlib import Path

import psutil
import pytest

from tests.support.engines import byte_model
from tests.support.gateway import Client, call, eventually, question, think
from tests.support.inspector import ended, inspected, listings, view
from tests.support.models import says
from tests.support.processes import toolwire_serve
from tests.support.templates import trl_template
from tests.support.upstream import Reply, Upstream
from toolwire import Model
from toolwire.gateway.inspector import journal, wire
from toolwire.gateway.settings import InspectOptions

MIB = 2**20


@pytest.mark.parametrize(
    ("reply", "troubles"),
    [
        ("Done.", []),
        (call("weather", city="Oban"), []),
        (call("nothing"), ["undeclared_tool"]),
        (think("Only this."), ["empty"]),
        (Reply("Half", finish="length"), ["length"]),
        (Reply(status=503, error={}), ["upstream_busy"]),
    ],
)
def test_a_row_names_its_troubles(gateway, reply, troubles):
    gateway.upstream.say(reply)
    assert ended(gateway, gateway.ask("chat").id)["troubles"] == troubles


def test_a_later_look_brings_only_what_has_changed(gateway):
    old = ended(gateway, gateway.ask("chat").id)["summary"]["id"]
    since = gateway.send("GET", "/inspect/data/requests").json()["now"]
    new = ended(gateway, gateway.ask("chat").id)["summary"]["id"]
    listed = gateway.send("GET", f"/inspect/data/requests?since={since}").json()
    assert [row["summary"]["id"] for row in listed["changed"]] == [new] and old in listed["ids"]


@pytest.mark.parametrize("text", ["plain ", "é😀<|im_end|>"])
@pytest.mark.parametrize("conversations", [1, 1000])
def test_memory_stays_within_the_size_and_the_oldest_make_room(tmp_path, text, conversations):
    with inspected(Path(byte_model(tmp_path)), "vllm", inspect=InspectOptions(4 * MIB), cache_bytes=0) as gateway:
        gateway.upstream.script = lambda _: gateway.upstream.exchanges.clear() or Reply("word " * 2000, size=200)

        def ask(number):
            return gateway.post(
                "chat", {"messages": [says("user", f"{number % conversations} {text * 200}")] * 10, "stream": True}
            ).id

        ids = [ask(0)]
        tracemalloc.start()
        try:
            ids += map(ask, range(1, 150))
            ended(gateway, ids[-1])
            gc.collect()
            used, _ = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
        kept = set(listings(gateway))
        assert gateway.send("GET", f"/inspect/data/requests/{ids[0]}/overview").status == 404
    assert 1.5 * MIB < used < 4.4 * MIB
    assert kept == set(ids[-len(kept) :])


def test_a_long_run_takes_little_more_than_its_last_turn_and_every_turn_stays_exact(tmp_path):
    with inspected(
        Path(byte_model(tmp_path, max_position_embeddings=2**20)), "vllm", inspect=InspectOptions(4 * MIB)
    ) as gateway:
        messages = []
        bodies = {}
        for turn in range(40):  # Their bodies alone come to 8 MB.
            messages += [says("user", f"{turn} é<|im_end|>{'word ' * 2000}")]
            if turn == 30:
                messages[20] = says("user", "Edited")
            body = json.dumps({"messages": messages, "max_tokens": 9}).encode()
            bodies[gateway.post("chat", body).id] = body
            messages += [says("assistant", "Fine.")]
        model = Model.load(tmp_path)
        for id, body in bodies.items():
            assert view(gateway, id, "body").text.encode() == body
            assert view(gateway, id, "file").json()["prompt"] == model.render(json.loads(body)["messages"])


def test_the_number_of_requests_is_bounded_too(monkeypatch):
    monkeypatch.setattr(journal, "MAX_REQUESTS", 3)
    with inspected() as gateway:
        ids = [gateway.send("GET", "/nothing").id for _ in range(5)]
        eventually(lambda: set(listings(gateway)) == set(ids[2:]))


def test_requests_with_a_wrong_key_push_out_only_each_other(monkeypatch):
    monkeypatch.setattr(journal, "MAX_REQUESTS", 4)
    monkeypatch.setattr(journal, "MAX_BODILESS", 2)
    key = {"x-api-key": "the-key"}
    with inspected(api_key="the-key") as gateway:
        real = gateway.post("chat", question("chat"), key).id
        refused = [gateway.ask("chat").id for _ in range(8)]
        eventually(lambda: set(listings(gateway, key)) == {real, *refused[-2:]})


def test_a_request_that_only_warms_the_cache_is_not_troubled(gateway):
    assert ended(gateway, gateway.ask("messages", max_tokens=0).id)["troubles"] == []


def test_a_part_that_a_request_lacks_is_not_called_gone(gateway):
    assert view(gateway, gateway.send("GET", "/v1/models").id, "prompt").text == "This request has no prompt."


def test_a_request_that_is_too_large_keeps_its_row_and_pushes_out_no_other():
    with inspected(inspect=InspectOptions(MIB)) as gateway:
        small, large = gateway.ask("chat"), gateway.ask("chat", "x" * MIB)
        assert [view(gateway, each.id, "overview").json()["is_whole"] for each in (small, large)] == [True, False]


def test_a_long_reply_keeps_its_two_ends_and_says_what_is_missing(gateway):
    gateway.upstream.say(Reply("x" * 2 * MIB, size=2**14))
    answer = gateway.ask("chat", stream=True)
    start, gap, end = view(gateway, answer.id, "reply").text.partition("\n\n[The inspector did not keep ")
    missing, _, end = end.partition(" bytes here.]\n\n")
    assert gap and len(start) == wire.KEPT_AT_EACH_END <= len(end)
    assert start + answer.text[len(start) :][: int(missing.replace(",", ""))] + end == answer.text


@pytest.fixture(scope="module")
def workers():
    with Upstream() as upstream, tempfile.TemporaryDirectory() as folder:
        upstream.say("Fine.")
        flags = [trl_template("qwen3"), "--upstream", upstream.url, "--engine", "openai", "--inspect", "--workers", 3]
        with toolwire_serve(*flags, env={**os.environ, "TMPDIR": folder}) as url:
            eventually(lambda: len(list(Path(folder).glob("*/*.sock"))) == 3)
            client = Client(int(url.rpartition(":")[2]), upstream)
            client.folder = Path(folder)
            yield client
        assert list(Path(folder).iterdir()) == []


def worker_ids(gateway):
    return [int(path.stem.partition("-")[2]) for path in gateway.folder.glob("*/*.sock")]


def answered_by(gateway, worker, messages):
    """The others are paused, so this one takes the connection."""
    others = [psutil.Process(id) for id in worker_ids(gateway) if id != worker]
    for other in others:
        other.suspend()
    try:
        return eventually(lambda: (answer := gateway.post("chat", {"messages": messages})).status == 200 and answer)
    finally:
        for other in others:
            other.resume()


def test_any_worker_shows_a_conversation_that_went_through_them_all_and_none_writes_it_down(workers):
    messages = [says("user", "A private question")]
    ids = []
    for worker in worker_ids(workers):
        ids.append(answered_by(workers, worker, messages).id)
        messages += [says("assistant", "Fine."), says("user", f"More for {worker}")]
    previous = [view(workers, id, "prompt").json()["divergence"] for id in ids]
    assert [each and each["previous"] for each in previous] == [None, *ids[:-1]]
    assert not [path for path in workers.folder.rglob("*") if path.is_file() and b"private" in path.read_bytes()]
    assert {path.stat().st_mode & 0o77 for path in workers.folder.iterdir()} == {0}


def test_a_worker_that_dies_takes_only_its_own_requests(workers):
    doomed, spared, _ = worker_ids(workers)
    lost, kept = (answered_by(workers, worker, [says("user", "Hello")]).id for worker in (doomed, spared))
    os.kill(doomed, signal.SIGKILL)
    eventually(lambda: not psutil.pid_exists(doomed))
    assert kept in listings(workers) and lost not in listings(workers)
