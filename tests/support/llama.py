"""A real llama-server on loopback, running a real SmolLM2.

    with llama_server("135M") as url:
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


def smollm2(size):
    return f"HuggingFaceTB/SmolLM2-{size}-Instruct"


@contextmanager
def llama_server(size="135M", *arguments, context=4096):
    program = shutil.which("llama-server")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("llama-server is not on PATH")
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [program, "-m", gguf_file(size), "--host", "127.0.0.1", "--port", port, "-c", context, "-np", 1]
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


def gguf_file(size):
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "toolwire-tests"
    path = cache / f"SmolLM2-{size}-Instruct-Q8_0.gguf"
    if not path.exists():
        from huggingface_hub import snapshot_download

        folder = snapshot_download(smollm2(size), allow_patterns=["*.json", "model.safetensors"], ignore_patterns="*/*")
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            _write_gguf(Path(folder), Path(scratch, path.name))
            Path(scratch, path.name).replace(path)
    return path


def _write_gguf(folder, path):
    import gguf
    from safetensors import safe_open

    config = json.loads((folder / "config.json").read_text())
    heads, kv_heads, layers = (
        config[f"num_{name}"] for name in ("attention_heads", "key_value_heads", "hidden_layers")
    )
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(layers)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(kv_heads)
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    _write_vocabulary(writer, folder)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
    with safe_open(folder / "model.safetensors", "pt") as tensors:
        for name in tensors.keys():  # noqa: SIM118
            weights = tensors.get_tensor(name).float().numpy()
            if name.endswith(("q_proj.weight", "k_proj.weight")):
                # transformers keeps each head's rotary pairs in two halves, and llama.cpp side by side.
                count = heads if "q_proj" in name else kv_heads
                weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
            kind = gguf.GGMLQuantizationType.Q8_0 if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
            writer.add_tensor(names.get_name(name, (".weight",)), gguf.quantize(weights, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _write_vocabulary(writer, folder):
    from gguf import TokenType

    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    settings = json.loads((folder / "tokenizer_config.json").read_text())
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([TokenType.CONTROL if token in special else TokenType.NORMAL for token in tokens])
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(ids[settings["bos_token"]])
    writer.add_eos_token_id(ids[settings["eos_token"]])
    writer.add_add_bos_token(False)
    writer.add_chat_template(settings["chat_template"])
