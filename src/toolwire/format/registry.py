"""Finding a format by its name, by an engine's name for it, or in a file."""

import os

from toolwire.errors import FormatError
from toolwire.format.catalog import ALIASES, FORMATS, LEFT_OUT
from toolwire.format.spec import Format

FormatLike = Format | str | os.PathLike[str]


def format_names() -> list[str]:
    """The catalog's formats, without their aliases."""
    return sorted(FORMATS)


def get_format(name: FormatLike) -> Format:
    """The format with this name or alias, or the one saved in the file at this path."""
    if isinstance(name, Format):
        return name
    if isinstance(name, str) and (format := FORMATS.get(ALIASES.get(name, name))):
        return format
    if not isinstance(name, str | os.PathLike):
        raise FormatError(f"A format is a name, a file or a Format, not a {type(name).__name__}.")
    if not isinstance(name, str) or name.endswith(".json") or _is_file_or_pipe(name):
        return Format.load(name)
    if name in LEFT_OUT:
        raise FormatError(f"{name!r} is no format here: {LEFT_OUT[name]}.")
    from difflib import get_close_matches

    hint = "".join(f" Did you mean {match!r}?" for match in get_close_matches(name.lower(), [*FORMATS, *ALIASES], 1))
    raise FormatError(f"Unknown format {name!r}.{hint} Give a format file, or one of: {', '.join(format_names())}.")


def _is_file_or_pipe(path: str) -> bool:
    return os.path.exists(path) and not os.path.isdir(path)
