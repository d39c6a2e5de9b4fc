"""A real llama-server on loopback, running a real model.

    with llama_server(GRANITE) as url:
        ...

The GGUF file is written from the model's safetensors once, and kept in the user's cache folder.
"""

import json
import os
import shutil
import tempfile
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.processes import free_port, running

GRANITE = "ibm-granite/granite-4.0-350m"  # The smallest model here that calls tools of its own accord.


def smollm2(size):
    return f"HuggingFaceTB/SmolLM2-{size}-Instruct"


@contextmanager
def llama_server(model=GRANITE, *arguments, context=4096):
    """`model` is GRANITE, or a size of SmolLM2."""
    if shutil.which("llama-server") is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("llama-server is not on PATH")
    weights = gguf_file(model if model == GRANITE else smollm2(model))
    with llama_server_on(weights, *arguments, context=context) as url:
        yield url


@contextmanager
def llama_server_on(weights, *arguments, context=4096, slots=1):
    """`weights` is a GGUF file, and `context` is that of each slot."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = ["llama-server", "-m", weights, "--host", "127.0.0.1", "--port", port]
    command += ["-c", context * slots, "-np", slots]
    # Threads wait for each other by spinning, so on a busy machine one is quicker than several.
    with running([*command, "-t", 1, "-dev", "none", "--offline", "--no-warmup", *arguments], f"{url}/health"):
        yield url


def ask(url, body=None):
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=300) as response:
        return json.load(response)


def idle_slot(url):
    """The server's one slot, once it is free."""
    deadline = time.monotonic() + 120
    while (slot := ask(f"{url}/slots")[0])["is_processing"]:
        assert time.monotonic() < deadline, "llama-server kept generating"
        time.sleep(0.05)
    return slot


def gguf_file(hub_id):
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "toolwire-tests"
    path = cache / f"{hub_id.partition('/')[2]}-Q8_0.gguf"
    if not path.exists():
        from huggingface_hub import snapshot_download

        wanted = ["*.json", "*.jinja", "model.safetensors"]
        folder = snapshot_download(hub_id, allow_patterns=wanted, ignore_patterns="*/*")
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            _write_gguf(Path(folder), Path(scratch, path.name))
            Path(scratch, path.name).replace(path)
    return path


def _write_gguf(folder, path):
    """Granite's dense models are Llama with four scales and other names for the feed-forward weights."""
    import gguf

    config = json.loads((folder / "config.json").read_text())
    is_granite = config["model_type"].startswith("granite")
    writer = gguf.GGUFWriter(path, "granite" if is_granite else "llama")
    _write_shape(writer, config)
    if is_granite:
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])
    _write_vocabulary(writer, folder, pre_tokenizer="dbrx" if is_granite else "smollm")

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weights in _llama_tensors(folder, config):
        kind = gguf.GGMLQuantizationType.Q8_0 if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(names.get_name(name, (".weight",)), gguf.quantize(weights, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _write_shape(writer, config):
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _llama_tensors(folder, config):
    """Each tensor under the name that Llama gives it, and laid out for llama.cpp."""
    from safetensors import safe_open

    with safe_open(folder / "model.safetensors", "pt") as tensors:
        for name in tensors.keys():  # noqa: SIM118
            weights = tensors.get_tensor(name).float().numpy()
            if "q_proj" in name:
                yield name, _pairs_side_by_side(weights, config["num_attention_heads"])
            elif "k_proj" in name:
                yield name, _pairs_side_by_side(weights, config["num_key_value_heads"])
            elif "shared_mlp.input_linear" in name:
                half = len(weights) // 2
                yield name.replace("shared_mlp.input_linear", "mlp.gate_proj"), weights[:half]
                yield name.replace("shared_mlp.input_linear", "mlp.up_proj"), weights[half:]
            else:
                yield name.replace("shared_mlp.output_linear", "mlp.down_proj"), weights


def _pairs_side_by_side(weights, heads):
    """transformers keeps each head's rotary pairs in two halves."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def _write_vocabulary(writer, folder, pre_tokenizer):
    from gguf import TokenType

    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    settings = json.loads((folder / "tokenizer_config.json").read_text())
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    added = {
        token["content"]: TokenType.CONTROL if token["special"] else TokenType.USER_DEFINED
        for token in tokenizer["added_tokens"]
    }
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types([added.get(token, TokenType.NORMAL) for token in tokens])
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(ids[settings["bos_token"]])
    writer.add_eos_token_id(ids[settings["eos_token"]])
    writer.add_add_bos_token(False)
    writer.add_chat_template(settings.get("chat_template") or (folder / "chat_template.jinja").read_text("utf-8"))
