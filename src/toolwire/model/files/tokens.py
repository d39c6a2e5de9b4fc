"""A folder's added tokens. Several files list them, and not always the same ones.

An entry here is a token as tokenizer.json lists it: its id, its text as `content`, and its flags.
"""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from toolwire.model.files.layout import read_object

Entry = dict[str, Any]

_FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")
# In the order in which transformers numbers those that have no id.
_ROLES = ("bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token")


def token_entry(content: str, id: int, **flags: bool) -> Entry:
    defaults = dict.fromkeys(_FLAGS, False) | {"normalized": not flags.get("special")}
    return {"id": id, "content": content} | defaults | flags


def token_text(token: object) -> str:
    """A token is saved as its text, or as an object with the text in `content`."""
    text = token.get("content") if isinstance(token, dict) else token
    return text if isinstance(text, str) else ""


def named_tokens(settings: Mapping[str, Any]) -> dict[str, str]:
    return {key: token_text(token) for key, token in _named(settings).items()}


def special_tokens(settings: Mapping[str, Any]) -> dict[str, dict[str, bool]]:
    """The flags of each token that the settings call special, by its text. They give it no id."""
    named = _named(settings)
    tokens = [named[key] for key in (*_ROLES, *named) if key in named]
    for key in ("additional_special_tokens", "extra_special_tokens"):
        if not isinstance(settings.get(key), dict):
            tokens += settings.get(key) or ()
    return {text: _flags(token) | {"special": True} for token in tokens if (text := token_text(token))}


def listed_tokens(folder: Path, settings: Mapping[str, Any], tokenizer: Mapping[str, Any]) -> dict[str, Entry]:
    """By their text. What tokenizer_config.json says of one wins over tokenizer.json, and that over the older file."""
    special = special_tokens(settings)
    older = read_object(folder / "added_tokens.json")
    entries = {text: token_entry(text, int(id), special=text in special) for text, id in older.items()}
    described = [(entry["id"], entry) for entry in tokenizer.get("added_tokens") or ()]
    for id, token in (*described, *(settings.get("added_tokens_decoder") or {}).items()):
        text = token_text(token)
        entries[text] = token_entry(text, int(id), **_flags(entries.get(text)) | _flags(token))
    entries.pop("", None)
    return entries


def vocabulary_of(tokenizer: Mapping[str, Any]) -> dict[str, int]:
    """The ids of a tokenizer.json's model. A Unigram model lists its pieces in order, each with a score."""
    vocabulary = tokenizer.get("model", {}).get("vocab", {})
    return vocabulary if isinstance(vocabulary, dict) else {piece: id for id, (piece, _) in enumerate(vocabulary)}


def additions_to(
    tokenizer: Mapping[str, Any], listed: Mapping[str, Entry], special: Mapping[str, dict[str, bool]], name: str
) -> list[Entry]:
    """The entries that a tokenizer.json lacks or has with other flags. A token that it has keeps its id there."""
    own = {token_text(entry): entry for entry in tokenizer.get("added_tokens") or ()}
    differing = [entry for text, entry in listed.items() if text not in own or _flags(own[text]) != _flags(entry)]
    unnumbered = [text for text in special if text not in listed]
    if not (differing or unnumbered):
        return []

    ids = vocabulary_of(tokenizer) | {text: entry["id"] for text, entry in own.items()}
    taken = set(ids.values())
    additions = []
    clashing = []
    for entry in differing:
        if entry["content"] in ids:
            additions.append(entry | {"id": ids[entry["content"]]})
        elif entry["id"] in taken or entry["id"] < 0:
            clashing.append(entry["content"])
        else:
            additions.append(entry)
            taken.add(entry["id"])
    next_id = max(taken, default=-1) + 1
    for text in unnumbered:
        additions.append(token_entry(text, ids.get(text, next_id), **special[text]))
        if text not in ids:
            next_id += 1
    if clashing:
        _warn_of_clashes(clashing, name)
    return additions


def _warn_of_clashes(texts: list[str], name: str) -> None:
    shown = ", ".join(map(repr, texts[:5])) + (" and more" if len(texts) > 5 else "")
    warnings.warn(
        f"The settings of {name} list added tokens under ids that its tokenizer.json has for others: {shown}. "
        "They are encoded as plain text. Check that the tokenizer's files belong together.",
        stacklevel=1,
    )


def _named(settings: Mapping[str, Any]) -> dict[str, Any]:
    extra = settings.get("extra_special_tokens")
    named = {**settings, **(extra if isinstance(extra, dict) else {})}
    return {key: token for key, token in named.items() if key.endswith("_token") and token_text(token)}


def _flags(token: object) -> dict[str, bool]:
    """Those that it states."""
    return {flag: bool(token[flag]) for flag in _FLAGS if flag in token} if isinstance(token, dict) else {}
