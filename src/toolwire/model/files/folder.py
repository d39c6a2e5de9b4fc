"""A model's folder, as transformers saves it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from toolwire.errors import ModelError
from toolwire.files import read_json, read_text
from toolwire.model.files.hub import ENCODERS
from toolwire.model.files.model_files import AddedToken, ModelFiles, named_templates

_SAMPLING = ("temperature", "top_p", "top_k", "min_p", "repetition_penalty")
_EDGES = {"bos_token": "<s>", "eos_token": "</s>"}
# An early tekken.json lists no control tokens, since the file format fixed them.
_TEKKEN_TOKENS = (
    *("<unk>", "<s>", "</s>", "[INST]", "[/INST]", "[AVAILABLE_TOOLS]", "[/AVAILABLE_TOOLS]", "[TOOL_RESULTS]"),
    *("[/TOOL_RESULTS]", "[TOOL_CALLS]", "[IMG]", "<pad>", "[IMG_BREAK]", "[IMG_END]", "[PREFIX]", "[MIDDLE]"),
    *("[SUFFIX]", "[SYSTEM_PROMPT]", "[/SYSTEM_PROMPT]", "[TOOL_CONTENT]"),
)


def _read_object(path: Path) -> dict[str, Any]:
    value = read_json(path, ModelError) if path.is_file() else {}
    if not isinstance(value, dict):
        raise ModelError(f"{path} must hold a JSON object.")
    return value


def read_folder(folder: Path, name: str) -> ModelFiles:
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
        # A tokenizer that sets one to null has none.
        if role not in settings and (text := _edge_token(ids[role], usual, added)):
            files.named_tokens.setdefault(role, text)
    if not files.templates:
        files.encoder = "\n".join(read_text(path, ModelError) for path in sorted(folder.glob(ENCODERS)))
    if not (files.templates or files.added_tokens or settings):
        raise ModelError(
            f"{name} has no chat_template.jinja, tokenizer_config.json or tokenizer.json. "
            "For a GGUF model, give the path of the .gguf file itself."
        )
    return files


def _edge_token(ids: list[int], usual: str, added: Mapping[str, AddedToken]) -> str:
    """BOS or EOS, where the tokenizer's settings do not name it: by its id, or else by its usual spelling."""
    texts = [text for id in ids for text, token in added.items() if token.id == id]
    return next((text for text in (*texts, usual) if text in added), "")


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
    """Some models ship no tokenizer.json, so every file that can list added tokens is read. The later ones win."""
    try:
        tokens = {text: AddedToken(int(id), False) for text, id in _read_object(folder / "added_tokens.json").items()}
        tokens |= _tekken_tokens(folder)
        tokens |= _described_tokens(folder, settings)
        special = _special_texts(settings)
    except (AttributeError, KeyError, TypeError, ValueError):
        raise ModelError(f"The added tokens in {folder} are damaged: each needs a number and its text.") from None
    tokens |= {text: AddedToken(tokens[text].id, True) for text in special if text in tokens}
    tokens.pop("", None)
    return tokens


def _tekken_tokens(folder: Path) -> dict[str, AddedToken]:
    tekken = _read_object(folder / "tekken.json")
    if not tekken:
        return {}
    ranked = [(entry["rank"], entry["token_str"]) for entry in tekken.get("special_tokens") or ()]
    return {text: AddedToken(int(id), True) for id, text in ranked or enumerate(_TEKKEN_TOKENS)}


def _described_tokens(folder: Path, settings: Mapping[str, Any]) -> dict[str, AddedToken]:
    entries = [(entry["id"], entry) for entry in _read_object(folder / "tokenizer.json").get("added_tokens") or ()]
    entries += (settings.get("added_tokens_decoder") or {}).items()
    return {
        _token_text(entry): AddedToken(int(id), isinstance(entry, dict) and bool(entry.get("special")))
        for id, entry in entries
    }


def _special_texts(settings: Mapping[str, Any]) -> list[str]:
    texts = list(_named_tokens(settings).values())
    for key in ("additional_special_tokens", "extra_special_tokens"):
        texts += map(_token_text, settings.get(key) or ())
    return texts
