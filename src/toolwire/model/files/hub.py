"""A hub model's small files, as a folder of the local cache. Weights are never fetched."""

from pathlib import Path
from typing import Any

from toolwire.errors import ModelError

ENCODERS = "encoding/encoding*.py"
_WANTED = [
    "added_tokens.json",
    "additional_chat_templates/*.jinja",
    "chat_template.jinja",
    "chat_template.json",
    "config.json",
    "generation_config.json",
    "special_tokens_map.json",
    "tekken.json",
    "tokenizer.json",
    "tokenizer_config.json",
]


def hub_folder(repo: str, revision: str | None) -> Path:
    from huggingface_hub import errors, snapshot_download
    from huggingface_hub.utils.tqdm import tqdm

    class Quiet(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"disable": True})  # type: ignore[no-untyped-call]

    try:
        return Path(snapshot_download(repo, revision=revision, allow_patterns=[*_WANTED, ENCODERS], tqdm_class=Quiet))
    except errors.HFValidationError:
        raise ModelError(f"There is no file or folder {repo!r}, and it is not a hub id (owner/name).") from None
    except Exception as cause:  # The hub's client lets its HTTP library's errors through.
        if folder := _cached(repo, revision):
            return folder
        if isinstance(cause, errors.GatedRepoError):
            reason = f"it is gated. Accept its terms at https://huggingface.co/{repo}, then set HF_TOKEN"
        elif isinstance(cause, errors.RevisionNotFoundError):
            reason = f"it has no revision {revision!r}"
        elif isinstance(cause, errors.RepositoryNotFoundError):
            reason = "it is not a file or folder here, and not found on the hub. If it is private, set HF_TOKEN"
        else:
            detail = str(cause).strip().partition("\n")[0].rstrip(".")
            reason = f"it is not a file or folder here, not in the hub cache, and could not be fetched ({detail})"
        raise ModelError(f"Cannot load the model {repo!r}: {reason}.") from None


def _cached(repo: str, revision: str | None) -> Path | None:
    """Whatever an earlier download left serves when the hub is away or no longer lets us in."""
    from huggingface_hub import try_to_load_from_cache

    for name in _WANTED:
        path = try_to_load_from_cache(repo, name, revision=revision)
        if isinstance(path, str):
            return Path(path).parent
    return None
