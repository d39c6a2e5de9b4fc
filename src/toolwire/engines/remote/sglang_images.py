"""SGLang's `/generate`, its one raw route that takes images."""

from collections.abc import Sequence
from typing import Any

import msgspec

from toolwire.engines.base import Outcome
from toolwire.engines.remote.failures import UpstreamErrors
from toolwire.json_text import Json
from toolwire.messages.images import Image

PATH = "/generate"
IMAGES = "image_data"
MARKERS = frozenset({"<image>"})  # It takes this for an image's place with several models that have another.

_BESIDE_SAMPLING = frozenset({"stream", "lora_path", "cache_salt", "extra_key", "priority", "images_config"})
_RENAMED = {"max_tokens": "max_new_tokens", "min_tokens": "min_new_tokens", "seed": "sampling_seed"}
_SAMPLING = frozenset(
    {
        *_RENAMED,
        *("temperature", "top_p", "top_k", "min_p", "logit_bias"),
        *("presence_penalty", "frequency_penalty", "repetition_penalty"),
        *("stop", "stop_token_ids", "stop_regex", "ignore_eos", "skip_special_tokens", "json_schema", "regex", "ebnf"),
    }
)
PARAMETERS = _BESIDE_SAMPLING | _SAMPLING


def with_images(completion: Json, images: Sequence[Image], grammar: str | None) -> Json:
    """From the body of a completion whose prompt is ids."""
    sampling = {_RENAMED.get(name, name): value for name, value in completion.items() if name in _SAMPLING}
    return {name: value for name, value in completion.items() if name in _BESIDE_SAMPLING} | {
        "input_ids": completion["prompt"],
        IMAGES: [image.data_url for image in images],
        "sampling_params": sampling | {"structural_tag": grammar, "spaces_between_special_tokens": False},
    }


class _Finish(msgspec.Struct, gc=False):
    type: str
    matched: Any = None  # The stop string or the token's id that ended the text, and was left out of it.
    message: str | None = None  # Why it was aborted,
    status_code: int | None = None  # and whose fault that was.


class _Meta(msgspec.Struct, gc=False):
    prompt_tokens: int | None = None
    completion_tokens: int = 0
    cached_tokens: int | None = None
    finish_reason: _Finish | None = None


class _Chunk(msgspec.Struct, gc=False):
    text: str = ""
    meta_info: _Meta | None = None


_decode = msgspec.json.Decoder(_Chunk).decode


class EventReader:
    """For one reply. Unless the server is `incremental`, each event repeats the text of those before it."""

    def __init__(self, errors: UpstreamErrors, *, incremental: bool) -> None:
        self._errors = errors
        self._incremental = incremental
        self._repeated = 0

    def read(self, event: bytes, outcome: Outcome) -> str:
        chunk = _decode(event)
        meta = chunk.meta_info
        if meta is None:
            raise self._errors.from_body(event)
        outcome.prompt_tokens = meta.prompt_tokens
        outcome.completion_tokens = meta.completion_tokens
        outcome.cached_tokens = meta.cached_tokens
        text = chunk.text
        if finish := meta.finish_reason:
            if finish.type == "abort":
                raise self._errors.from_body((finish.message or "it gave up").encode(), finish.status_code)
            outcome.finish = "stop" if finish.type == "stop" else "length"
            if isinstance(finish.matched, str):
                text += finish.matched
        new = text[self._repeated :]
        if not self._incremental:
            self._repeated += len(new)
        return new
