"""The gateway in front of a real Ollama."""

import json
import subprocess

import anthropic
import openai
import pytest

from tests.support.chain_model import chain_gguf
from tests.support.engines import Opened, byte_model
from tests.support.gateway import APIS, CITY, Client, tool
from tests.support.llama import GRANITE, gguf_file, tiny_gguf
from tests.support.ollama import ollama_server
from tests.support.processes import TOOLWIRE, free_port, toolwire_serve
from tests.support.templates import trl_template
from toolwire import ModelError
from toolwire.engines.base import Generation

pytestmark = pytest.mark.real_model

# Each of these is a control token of the model `chain`.
HEAD = '{"name": "weather", "arguments":'
ARGUMENTS = '{"city": "Oslo"}}'
CALL = ["<tool_call>", HEAD, ARGUMENTS, "</tool_call>"]
QUESTION = {"role": "user", "content": "What is the weather in Paris?"}


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    """`chain` answers every question with a call, and goes on with any row of zeros."""
    folder = tmp_path_factory.mktemp("ollama")
    files = byte_model(folder / "chain", special=CALL)
    follows = dict(zip(["\n", *CALL], CALL, strict=False)) | {"0": "0"}
    with ollama_server() as ollama:
        ollama.create("chain", chain_gguf(files, folder / "chain.gguf", follows), 'PARAMETER stop "Oslo"')
        ollama.create("no-template", chain_gguf(files, folder / "bare.gguf", follows, templates={"rag": "{{ 1 }}"}))
        ollama.create("granite", gguf_file(GRANITE))
        ollama.create("embedder", tiny_gguf(files, folder / "embedder.gguf", embeds=True))
        yield ollama


@pytest.fixture(scope="module")
def gateway(ollama):
    with toolwire_serve("chain", "--upstream", ollama.url) as url:
        yield Client(int(url.rpartition(":")[2]), None)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", APIS)
def test_a_call_in_control_tokens_arrives_despite_the_modelfiles_stop_string(gateway, api, stream):
    answer = gateway.ask(api, stream=stream)
    assert (answer.finish, json.loads(answer.arguments)) == ("tool_calls", {"city": "Oslo"})


def test_the_prompt_is_counted_though_the_turn_ends_at_a_call(gateway):
    free, single = (gateway.ask("chat", parallel_tool_calls=parallel) for parallel in (True, False))
    assert (single.json()["usage"]["prompt_tokens"], single.extension) == (free.json()["usage"]["prompt_tokens"], None)


def test_a_real_model_calls_a_tool_and_answers_from_its_result(gateway):
    create = gateway.openai().chat.completions.create
    request = {"model": "granite", "tools": [tool("chat", "get_weather", CITY)], "temperature": 0, "max_tokens": 60}
    message = create(messages=[QUESTION], **request).choices[0].message
    (call,) = message.tool_calls
    assert (call.function.name, json.loads(call.function.arguments)) == ("get_weather", {"city": "Paris"})
    result = {"role": "tool", "tool_call_id": call.id, "content": "23 degrees"}
    assert "23" in create(messages=[QUESTION, message, result], **request).choices[0].message.content


def test_a_forced_call_is_prefilled(gateway):
    reply = gateway.anthropic().messages.create(
        model="granite",
        messages=[{"role": "user", "content": "Say that you like Oslo."}],
        tools=[tool("messages", "get_weather", CITY)],
        tool_choice={"type": "tool", "name": "get_weather"},
        max_tokens=60,
        extra_body={"temperature": 0},
    )
    assert [(block.name, list(block.input)) for block in reply.content] == [("get_weather", ["city"])]


def test_its_models_that_generate_are_listed_with_the_context_that_ollama_gave(gateway):
    listed = {model["id"]: model for model in gateway.send("GET", "/v1/models").json()["data"]}
    assert listed.keys() == {"chain:latest", "granite:latest", "no-template:latest"}
    assert listed["chain:latest"]["max_model_len"] == 2048


def test_a_long_prompt_is_refused_and_not_cut(gateway):
    messages = [{"role": "user", "content": "a" * 3000}]
    with pytest.raises(openai.BadRequestError, match="prompt is too long for 2048 tokens"):
        gateway.openai().chat.completions.create(model="chain", messages=messages)
    with pytest.raises(anthropic.BadRequestError, match="prompt is too long"):
        gateway.anthropic().messages.create(model="chain", messages=messages, max_tokens=9, stream=True)


def test_a_row_of_equal_tokens_goes_on_where_ollama_gives_up(ollama):
    with Opened("chain", ollama.url) as opened:
        text, outcome = opened.generate(Generation("a0", max_tokens=100))
    assert (text, outcome.finish, outcome.prompt_tokens, outcome.completion_tokens) == ("0" * 100, "length", 2, 100)


def test_a_full_context_ends_the_answer_and_is_not_shifted(ollama):
    with Opened("chain", ollama.url) as opened:
        text, outcome = opened.generate(Generation("a" * 2000 + "0"))
    assert (outcome.finish, 40 < len(text) < 50) == ("length", True)


def test_a_model_with_only_a_go_template_asks_for_a_jinja_one(ollama, gateway):
    command = [*TOOLWIRE, "serve", "no-template", "--upstream", ollama.url, "--port", str(free_port())]
    refused = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert refused.returncode != 0
    assert "--chat-template" in refused.stderr
    assert "no Jinja chat template" in gateway.ask("chat", model="no-template").error["message"]
    with Opened("no-template", ollama.url, chat_template=str(trl_template("qwen2_5"))) as opened:
        assert opened.model.format.name == "hermes"


def test_a_hub_id_finds_its_model_and_another_models_files_are_refused(ollama, tmp_path):
    with Opened(GRANITE, ollama.url) as opened:
        assert opened.engine.body(Generation("a"), None)["model"] == "granite:latest"
    other = byte_model(tmp_path, special=["<|user|>"])
    with pytest.raises(ModelError, match=r"lacks <\|user\|>"):
        Opened(other, ollama.url, chat_template="{% for m in messages %}<|user|>{{ m.content }}{% endfor %}")
