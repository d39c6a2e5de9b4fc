"""A model's own ids for its calls, in the shape that `Format.call_id` gives."""

import re

from toolwire.format.markers import fill, split_holes
from toolwire.format.spec import Format


def native_id(format: Format, name: str, index: int) -> str:
    return fill((format.call_id,), name=name, index=index, number=index + 1)


def id_pattern(format: Format, name: str = "(.+)") -> re.Pattern[str]:
    """A pattern for the ids that `native_id` gives, with the pattern `name` in the place of the tool's name."""
    parts = split_holes(format.call_id)
    parts[::2] = map(re.escape, parts[::2])
    parts[1::2] = (name if hole == "name" else "[0-9]+" for hole in parts[1::2])
    return re.compile("".join(parts))
