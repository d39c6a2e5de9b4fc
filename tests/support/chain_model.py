"""A GGUF model whose weights are a table of which token follows which, so that a real engine writes a known text."""

import json
from pathlib import Path

from tests.support.gguf_parts import finish_file, write_shape, write_vocabulary

_WIDTH = 320  # One dimension for each token of `byte_model`, with room for more.


def chain_gguf(folder, path, follows, *, templates=None):
    """`folder` is as `byte_model` makes it. A token that is no key of `follows` ends the turn."""
    import gguf
    import numpy

    tokenizer = json.loads(Path(folder, "tokenizer.json").read_text())
    ids = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    ids["\n"] = ids["Ċ"]
    writer = gguf.GGUFWriter(path, "llama")
    shape = {"num_hidden_layers": 1, "hidden_size": _WIDTH, "intermediate_size": _WIDTH, "rms_norm_eps": 1e-5}
    heads = {"num_attention_heads": 5, "num_key_value_heads": 5, "rope_theta": 1e4}
    write_shape(writer, {**shape, **heads, "max_position_embeddings": 8192})
    size = write_vocabulary(writer, Path(folder), "gpt-2", templates)

    successors = numpy.full(size, ids["<|im_end|>"])
    for token, successor in follows.items():
        successors[ids[token]] = ids[successor]
    scores = numpy.zeros((size, _WIDTH), "float32")
    scores[successors, numpy.arange(size)] = 10
    writer.add_tensor("token_embd.weight", numpy.eye(size, _WIDTH, dtype="float32"))
    writer.add_tensor("output.weight", scores)
    for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"):
        writer.add_tensor(f"{name}.weight", numpy.ones(_WIDTH, "float32"))
    for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
        writer.add_tensor(f"blk.0.{name}.weight", numpy.zeros((_WIDTH, _WIDTH), "float32"))  # The layer adds nothing.
    finish_file(writer)
    return path
