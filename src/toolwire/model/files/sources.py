"""What a model's files say, from a hub id, a folder, a GGUF file or a bare template."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from toolwire.errors import ModelError
from toolwire.files import read_json, read_text
from toolwire.model.files.gguf import read_metadata
from toolwire.model.files.hub import ENCODERS, hub_folder

_SAMPLING = ("temperature", "top_p", "top_k", "min_p", "repetition_penalty")
_TEMPLATE_SUFFIXES = (".jinja", ".jinja2", ".j2")
_EDGES = {"bos_token": "<s>", "eos_token": "</s>"}
_GGUF_CONTROL, _GGUF_USER_DEFINED = 3, 4
# An early tekken.json lists no control tokens, since the file format fixed them.
_TEKKEN_TOKENS = (
    *("<unk>", "<s>", "</s>", "[INST]", "[/INST]", "[AVAILABLE_TOOLS]", "[/AVAILABLE_TOOLS]", "[TOOL_RESULTS]"),
    *("[/TOOL_RESULTS]", "[TOOL_CALLS]", "[IMG]", "<pad>", "[IMG_BREAK]", "[IMG_END]", "[PREFIX]", "[MIDDLE]"),
    *("[SUFFIX]", "[SYSTEM_PROMPT]", "[/SYSTEM_PROMPT]", "[TOOL_CONTENT]"),
)


class AddedToken(NamedTuple):
    id: int
    special: bool  # Default decoding strips it.


@dataclass
class ModelFiles:
    name: str
    templates: dict[str, str] = field(default_factory=dict)  # By name, such as "default" and "tool_use".
    named_tokens: dict[str, str] = field(default_factory=dict)  # Such as "bos_token".
    added_tokens: dict[str, AddedToken] = field(default_factory=dict)
    lists_tokens: bool = False  # The files list the added tokens, so one that is not there is missing.
    stop_ids: list[int] = field(default_factory=list)
    tokenizer_path: Path | None = None
    response_template: Any = None
    encoder: str = ""  # The Python source that some models ship in place of a template. It is only ever searched.
    sampling_defaults: dict[str, Any] = field(default_factory=dict)
    context_length: int | None = None


def read_model(source: str | os.PathLike[str], revision: str | None = None) -> ModelFiles:
    if not source or not isinstance(source, str | os.PathLike):
        raise ModelError("No model was named. Give a hub id, a folder, a .gguf file or a .jinja file.")
    name = os.fspath(source)
    path = Path(os.path.expanduser(name))
    if not os.path.exists(path):
        if not isinstance(source, str) or name.startswith((".", "/", "~")) or path.suffix in (".gguf", ".jinja"):
            raise ModelError(f"There is no file or folder {name!r}.")
        repo, _, pinned = name.partition("@")
        return _read_folder(hub_folder(repo, revision or pinned or None), repo)
    if revision:
        raise ModelError(f"A revision applies only to a hub id, and {name!r} is on this machine.")
    if path.is_dir():
        return _read_folder(path, name)
    if path.suffix.lower() in _TEMPLATE_SUFFIXES:
        return ModelFiles(name, {"default": read_text(path, ModelError)})
    if path.suffix == ".json":
        raise ModelError(f"{name} is one of a model's files. Give its folder.")
    return _read_gguf(path, name)  # Whatever it is called, since some stores name a file by its hash.


def read_template(given: str | os.PathLike[str]) -> str:
    """A template from its path, or as its own text."""
    if isinstance(given, str) and ("{{" in given or "{%" in given):
        return given
    if not isinstance(given, str | os.PathLike):
        raise ModelError("chat_template must be a path, Jinja text, or the name of one of the model's templates.")
    return read_text(given, ModelError)


def named_templates(value: Any, origin: object) -> dict[str, str]:
    if not value:
        return {}
    if isinstance(value, str):
        return {"default": value}
    if isinstance(value, list) and all(isinstance(entry, dict) for entry in value):
        value = {str(entry.get("name")): entry.get("template") for entry in value}
    if not isinstance(value, Mapping) or not all(isinstance(text, str) for text in value.values()):
        raise ModelError(f"chat_template in {origin} must be text, or a list of objects with a name and a template.")
    return dict(value)


def _read_object(path: Path) -> dict[str, Any]:
    value = read_json(path, ModelError) if path.is_file() else {}
    if not isinstance(value, dict):
        raise ModelError(f"{path} must hold a JSON object.")
    return value


def _read_folder(folder: Path, name: str) -> ModelFiles:
    settings = _read_object(folder / "tokenizer_config.json")
    generation = _read_object(folder / "generation_config.json")
    config = _read_object(folder / "config.json")
    if isinstance(config.get("text_config"), dict):
        config = config["text_config"] | config
    tokenizer = folder / "tokenizer.json"
    ids = {role: _ids(generation.get(f"{role}_id")) or _ids(config.get(f"{role}_id")) for role in _EDGES}
    added = _added_tokens(folder, settings)
    length = config.get("max_position_embeddings")
    files = ModelFiles(
        name,
        _folder_templates(folder, settings),
        _named_tokens(_read_object(folder / "special_tokens_map.json")) | _named_tokens(settings),
        added,
        lists_tokens=tokenizer.is_file() or "added_tokens_decoder" in settings,
        stop_ids=ids["eos_token"],
        tokenizer_path=tokenizer if tokenizer.is_file() else None,
        response_template=settings.get("response_template"),
        sampling_defaults={key: generation[key] for key in _SAMPLING if isinstance(generation.get(key), int | float)},
        context_length=length if isinstance(length, int) else None,
    )
    for role, usual in _EDGES.items():
        if role not in settings:  # A tokenizer that sets it to null has none.
            texts = [text for id in ids[role] for text, token in added.items() if token.id == id]
            if text := next((text for text in (*texts, usual) if text in added), ""):
                files.named_tokens.setdefault(role, text)
    if not files.templates:
        files.encoder = "\n".join(read_text(path, ModelError) for path in sorted(folder.glob(ENCODERS)))
    if not (files.templates or files.added_tokens or settings):
        raise ModelError(
            f"{name} has no chat_template.jinja, tokenizer_config.json or tokenizer.json. "
            "For a GGUF model, give the path of the .gguf file itself."
        )
    return files


def _ids(value: object) -> list[int]:
    return [id for id in (value if isinstance(value, list) else [value]) if isinstance(id, int)]


def _folder_templates(folder: Path, settings: Mapping[str, Any]) -> dict[str, str]:
    """As in transformers, template files win over the tokenizer's settings."""
    paths = {path.stem: path for path in sorted(folder.glob("additional_chat_templates/*.jinja"))}
    if (default := folder / "chat_template.jinja").is_file():
        paths["default"] = default
    return (
        {name: read_text(path, ModelError) for name, path in paths.items()}
        or named_templates(settings.get("chat_template"), folder / "tokenizer_config.json")
        or named_templates(_read_object(path := folder / "chat_template.json").get("chat_template"), path)
    )


def _token_text(token: object) -> str:
    """A token is saved as its text, or as an object with the text in `content`."""
    text = token.get("content") if isinstance(token, dict) else token
    return text if isinstance(text, str) else ""


def _named_tokens(settings: Mapping[str, Any]) -> dict[str, str]:
    extra = settings.get("extra_special_tokens")
    named = {**settings, **(extra if isinstance(extra, dict) else {})}
    return {key: text for key, token in named.items() if key.endswith("_token") and (text := _token_text(token))}


def _added_tokens(folder: Path, settings: Mapping[str, Any]) -> dict[str, AddedToken]:
    """Some models ship no tokenizer.json, so every file that can list added tokens is read."""
    try:
        listed = [(id, text) for text, id in _read_object(folder / "added_tokens.json").items()]
        tokens = {text: AddedToken(int(id), False) for id, text in listed}
        if tekken := _read_object(folder / "tekken.json"):
            ranked = [(entry["rank"], entry["token_str"]) for entry in tekken.get("special_tokens") or ()]
            tokens |= {text: AddedToken(int(id), True) for id, text in ranked or enumerate(_TEKKEN_TOKENS)}
        entries = [(entry["id"], entry) for entry in _read_object(folder / "tokenizer.json").get("added_tokens") or ()]
        for id, entry in [*entries, *(settings.get("added_tokens_decoder") or {}).items()]:
            tokens[_token_text(entry)] = AddedToken(int(id), isinstance(entry, dict) and bool(entry.get("special")))
        special = [*_named_tokens(settings).values()]
        for key in "additional_special_tokens", "extra_special_tokens":
            special += map(_token_text, settings.get(key) or ())
    except (AttributeError, KeyError, TypeError, ValueError):
        raise ModelError(f"The added tokens in {folder} are damaged: each needs a number and its text.") from None
    tokens |= {text: AddedToken(tokens[text].id, True) for text in special if text in tokens}
    tokens.pop("", None)
    return tokens


def _read_gguf(path: Path, name: str) -> ModelFiles:
    metadata = read_metadata(path)
    files = ModelFiles(name)
    vocabulary, kinds = (metadata.get(f"tokenizer.ggml.{key}", []) for key in ("tokens", "token_type"))
    if not (isinstance(vocabulary, list) and isinstance(kinds, list) and all(type(t) is str for t in vocabulary)):
        raise ModelError(f"{name} is not a usable GGUF file: its vocabulary is damaged.")
    for id, (text, kind) in enumerate(zip(vocabulary, kinds, strict=False)):
        if text and kind in (_GGUF_CONTROL, _GGUF_USER_DEFINED):
            files.added_tokens[text] = AddedToken(id, kind == _GGUF_CONTROL)
    files.lists_tokens = bool(kinds)
    for role in "bos", "eos", "eot", "eom":
        number = metadata.get(f"tokenizer.ggml.{role}_token_id")
        if isinstance(number, int) and 0 <= number < len(vocabulary):
            files.named_tokens[f"{role}_token"] = vocabulary[number]
            files.stop_ids += [number] * (role != "bos")
    for key, value in metadata.items():
        if key.startswith("tokenizer.chat_template") and isinstance(value, str) and value:
            files.templates[key.removeprefix("tokenizer.chat_template").lstrip(".") or "default"] = value
    length = metadata.get(f"{metadata.get('general.architecture')}.context_length")
    files.context_length = length if isinstance(length, int) else None
    return files
