"""Several models behind one gateway."""

import json
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from aiohttp import web

from tests.support.engines import byte_model
from tests.support.gateway import call, eventually, gateway_with
from tests.support.templates import trl_template
from tests.support.upstream import Reply, Upstream
from toolwire.engines.options import EngineOptions
from toolwire.gateway import models, pool, upstreams
from toolwire.gateway.settings import Settings
from toolwire.model.model import Model

HERMES = str(trl_template("qwen2_5"))
OLMO = str(trl_template("olmo3_instruct"))
OLMO_CALL = '<function_calls>weather(city="Oslo")</function_calls>'


def card(name, root=HERMES, context=1000, **fields):
    return {"id": name, "root": root, "max_model_len": context, **fields}


def listing(*cards, dialect="openai", key=None):
    upstream = Upstream(dialect, key=key)
    upstream.cards = [{"owned_by": dialect, **each} for each in cards]
    upstream.routes["/v1/models"] = lambda _: {"data": upstream.cards}
    upstream.say("Fine.")
    return upstream


def copies(folder, *names):
    """Cards of models that have nothing in common."""
    for name in names:
        (folder / f"{name}.jinja").write_text(trl_template("qwen2_5").read_text())
    return [card(name, str(folder / f"{name}.jinja")) for name in names]


@contextmanager
def gateway_over(*servers, wait=True, options=None, **settings):
    first, *others = (EngineOptions(upstream=each.url, upstream_key=each.key, **options or {}) for each in servers)
    with gateway_with(Settings(first, other_engines=tuple(others), **settings), servers[0], wait=wait) as gateway:
        yield gateway


def asked_for(upstream):
    return [exchange.body["model"] for exchange in upstream.exchanges]


@pytest.fixture
def loads(monkeypatch):
    """The source of each model that is loaded, and a weak reference to it. A source in `held` waits for its event."""

    class Loads(list):
        def __init__(self):
            self.held = {}
            self.models = []

    record = Loads()
    load = Model.load

    def recorded(source, **options):
        record.append(source)
        if source in record.held:
            assert record.held[source].wait(60)
        model = load(source, **options)
        record.models.append(weakref.ref(model))
        return model

    monkeypatch.setattr(Model, "load", recorded)
    return record


@pytest.fixture
def no_waits(monkeypatch):
    monkeypatch.setattr(pool, "REOPEN_WAIT", 0)
    monkeypatch.setattr(upstreams, "REFUSED_WAIT", 0.1)
    monkeypatch.setattr(models, "LIST_AGE", 0)


def test_every_model_is_listed_with_its_context_and_none_is_loaded_for_that(loads):
    with (
        listing(card("a"), card("b", OLMO, 2000), {"id": "c", "context_length": 3000}, {"id": "d"}) as one,
        listing(card("e", context=4000), {"id": "tuned", "root": "/lora", "parent": "e"}, dialect="vllm") as two,
        gateway_over(one, two) as gateway,
    ):
        expected = {"a": 1000, "b": 2000, "c": 3000, "d": None, "e": 4000, "tuned": 4000}
        assert [(each.id, each.max_model_len) for each in gateway.openai().models.list()] == list(expected.items())
        assert {each.id: each.max_input_tokens for each in gateway.anthropic().models.list()} == expected
        assert gateway.anthropic().models.retrieve("b").max_input_tokens == 2000
        assert (loads, one.exchanges, two.exchanges) == ([], [], [])


def test_a_request_gets_the_model_that_it_names_and_any_other_name_the_first(api):
    with listing(card("a"), card("b")) as one, listing(card("c", OLMO)) as two, gateway_over(one, two) as gateway:
        one.say(call("weather", city="Rome"))
        two.say(OLMO_CALL)
        for name, city in [("c", "Oslo"), ("b", "Rome"), ("other", "Rome"), ("a", "Rome")]:
            answer = gateway.ask(api, model=name)
            assert (answer.json()["model"], json.loads(answer.arguments)) == (name, {"city": city})
        assert (asked_for(one), asked_for(two)) == (["b", "a", "a"], ["c"])


@pytest.mark.parametrize(("dialect", "spelled"), [("vllm", "tuned"), ("sglang", "base:tuned")])
def test_an_adapter_shares_its_models_files_and_place_in_memory(tmp_path, loads, dialect, spelled):
    folder = byte_model(tmp_path)
    adapter = {"id": "tuned", "root": "/lora", "parent": "base"}
    with listing(card("base", folder, 9000), adapter, dialect=dialect) as upstream:
        upstream.routes["/model_info"] = {"tokenizer_path": folder}
        with gateway_over(upstream, max_loaded_models=1) as gateway:
            assert [gateway.ask("chat", model=name).status for name in ("tuned", "base", "tuned")] == [200] * 3
    assert (asked_for(upstream), loads) == ([spelled, "base", spelled], [folder])


def test_model_and_its_flags_speak_of_the_first_model_alone(tmp_path):
    options = {"model": "b", "chat_template": OLMO}
    with (
        listing(*copies(tmp_path, "a", "b")) as upstream,
        gateway_over(upstream, options=options, served_model_name="house") as gateway,
    ):
        assert list(gateway.models()) == ["house", "a"]
        for name in ("house", "b", "other", "a"):
            gateway.ask("chat", model=name)
    assert asked_for(upstream) == ["b", "b", "b", "a"]
    assert ["<function_calls>" in exchange.prompt for exchange in upstream.exchanges] == [True, True, True, False]


@pytest.mark.parametrize("cards", [[{"id": "short name"}], [{"id": "other"}, {"id": "short name"}]])
def test_the_operator_names_the_files_of_a_model_that_its_server_cannot_describe(cards):
    with listing(*cards) as upstream, gateway_over(upstream, model_sources={"short name": OLMO}) as gateway:
        upstream.say(OLMO_CALL)
        assert gateway.ask("chat", model="short name").finish == "tool_calls"


def test_named_files_go_with_an_alias_and_an_adapter_and_a_misspelt_name_is_told(caplog):
    sources = {"b": OLMO, "misspelt": OLMO}
    with (
        listing({"id": "b-q4", "aliases": ["b"]}, dialect="llama.cpp") as llama,
        listing(card("a"), card("b", "/far"), {"id": "tuned", "parent": "b"}) as other,
    ):
        llama.cards[0]["owned_by"] = "llamacpp"
        for upstream, name in [(llama, "b-q4"), (other, "tuned")]:
            upstream.say(OLMO_CALL)
            with gateway_over(upstream, model_sources=sources) as gateway:
                assert gateway.ask("chat", model=name).finish == "tool_calls"
    assert "'misspelt', but no upstream lists" in caplog.text and "'b', but" not in caplog.text


def test_lm_studios_own_list_gives_contexts_and_leaves_out_what_only_embeds():
    described = [
        {"id": "embed", "type": "embeddings", "max_context_length": 512},
        {"id": "idle", "type": "llm", "max_context_length": 32768},
        {"id": "busy", "type": "vlm", "max_context_length": 32768, "loaded_context_length": 4096},
    ]
    with listing(*({"id": each["id"]} for each in described)) as upstream:
        upstream.routes["/api/v0/models"] = {"data": described}
        with gateway_over(upstream) as gateway:
            assert gateway.models() == {"idle": 32768, "busy": 4096}


def test_a_model_loads_once_for_all_who_wait_and_holds_up_no_other(loads):
    loads.held[OLMO] = threading.Event()
    with listing(card("a"), card("slow", OLMO)) as upstream, gateway_over(upstream) as gateway:
        leaving = gateway.open("POST", "/v1/responses", {"model": "slow", "input": "Hello"})
        eventually(lambda: OLMO in loads)
        with ThreadPoolExecutor(4) as threads:
            waiting = [threads.submit(gateway.ask, "chat", model="slow") for _ in range(4)]
            eventually(lambda: gateway.metric("toolwire_running_requests", model="slow") == 5)
            leaving.close()
            eventually(lambda: gateway.metric("toolwire_requests_total", outcome="client_left"))
            assert gateway.ask("chat", model="a").status == gateway.send("GET", "/health").status == 200
            loads.held[OLMO].set()
            assert [each.result().status for each in waiting] == [200] * 4
    assert loads == [OLMO, HERMES]


def test_the_longest_unused_model_makes_room_and_its_memory_is_freed(tmp_path, loads):
    cards = copies(tmp_path, "a", "b", "c")
    with listing(*cards) as upstream, gateway_over(upstream, max_loaded_models=2) as gateway:
        for name in "abacab":
            assert gateway.ask("chat", model=name).status == 200
        assert [source[-7] for source in loads] == list("abcb")
        assert [model() is not None for model in loads.models] == [True, False, False, True]


def test_a_model_in_use_stays_and_a_request_for_another_waits_for_room(tmp_path, loads, monkeypatch):
    go_on = threading.Event()
    with (
        listing(*copies(tmp_path, "a", "b")) as upstream,
        gateway_over(upstream, max_loaded_models=1) as gateway,
        ThreadPoolExecutor(2) as threads,
    ):
        upstream.say(Reply(["Before", go_on, " and after."]), "Fine.")
        streaming = threads.submit(gateway.ask, "chat", model="a", stream=True)
        eventually(lambda: upstream.active)
        with monkeypatch.context() as impatient:
            impatient.setattr(pool, "ROOM_WAIT", 0)
            refused = gateway.ask("chat", model="b")
        assert refused.status == 503 and "--max-loaded-models" in refused.error["message"]
        waiting = threads.submit(gateway.ask, "chat", model="b")
        eventually(lambda: gateway.metric("toolwire_running_requests", model="b"))
        assert len(loads) == 1
        go_on.set()
        assert (streaming.result().content, waiting.result().content) == ("Before and after.", "Fine.")


def test_a_model_that_cannot_be_loaded_fails_alone_and_comes_back(tmp_path, loads, monkeypatch):
    monkeypatch.setattr(pool, "REOPEN_WAIT", 600)
    late = tmp_path / "late.jinja"
    with listing(card("late", str(late)), card("b")) as upstream, gateway_over(upstream) as gateway:
        for refused in [gateway.ask("chat", model="late") for _ in range(2)]:
            assert refused.status == 503 and "late.jinja" in refused.error["message"]
        assert loads == [str(late)]
        assert gateway.ask("chat", model="b").status == gateway.send("GET", "/health").status == 200

        monkeypatch.setattr(pool, "REOPEN_WAIT", 0)
        upstream.cards.append(card("later", str(tmp_path / "later.jinja")))
        assert gateway.ask("chat", model="later").status == 503
        copies(tmp_path, "later")
        assert gateway.ask("chat", model="later").status == 200


def test_health_tells_when_no_model_can_be_served_and_tries_again_itself(tmp_path, no_waits):
    with listing(*copies(tmp_path, "a", "b")) as upstream, gateway_over(upstream) as gateway:
        for name in "ab":
            (tmp_path / f"{name}.jinja").unlink()
            assert gateway.ask("chat", model=name).status == 503
        assert gateway.send("GET", "/health").status == 503
        copies(tmp_path, "b")
        eventually(lambda: gateway.send("GET", "/health").status == 200)


@pytest.mark.parametrize("fault", ["down", "refuses the key"])
def test_an_upstream_that_fails_from_the_start_leaves_the_others_and_joins_later(no_waits, fault):
    with listing(card("a")) as one, listing(card("b")) as two:
        if fault == "down":
            one.stop()
        else:
            one.routes["/v1/models"] = lambda _: web.Response(status=401)
        with gateway_over(one, two) as gateway:
            assert (list(gateway.models()), gateway.ask("chat", model="b").status) == (["b"], 200)
            early = gateway.ask("chat", model="a")
            assert early.status == 503 and one.url in early.error["message"]
            one.routes["/v1/models"] = {"data": one.cards}
            if fault == "down":
                one.start()
            eventually(lambda: list(gateway.models()) == ["a", "b"])
            assert (gateway.ask("chat", model="other").status, asked_for(one), gateway.refusals) == (200, ["a"], [])


def test_an_upstream_that_goes_down_keeps_its_names_and_health_needs_only_one():
    with listing(card("a")) as one, listing(card("b")) as two, gateway_over(one, two) as gateway:
        assert list(gateway.models()) == ["a", "b"]
        two.stop()
        assert list(gateway.models()) == ["a", "b"]
        assert [gateway.ask("chat", model=name).status for name in "ab"] == [200, 502]
        assert gateway.send("GET", "/health").status == 200
        one.stop()
        assert gateway.send("GET", "/health").status == 503
        two.start()
        eventually(lambda: gateway.ask("chat", model="b").status == 200)


def test_an_upstream_that_hangs_is_not_waited_for(monkeypatch):
    thaw = threading.Event()
    with listing(card("a")) as one, listing(card("b")) as two, gateway_over(one, two) as gateway:
        gateway.models()
        monkeypatch.setattr(upstreams, "LIST_WAIT", 0)
        two.routes["/v1/models"] = lambda _: thaw.wait(60) and {"data": two.cards}
        try:
            assert list(gateway.models()) == ["a", "b"]
            assert gateway.ask("chat", model="other").status == gateway.send("GET", "/health").status == 200
        finally:
            thaw.set()


def test_of_two_upstreams_with_one_name_the_first_that_is_up_serves():
    with listing(card("a")) as one, listing(card("a", OLMO)) as two, gateway_over(one, two) as gateway:
        assert list(gateway.models()) == ["a"]
        one.say("One.")
        two.say("Two.")
        assert gateway.ask("chat", model="a").content == "One."
        one.stop()
        assert [gateway.ask("chat", model=name).content for name in ("a", "other")] == ["Two."] * 2
        assert "<function_calls>" in two.exchanges[0].prompt
        one.start()
        eventually(lambda: gateway.ask("chat", model="a").content == "One.")


def test_a_model_that_appears_is_served_at_once_and_the_first_stays_first():
    with listing(card("a")) as upstream, gateway_over(upstream) as gateway:
        upstream.cards.insert(0, card("new", OLMO))
        for name in ("new", "other"):
            gateway.ask("chat", model=name)
        assert (asked_for(upstream), list(gateway.models())) == (["new", "a"], ["a", "new"])


def test_a_model_that_is_replaced_under_its_name_is_loaded_anew(no_waits):
    with listing(card("a")) as upstream, gateway_over(upstream) as gateway:
        upstream.cards = [card("a", OLMO, 2000)]
        upstream.say(OLMO_CALL)
        assert (gateway.ask("chat", model="a").finish, gateway.models()) == ("tool_calls", {"a": 2000})


def test_while_its_list_is_fresh_the_upstream_is_asked_only_to_generate(monkeypatch):
    monkeypatch.setattr(models, "LIST_AGE", 600)
    questions = []
    with listing(card("a")) as upstream, gateway_over(upstream) as gateway:
        upstream.routes["/v1/models"] = lambda _: questions.append(1) or {"data": upstream.cards}
        for name in ("a", "other") * 3:
            assert gateway.ask("chat", model=name).status == 200
    assert len(questions) == 1  # For the name that was new.


def test_metrics_name_the_model_and_never_what_a_client_calls_it():
    with listing(card("a"), card("b", OLMO)) as upstream, gateway_over(upstream) as gateway:
        upstream.say(OLMO_CALL)
        for name in ("b", "invented-1", "invented-2", None):
            gateway.ask("chat", model=name)
        gateway.post("chat", {"model": "b"})
        gateway.post("chat", b"invented-3")
        eventually(lambda: gateway.metric("toolwire_request_seconds_count") == 6)
        counts = [gateway.metric("toolwire_requests_total", model=name) for name in ("a", "b", "")]
        assert (counts, gateway.metric("toolwire_tool_calls_total", model="b")) == ([3, 2, 1], 1)
        assert gateway.metric("toolwire_tokens_total", model="a", kind="prompt") == 33
        assert "invented" not in gateway.send("GET", "/metrics").text


def test_the_first_model_has_its_series_before_anything_is_loaded():
    with listing(card("a"), card("b", OLMO)) as upstream, gateway_over(upstream) as gateway:
        lines = gateway.send("GET", "/metrics").text.splitlines()
    for name in ("running_requests", "tool_calls_total", "early_stops_total"):
        assert [line for line in lines if line.startswith(f"toolwire_{name}")] == [f'toolwire_{name}{{model="a"}} 0.0']


@pytest.mark.parametrize(("model", "names"), [(HERMES, [HERMES, "tuned"]), (None, ["short", "tuned"])])
def test_a_servers_one_model_is_listed_as_the_operator_named_it_and_answers_to_its_path_too(model, names):
    with (
        listing(card("short"), {"id": "tuned", "parent": "short"}, dialect="vllm") as upstream,
        gateway_over(upstream, options={"model": model}) as gateway,
    ):
        assert list(gateway.models()) == names
        assert [gateway.ask("chat", model=name).json()["model"] for name in (HERMES, "short")] == [HERMES, "short"]
        assert gateway.openai().models.retrieve(HERMES).max_model_len == 1000
    assert asked_for(upstream) == ["short", "short"]


@pytest.mark.parametrize("model", [None, HERMES])
def test_a_list_that_fails_is_not_taken_for_an_empty_one(no_waits, loads, model):
    failures = []
    with listing(card("a"), dialect="vllm") as upstream, gateway_over(upstream, options={"model": model}) as gateway:
        upstream.routes["/v1/models"] = lambda _: failures.append(1) or web.Response(status=500)
        assert gateway.ask("chat", model="a").status == 200
        eventually(lambda: len(failures) > 2)
        assert gateway.ask("chat", model="a").status == 200
    assert (asked_for(upstream), loads) == (["a", "a"], [HERMES])


def test_model_that_only_a_later_upstream_lists_is_refused_with_the_reason():
    with (
        listing(card("a"), dialect="vllm") as one,
        listing(card("b:8b")) as two,
        gateway_over(one, two, options={"model": "b:8b"}, wait=False) as gateway,
    ):
        assert "speak of the first --upstream" in str(eventually(lambda: gateway.refusals)[0])


@pytest.mark.parametrize(
    ("cards", "options", "reason"),
    [
        ([card("a", "/absent")], {}, "cannot be loaded here"),
        ([card("a", "/absent"), {"id": "tuned", "parent": "a"}], {}, "cannot be loaded here"),
        ([card("a"), card("b", OLMO)], {"format": "unheard"}, "unheard"),
        ([card("a"), card("b", OLMO)], {"model": "c:8b"}, "Among its models are: a, b."),
    ],
)
def test_an_only_model_that_cannot_be_served_or_a_wrong_flag_ends_the_start(cards, options, reason):
    with listing(*cards, dialect="vllm") as upstream, gateway_over(upstream, options=options, wait=False) as gateway:
        assert reason in str(eventually(lambda: gateway.refusals)[0])
