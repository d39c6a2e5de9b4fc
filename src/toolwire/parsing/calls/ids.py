"""The tool's name, for formats that write it only inside the call's id."""

import re
from collections.abc import Collection
from functools import lru_cache

from toolwire.format.ids import id_pattern
from toolwire.format.markers import split_holes
from toolwire.format.spec import Format


class NameInId:
    def __init__(self, format: Format) -> None:
        self.format = format
        self._pattern = id_pattern(format)
        self._prefix = split_holes(format.call_id)[0]

    def exact(self, id: str) -> str | None:
        """The name in an id that has the format's shape."""
        match = self._pattern.fullmatch(id)
        return match[1] if match else None

    def sole_match(self, id: str, names: Collection[str]) -> str | None:
        """The one name that an id can mean after it lost its prefix, its counter or its punctuation."""
        plain = re.sub(r":[0-9]*$", "", id.removeprefix(self._prefix))
        if plain in names:
            return plain
        readings = {_letters(id), _letters(id).removeprefix(_letters(self._prefix))}
        matches = [name for name in names if any(_is_name_and_counter(text, _letters(name)) for text in readings)]
        return matches[0] if len(matches) == 1 else None


@lru_cache(maxsize=128)
def name_in_id(format: Format) -> NameInId | None:
    return NameInId(format) if format.name_in_id else None


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text)


def _is_name_and_counter(text: str, name: str) -> bool:
    return bool(name) and text.startswith(name) and not text[len(name) :].strip("0123456789")
