"""Models as people have them."""

import json
import os
import struct
from functools import partial

import gguf
import pytest

import toolwire
from tests.support.models import CHATML, TOOLS, model_folder, says
from tests.support.templates import trl_template
from toolwire.errors import ModelError
from toolwire.model.model import Model

HELLO = [says("user", "Hello")]
QWEN = trl_template("qwen3").read_text(encoding="utf-8")
LLAMA = trl_template("llama3_1").read_text(encoding="utf-8")


def test_a_template_file_wins_over_the_tokenizers_settings(tmp_path):
    assert Model.load(model_folder(tmp_path, settings={"chat_template": LLAMA})).format.name == "llama3_json"
    assert Model.load(model_folder(tmp_path, QWEN, settings={"chat_template": LLAMA})).format.name == "hermes"


def test_a_named_list_uses_tool_use_only_when_there_are_tools(tmp_path):
    named = [{"name": "default", "template": "plain:" + CHATML}, {"name": "tool_use", "template": QWEN}]
    model = toolwire.Model.load(model_folder(tmp_path, settings={"chat_template": named}))
    assert (model.format.name, model.format_source) == ("hermes", "catalog")
    assert model.render(HELLO).startswith("plain:")
    assert "<tools>" in model.render(HELLO, TOOLS)
    assert toolwire.Model.load(tmp_path, chat_template="default").format_source == "taught"


def test_a_given_template_may_be_a_path_or_text(tmp_path):
    model_folder(tmp_path, CHATML)
    for given in trl_template("qwen3"), str(trl_template("qwen3")), QWEN:
        assert toolwire.Model.load(tmp_path, chat_template=given).format_source == "catalog"


@pytest.mark.parametrize(
    ("files", "edges"),
    [
        ({"tekken": {"config": {}}}, "<s></s>"),
        ({"special": ["<go>", "<halt>"], "config": {"bos_token_id": 1000, "eos_token_id": [1001]}}, "<go><halt>"),
        ({"special": ["<s>", "</s>"], "settings": {"bos_token": None}}, "</s>"),
    ],
)
def test_bos_and_eos_are_found_where_the_tokenizers_settings_do_not_name_them(tmp_path, files, edges):
    model = Model.load(model_folder(tmp_path, **files), chat_template="{{ bos_token + eos_token }}" + CHATML)
    assert model.render(HELLO).partition("<|im_start|>")[0] == edges


def test_a_bare_template_that_prints_bos_lists_it_as_lost():
    model = Model.load(trl_template("llama3_1"))
    assert [loss[:9] for loss in model.detection.losses if "_token" in loss] == ["bos_token"]
    assert model.render(HELLO, options={"bos_token": "<s>"}) == "<s>" + model.render(HELLO)


def test_a_template_that_is_neither_a_path_nor_text_is_refused():
    with pytest.raises(toolwire.ModelError, match="chat_template must be"):
        toolwire.Model.load(trl_template("qwen3"), chat_template=3)


def test_the_generation_settings_are_read(tmp_path):
    generation = {"eos_token_id": [1001, 1002, 7], "temperature": 0.6, "top_k": 20, "do_sample": True}
    special = ["<|im_start|>", "<|im_end|>", "<|halt|>", "<|pad|>"]
    config = {"text_config": {"max_position_embeddings": 4096}}
    model = Model.load(model_folder(tmp_path, QWEN, special=special, generation_config=generation, config=config))
    assert model.stop_markers == ("<|im_end|>", "<|halt|>")
    assert model.stop_ids == (1001, 1002, 7)
    assert (model.sampling_defaults, model.context_length) == ({"temperature": 0.6, "top_k": 20}, 4096)
    parser = model.parser()
    parser.feed("Done.<|halt|>more")
    assert parser.done


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("token", ["<s>", {"__type": "AddedToken", "content": "<s>", "lstrip": False}])
def test_files_give_the_same_prompt_however_they_were_saved(tmp_path, encoding, newline, token):
    template = "{{ bos_token }}\n{% if true %}\n  {{ 'a\nb' }}\n{% endif %}\n" + CHATML
    for name, text in ("chat_template.jinja", template), ("tokenizer_config.json", json.dumps({"bos_token": token})):
        (tmp_path / name).write_text(text + "\n", encoding=encoding, newline=newline)
    expected = "<s>\n  a\nb\n<|im_start|>user\nHello<|im_end|>\n<|im_start|>assistant\n"
    assert toolwire.Model.load(tmp_path).render(HELLO) == expected


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("tokenizer_config.json", b'{"a": }', "tokenizer_config.json is not valid JSON"),
        ("tokenizer_config.json", b"[]", "must hold a JSON object"),
        ("tokenizer_config.json", b'{"chat_template": 3}', "chat_template in"),
        ("tokenizer_config.json", b'{"added_tokens_decoder": {"x": {}}}', "added tokens"),
        ("chat_template.jinja", b"caf\xe9 ", "not UTF-8"),
        ("chat_template.jinja", b"{% for %}", "not valid Jinja"),
        ("chat_template.jinja", b"nothing", "cannot render one message"),
        ("README.md", b"", "has no chat_template.jinja"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(toolwire.ModelError, match=cause):
        toolwire.Model.load(tmp_path)


@pytest.mark.parametrize("source", ["./absent", "absent.gguf", "absent.jinja", "not a/hub/id"])
def test_a_missing_path_is_not_looked_for_on_the_hub(source):
    with pytest.raises(toolwire.ModelError, match="There is no file or folder"):
        toolwire.Model.load(source)


def test_a_repositorys_code_is_never_run(tmp_path):
    (tmp_path / "tokenization.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    model_folder(tmp_path, QWEN, settings={"auto_map": {"AutoTokenizer": ["tokenization.Mine", None]}})
    toolwire.Model.load(tmp_path).render(HELLO)
    assert not (tmp_path / "ran").exists()


def write_gguf(path, endianess=gguf.GGUFEndian.LITTLE):
    writer = gguf.GGUFWriter(path, "llama", endianess=endianess)
    writer.add_context_length(8192)
    writer.add_token_list(["a", "<s>", "<|im_end|>", "<tool_call>"])
    writer.add_token_types([1, 3, 3, 4])
    writer.add_bos_token_id(1)
    writer.add_eos_token_id(2)
    writer.add_chat_template(
        [{"name": "default", "template": "{{ bos_token }}" + CHATML}, {"name": "tool_use", "template": QWEN}]
    )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    return path


@pytest.mark.parametrize("endianess", list(gguf.GGUFEndian))
def test_a_gguf_file_is_read_without_its_weights(tmp_path, endianess):
    path = write_gguf(tmp_path / "model.gguf", endianess)
    os.truncate(path, 1 << 32)
    model = Model.load(path)
    assert (model.format.name, model.detection.source, model.context_length) == ("hermes", "catalog", 8192)
    assert model.added_tokens == {"<s>": (1, True), "<|im_end|>": (2, True), "<tool_call>": (3, False)}
    assert model.stop_ids == (2,)
    assert model.render(HELLO).startswith("<s><|im_start|>user")


def test_a_damaged_gguf_file_is_refused(tmp_path):
    whole = write_gguf(tmp_path / "model.gguf").read_bytes()
    endless = b"GGUF" + struct.pack("<IQQQ", 3, 0, 1, 1) + b"k" + struct.pack("<IIQ", 9, 8, 1 << 60)
    for data in b"", b"PK\3\4", b"GGUF\1\0\0\0", endless, *(whole[:size] for size in range(5, 400, 13)):
        (tmp_path / "model.gguf").write_bytes(data)
        with pytest.raises(toolwire.ModelError, match="not a usable GGUF file"):
            Model.load(tmp_path / "model.gguf")


@pytest.mark.parametrize(
    ("name", "mebibytes"),
    [
        ("chat_template.jinja", 4),
        ("additional_chat_templates/tool_use.jinja", 4),
        ("chat_template.json", 4),
        ("encoding/encoding_v4.py", 1),
        ("tokenizer_config.json", 32),
        ("params.json", 32),
        ("tokenizer.json", 256),
        ("tekken.json", 256),
    ],
)
def test_a_folders_file_past_its_limit_is_refused(tmp_path, name, mebibytes):
    path = tmp_path / name
    path.parent.mkdir(exist_ok=True)
    path.touch()
    os.truncate(path, mebibytes * 2**20 + 1)
    with pytest.raises(toolwire.ModelError, match=f"{name} is larger than {mebibytes} MiB"):
        Model.load(tmp_path)


@pytest.mark.parametrize("name", ["chat_template.jinja", "tokenizer.json", "tekken.json"])
@pytest.mark.parametrize(
    "make",
    [os.mkfifo, os.mkdir, partial(os.symlink, "/dev/zero"), partial(os.symlink, "absent")],
    ids=["pipe", "folder", "device", "broken link"],
)
def test_something_else_under_a_files_name_is_not_taken_for_no_file(tmp_path, name, make):
    make(model_folder(tmp_path, special=["<s>"]) / name)
    with pytest.raises(toolwire.ModelError, match=f"{name} is not a regular file"):
        Model.load(tmp_path)


def test_an_endless_template_is_refused_however_it_is_given(tmp_path):
    (tmp_path / "endless.jinja").symlink_to("/dev/zero")
    with pytest.raises(toolwire.ModelError, match="larger than 4 MiB"):
        Model.load(tmp_path / "endless.jinja")
    with pytest.raises(toolwire.ModelError, match="larger than 4 MiB"):
        Model.load(trl_template("qwen3"), chat_template="/dev/zero")


@pytest.mark.parametrize("name", ["tekken.json", "tokenizer.json", "tokenizer_config.json"])
def test_a_file_that_says_nothing_is_not_called_absent(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(ModelError, match=f"its {name} lists no control tokens"):
        Model.load(tmp_path)


@pytest.mark.parametrize("name", ["tiktoken.model", "tokenizer.model", "encoding_dsv4.py", "model.safetensors"])
def test_the_path_of_one_of_a_models_files_gets_the_advice_to_give_its_folder(tmp_path, name):
    (tmp_path / name).write_text("IQ== 0")
    with pytest.raises(ModelError, match="Give its folder"):
        Model.load(tmp_path / name)
