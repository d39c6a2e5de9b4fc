"""The files of a model's folder that toolwire reads, and how large each may be."""

import os
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from typing import Any

from toolwire.errors import ModelError
from toolwire.files import MIB, SMALL_FILE, decode_json, read_text

TOKENIZER = "tokenizer.json"
TEKKEN = "tekken.json"
TIKTOKEN = "tiktoken.model"
TOKENIZER_CODE = "tokenization*.py"
TEMPLATE = "chat_template.jinja"
NAMED_TEMPLATES = "additional_chat_templates/*.jinja"
ENCODERS = "encoding/encoding*.py"

_SETTINGS = 32 * MIB  # They may list a hundred thousand added tokens.
_VOCABULARY = 256 * MIB
_LIMITS = {
    TEMPLATE: SMALL_FILE,
    NAMED_TEMPLATES: SMALL_FILE,
    "chat_template.json": SMALL_FILE,
    ENCODERS: MIB,
    TOKENIZER_CODE: MIB,
    "added_tokens.json": _SETTINGS,
    "config.json": _SETTINGS,
    "generation_config.json": _SETTINGS,
    "params.json": _SETTINGS,
    "special_tokens_map.json": _SETTINGS,
    "tokenizer_config.json": _SETTINGS,
    TOKENIZER: _VOCABULARY,
    TEKKEN: _VOCABULARY,
    TIKTOKEN: 32 * MIB,
}


def size_limit(path: str | Path) -> int:
    return next(limit for pattern, limit in _LIMITS.items() if Path(path).match(pattern))


def needed_files(listed: Collection[str]) -> list[str]:
    """Those of a repository's files that loading reads. A file that only stands in for another is not among them."""
    patterns = set(_LIMITS)
    if TOKENIZER in listed or TIKTOKEN not in listed:
        patterns -= {TIKTOKEN, TOKENIZER_CODE}
    if TOKENIZER in listed and TEMPLATE in listed:
        patterns.remove(TEKKEN)
    if "config.json" in listed:
        patterns.remove("params.json")
    return sorted(name for name in listed if any(PurePosixPath("/", name).match(f"/{each}") for each in patterns))


def no_model_error(name: str) -> ModelError:
    return ModelError(
        f"{name} has no {TEMPLATE}, tokenizer_config.json, {TOKENIZER} or {TEKKEN}. "
        "For a GGUF model, give the path of the .gguf file itself."
    )


def is_there(path: Path) -> bool:
    """Something else under a file's name, such as a broken link, must not pass for a model that has no such file."""
    if os.path.isfile(path):
        return True
    if os.path.lexists(path):
        raise ModelError(f"{path} is not a regular file, nor a link to one. Put the model's own file in its place.")
    return False


def read_file(path: Path) -> str:
    """Empty if there is none."""
    return read_text(path, ModelError, size_limit(path)) if is_there(path) else ""


def read_encoders(folder: Path) -> dict[str, str]:
    """The sources of its Python encoders, by the file's name."""
    return {path.name: source for path in sorted(folder.glob(ENCODERS)) if (source := read_file(path))}


def read_object(path: Path) -> dict[str, Any]:
    """Empty if there is no such file."""
    value = decode_json(read_file(path), str(path), ModelError) if is_there(path) else {}
    if not isinstance(value, dict):
        raise ModelError(f"{path} must hold a JSON object.")
    return value
