import logging
import threading

import pytest

from tests.support.engines import byte_model
from tests.support.gateway import call, eventually, gateway_for, question
from tests.support.upstream import Reply, Upstream
from toolwire.model.tokenizer import Tokenizer


def test_the_model_is_listed_for_all_three_kinds_of_client():
    with gateway_for(served_model_name="team/house") as gateway:
        assert [model.id for model in gateway.openai().models.list()] == ["team/house"]
        assert [model.id for model in gateway.anthropic().models.list()] == ["team/house"]
        assert gateway.anthropic().models.retrieve("any").created_at.tzinfo
        assert gateway.send("GET", "/v1/models").json()["models"] == []
        assert gateway.send("GET", "/v1/models/any/other").json()["id"] == "any/other"
        assert gateway.ask("chat", model=None).json()["model"] == "team/house"


def test_any_model_name_is_served_and_echoed(gateway, api, stream):
    assert '"model":"claude-or-gpt"' in gateway.ask(api, model="claude-or-gpt", stream=stream).text


def test_probes_and_wrong_routes_get_plain_answers(gateway):
    assert gateway.send("HEAD", "/").status == gateway.send("HEAD", "/health").status == 200
    assert gateway.send("GET", "/v1/messages").status == 405
    missing = gateway.post("/chat/completions", {})
    assert missing.status == 404 and "/v1/chat/completions" in missing.error["message"]


def test_the_key_comes_either_way_and_neither_key_goes_astray(api, caplog):
    caplog.set_level(logging.DEBUG)
    with gateway_for(upstream=Upstream(key="engine-secret"), api_key="client-secret") as gateway:
        for wrong in ({}, {"x-api-key": "engine-secret"}, {"authorization": "Bearer é"}):
            refused = gateway.post(api, question(api), wrong)
            assert refused.status == 401 and "secret" not in refused.text
        for right in ({"x-api-key": "client-secret"}, {"authorization": "Bearer client-secret", "x-api-key": "other"}):
            assert gateway.post(api, question(api), right).status == 200
        assert gateway.send("GET", "/v1/models").status == 401
        assert [exchange.headers["Authorization"] for exchange in gateway.upstream.exchanges] == [
            "Bearer engine-secret"
        ] * 2
        assert "client-secret" not in str(gateway.upstream.exchanges)
    assert "secret" not in caplog.text


@pytest.mark.parametrize("dialect", ["openai", "vllm"])
def test_health_follows_the_upstream_from_loading_to_dead_and_back(dialect):
    upstream = Upstream(dialect)
    upstream.loading = True
    with gateway_for(upstream=upstream, wait=False) as gateway:
        assert gateway.send("GET", "/health").status == gateway.ask("chat").status == 503
        upstream.loading = False
        eventually(lambda: gateway.send("GET", "/health").status == 200)
        upstream.stop()
        assert gateway.send("GET", "/health").status == 503
        dead = gateway.ask("messages")
        assert dead.status == 502 and upstream.url in dead.error["message"]
        upstream.start()
        assert gateway.send("GET", "/health").status == gateway.ask("chat").status == 200


def test_health_says_starting_while_the_tokenizer_loads(tmp_path, monkeypatch):
    loading = threading.Event()
    may_finish = threading.Event()
    load = Tokenizer.__init__

    def slow_load(*arguments, **options):
        loading.set()
        may_finish.wait(60)
        load(*arguments, **options)

    byte_model(tmp_path)
    monkeypatch.setattr(Tokenizer, "__init__", slow_load)
    with gateway_for(tmp_path, "vllm", wait=False) as gateway:
        assert loading.wait(60)
        starting = gateway.send("GET", "/health")
        may_finish.set()
        assert (starting.status, starting.json()) == (503, {"status": "starting"})
        eventually(lambda: gateway.send("GET", "/health").status == 200)


def test_metrics_count_requests_tokens_calls_and_problems():
    with gateway_for() as gateway:
        gateway.upstream.say(Reply([call("unknown")], prompt_tokens=40))
        gateway.ask("responses")
        gateway.post("chat", {})
        eventually(lambda: gateway.metric("toolwire_request_seconds_count") == 2)
        assert gateway.metric("toolwire_requests_total", api="responses", outcome="ok") == 1
        assert gateway.metric("toolwire_requests_total", api="chat", outcome="invalid_request") == 1
        assert gateway.metric("toolwire_problems_total", code="undeclared_tool") == 1
        assert gateway.metric("toolwire_tokens_total", kind="prompt") == 40
        assert gateway.metric("toolwire_tool_calls_total") == 1
        assert gateway.metric("toolwire_running_requests") == gateway.metric("toolwire_early_stops_total") == 0


def test_a_websocket_is_refused_with_the_status_at_which_codex_falls_back(gateway, caplog):
    upgrade = {"connection": "upgrade", "upgrade": "websocket", "sec-websocket-version": "13"}
    answer = gateway.send("GET", "/v1/responses", headers=upgrade)
    assert (answer.status, answer.error["code"]) == (426, "websocket_unsupported")
    assert not caplog.records
