"""The Ollamas that cannot be installed for the tests, as a stand-in that follows their source."""

import json
from contextlib import contextmanager

import pytest
from aiohttp import web

from tests.support.engines import Opened
from tests.support.gateway import eventually, gateway_with
from tests.support.templates import trl_template
from tests.support.upstream import Upstream
from toolwire import InputError, Model, ModelError
from toolwire.engines.base import Generation
from toolwire.engines.errors import EngineError
from toolwire.engines.options import EngineOptions
from toolwire.engines.remote.ollama import engine
from toolwire.gateway import models
from toolwire.gateway.settings import Settings

CONTROL, USER_DEFINED = 3, 4


def stream_of(*events):
    return web.Response(text="".join(f"{json.dumps(event)}\n" for event in events), content_type="application/x-ndjson")


@contextmanager
def ollama(version="0.33.0", *, markers=USER_DEFINED, adds_bos=False):
    """It runs on another machine, and has a Jinja template. `asked` are its requests for text."""
    metadata = {
        "tokenizer.ggml.tokens": ["<s>", "<|im_start|>", "<|im_end|>", "<tool_call>", "</tool_call>"],
        "tokenizer.ggml.token_type": [CONTROL, CONTROL, CONTROL, markers, markers],
        "tokenizer.ggml.bos_token_id": 0,
        "tokenizer.ggml.eos_token_id": 2,
    }
    listed = [
        {"name": "embedder:latest", "capabilities": ["embedding"]},
        {"name": "big:cloud", "remote_host": "elsewhere"},
        {"name": "small:latest"},
    ]

    def generate(body):
        upstream.asked.append(body)
        return stream_of({"response": "Hi"}, {"done": True, "done_reason": "stop", "prompt_eval_count": 1 + adds_bos})

    with Upstream() as upstream:
        upstream.asked = []
        upstream.routes |= {
            "/api/version": {"version": version},
            "/api/tags": {"models": listed},
            "/api/show": {
                "model_info": metadata,
                "template": trl_template("qwen2_5").read_text(encoding="utf-8"),
                "modelfile": "FROM /nowhere/blobs/sha256-0\n",
            },
            "/api/generate": generate,
        }
        yield upstream


@pytest.mark.parametrize(("version", "markers"), [("0.33.0-rc2", USER_DEFINED), ("0.24.0", CONTROL)])
def test_it_serves_wherever_the_markers_survive(version, markers):
    with ollama(version, markers=markers) as upstream, Opened(upstream=upstream.url) as opened:
        assert (opened.model.name, opened.model.format.name) == ("small:latest", "hermes")
        assert opened.generate(Generation("Hello"))[0] == "Hi"


@pytest.mark.parametrize("version", ["0.30.0", "1.0.0", "0.0.0"])
def test_markers_that_it_would_strip_are_named(version):
    with ollama(version, markers=CONTROL) as upstream, pytest.raises(InputError, match="</tool_call>, <tool_call>"):
        Opened(upstream=upstream.url)


def test_one_that_cannot_be_kept_from_cutting_a_prompt_is_refused():
    with ollama("0.12.5") as upstream, pytest.raises(InputError, match=r"Update it to 0\.12\.6"):
        Opened(upstream=upstream.url)


@pytest.mark.parametrize(("adds_bos", "sent"), [(True, "Hello"), (False, "<s>Hello")])
def test_the_model_gets_one_bos(adds_bos, sent):
    with ollama(adds_bos=adds_bos) as upstream, Opened(upstream=upstream.url) as opened:
        opened.generate(Generation("<s>Hello"))
        assert upstream.asked[-1]["prompt"] == sent


def test_an_option_that_it_would_ignore_is_reported_and_not_sent():
    generation = Generation("Hello", sampling={"repetition_penalty": 1.2, "logit_bias": {}}, extra={"stop": ["a"]})
    with ollama() as upstream, Opened(upstream=upstream.url) as opened:
        opened.generate(generation)
        assert opened.engine.unsupported(generation) == ["logit_bias", "stop"]
        assert upstream.asked[-1]["options"] == {"repeat_penalty": 1.2, "num_predict": -1, "stop": []}


@pytest.mark.parametrize(
    ("last", "error"), [({"response": "b"}, "ended the stream"), ({"error": "no memory"}, "memory")]
)
def test_a_stream_that_does_not_finish_is_an_error(last, error):
    with ollama() as upstream, Opened(upstream=upstream.url) as opened:
        upstream.routes["/api/generate"] = lambda body: stream_of({"response": "a"}, last)
        with pytest.raises(EngineError, match=error):
            opened.generate(Generation("Hello"))


def test_a_name_that_looks_like_a_hub_id_is_found(monkeypatch):
    def not_on_the_hub(source, **options):
        raise ModelError(f"The hub has no {source}.")

    monkeypatch.setattr(Model, "load", not_on_the_hub)
    with ollama() as upstream:
        upstream.routes["/api/tags"]["models"].append({"name": "someone/tuned:latest"})
        with Opened("someone/tuned", upstream.url) as opened:
            assert opened.engine.served_name == "someone/tuned:latest"
        with pytest.raises(ModelError, match="The hub has no someone/else"):
            Opened("someone/else", upstream.url)


def test_an_update_under_a_running_gateway_does_not_lose_calls_in_silence(monkeypatch):
    monkeypatch.setattr(models, "LIST_AGE", 0)
    with (
        ollama("0.24.0", markers=CONTROL) as upstream,
        gateway_with(Settings(EngineOptions(upstream=upstream.url))) as gateway,
    ):
        assert gateway.ask("chat").content == "Hi"
        upstream.routes["/api/version"] = {"version": "0.30.0"}
        assert "strips control tokens" in eventually(lambda: gateway.ask("chat").error)["message"]


def test_a_context_that_was_raised_is_listed_from_the_next_request_on(monkeypatch):
    monkeypatch.setattr(engine, "CONTEXT_AGE", 0)
    running = {"name": "small:latest", "context_length": 4096}
    with ollama() as upstream:
        upstream.routes["/api/ps"] = {"models": [running]}
        with gateway_with(Settings(EngineOptions(upstream=upstream.url))) as gateway:
            assert gateway.models() == {"small:latest": 4096}
            running["context_length"] = 32768
            gateway.ask("chat")
            assert gateway.models() == {"small:latest": 32768}
