"""Model folders that an engine can serve without weights: a config, a small real tokenizer and a real template."""

import json
from dataclasses import dataclass
from functools import cache

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from tests.support.cases import CASES
from tests.support.templates import trl_template

CONTEXT = 4096
IMAGE_TOKENS = 16
_CHATML = ("<|im_start|>", "<|im_end|>", "<|endoftext|>")
_IMAGE = {"boi_token": "<start_of_image>", "eoi_token": "<end_of_image>", "image_token": "<image_soft_token>"}
_QWEN = ("<tool_call>", "</tool_call>", "<tool_response>", "</tool_response>")


@dataclass(frozen=True)
class Family:
    template: str  # The name of one of trl's.
    ordinary: tuple[str, ...] = ()  # Added tokens that are not special.
    special: tuple[str, ...] = _CHATML
    ends: tuple[str, ...] = ("<|im_end|>", "<|endoftext|>")  # The first is the tokenizer's own.
    sees: bool = False  # It then has Gemma 3's shape, whose images need no library for video.


QWEN2_5 = Family("qwen2_5", _QWEN)  # Does not reason.
QWEN3 = Family("qwen3", (*_QWEN, "<think>", "</think>"))  # May open reasoning itself.
QWEN3_THINKING = Family("qwen3_thinking_2507", QWEN3.ordinary)  # Its prompt opens reasoning.
OLMO3 = Family("olmo3_instruct", ("<function_calls>", "</function_calls>"), ends=("<|endoftext|>", "<|im_end|>"))
GEMMA3 = Family(
    "gemma3",
    ordinary=("\n", "\n\n", "\n\n\n", "\n\n\n\n"),
    special=("<pad>", "<start_of_turn>", "<end_of_turn>", *_IMAGE.values()),
    ends=("<end_of_turn>",),
    sees=True,
)


@cache
def _trained():
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=1500, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator([case["text"] for case in CASES], trainer)
    return tokenizer.to_str()


def write_model(folder, family):
    tokenizer = Tokenizer.from_str(_trained())
    tokenizer.add_special_tokens(list(family.special))
    tokenizer.add_tokens(list(family.ordinary))
    end_ids = [tokenizer.token_to_id(end) for end in family.ends]
    settings = {
        "tokenizer_config": {"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": family.ends[0]},
        "generation_config": {"eos_token_id": end_ids},
        "config": {
            "architectures": ["LlamaForCausalLM"],
            "model_type": "llama",
            "dtype": "bfloat16",
            "hidden_size": 64,
            "intermediate_size": 64,
            "num_hidden_layers": 1,
            "num_attention_heads": 1,
            "max_position_embeddings": CONTEXT,
            "vocab_size": tokenizer.get_vocab_size(),
            "bos_token_id": None,
            "eos_token_id": end_ids[0],
        },
    }
    if family.sees:
        settings |= _for_images(settings, tokenizer)
    folder.mkdir(parents=True)
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "chat_template.jinja").write_bytes(trl_template(family.template).read_bytes())
    for name, value in settings.items():
        (folder / f"{name}.json").write_text(json.dumps(value))
    return folder


def _for_images(settings, tokenizer):
    text = settings["config"] | {"model_type": "gemma3_text", "num_key_value_heads": 1, "head_dim": 64}
    del text["architectures"]
    sizes = {
        name: text[name] for name in ("hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads")
    }
    processor = {"processor_class": "Gemma3Processor", "image_seq_length": IMAGE_TOKENS}
    return {
        "tokenizer_config": settings["tokenizer_config"]
        | _IMAGE
        | {"extra_special_tokens": _IMAGE, "pad_token": "<pad>"},
        "processor_config": processor,
        "preprocessor_config": processor
        | {"image_processor_type": "Gemma3ImageProcessor", "size": {"height": 56, "width": 56}},
        "config": {
            "architectures": ["Gemma3ForConditionalGeneration"],
            "model_type": "gemma3",
            "dtype": text["dtype"],
            "text_config": text,
            "vision_config": sizes | {"model_type": "siglip_vision_model", "image_size": 56, "patch_size": 14},
            "mm_tokens_per_image": IMAGE_TOKENS,
            **{f"{name}_index": tokenizer.token_to_id(token) for name, token in _IMAGE.items()},
        },
    }
