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

from tests.support.gguf_parts import finish_file, write_shape, write_vocabulary
from tests.support.processes import free_port, running

GRANITE = "ibm-granite/granite-4.0-350m"  # The smallest model here that calls tools of its own accord.


def smollm2(size):
    return f"HuggingFaceTB/SmolLM2-{size}-Instruct"


@contextmanager
def llama_server(model=GRANITE, *arguments, context=4096):
    """`model` is GRANITE, or a size of SmolLM2."""
    _require_llama_server()
    weights = gguf_file(model if model == GRANITE else smollm2(model))
    with llama_server_on(weights, *arguments, context=context) as url:
        yield url


@contextmanager
def llama_server_on(weights, *arguments, context=4096, slots=1):
    """`weights` is a GGUF file, and `context` is that of each slot."""
    with _running("-m", weights, "-c", context * slots, "-np", slots, *arguments) as url:
        yield url


@contextmanager
def llama_router(folder, *arguments):
    """Router mode, with the GGUF files of a folder and none of those in the user's own caches."""
    with tempfile.TemporaryDirectory() as cache:
        env = {**os.environ, "LLAMA_CACHE": cache, "HF_HUB_CACHE": cache}
        with _running("--models-dir", folder, "-np", 1, *arguments, env=env) as url:
            yield url


@contextmanager
def _running(*arguments, env=None):
    _require_llama_server()
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = ["llama-server", "--host", "127.0.0.1", "--port", port]
    # Threads wait for each other by spinning, so on a busy machine one is quicker than several.
    with running([*command, "-t", 1, "-dev", "none", "--offline", "--no-warmup", *arguments], f"{url}/health", env):
        yield url


def _require_llama_server():
    if shutil.which("llama-server") is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("llama-server is not on PATH")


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


def cache_folder():
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "toolwire-tests"


def gguf_file(hub_id):
    cache = cache_folder()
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


def tiny_gguf(folder, path, *, context=2048, templates=None, embeds=False):
    """One small layer of random weights, with the tokenizer of a folder such as `byte_model` makes.

    `templates` replaces the folder's, by name: "default", "tool_use". A model that `embeds` generates no text.
    """
    import gguf
    import numpy

    width = 32
    writer = gguf.GGUFWriter(path, "llama")
    shape = {"num_hidden_layers": 1, "hidden_size": width, "intermediate_size": width, "rms_norm_eps": 1e-5}
    heads = {"num_attention_heads": 1, "num_key_value_heads": 1, "rope_theta": 1e4}
    write_shape(writer, {**shape, **heads, "max_position_embeddings": context})
    if embeds:
        writer.add_pooling_type(gguf.PoolingType.MEAN)
    size = write_vocabulary(writer, Path(folder), "gpt-2", templates)

    random = numpy.random.default_rng(0)
    writer.add_tensor("token_embd.weight", random.normal(0, 0.02, (size, width)).astype("float32"))
    for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"):
        writer.add_tensor(f"{name}.weight", numpy.ones(width, "float32"))
    for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
        writer.add_tensor(f"blk.0.{name}.weight", random.normal(0, 0.02, (width, width)).astype("float32"))
    finish_file(writer)
    return path


def _write_gguf(folder, path):
    """Granite's dense models are Llama with four scales and other names for the feed-forward weights."""
    import gguf

    config = json.loads((folder / "config.json").read_text())
    is_granite = config["model_type"].startswith("granite")
    writer = gguf.GGUFWriter(path, "granite" if is_granite else "llama")
    write_shape(writer, config)
    if is_granite:
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])
    write_vocabulary(writer, folder, pre_tokenizer="dbrx" if is_granite else "smollm")

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weights in _llama_tensors(folder, config):
        kind = gguf.GGMLQuantizationType.Q8_0 if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(names.get_name(name, (".weight",)), gguf.quantize(weights, kind), raw_dtype=kind)
    finish_file(writer)


def _llama_tensors(folder, config):
    """Each tensor under the name that Llama gives it, and laid out for llama.cpp."""
    from safetensors import safe_open

    with safe_open(folder / "model.safetensors", "pt") as tensors:
        for name in tensors.keys():  # noqa: SIM118
            weights = tensors.get_tensor(name).float().numpy()
            if "q_proj" in name:
                yield name, pairs_side_by_side(weights, config["num_attention_heads"])
            elif "k_proj" in name:
                yield name, pairs_side_by_side(weights, config["num_key_value_heads"])
            elif "shared_mlp.input_linear" in name:
                half = len(weights) // 2
                yield name.replace("shared_mlp.input_linear", "mlp.gate_proj"), weights[:half]
                yield name.replace("shared_mlp.input_linear", "mlp.up_proj"), weights[half:]
            else:
                yield name.replace("shared_mlp.output_linear", "mlp.down_proj"), weights


def pairs_side_by_side(weights, heads):
    """transformers keeps each head's rotary pairs in two halves."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
