"""`previous_response_id`, `item_reference`, and getting and deleting a response."""

import logging
import os
import subprocess
import sys

import openai
import pytest

from tests.support.gateway import Client, call, eventually, gateway_for, question, think
from tests.support.processes import TOOLWIRE, free_port, toolwire_serve
from tests.support.templates import trl_template
from tests.support.upstream import Upstream
from tests.support.valkey import PASSWORD, valkey_server
from toolwire.errors import InputError
from toolwire.gateway import app
from toolwire.gateway.apis.responses import stored
from toolwire.gateway.store.base import StoreOptions
from toolwire.gateway.store.embedded import EmbeddedStore
from toolwire.gateway.store.opening import check_store

ASKED = {"role": "user", "content": "Is it cold?"}


def respond(gateway, input, **fields):
    answer = gateway.ask("responses", input, **fields)
    assert answer.finish, answer.text
    return answer.events[-1]["response"] if answer.events else answer.json()


def reference(item):
    return {"type": "item_reference", "id": item["id"]}


def test_all_three_ways_to_go_on_give_the_same_prompt(gateway, stream):
    gateway.upstream.say(think("Hmm.") + "Looking.\n" + call("weather", city="Oslo"), "Yes.")
    first = respond(gateway, ASKED["content"], stream=stream)
    output = first["output"]
    result = {"type": "function_call_output", "call_id": output[2]["call_id"], "output": "-3"}

    respond(gateway, [ASKED, *output, result])
    whole = gateway.sent["prompt"]
    assert all(text in whole for text in ("Is it cold?", "Hmm.", "Looking.", "Oslo", "-3"))
    second = respond(gateway, [result], previous_response_id=first["id"])
    assert gateway.sent["prompt"] == whole and second["previous_response_id"] == first["id"]
    respond(gateway, [ASKED, reference(output[0]), {"id": output[1]["id"]}, reference(output[2]), result])
    assert gateway.sent["prompt"] == whole


def test_a_chain_has_every_turn_but_no_earlier_instructions_and_no_other_branch(gateway):
    first = respond(gateway, "Alpha", instructions="Be brief.")
    respond(gateway, "Aside", previous_response_id=first["id"])
    second = respond(gateway, "Beta", previous_response_id=first["id"])
    gateway.openai().responses.delete(first["id"])
    respond(gateway, "Gamma", previous_response_id=second["id"], tools=[])
    words = [word for word in gateway.sent["prompt"].replace("<", " ").split() if word[0].isupper()]
    assert words == ["Alpha", "Fine.", "Beta", "Fine.", "Gamma"]


def test_the_sdk_gets_and_deletes_a_response(gateway, stream):
    response = respond(gateway, "Hi", stream=stream)
    responses = gateway.openai().responses
    assert responses.retrieve(response["id"]).output_text == "Fine."
    assert gateway.send("GET", f"/v1/responses/{response['id']}").json() == response
    with pytest.raises(openai.BadRequestError, match="cannot be streamed"):
        responses.retrieve(response["id"], stream=True)
    responses.delete(response["id"])
    for act in (responses.retrieve, responses.delete):
        with pytest.raises(openai.NotFoundError, match=response["id"]):
            act(response["id"])


@pytest.mark.parametrize("fate", ["not stored", "deleted"])
def test_what_is_not_there_is_an_error_and_the_model_is_not_asked(gateway, stream, fate):
    response = respond(gateway, "Hi", store=fate == "deleted", stream=stream)
    deletion = gateway.send("DELETE", f"/v1/responses/{response['id']}")
    assert deletion.status == (200 if fate == "deleted" else 404)

    chained = gateway.ask("responses", previous_response_id=response["id"], stream=stream)
    assert (chained.status, chained.error["code"]) == (400, "previous_response_not_found")
    referred = gateway.ask("responses", input=[ASKED, reference(response["output"][0])], stream=stream)
    assert referred.status == 400 and referred.error["message"].startswith("input[1]: Item with id 'msg_")
    assert len(gateway.upstream.exchanges) == 1


def test_a_request_that_stores_nothing_may_still_go_on_from_a_stored_one(gateway):
    respond(gateway, "Beta", previous_response_id=respond(gateway, "Alpha")["id"], store=False)
    assert "Alpha" in gateway.sent["prompt"]


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        ({"previous_response_id": 7}, "previous_response_id"),
        ({"input": 7}, "input"),
        ({"input": [7]}, "input[2]"),
        ({"input": [{"role": "user"}]}, "counted from 2"),
        ({"input": [{"type": "item_reference"}]}, "input[0] is an `item_reference`, and needs"),
        ({"input": [{"id": ["msg_1"]}]}, "input[0] is an `item_reference`, and needs"),
    ],
)
def test_a_wrong_field_is_named(gateway, fields, told):
    answer = gateway.ask("responses", **{"previous_response_id": respond(gateway, "Hi")["id"], **fields})
    assert answer.status == 400 and told in answer.error["message"]


def test_references_cannot_get_round_the_limit_on_a_body(gateway, monkeypatch):
    gateway.upstream.say("word " * 200)
    response = respond(gateway, "Hi")
    monkeypatch.setattr(stored, "MAX_BYTES", 5000)
    assert gateway.ask("responses", input=[ASKED, *[reference(response["output"][0])] * 3]).status == 200
    assert gateway.ask("responses", input=[ASKED, *[reference(response["output"][0])] * 6]).status == 400
    monkeypatch.setattr(stored, "MAX_BYTES", 500)
    assert gateway.ask("responses", previous_response_id=response["id"]).error["code"] == "context_length_exceeded"


def test_getting_and_deleting_need_the_key():
    with gateway_for(api_key="key") as gateway:
        id = gateway.post("responses", question("responses"), {"x-api-key": "key"}).json()["id"]
        assert [gateway.send(method, f"/v1/responses/{id}").status for method in ("GET", "DELETE")] == [401, 401]
        assert gateway.send("GET", f"/v1/responses/{id}", headers={"x-api-key": "key"}).status == 200


def test_an_idle_gateway_removes_what_has_expired(monkeypatch):
    sweeps = []
    monkeypatch.setattr(app, "SWEEP_WAIT", 0.01)
    monkeypatch.setattr(EmbeddedStore, "sweep", lambda store: sweeps.append(store))
    with gateway_for():
        eventually(lambda: len(sweeps) > 1)


def test_workers_share_a_private_store_that_is_gone_at_exit(tmp_path):
    with Upstream() as upstream:
        upstream.say("Fine.")
        flags = [trl_template("qwen3"), "--upstream", upstream.url, "--engine", "openai", "--workers", 2]
        with toolwire_serve(*flags, env={**os.environ, "TMPDIR": str(tmp_path)}) as url:
            gateway = Client(int(url.rpartition(":")[2]), upstream)
            id = None
            for turn in range(20):
                while (answer := gateway.ask("responses", f"Turn {turn}.", previous_response_id=id)).status == 503:
                    assert answer.error["code"] == "not_ready"  # The second worker is still starting.
                id = answer.json()["id"]
            assert gateway.sent["prompt"].count("Turn ") == 20
            (file,) = tmp_path.glob("*/responses.sqlite")
            assert b"Turn 19." in file.read_bytes()
            assert not (file.stat().st_mode | file.parent.stat().st_mode) & 0o077
    assert not file.parent.exists()


def test_replicas_share_a_server(valkey, stream):
    options = StoreOptions(valkey.url)
    with gateway_for(store=options) as one, gateway_for(store=options) as two, valkey.client() as server:
        one.upstream.say("Fine.")
        respond(one, "Alpha", store=False, stream=stream)
        assert server.dbsize() == 0
        first = respond(one, "Alpha", stream=stream)
        respond(two, "Beta", previous_response_id=first["id"])
        by_id = two.sent["prompt"]
        respond(two, [ASKED | {"content": "Alpha"}, reference(first["output"][0]), ASKED | {"content": "Beta"}])
        assert two.sent["prompt"] == by_id and "Fine." in by_id
        assert two.send("DELETE", f"/v1/responses/{first['id']}").json()["deleted"] is True
        assert one.send("GET", f"/v1/responses/{first['id']}").status == 404


def test_the_first_version_opens_and_a_later_one_is_refused(valkey):
    """These keys are as the first release with a store wrote them. Never change them."""
    said = 'v1 {"id":"msg_1","type":"message","role":"assistant","content":[{"type":"output_text","text":"Beta"}]}'
    keys = {
        "response:resp_1": {"data": 'v1 {"id":"resp_1"}', "last_link": "b", "items": '["msg_1"]'},
        "item:msg_1": {"data": said, "response": "resp_1"},
        "link:a": {"data": 'v1 {"role":"user","content":"Alpha"}', "parent": "", "holders": 1},
        "link:b": {"data": said, "parent": "a", "holders": 1},
    }
    with gateway_for(store=StoreOptions(valkey.url)) as gateway, valkey.client() as server:
        for key, fields in keys.items():
            server.hset(f"toolwire:{key}", mapping=fields)
        assert gateway.send("GET", "/v1/responses/resp_1").json() == {"id": "resp_1"}
        respond(gateway, [ASKED, {"id": "msg_1"}, ASKED], previous_response_id="resp_1")
        assert [gateway.sent["prompt"].count(word) for word in ("Alpha", "Beta")] == [1, 2]

        server.hset("toolwire:link:a", "data", "v2 {}")
        answer = gateway.ask("responses", previous_response_id="resp_1")
        assert answer.status == 503 and "later release" in answer.error["message"]


def test_while_the_server_is_down_answers_say_that_they_are_not_stored(stream, caplog):
    port = free_port()
    options = StoreOptions(f"redis://:{PASSWORD}@127.0.0.1:{port}")
    check_store(options)
    with gateway_for(store=options) as gateway:
        unstored = respond(gateway, "Hi", stream=stream)
        assert unstored["store"] is False and "was not stored" in unstored["toolwire"]["notes"][0]
        chained = gateway.ask("responses", previous_response_id=unstored["id"])
        assert (chained.status, chained.error["code"]) == (503, "store_unavailable")
        for _restart in range(2):
            with valkey_server(port):
                respond(gateway, "More", previous_response_id=respond(gateway, "Hi")["id"])
    assert [record.levelno for record in caplog.records if "stor" in record.msg] == [logging.WARNING] * 3
    assert PASSWORD not in caplog.text + chained.text + str(unstored) + repr(options)


@pytest.mark.parametrize(
    "url",
    [
        "redis://:hunter2@127.0.0.1:{port}",
        "redis://user:hunter2/x@127.0.0.1:{port}",
        "redis://127.0.0.1:{port}#hunter2@127.0.0.1",
        "redis://:hunter2@127.0.0.1:port",
        "redis://:hunter2@127.0.0.1:{port}?hunter2=1",
        "http://:hunter2@127.0.0.1:{port}",
        "hunter2",
    ],
)
def test_a_url_that_can_never_work_is_refused_without_its_password(valkey, url):
    with pytest.raises(InputError, match="--store") as raised:
        check_store(StoreOptions(url.format(port=valkey.port)))
    assert "hunter2" not in str(raised.value)


def test_the_command_reads_the_url_from_the_environment(valkey):
    env = {**os.environ, "TOOLWIRE_STORE": valkey.url.replace(PASSWORD, "hunter2")}
    ended = subprocess.run([*TOOLWIRE, "serve", "unused"], env=env, capture_output=True, text=True, timeout=120)
    assert ended.returncode == 1 and "The store refuses the gateway" in ended.stderr
    assert "hunter2" not in ended.stderr


def test_without_the_client_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "redis", None)
    with pytest.raises(InputError, match=r"toolwire\[redis\]"):
        check_store(StoreOptions("redis://127.0.0.1"))
