"""The Python encoder of the model whose tokenizer an engine has loaded."""

import logging
import os
from pathlib import Path

from toolwire.errors import ModelError
from toolwire.model.files.layout import ENCODERS, read_encoders

logger = logging.getLogger("toolwire")


def find_encoders(name: str, *, fetch: bool) -> dict[str, str]:
    """As `ModelFiles` has them. `name` is a folder or a hub id. The hub itself is asked only with `fetch`."""
    folder = Path(name) if os.path.isdir(name) else _snapshot(name, fetch=fetch)
    if folder is None:
        return {}
    try:
        return read_encoders(folder)
    except ModelError as error:
        logger.warning("%s", error)
        return {}


def _snapshot(repo: str, *, fetch: bool) -> Path | None:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(repo, allow_patterns=[ENCODERS] if fetch else [], local_files_only=not fetch))
    except Exception:  # It is no hub id, or the hub is away. The client lets its HTTP library's errors through.
        return None
