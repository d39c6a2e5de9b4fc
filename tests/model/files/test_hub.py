"""Hub ids, against stand-ins for the hub."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.support.engines import byte_model
from tests.support.hub import Hub, load_from_hub
from tests.support.models import model_folder
from tests.support.ranked import kimi_folder, mistral_folder
from tests.support.templates import trl_template

QWEN = trl_template("qwen3").read_text(encoding="utf-8")
LLAMA = trl_template("llama3_1").read_text(encoding="utf-8")


@pytest.fixture
def hub(tmp_path):
    (tmp_path / "models").mkdir()
    with Hub(tmp_path / "models") as hub:
        yield hub


def chat_model(folder):
    (Path(byte_model(folder)) / "chat_template.jinja").write_text(QWEN)
    return folder


def test_a_file_that_cannot_be_fetched_is_named_until_it_has_been(tmp_path, hub):
    lost = {"tokenizer": "tokenizer.json", "template": "chat_template.jinja", "settings": "tokenizer_config.json"}
    for (name, file), status in zip(lost.items(), (403, 404, 400), strict=True):
        chat_model(hub.root / name)
        hub.failing[f"{name}/{file}"] = status

    def load(**options):
        return load_from_hub(tmp_path / "cache", hub.url, *(f"acme/{name}" for name in lost), **options)

    def names_each(answers):
        lacking = [answer.partition("the hub cache lacks its ")[2].partition(" (")[0] for answer in answers]
        return all(file in named for named, file in zip(lacking, lost.values(), strict=True))

    assert names_each(load())
    hub.is_away = True
    assert names_each(load())
    assert names_each(load(offline=True))

    hub.is_away = False
    hub.failing.clear()
    assert load() == ["hermes with ids"] * 3
    hub.is_away = True
    assert load() == ["hermes with ids"] * 3


def test_only_what_is_read_is_fetched(tmp_path, hub):
    mistral_folder(hub.root / "mistral", "v13")
    kimi_folder(hub.root / "kimi")
    chat_model(hub.root / "chat")
    for name in "tekken.json", "params.json", "tiktoken.model", "tokenization_x.py", "model.safetensors":
        (hub.root / "chat" / name).write_text("unread")
    model_folder(hub.root / "chat" / "original")

    answers = load_from_hub(tmp_path / "cache", hub.url, "acme/mistral", "acme/kimi", "acme/chat")
    assert answers == ["mistral with ids", "kimi_k2 with ids", "hermes with ids"]
    assert sorted(hub.fetched) == [
        *("chat/chat_template.jinja", "chat/config.json", "chat/tokenizer.json", "chat/tokenizer_config.json"),
        *("kimi/chat_template.jinja", "kimi/tiktoken.model", "kimi/tokenization_kimi.py", "kimi/tokenizer_config.json"),
        *("mistral/params.json", "mistral/tekken.json"),
    ]


def test_a_cache_without_the_files_that_earlier_releases_never_fetched_serves_offline(tmp_path, hub):
    kimi_folder(hub.root / "kimi")
    mistral_folder(hub.root / "mistral", "v13")
    hub.failing = dict.fromkeys(["kimi/tiktoken.model", "kimi/tokenization_kimi.py", "mistral/params.json"], 404)
    sources = "acme/kimi", "acme/mistral"
    # Where the hub answers, a file that it does not give is still an error.
    assert all("could not be fetched" in answer for answer in load_from_hub(tmp_path, hub.url, *sources))

    hub.is_away = True
    assert load_from_hub(tmp_path, hub.url, *sources) == ["kimi_k2", "mistral with ids"]
    offline = os.environ | {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1", "HF_ENDPOINT": hub.url}
    command = [sys.executable, "-c", f"import toolwire; list(map(toolwire.Model.load, {sources}))"]
    warned = subprocess.run(command, env=offline, capture_output=True, text=True, check=True).stderr
    assert "lacks the tiktoken.model of 'acme/kimi', so it gets no token ids" in warned
    assert "lacks the params.json of 'acme/mistral', so its context length is not known" in warned


def test_a_repository_with_too_large_a_file_or_none_of_use_is_refused_unfetched(tmp_path, hub):
    os.truncate(chat_model(hub.root / "large") / "chat_template.jinja", 1 << 32)
    (hub.root / "weights").mkdir()
    (hub.root / "weights" / "model.gguf").write_text("GGUF")
    large, weights = load_from_hub(tmp_path / "cache", hub.url, "acme/large", "acme/weights")
    assert "chat_template.jinja of 'acme/large' is larger than 4 MiB" in large
    assert "give the path of the .gguf file" in weights
    assert hub.fetched == []


@pytest.fixture
def refusing_hub():
    """A stand-in for the hub, which refuses each model with the error code that is its name."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            code = next((code for code in ("GatedRepo", "RevisionNotFound") if code in self.path), "RepoNotFound")
            self.send_response(403 if code == "GatedRepo" else 404)
            self.send_header("X-Error-Code", code)
            self.send_header("Content-Length", "0")
            self.end_headers()

        do_HEAD = do_GET

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def fill_cache(cache, name, **templates):
    repo = cache / "hub" / f"models--acme--{name}"
    for folder in "refs", "snapshots":
        (repo / folder).mkdir(parents=True)
    for number, (revision, template) in enumerate(templates.items()):
        (repo / "refs" / revision).write_text(str(number) * 40)
        model_folder(repo / "snapshots" / (str(number) * 40), template)


def test_the_cache_serves_each_revision_offline(tmp_path, refusing_hub):
    fill_cache(tmp_path, "chat", main=QWEN, old=LLAMA)
    answers = load_from_hub(tmp_path, refusing_hub, "acme/chat", "acme/chat@old", "acme/other", offline=True)
    assert answers[:2] == ["hermes", "llama3_json"]
    assert "not in the hub cache" in answers[2]


def test_the_hubs_refusals_are_explained_unless_the_cache_serves(tmp_path, refusing_hub):
    fill_cache(tmp_path, "GatedRepo-seen", main=QWEN)
    sources = "acme/GatedRepo-seen", "acme/GatedRepo", "acme/RevisionNotFound@v9", "acme/absent"
    cached, gated, revision, absent = load_from_hub(tmp_path, refusing_hub, *sources)
    assert cached == "hermes"
    assert "gated" in gated
    assert "no revision 'v9'" in revision
    assert "not found on the hub" in absent
