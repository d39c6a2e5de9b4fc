"""llama-server's router mode, on tiny models with random weights."""

import json
from pathlib import Path

import pytest

from tests.support.engines import Opened, byte_model
from tests.support.gateway import gateway_with, tool
from tests.support.llama import ask, llama_router, llama_server_on, tiny_gguf
from tests.support.templates import trl_template
from toolwire import ModelError
from toolwire.engines.options import EngineOptions
from toolwire.gateway.settings import Settings

pytestmark = pytest.mark.real_model

TAGS = ["<tool_call>", "</tool_call>"]
CHAT_ONLY = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}<|im_start|>"
HELLO = [{"role": "user", "content": "Hello"}]
LIGHT = {"type": "object", "properties": {"state": {"enum": ["on"]}}, "required": ["state"]}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """The folders `hermes` and `olmo`, whose markers have other ids, and in `gguf` what was made of them."""
    root = tmp_path_factory.mktemp("router")
    (root / "gguf").mkdir()
    tiny_gguf(byte_model(root / "hermes", TAGS), root / "gguf/first.gguf", context=4096)
    olmo = Path(byte_model(root / "olmo", ["<function_calls>", "</function_calls>", "<functions>"]))
    (olmo / "chat_template.jinja").write_text(trl_template("olmo3_instruct").read_text())
    templates = {"default": CHAT_ONLY, "tool_use": trl_template("olmo3_instruct").read_text()}
    tiny_gguf(olmo, root / "gguf/second one.gguf", context=2048, templates=templates)
    return root


@pytest.fixture(scope="module")
def router(files):
    with llama_router(files / "gguf", "-c", 3072, "--models-max", 1) as url:
        yield url


def loaded(router):
    return [card["id"] for card in ask(f"{router}/v1/models")["data"] if card["status"]["value"] != "unloaded"]


def test_each_model_is_listed_loaded_on_first_use_and_served_in_its_own_format(router):
    contexts = {"first": 3072, "second one": 2048}
    forced = {
        "tools": [tool("chat", "light", LIGHT)],
        "tool_choice": {"type": "function", "function": {"name": "light"}},
        "logit_bias": {"259": 100},  # Each model's opener, or it might reason in random bytes first.
    }
    before = loaded(router)
    with gateway_with(Settings(EngineOptions(upstream=router))) as gateway:
        assert (gateway.models(), loaded(router)) == (contexts, before)
        # The router has room for one, so it has to load the first again.
        for name, opener in [("first", "<tool_call>"), ("second one", "<function_calls>"), ("other", "<tool_call>")]:
            answer = gateway.ask("chat", model=name, toolwire={"raw": True}, max_tokens=400, seed=1, **forced)
            assert (json.loads(answer.arguments), opener in answer.extension["raw"]) == ({"state": "on"}, True)
            counted = gateway.post("/v1/messages/count_tokens", {"model": name, "messages": HELLO})
            assert (counted.status, counted.extension) == (200, None)  # An estimate would come with a note.
        assert (gateway.models(), loaded(router)) == (contexts, ["first"])


@pytest.mark.parametrize("model", ["second one", "{files}/gguf/second one.gguf", "{files}/olmo"])
def test_model_picks_one_by_its_name_its_file_or_its_token_ids(router, files, model):
    with Opened(model.format(files=files), router) as opened:
        assert (opened.model.format.name, opened.engine.context_length) == ("olmo3", 2048)


def test_files_of_another_model_are_refused_and_a_bare_template_is_not(files):
    with llama_server_on(files / "gguf/first.gguf") as url:
        for wrong in ("olmo", "gguf/second one.gguf"):
            with pytest.raises(ModelError, match="is not the model that the upstream"):
                Opened(str(files / wrong), url)
        for right in (files / "hermes", files / "gguf/first.gguf", trl_template("olmo3_instruct")):
            with Opened(str(right), url) as opened:
                assert opened.engine.name == "llama.cpp"
