"""A model's folder, as transformers saves it or as its vendor ships it."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from toolwire.errors import ModelError
from toolwire.model.files.layout import (
    NAMED_TEMPLATES,
    TEKKEN,
    TEMPLATE,
    TIKTOKEN,
    TOKENIZER,
    TOKENIZER_CODE,
    is_there,
    no_model_error,
    read_encoders,
    read_file,
    read_object,
)
from toolwire.model.files.model_files import AddedToken, ModelFiles, named_templates
from toolwire.model.files.tekken import add_template, control_tokens
from toolwire.model.files.tiktoken_model import reserved_tokens, split_pattern
from toolwire.model.files.tokens import Entry, additions_to, listed_tokens, named_tokens, special_tokens, token_entry

_SAMPLING = ("temperature", "top_p", "top_k", "min_p", "repetition_penalty")
_EDGES = {"bos_token": "<s>", "eos_token": "</s>"}


def read_folder(folder: Path, name: str) -> ModelFiles:
    settings = read_object(folder / "tokenizer_config.json")
    generation = read_object(folder / "generation_config.json")
    tekken = read_object(folder / TEKKEN)
    config = _read_config(folder)
    ids = {role: _ids(generation.get(f"{role}_id")) or _ids(config.get(f"{role}_id")) for role in _EDGES}
    length = config.get("max_position_embeddings")
    files = ModelFiles(
        name,
        _folder_templates(folder, settings),
        named_tokens(read_object(folder / "special_tokens_map.json")) | named_tokens(settings),
        lists_tokens=is_there(folder / TOKENIZER) or "added_tokens_decoder" in settings,
        stop_ids=ids["eos_token"],
        response_template=settings.get("response_template"),
        sampling_defaults={key: generation[key] for key in _SAMPLING if isinstance(generation.get(key), int | float)},
        context_length=length if isinstance(length, int) else None,
    )
    try:
        _add_tokenizer(files, folder, settings, tekken)
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
        raise ModelError(f"The added tokens in {folder} are damaged: each needs a number and its text.") from None
    for role, usual in _EDGES.items():
        # A tokenizer that sets one to null has none.
        if role not in settings and (text := _edge_token(ids[role], usual, files.added_tokens)):
            files.named_tokens.setdefault(role, text)
    _add_encoders(files, folder)
    if not files.templates and is_there(folder / TEKKEN):
        add_template(files, tekken)
    if not (files.templates or files.added_tokens or settings):
        raise _no_facts_error(folder, name)
    return files


def _add_encoders(files: ModelFiles, folder: Path) -> None:
    """Beside a template they only show whether it is the model's own, so the model can do without them."""
    try:
        files.encoders = read_encoders(folder)
    except ModelError as error:
        if not files.templates:
            raise
        warnings.warn(f"The chat template of {files.name} was not checked against its encoder. {error}", stacklevel=1)


def _no_facts_error(folder: Path, name: str) -> ModelError:
    for file in (TEKKEN, TOKENIZER, "tokenizer_config.json"):
        if is_there(folder / file):
            return ModelError(
                f"{name} has no chat template, and its {file} lists no control tokens. "
                "Put the model's own files in its folder."
            )
    return no_model_error(name)


def _read_config(folder: Path) -> dict[str, Any]:
    """A folder in Mistral's own layout has a params.json in place of config.json."""
    config = read_object(folder / "config.json")
    if not config:
        params = read_object(folder / "params.json")
        return {"max_position_embeddings": params.get("max_position_embeddings") or params.get("max_seq_len")}
    text_config = config.get("text_config")
    return text_config | config if isinstance(text_config, dict) else config


def _add_tokenizer(files: ModelFiles, folder: Path, settings: Mapping[str, Any], tekken: Mapping[str, Any]) -> None:
    """Finds the added tokens, which a model may list without any tokenizer, and the file that gives ids."""
    tokenizer = read_object(folder / TOKENIZER)
    listed = listed_tokens(folder, settings, tokenizer)
    special = special_tokens(settings)
    controls = _special_entries(control_tokens(tekken)) if tekken else []
    if is_there(folder / TOKENIZER):
        files.tokenizer_path = folder / TOKENIZER
        files.tokenizer_additions = additions_to(tokenizer, listed, special, files.name)
    elif "vocab" in tekken:
        files.tokenizer_path = folder / TEKKEN
        files.tokenizer_additions = controls
    elif is_there(folder / TIKTOKEN):
        _add_tiktoken(files, folder, settings, listed)
    for entry in (*controls, *listed.values(), *files.tokenizer_additions):
        files.added_tokens[entry["content"]] = AddedToken(entry["id"], entry["special"] or entry["content"] in special)


def _add_tiktoken(files: ModelFiles, folder: Path, settings: Mapping[str, Any], listed: Mapping[str, Entry]) -> None:
    files.split_pattern = split_pattern(folder, settings, listed)
    if not files.split_pattern:
        warnings.warn(
            f"{files.name} gets no token ids, so its prompts are sent as text: its {TIKTOKEN} does not say how text is "
            f"split or which tokens are added, and that cannot be read from its settings and its {TOKENIZER_CODE} "
            f"without running code. For ids, put a {TOKENIZER} in its folder.",
            stacklevel=1,
        )
        return
    files.tokenizer_path = folder / TIKTOKEN
    reserved = reserved_tokens(files.tokenizer_path, min(entry["id"] for entry in listed.values()))
    entries = {entry["id"]: entry for entry in _special_entries(reserved)}
    for text, entry in listed.items():
        # tiktoken matches a token as it is spelled, whatever flags the settings give it.
        entries[entry["id"]] = token_entry(text, entry["id"], special=entry["special"], normalized=False)
    files.tokenizer_additions = list(entries.values())


def _special_entries(texts: Mapping[int, str]) -> list[Entry]:
    return [token_entry(text, id, special=True) for id, text in texts.items() if text]


def _edge_token(ids: list[int], usual: str, added: Mapping[str, AddedToken]) -> str:
    """BOS or EOS, where the tokenizer's settings do not name it: by its id, or else by its usual spelling."""
    texts = [text for id in ids for text, token in added.items() if token.id == id]
    return next((text for text in (*texts, usual) if text in added), "")


def _ids(value: object) -> list[int]:
    return [id for id in (value if isinstance(value, list) else [value]) if isinstance(id, int)]


def _folder_templates(folder: Path, settings: Mapping[str, Any]) -> dict[str, str]:
    """As in transformers, template files win over the tokenizer's settings."""
    paths = {path.stem: path for path in sorted(folder.glob(NAMED_TEMPLATES))}
    if is_there(folder / TEMPLATE):
        paths["default"] = folder / TEMPLATE
    return (
        {name: read_file(path) for name, path in paths.items()}
        or named_templates(settings.get("chat_template"), folder / "tokenizer_config.json")
        or named_templates(read_object(path := folder / "chat_template.json").get("chat_template"), path)
    )
