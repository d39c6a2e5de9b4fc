"""A format's dataclasses as versioned JSON that people can edit. A mistake in such a file is named by its field.

The fields and their types come from the dataclasses themselves. Users keep these files, so a change to a field needs
a new `VERSION` and a migration in `load`, unless it only adds a field with a default.
"""

import json
from dataclasses import MISSING, fields, is_dataclass
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from toolwire.errors import FormatError
from toolwire.format.checks import require
from toolwire.format.markers import Marker
from toolwire.format.syntax import Body, EnvelopeBody, LiteralBody, TaggedBody

T = TypeVar("T")

VERSION = 1
_BODIES: dict[str, type] = {"literal": LiteralBody, "envelope": EnvelopeBody, "tagged": TaggedBody}
_BODY_NAMES = {body: name for name, body in _BODIES.items()}


def dump(value: object) -> str:
    return json.dumps({"version": VERSION, **_to_data(value)}, indent=2, ensure_ascii=False) + "\n"


def load(expected: type[T], data: object) -> T:
    if not isinstance(data, dict) or "version" not in data:
        raise FormatError(f'version: missing. A format file is an object with "version": {VERSION}.')
    version = data.pop("version")
    if version != VERSION or version is True:
        raise FormatError(f"version: this release reads {VERSION}, not {version!r}. Upgrade toolwire if it is newer.")
    value: T = _read(expected, data, "")
    return value


def _to_data(value: Any) -> Any:
    """Fields at their defaults are left out, and a marker with one spelling is a string."""
    if isinstance(value, tuple):
        if len(value) == 1 and isinstance(value[0], str):
            return value[0]
        return [_to_data(item) for item in value]
    if not is_dataclass(value):
        return value
    kind = {"kind": _BODY_NAMES[type(value)]} if type(value) in _BODY_NAMES else {}
    given = (field.name for field in fields(value) if getattr(value, field.name) != field.default)
    return kind | {name: _to_data(getattr(value, name)) for name in given}


def _read(expected: Any, value: Any, path: str) -> Any:
    if expected == Marker and isinstance(value, str):
        return (value,)
    if get_origin(expected) is tuple:
        wanted = "a string or a list of strings" if expected == Marker else "a list"
        require(isinstance(value, list), path, f"must be {wanted}")
        return tuple(_read(get_args(expected)[0], item, f"{path}[{index}]") for index, item in enumerate(value))
    if get_origin(expected) is Literal:
        require(value in get_args(expected), path, "must be one of " + ", ".join(get_args(expected)))
        return value
    if expected in (str, bool):
        require(isinstance(value, expected), path, "must be a string" if expected is str else "must be true or false")
        return value
    require(isinstance(value, dict), path, "must be an object")
    if expected == Body:
        require(value.get("kind") in list(_BODIES), f"{path}.kind", "must be one of " + ", ".join(_BODIES))
        expected = _BODIES[value.pop("kind")]
    return _read_dataclass(expected, value, f"{path}." if path else "")


def _read_dataclass(expected: Any, given: dict[str, Any], prefix: str) -> Any:
    hints = get_type_hints(expected)
    for key in given:
        shown = f"{key!r:.60}".replace("'", "")
        require(key in hints, prefix + shown, f"unknown field. The fields here are {', '.join(hints)}")
    for field in fields(expected):
        require(field.default is not MISSING or field.name in given, prefix + field.name, "missing")
    return expected(**{key: _read(hints[key], item, prefix + key) for key, item in given.items()})
