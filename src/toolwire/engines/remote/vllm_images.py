"""vLLM's `/inference/v1/generate`, its one raw route that takes images. It answers as `/v1/completions` does."""

from collections.abc import Sequence

from toolwire.json_text import Json
from toolwire.messages.images import Image

PATH = "/inference/v1/generate"
IMAGES = "content_parts"

_BESIDE_SAMPLING = frozenset({"model", "stream", "stream_options", "cache_salt", "priority"})
_SAMPLING = frozenset(
    {
        *("temperature", "top_p", "top_k", "min_p", "seed", "logit_bias", "allowed_token_ids", "bad_words"),
        *("presence_penalty", "frequency_penalty", "repetition_penalty", "repetition_detection"),
        *("max_tokens", "min_tokens", "thinking_token_budget", "stop", "stop_token_ids", "ignore_eos"),
        *("skip_special_tokens", "spaces_between_special_tokens", "structured_outputs"),
    }
)
PARAMETERS = _BESIDE_SAMPLING | _SAMPLING


def with_images(completion: Json, images: Sequence[Image]) -> Json:
    """From the body of a completion whose prompt is ids."""
    return {name: value for name, value in completion.items() if name in _BESIDE_SAMPLING} | {
        "token_ids": completion["prompt"],
        IMAGES: [{"type": "image_url", "url": image.data_url} for image in images],
        "sampling_params": {name: value for name, value in completion.items() if name in _SAMPLING},
        "output_mode": "text",
    }
