"""Reading what a user names as the model or as its template."""

import os
from pathlib import Path

from toolwire.errors import ModelError
from toolwire.files import read_text
from toolwire.model.files.folder import read_folder
from toolwire.model.files.gguf import read_gguf
from toolwire.model.files.hub import hub_folder
from toolwire.model.files.layout import TIKTOKEN
from toolwire.model.files.model_files import ModelFiles

_TEMPLATE_SUFFIXES = (".jinja", ".jinja2", ".j2")
_PART_SUFFIXES = (".json", ".py", ".safetensors")


def read_model(source: str | os.PathLike[str], revision: str | None = None) -> ModelFiles:
    if not source or not isinstance(source, str | os.PathLike):
        raise ModelError("No model was named. Give a hub id, a folder, a .gguf file or a .jinja file.")
    name = os.fspath(source)
    path = Path(os.path.expanduser(name))
    if not os.path.exists(path):
        if not isinstance(source, str) or name.startswith((".", "/", "~")) or path.suffix in (".gguf", ".jinja"):
            raise ModelError(f"There is no file or folder {name!r}.")
        repo, _, pinned = name.partition("@")
        return read_folder(hub_folder(repo, revision or pinned or None), repo)
    if revision:
        raise ModelError(f"A revision applies only to a hub id, and {name!r} is on this machine.")
    if path.is_dir():
        return read_folder(path, name)
    if path.suffix.lower() in _TEMPLATE_SUFFIXES:
        return ModelFiles(name, {"default": read_text(path, ModelError)})
    if path.suffix.lower() in _PART_SUFFIXES or path.name in (TIKTOKEN, "tokenizer.model"):
        raise ModelError(f"{name} is one of a model's files. Give its folder.")
    return read_gguf(path, name)  # Whatever it is called, since some stores name a file by its hash.


def read_template(given: str | os.PathLike[str]) -> str:
    """A template from its path, or as its own text."""
    if isinstance(given, str) and ("{{" in given or "{%" in given):
        return given
    if not isinstance(given, str | os.PathLike):
        raise ModelError("chat_template must be a path, Jinja text, or the name of one of the model's templates.")
    return read_text(given, ModelError)
