import json
from pathlib import Path

import pytest
from aiohttp import web
from tokenizers import Tokenizer, models

from tests.support.engines import Opened, byte_model
from tests.support.templates import trl_template
from tests.support.upstream import Reply, Upstream
from toolwire import Model, ModelError, ToolwireError
from toolwire.engines import connect
from toolwire.engines.base import Generation
from toolwire.engines.errors import EngineError

TEMPLATE = str(trl_template("qwen2_5"))
MARKERS = ["<tool_call>", "</tool_call>"]


def refusal(*arguments, **options):
    """The message of an error that waiting will not mend."""
    with pytest.raises(ToolwireError) as raised:
        Opened(*arguments, **options)
    assert not isinstance(raised.value, EngineError)
    return str(raised.value)


@pytest.mark.parametrize("dialect", ["openai", "vllm", "sglang", "llama.cpp"])
@pytest.mark.parametrize("tail", ["", "/", "/v1", "/v1/"])
def test_the_server_is_recognised_without_generating(dialect, tail):
    with Upstream(dialect) as upstream, Opened(TEMPLATE, upstream.url + tail) as opened:
        assert (opened.engine.name, upstream.exchanges) == (dialect, [])
        upstream.say("fine")
        assert opened.generate(Generation("Hi"))[0] == "fine"


@pytest.mark.parametrize("dialect", ["vllm", "sglang"])
def test_the_server_says_where_its_model_is(dialect, tmp_path):
    with Upstream(dialect, model=byte_model(tmp_path), context=999) as upstream:
        upstream.routes["/v1/models"]["data"][0]["id"] = "alias"
        with Opened(upstream=upstream.url) as opened:
            opened.generate(Generation("Hi"))
            assert (opened.model.format.name, opened.engine.context_length) == ("hermes", 999)
        assert upstream.exchanges[0].body["model"] == "alias"


@pytest.mark.parametrize(("dialect", "route"), [("vllm", "/tokenizer_info"), ("llama.cpp", "/props")])
def test_the_server_gives_its_template(dialect, route):
    with Upstream(dialect, model="/only/on/the/server") as upstream:
        upstream.routes[route] = {"chat_template": trl_template("glm5").read_text(), "eos_token": "<|endoftext|>"}
        with Opened(upstream=upstream.url) as opened:
            assert (opened.model.format.name, opened.model.eos_token) == ("glm", "<|endoftext|>")
        with Opened(upstream=upstream.url, chat_template=TEMPLATE) as opened:
            assert opened.model.format.name == "hermes"


@pytest.mark.parametrize("dialect", ["openai", "vllm"])
def test_a_model_that_cannot_be_found_must_be_named(dialect):
    with Upstream(dialect, model="/only/on/the/server") as upstream:
        assert "toolwire serve MODEL --upstream URL" in refusal(upstream=upstream.url)


def test_among_several_models_the_named_one_is_asked_for(tmp_path):
    model = byte_model(tmp_path)
    with Upstream() as upstream:
        upstream.routes["/v1/models"] = {"data": [{"id": "other"}, {"id": model}]}
        with Opened(model, upstream.url) as opened:
            opened.generate(Generation("Hi"))
        assert upstream.exchanges[0].body["model"] == model


def tokenizing(upstream, folder, *, finds_markers=True):
    """Gives it the routes of a server that has this folder's tokenizer."""
    tokenizer = Model.load(folder).tokenizer

    def tokenize(body):
        text = body.get("prompt") or body["content"]
        return {"tokens": [id for piece in ([text] if finds_markers else text) for id in tokenizer.encode(piece)]}

    field = {"vllm": "prompt", "sglang": "text", "llama.cpp": "content"}[upstream.dialect]
    upstream.routes["/tokenize"] = tokenize
    upstream.routes["/detokenize"] = lambda body: {field: tokenizer.decode(body["tokens"])}


@pytest.mark.parametrize("dialect", ["vllm", "sglang", "llama.cpp"])
def test_files_whose_ids_mean_other_text_on_the_server_are_refused(tmp_path, dialect):
    shuffled = Path(byte_model(tmp_path / "shuffled", MARKERS))
    tokenizer = json.loads((shuffled / "tokenizer.json").read_text())
    tokenizer["model"]["vocab"] = {text: 255 - id for text, id in tokenizer["model"]["vocab"].items()}
    (shuffled / "tokenizer.json").write_text(json.dumps(tokenizer))
    with Upstream(dialect) as upstream:
        tokenizing(upstream, byte_model(tmp_path / "served", MARKERS))
        assert "are other words in its tokenizer" in refusal(str(shuffled), upstream.url)
        moved = refusal(byte_model(tmp_path / "moved", MARKERS[::-1]), upstream.url)
        assert "</tool_call> is the token 259 in its files, and the token 260 on the server" in moved
        tokenizing(upstream, byte_model(tmp_path / "lacking"))
        assert "and ordinary text on the server" in refusal(str(tmp_path / "served"), upstream.url)


@pytest.mark.parametrize("dialect", ["vllm", "sglang", "llama.cpp"])
@pytest.mark.parametrize("finds_markers", [True, False])
def test_files_that_differ_only_in_tokens_that_are_not_used_are_taken(tmp_path, dialect, finds_markers):
    with Upstream(dialect) as upstream:
        tokenizing(upstream, byte_model(tmp_path / "served", [*MARKERS, "<unused>"]), finds_markers=finds_markers)
        for named in (byte_model(tmp_path / "tuned", [*MARKERS, "<pad>"]), TEMPLATE):
            with Opened(named, upstream.url) as opened:
                assert opened.engine.name == dialect


@pytest.mark.parametrize(("failed", "error"), [(True, ModelError), (False, EngineError)])
def test_a_model_that_the_router_cannot_load_is_refused_and_any_other_fault_is_waited_out(failed, error):
    """The real router may instead stay at "loading" for good, when the model's process ends very soon."""
    with Upstream("llama.cpp") as upstream:
        upstream.routes["/props"]["role"] = "router"
        upstream.routes["/v1/models"]["data"][0]["status"] = {"value": "unloaded", "failed": failed}
        upstream.routes["/tokenize"] = lambda _: web.Response(status=500)
        with pytest.raises(error):
            Opened(upstream=upstream.url)


def test_the_servers_template_for_tools_is_used_for_them():
    chat = "{% for message in messages %}{{ message.role }}: {{ message.content }}\n{% endfor %}"
    with Upstream("llama.cpp") as upstream:
        upstream.routes["/props"] |= {"chat_template": chat, "chat_template_tool_use": Path(TEMPLATE).read_text()}
        with Opened(upstream=upstream.url) as opened:
            assert (opened.model.format.name, opened.model.format_source) == ("hermes", "catalog")
            assert opened.model.render([{"role": "user", "content": "Hi"}]).startswith("user: Hi")


@pytest.mark.parametrize("is_named", [True, False])
def test_a_model_that_cannot_be_rendered_is_refused(tmp_path, is_named):
    folder = byte_model(tmp_path)
    (tmp_path / "tokenizer_config.json").write_text("{}")
    with Upstream("vllm", model=folder) as upstream:
        assert "chat template" in refusal(folder if is_named else None, upstream.url, format="hermes")


def test_an_upstream_that_is_loading_or_down_is_worth_waiting_for():
    with Upstream("vllm") as upstream:
        upstream.loading = True
        with pytest.raises(EngineError, match="not ready"):
            Opened(TEMPLATE, upstream.url)
        upstream.stop()
        with pytest.raises(EngineError, match=f"Cannot reach the upstream at {upstream.url}"):
            Opened(TEMPLATE, upstream.url)
        assert "missing.jinja" in refusal("missing.jinja", upstream.url)


def test_a_tokenizer_that_cannot_be_loaded_is_refused_whoever_named_the_model(tmp_path):
    folder = byte_model(tmp_path)
    (tmp_path / "tokenizer.json").write_text('{"added_tokens": [], "model": {"type": "Unheard"}}')
    with Upstream("vllm", model=folder) as upstream:
        for named in (folder, None):
            assert "tokenizer.json is not a usable tokenizer" in refusal(named, upstream.url)


def test_a_tokenizer_that_loads_but_cannot_encode_is_refused(tmp_path):
    folder = byte_model(tmp_path)
    Tokenizer(models.WordLevel({"word": 0}, unk_token="absent")).save(str(tmp_path / "tokenizer.json"))
    with Upstream("vllm") as upstream:
        assert "cannot encode text" in refusal(folder, upstream.url)


def test_a_server_with_no_health_route_can_still_say_that_it_is_loading():
    with Upstream() as upstream:
        upstream.routes["/v1/models"] = lambda _: web.Response(status=503)
        with pytest.raises(EngineError, match="/v1/models answers 503"):
            Opened(TEMPLATE, upstream.url)


def test_a_wrong_key_is_refused_and_never_shown():
    with Upstream("vllm", key="right") as upstream:
        assert "wants a key" in refusal(TEMPLATE, upstream.url)
        message = refusal(TEMPLATE, upstream.url, upstream_key="sk-wrong")
        assert "refused our key" in message and "sk-wrong" not in message
        assert "line end" in refusal(TEMPLATE, upstream.url, upstream_key="right\n")
    assert "sk-wrong" not in repr(connect.EngineOptions(upstream_key="sk-wrong"))


def test_a_redirect_is_not_followed():
    with Upstream() as upstream, Upstream("vllm") as elsewhere:
        upstream.routes["/v1/models"] = lambda _: web.Response(
            status=307, headers={"Location": f"{elsewhere.url}/v1/models"}
        )
        with Opened(TEMPLATE, upstream.url) as opened:
            assert opened.engine.name == "openai"


def test_ollama_is_refused_as_another_engine():
    with Upstream() as upstream:
        upstream.routes["/api/version"] = {"version": "0.33.0"}
        assert "is Ollama: its /v1/completions applies a chat template" in refusal(TEMPLATE, upstream.url, "openai")


def test_mlx_lm_server_is_refused():
    headers = {"Server": "BaseHTTP/0.6 Python/3.11.7", "Access-Control-Allow-Methods": "*"}
    with Upstream() as upstream:
        upstream.routes["/v1/models"] = lambda _: web.json_response({"data": [{"id": "m"}]}, headers=headers)
        assert "removes tool calls" in refusal(TEMPLATE, upstream.url)


@pytest.mark.parametrize("engine", ["auto", "openai"])
def test_a_server_that_strips_special_tokens_is_refused_only_if_the_markers_are_special(tmp_path, engine):
    unknown = Reply(status=422, error={"detail": "Unexpected fields in the request: {'skip_special_tokens'}"})
    with Upstream() as upstream:
        upstream.routes["/openapi.json"] = {"paths": {"/load_model": {}}}
        upstream.script = lambda body: unknown if "skip_special_tokens" in body else "fine"
        message = refusal(byte_model(tmp_path / "special", MARKERS), upstream.url, engine)
        assert "would strip" in message and "<tool_call>" in message
        with Opened(byte_model(tmp_path / "plain"), upstream.url, engine) as opened:
            assert opened.generate(Generation("Hi"))[0] == "fine"


def test_llama_server_under_another_name_is_refused_if_it_would_strip_markers(tmp_path):
    with Upstream("llama.cpp") as upstream:
        assert "Use --engine llama.cpp" in refusal(byte_model(tmp_path, MARKERS), upstream.url, "openai")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((TEMPLATE, "127.0.0.1:8000"), "such as http://"),
        ((TEMPLATE, "http://127.0.0.1:port"), "such as http://"),
        ((TEMPLATE, "http://me:secret@127.0.0.1"), "holds a password"),
        ((TEMPLATE, None, "tgi"), "Choose from auto, vllm"),
        ((TEMPLATE, None, "vllm"), "needs --upstream"),
        ((), "Name a MODEL"),
        ((TEMPLATE,), "cannot run here"),
    ],
)
def test_options_that_cannot_work_are_named(arguments, message):
    assert message in refusal(*arguments)


def test_a_missing_extra_comes_with_its_install_command(monkeypatch):
    monkeypatch.setattr(connect, "find_spec", lambda name: None)
    assert "pip install '.[local]'" in refusal(TEMPLATE)
