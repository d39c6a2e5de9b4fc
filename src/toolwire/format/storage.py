"""A format as versioned JSON that people can edit. A mistake in such a file is named by its field."""

import json
import os
from dataclasses import MISSING, fields, is_dataclass
from typing import Any, Literal, get_args, get_origin, get_type_hints

from toolwire.errors import FormatError
from toolwire.files import decode_json, read_text
from toolwire.format.checks import check_format
from toolwire.format.spec import Body, EnvelopeBody, Format, LiteralBody, Marker, TaggedBody

VERSION = 1
_BODIES: dict[str, type] = {"literal": LiteralBody, "envelope": EnvelopeBody, "tagged": TaggedBody}
_KINDS = {body: kind for kind, body in _BODIES.items()}


def format_to_json(format: Format) -> str:
    return json.dumps({"version": VERSION, **_plain(format)}, indent=2, ensure_ascii=False) + "\n"


def format_from_json(text: str, origin: str = "The format") -> Format:
    data = decode_json(text, origin, FormatError)
    try:
        if not isinstance(data, dict) or "version" not in data:
            raise FormatError(f'version: missing. A format file is an object with "version": {VERSION}.')
        if (version := data.pop("version")) != VERSION or version is True:
            raise FormatError(
                f"version: this release reads {VERSION}, not {version!r}. Upgrade toolwire if it is newer."
            )
        format: Format = _read(Format, data, "")
        check_format(format)
    except FormatError as error:
        raise FormatError(f"{origin}: {error}") from None
    return format


def load_format(path: str | os.PathLike[str]) -> Format:
    return format_from_json(read_text(path, FormatError), str(path))


def save_format(format: Format, path: str | os.PathLike[str]) -> None:
    check_format(format)
    try:
        with open(path, "w", encoding="utf-8") as file:
            file.write(format_to_json(format))
    except OSError as error:
        raise FormatError(f"Cannot write {path}: {error.strerror}.") from None


def _plain(value: Any) -> Any:
    """Fields at their defaults are left out, and a marker with one spelling is a string."""
    if isinstance(value, tuple):
        return value[0] if len(value) == 1 and isinstance(value[0], str) else [_plain(item) for item in value]
    if not is_dataclass(value):
        return value
    kind = {"kind": _KINDS[type(value)]} if type(value) in _KINDS else {}
    given = (field.name for field in fields(value) if getattr(value, field.name) != field.default)
    return kind | {name: _plain(getattr(value, name)) for name in given}


def _read(expected: Any, value: Any, path: str) -> Any:
    if expected == Marker and isinstance(value, str):
        return (value,)
    if get_origin(expected) is tuple:
        _require(isinstance(value, list), path, "a string or a list of strings" if expected == Marker else "a list")
        return tuple(_read(get_args(expected)[0], item, f"{path}[{index}]") for index, item in enumerate(value))
    if get_origin(expected) is Literal:
        _require(value in get_args(expected), path, "one of " + ", ".join(get_args(expected)))
        return value
    if expected in (str, bool):
        _require(isinstance(value, expected), path, "a string" if expected is str else "true or false")
        return value
    _require(isinstance(value, dict), path, "an object")
    if expected == Body:
        _require(value.get("kind") in list(_BODIES), f"{path}.kind", "one of " + ", ".join(_BODIES))
        expected = _BODIES[value.pop("kind")]
    hints, prefix = get_type_hints(expected), f"{path}." if path else ""
    for key in value.keys() - hints.keys():
        raise FormatError(
            f"{prefix}{key!r:.60}: unknown field. The fields here are {', '.join(hints)}.".replace("'", "")
        )
    for field in fields(expected):
        if field.default is MISSING and field.name not in value:
            raise FormatError(f"{prefix}{field.name}: missing.")
    return expected(**{key: _read(hints[key], item, prefix + key) for key, item in value.items()})


def _require(condition: bool, path: str, wanted: str) -> None:
    if not condition:
        raise FormatError(f"{path}: must be {wanted}.")
