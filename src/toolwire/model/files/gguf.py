"""A GGUF file's metadata. It comes before the weights, which are never read.

The `gguf` package would bring in numpy and takes seconds over a large vocabulary.
"""

import os
import struct
from pathlib import Path
from typing import Any, BinaryIO

from toolwire.errors import ModelError
from toolwire.model.files.model_files import AddedToken, ModelFiles

# The types of values,
_STRING = 8
_ARRAY = 9
_SCALARS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
# and those of tokens.
_CONTROL = 3
_USER_DEFINED = 4

_MAX_METADATA = 1 << 28
_MAX_ITEMS = 1 << 22


class _MetadataReader:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._left = min(os.fstat(file.fileno()).st_size, _MAX_METADATA)
        self._items_left = _MAX_ITEMS
        self._order = "<"

    def metadata(self) -> dict[str, Any]:
        if self._take(4) != b"GGUF":
            raise ValueError("it does not start with GGUF. If it is a chat template, its name must end in .jinja")
        version = self._take(4)
        self._order = "<" if version[0] else ">"
        if version.strip(b"\0") not in (b"\2", b"\3"):
            raise ValueError("only versions 2 and 3 are read")
        _tensors, count = self._numbers("Q", 2)
        return {self._value(_STRING): self._value(self._numbers("I")[0]) for _ in self._items(count)}

    def _take(self, size: int) -> bytes:
        self._left -= size
        if self._left < 0:
            raise ValueError("its metadata is cut short or damaged")
        return self._file.read(size)

    def _items(self, count: int) -> range:
        self._items_left -= count
        if self._items_left < 0:
            raise ValueError("its metadata is damaged")
        return range(count)

    def _numbers(self, code: str, count: int = 1) -> tuple[Any, ...]:
        data = self._take(struct.calcsize(self._order + code) * count)
        return struct.unpack(f"{self._order}{count}{code}", data)

    def _value(self, kind: int) -> Any:
        if kind == _STRING:
            return self._take(self._numbers("Q")[0]).decode(errors="replace")
        if kind == _ARRAY:
            return self._array()
        if kind not in _SCALARS:
            raise ValueError(f"it holds a value of the unknown type {kind}")
        return self._numbers(_SCALARS[kind])[0]

    def _array(self) -> list[Any]:
        (kind,) = self._numbers("I")
        (count,) = self._numbers("Q")
        items = self._items(count)
        if kind in _SCALARS:
            return list(self._numbers(_SCALARS[kind], count))
        return [self._value(kind) for _ in items]


def _read_metadata(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            return _MetadataReader(file).metadata()
    except OSError as cause:
        raise ModelError(f"Cannot read {path}: {cause.strerror}.") from None
    except (ValueError, RecursionError) as cause:
        raise ModelError(f"{path} is not a usable GGUF file: {cause}.") from None


def read_gguf(path: Path, name: str) -> ModelFiles:
    return describe_gguf(_read_metadata(path), name)


def describe_gguf(metadata: dict[str, Any], name: str) -> ModelFiles:
    files = ModelFiles(name)
    vocabulary, kinds = (metadata.get(f"tokenizer.ggml.{key}", []) for key in ("tokens", "token_type"))
    if not (isinstance(vocabulary, list) and isinstance(kinds, list) and all(type(t) is str for t in vocabulary)):
        raise ModelError(f"{name} is not a usable GGUF file: its vocabulary is damaged.")
    for id, (text, kind) in enumerate(zip(vocabulary, kinds, strict=False)):
        if text and kind in (_CONTROL, _USER_DEFINED):
            files.added_tokens[text] = AddedToken(id, kind == _CONTROL)
    files.lists_tokens = bool(kinds)
    for role in "bos", "eos", "eot", "eom":
        number = metadata.get(f"tokenizer.ggml.{role}_token_id")
        if isinstance(number, int) and 0 <= number < len(vocabulary):
            files.named_tokens[f"{role}_token"] = vocabulary[number]
            if role != "bos":
                files.stop_ids.append(number)
    for key, value in metadata.items():
        if key.startswith("tokenizer.chat_template") and isinstance(value, str) and value:
            files.templates[key.removeprefix("tokenizer.chat_template").lstrip(".") or "default"] = value
    length = metadata.get(f"{metadata.get('general.architecture')}.context_length")
    files.context_length = length if isinstance(length, int) else None
    return files
