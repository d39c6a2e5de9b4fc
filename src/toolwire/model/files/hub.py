"""A hub model's small files, as a folder of the local cache. Weights are never fetched.

The hub's client keeps each commit's list of files in the cache. So a folder that a failed download left is known to
be partial, also on a later day when the hub is away.
"""

import glob
import warnings
from collections.abc import Collection
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from toolwire.errors import ModelError
from toolwire.files import check_size
from toolwire.model.files.layout import TIKTOKEN, TOKENIZER_CODE, needed_files, no_model_error, size_limit

# A model loads without these, and earlier releases never fetched them. Each has what is then lost.
_DISPENSABLE = {
    TIKTOKEN: "it gets no token ids and its prompts are sent as text",
    TOKENIZER_CODE: "",  # Reading the folder warns if that leaves the ids in doubt.
    "params.json": "its context length is not known",
}


def hub_folder(repo: str, revision: str | None) -> Path:
    from huggingface_hub import errors

    listed: Collection[str] = ()
    failure: Exception | None = None
    try:
        sizes = _file_sizes(repo, revision)
        listed = sizes.keys()
        for name in needed_files(listed):
            check_size(sizes[name], size_limit(name), f"{name} of {repo!r}", ModelError)
        _download(repo, revision, needed_files(listed))
    except ModelError:
        raise
    except errors.HFValidationError:
        raise ModelError(f"There is no file or folder {repo!r}, and it is not a hub id (owner/name).") from None
    except Exception as cause:  # The hub's client lets its HTTP library's errors through.
        failure = cause

    # Whatever an earlier download left serves when the hub is away or no longer lets us in, if it is all there.
    folder = _cached_folder(repo, revision)
    needed = needed_files(listed or _cached_listing(repo, revision))
    missing = [name for name in needed if folder is None or not (folder / name).is_file()]
    is_out_of_reach = not listed or isinstance(failure, errors.GatedRepoError)
    if folder is None or (missing and not (is_out_of_reach and all(map(_is_dispensable, missing)))):
        raise ModelError(f"Cannot load the model {repo!r}: {_reason(failure, missing, repo, revision)}.")
    for name in missing:
        if loss := _DISPENSABLE.get(name):
            warnings.warn(
                f"The hub cache lacks the {name} of {repo!r}, so {loss}. Load it once with access to the hub.",
                stacklevel=1,
            )
    return folder


def _is_dispensable(name: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in _DISPENSABLE)


def _file_sizes(repo: str, revision: str | None) -> dict[str, int]:
    from huggingface_hub import RepoFile, list_repo_tree

    entries = list_repo_tree(repo, revision=revision, recursive=True)
    return {entry.path: entry.size or 0 for entry in entries if isinstance(entry, RepoFile)}


def _download(repo: str, revision: str | None, names: list[str]) -> None:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import tqdm

    class Quiet(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"disable": True})  # type: ignore[no-untyped-call]

    if not names:
        raise no_model_error(repo)
    patterns = [glob.escape(name) for name in names]
    snapshot_download(repo, revision=revision, allow_patterns=patterns, tqdm_class=Quiet)


def _cached_folder(repo: str, revision: str | None) -> Path | None:
    from huggingface_hub import errors, snapshot_download

    try:
        return Path(snapshot_download(repo, revision=revision, allow_patterns=[], local_files_only=True))
    except errors.LocalEntryNotFoundError:
        return None


def _cached_listing(repo: str, revision: str | None) -> list[str]:
    """Empty for a cache that was filled file by file, which has to be taken as it is."""
    from huggingface_hub import errors, get_cached_repo_tree

    try:
        return [file.path for file in get_cached_repo_tree(repo, revision=revision)]
    except errors.CachedRepoTreeNotFoundError:
        return []


def _reason(failure: BaseException | None, missing: list[str], repo: str, revision: str | None) -> str:
    from huggingface_hub import errors

    if isinstance(failure, errors.LocalEntryNotFoundError):  # It is vague, and wraps what the hub said.
        failure = failure.__cause__ or failure
    detail = str(failure or "the hub did not answer").strip().partition("\n")[0].rstrip(".")
    lacking = f"the hub cache lacks its {', '.join(missing)}"
    if isinstance(failure, errors.GatedRepoError):
        gated = f"it is gated. Accept its terms at https://huggingface.co/{repo}, then set HF_TOKEN"
        return f"{lacking}, and {gated}" if missing else gated
    if missing:
        return f"{lacking}, which could not be fetched ({detail}). Try again, or give a folder with the model's files"
    if isinstance(failure, errors.RevisionNotFoundError):
        return f"it has no revision {revision!r}"
    if isinstance(failure, errors.RepositoryNotFoundError):
        return "it is not a file or folder here, and not found on the hub. If it is private, set HF_TOKEN"
    return f"it is not a file or folder here, not in the hub cache, and could not be fetched ({detail})"
