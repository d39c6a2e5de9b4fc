"""A model's tokenizer as the text of one whole tokenizer.json, whichever files it is spread over."""

import json
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from toolwire.errors import ModelError
from toolwire.model.files.layout import TEKKEN, TIKTOKEN, read_file, read_object
from toolwire.model.files.ranks import describe_ranks, is_portable
from toolwire.model.files.tekken import tekken_ranks
from toolwire.model.files.tiktoken_model import tiktoken_ranks
from toolwire.model.files.tokens import Entry, token_entry, vocabulary_of

_MAX_GAP = 100_000  # Ids that no token has, in all.


def tokenizer_json(path: Path, additions: Sequence[Entry], split_pattern: str) -> str:
    if path.name not in (TEKKEN, TIKTOKEN) and not additions:
        return read_file(path)
    try:
        description = _describe(path, additions, split_pattern)
        _add_tokens(description, additions)
    except KeyError as cause:
        raise ModelError(f"{path} is not a usable tokenizer: it lacks {cause}.") from None
    except (AttributeError, TypeError, ValueError) as cause:
        raise ModelError(f"{path} is not a usable tokenizer: {cause}.") from None
    return json.dumps(description)


def _describe(path: Path, additions: Sequence[Entry], split_pattern: str) -> dict[str, Any]:
    if path.name == TIKTOKEN:
        first_added = min(entry["id"] for entry in additions)
        return describe_ranks(tiktoken_ranks(read_file(path), first_added), split_pattern)
    content = read_object(path)
    if path.name != TEKKEN:
        return content
    if not is_portable(pattern := content["config"]["pattern"]):
        raise ValueError("its pattern has syntax that `tokenizers` may read otherwise than tiktoken")
    return describe_ranks(tekken_ranks(content), pattern)


def _add_tokens(description: dict[str, Any], additions: Sequence[Entry]) -> None:
    """The library heeds no added token's `id`. It gives one its id in the vocabulary, or else the next after it."""
    model = description["model"]
    entries = {entry["content"]: entry for entry in (*(description.get("added_tokens") or ()), *additions)}
    vocabulary = vocabulary_of(description)
    taken = {*vocabulary.values(), *(entry["id"] for entry in entries.values())}
    if max(taken) - len(taken) > _MAX_GAP:
        raise ValueError(f"the id {max(taken)} is far beyond its vocabulary")
    added = [*entries.values(), *_fillers([id for id in range(max(taken)) if id not in taken])]
    last_ordinary = max(vocabulary.values(), default=-1)
    for entry in added:
        if entry["id"] < last_ordinary and entry["content"] not in vocabulary:
            model["vocab"][entry["content"]] = entry["id"]
    description["added_tokens"] = sorted(added, key=lambda entry: entry["id"])


def _fillers(ids: list[int]) -> list[Entry]:
    """Tokens that keep the later ids in their places, with names that no text will spell."""
    secret = secrets.token_hex(8)
    return [token_entry(f"<|unused_{secret}_{id}|>", id, special=True) for id in ids]
