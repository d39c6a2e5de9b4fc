"""SmolVLM, a real model that can see, as the two GGUF files that llama-server needs."""

import json
import tempfile
from pathlib import Path

from tests.support.gguf_parts import finish_file, write_shape, write_vocabulary
from tests.support.llama import cache_folder, pairs_side_by_side

SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"


def smolvlm_files():
    """The language model and the projector. They are written once, and kept in the user's cache folder."""
    target = cache_folder() / SMOLVLM.partition("/")[2]
    if not target.exists():
        from huggingface_hub import snapshot_download
        from safetensors.torch import load_file

        wanted = ["*.json", "model.safetensors"]
        folder = Path(snapshot_download(SMOLVLM, allow_patterns=wanted, ignore_patterns="*/*"))
        config = json.loads((folder / "config.json").read_text())
        tensors = {name: weights.float().numpy() for name, weights in load_file(folder / "model.safetensors").items()}
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            written = Path(scratch, "files")
            written.mkdir()
            _write_language_model(written / "model.gguf", folder, config["text_config"], tensors)
            _write_projector(written / "projector.gguf", config, tensors)
            written.replace(target)
    return target / "model.gguf", target / "projector.gguf"


def _write_language_model(path, folder, config, tensors):
    import gguf

    writer = gguf.GGUFWriter(path, "llama")
    write_shape(writer, config)
    write_vocabulary(writer, folder, pre_tokenizer="smollm")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weights in tensors.items():
        if _is_for_vision(name):
            continue
        if "q_proj" in name:
            weights = pairs_side_by_side(weights, config["num_attention_heads"])
        elif "k_proj" in name:
            weights = pairs_side_by_side(weights, config["num_key_value_heads"])
        _add(writer, names.get_name(name.replace("text_model.", ""), (".weight",)), weights)
    finish_file(writer)


def _write_projector(path, config, tensors):
    import gguf

    vision = config["vision_config"]
    writer = gguf.GGUFWriter(path, "clip")
    writer.add_clip_has_vision_encoder(True)
    writer.add_clip_projector_type(config["model_type"])
    writer.add_vision_image_size(vision["image_size"])
    writer.add_vision_preproc_image_size(vision["image_size"])  # One tile, where the model's own setting makes 16.
    writer.add_vision_patch_size(vision["patch_size"])
    writer.add_vision_embedding_length(vision["hidden_size"])
    writer.add_vision_feed_forward_length(vision["intermediate_size"])
    writer.add_vision_block_count(vision["num_hidden_layers"])
    writer.add_vision_head_count(vision["num_attention_heads"])
    writer.add_vision_attention_layernorm_eps(vision["layer_norm_eps"])
    writer.add_vision_use_gelu(True)
    writer.add_vision_image_mean([0.5] * 3)
    writer.add_vision_image_std([0.5] * 3)
    writer.add_vision_projector_scale_factor(config["scale_factor"])
    writer.add_vision_projection_dim(config["text_config"]["hidden_size"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.MMPROJ, vision["num_hidden_layers"])
    for name in filter(_is_for_vision, tensors):
        _add(writer, names.get_name(name, (".weight", ".bias")), tensors[name])
    finish_file(writer)


def _is_for_vision(name):
    return "vision_model" in name or "connector" in name


def _add(writer, name, weights):
    import gguf

    # An image is read sooner with the projector's weights as they are.
    is_quantised = weights.ndim == 2 and not name.startswith(("v.", "mm."))
    kind = gguf.GGMLQuantizationType.Q8_0 if is_quantised else gguf.GGMLQuantizationType.F32
    writer.add_tensor(name, gguf.quantize(weights, kind), raw_dtype=kind)
