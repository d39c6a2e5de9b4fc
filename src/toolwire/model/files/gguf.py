"""A GGUF file's metadata. It comes before the weights, which are never read.

The `gguf` package would bring in numpy and takes seconds over a large vocabulary.
"""

import os
import struct
from pathlib import Path
from typing import Any, BinaryIO

from toolwire.errors import ModelError

_STRING, _ARRAY = 8, 9
_SCALARS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
_MAX_METADATA = 1 << 28
_MAX_ITEMS = 1 << 22


class _Reader:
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
            (kind,), (count,) = self._numbers("I"), self._numbers("Q")
            items = self._items(count)
            return (
                list(self._numbers(_SCALARS[kind], count)) if kind in _SCALARS else [self._value(kind) for _ in items]
            )
        if kind not in _SCALARS:
            raise ValueError(f"it holds a value of the unknown type {kind}")
        return self._numbers(_SCALARS[kind])[0]


def read_metadata(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            return _Reader(file).metadata()
    except OSError as cause:
        raise ModelError(f"Cannot read {path}: {cause.strerror}.") from None
    except (ValueError, RecursionError) as cause:
        raise ModelError(f"{path} is not a usable GGUF file: {cause}.") from None
