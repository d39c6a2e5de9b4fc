"""The tool's name, for formats that write it only inside the call's id."""

import re
from collections.abc import Iterable

from toolwire.format.markers import split_holes


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text)


def sole_match(id: str, shape: str, names: Iterable[str]) -> str | None:
    """The one name that an id can mean after it lost its prefix, its counter or its punctuation."""
    prefix = split_holes(shape)[0]
    names = list(names)
    if (plain := re.sub(r":[0-9]*$", "", id.removeprefix(prefix))) in names:
        return plain
    readings = {_letters(id), _letters(id).removeprefix(_letters(prefix))}
    matches = [
        name
        for name in names
        if (letters := _letters(name))
        and any(text.startswith(letters) and not text[len(letters) :].strip("0123456789") for text in readings)
    ]
    return matches[0] if len(matches) == 1 else None
