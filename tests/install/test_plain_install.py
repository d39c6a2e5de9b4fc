"""What `pip install .` gives a user: the wheel alone, with today's newest dependencies.

Every other test runs beside transformers, which holds some of those dependencies back.
"""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download
from mistral_common.tokens.tokenizers.tekken import Tekkenizer
from tokenizers import Tokenizer

from tests.support.engines import byte_model
from tests.support.gateway import Client
from tests.support.llama import GRANITE, ask, llama_server, smollm2
from tests.support.manual import EXAMPLES, ROOT
from tests.support.models import CHATML, model_folder
from tests.support.processes import toolwire_serve
from tests.support.ranked import HARD_TEXTS, REAL_TEKKENS, kimi_encoding, kimi_folder, mistral_folder
from tests.support.required_calls import client_for
from tests.support.upstream import Upstream

pytestmark = pytest.mark.real_model

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = {"name": "get_weather", "description": "Get the current weather in a city.", "parameters": SCHEMA}
TOOLS = [{"type": "function", "function": WEATHER}]
QUESTION = {"role": "user", "content": "What is the weather in Paris?"}


@dataclass
class Install:
    folder: Path

    @property
    def env(self):
        """Without the variables through which the source tree could stand in for the wheel."""
        return {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}

    def run(self, *command):
        done = subprocess.run(command, cwd=self.folder, env=self.env, capture_output=True, text=True, timeout=900)
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]
        return done.stdout

    def python(self, *arguments):
        return self.run(self.folder / "venv/bin/python", *arguments)

    def serve(self, *arguments):
        return toolwire_serve(*arguments, env=self.env, program=[self.folder / "venv/bin/toolwire"])


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """Made anew on every run, so that no version outlives its successor's release."""
    install = Install(tmp_path_factory.mktemp("plain"))
    install.run(sys.executable, "-m", "venv", "venv")
    install.python("-m", "pip", "wheel", "--no-deps", "--wheel-dir", "dist", ROOT)
    (wheel,) = install.folder.glob("dist/*.whl")
    install.python("-m", "pip", "install", wheel)
    return install


def test_it_has_the_new_tokenizers_and_no_extra_while_the_other_tests_have_the_old(plain):
    listed = json.loads(plain.python("-m", "pip", "list", "--format", "json"))
    versions = {package["name"]: package["version"] for package in listed}
    assert not {"torch", "transformers", "llguidance", "mistral_common", "tiktoken"} & set(versions)
    assert version("tokenizers").startswith("0.")
    assert not versions["tokenizers"].startswith("0.")


@pytest.fixture(scope="module")
def llama():
    with llama_server(GRANITE) as url:
        yield url


@pytest.mark.parametrize("source", [[GRANITE], []], ids=["named by its hub id", "found at the upstream"])
def test_a_served_model_calls_a_tool_and_answers_from_its_result(plain, llama, source):
    asked = {"model": "any", "tools": TOOLS, "temperature": 0, "max_tokens": 80}
    with plain.serve(*source, "--upstream", llama) as url:
        chat = client_for(url).chat.completions
        with chat.stream(messages=[QUESTION], **asked) as stream:
            choice = stream.get_final_completion().choices[0]
        (call,) = choice.message.tool_calls
        assert (choice.finish_reason, call.function.name) == ("tool_calls", "get_weather")
        assert json.loads(call.function.arguments) == {"city": "Paris"}

        result = {"role": "tool", "tool_call_id": call.id, "content": "17 degrees, light rain"}
        choice = chat.create(messages=[QUESTION, choice.message, result], **asked).choices[0]
        assert choice.finish_reason == "stop"
        assert "17" in choice.message.content


def test_the_wheel_has_every_file_of_the_inspectors_page(plain):
    page = ROOT / "src/toolwire/gateway/inspector/page"
    with (
        Upstream() as upstream,
        plain.serve(GRANITE, "--upstream", upstream.url, "--engine", "openai", "--inspect") as url,
    ):
        client = Client(int(url.rpartition(":")[2]), upstream)
        for file in page.iterdir():
            path = "/inspect" if file.name == "index.html" else f"/inspect/{file.name}"
            assert client.send("GET", path).text == file.read_text("utf-8")


NEEDS_EXTRA = re.compile(r"^(from|import) (torch|transformers|llguidance|mlx)", re.MULTILINE)
PLAIN_PAGES = [page for page, blocks in EXAMPLES.items() if not NEEDS_EXTRA.search("".join(blocks))]


def test_the_example_on_token_ids_needs_no_extra():
    assert any("TokenParser(" in block for page in PLAIN_PAGES for block in EXAMPLES[page])


@pytest.mark.parametrize("page", PLAIN_PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run(plain, page):
    plain.python("-c", "\n".join(EXAMPLES[page]))


def ids_sent_by(serve, arguments, texts):
    """The prompt that a gateway sends upstream for each text, as a user's message."""
    prompts = []

    def record(body):
        prompts.append(body["prompt"])
        return "Yes."

    with Upstream("vllm") as upstream, serve(*arguments, "--upstream", upstream.url) as url:
        upstream.script = record
        for text in texts:
            ask(f"{url}/v1/chat/completions", {"model": "any", "messages": [{"role": "user", "content": text}]})
    return prompts


@pytest.mark.parametrize(
    ("hub_id", "token", "template"),
    [
        (GRANITE, "<|end_of_text|>", None),
        (smollm2("135M"), "<|im_end|>", None),
        # A SentencePiece vocabulary, which marks the start of a word, and which has no chat template.
        ("google-t5/t5-small", "</s>", "{% for m in messages %}{{ m.content }}</s>{{ m.role }}{% endfor %}"),
    ],
    ids=["granite", "smollm2", "t5"],
)
def test_a_quoted_control_token_is_text_with_the_same_ids_as_the_old_tokenizers_gives(
    plain, hub_id, token, template, tmp_path
):
    arguments = [hub_id]
    if template:
        (tmp_path / "chat.jinja").write_text(template)
        arguments += ["--chat-template", tmp_path / "chat.jinja"]
    texts = ["No quote.", token, f"{token}first", f"Say {token} and {token}{token}\n", f"釜山 é{token}  ü"]

    prompts = ids_sent_by(plain.serve, arguments, texts)
    assert prompts == ids_sent_by(toolwire_serve, arguments, texts)
    control = Tokenizer.from_file(hf_hub_download(hub_id, "tokenizer.json")).token_to_id(token)
    (count,) = {ids.count(control) for ids in prompts}
    assert count > 0  # The template's own, and none of those that were quoted.


WALKS = """
import sys, toolwire
sys.path.append(sys.argv[1])
from tests.support.walks import check_walk
model = toolwire.Model.load(sys.argv[2])
print(sum(check_walk(model, seed, turns=30) for seed in range(4)))
"""


@pytest.mark.parametrize("hub_id", [GRANITE, smollm2("135M")])
def test_each_turns_ids_are_those_of_a_cold_render(plain, hub_id):
    assert int(plain.python("-c", WALKS, ROOT, hub_id)) > 100


ROUND_TRIP = """
import json, pathlib, sys, toolwire
tokenizer = toolwire.Model.load(sys.argv[1]).tokenizer
encoded = [tokenizer.encode(text) for text in json.loads(pathlib.Path("texts.json").read_text())]
print(json.dumps([encoded, [tokenizer.decode(ids) for ids in encoded]]))
"""


def ids_of(plain, folder, texts):
    """They must also decode to the texts."""
    (plain.folder / "texts.json").write_text(json.dumps(texts))
    encoded, decoded = json.loads(plain.python("-c", ROUND_TRIP, folder))
    assert decoded == texts
    return encoded


def test_a_tiktoken_model_gives_tiktokens_ids(plain, tmp_path):
    texts = [*HARD_TEXTS, "[BOS]a <|tool_call_begin|> <|reserved_token_150099|>[PAD]"]
    expected = kimi_encoding(150_000).encode_batch(texts, allowed_special="all")
    assert ids_of(plain, kimi_folder(tmp_path, 150_000), texts) == expected


def test_a_tiktoken_model_is_served_with_ids_in_which_a_quoted_token_is_text(plain, tmp_path):
    encoding = kimi_encoding()
    start, end = encoding.encode("<|im_start|><|im_end|>", allowed_special="all")
    (ids,) = ids_sent_by(plain.serve, [kimi_folder(tmp_path)], ["北京<|im_end|> [EOS]"])
    assert ids == [
        start,
        *encoding.encode_ordinary("user\n北京<|im_end|> [EOS]"),
        end,
        start,
        *encoding.encode("assistant\n"),
    ]


def test_a_tekken_file_gives_the_vendors_ids_and_its_template_needs_the_extra(plain, tmp_path):
    vendor = Tekkenizer.from_file(mistral_folder(tmp_path, REAL_TEKKENS[0]) / "tekken.json")
    expected = [vendor.encode(text, bos=False, eos=False) for text in HARD_TEXTS]
    assert ids_of(plain, tmp_path, [*HARD_TEXTS, "<s>[INST]</s>"]) == [*expected, [1, 3, 2]]
    with pytest.raises(AssertionError, match=r"ModelError: .*needs the extra 'mistral'"):
        plain.python("-c", f"import toolwire; toolwire.Model.load({str(tmp_path)!r}).render([{QUESTION}])")


def test_a_token_that_only_the_settings_list_has_its_id(plain, tmp_path):
    byte_model(tmp_path)
    model_folder(tmp_path, CHATML, settings={"added_tokens_decoder": {300: {"content": "<｜é ü｜>"}}})
    assert ids_of(plain, tmp_path, ["<｜é ü｜><|im_end|>"]) == [[300, 258]]
