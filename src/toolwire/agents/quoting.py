"""Values as JSON and TOML. Both come out as ASCII, so they are safe on a terminal."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
# OpenCode expands these wherever they stand in its settings' text, before it parses them.
_SUBSTITUTION = re.compile(r"\{(?=env:|file:)")
_TOML_ESCAPED = re.compile(r'[^ -~]|["\\]')
_TOML_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")


def json_text(value: object, indent: int | None = None) -> str:
    text = json.dumps(value, indent=indent)
    return _JSON_STRING.sub(lambda string: _SUBSTITUTION.sub(r"\\u007b", string[0]), text)


def toml_text(table: Mapping[str, Any]) -> str:
    """With dotted keys and no headers, so that it can go at the top of a file that has other settings."""
    return "\n".join(f"{key} = {value}" for key, value in toml_pairs(table))


def toml_pairs(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in table.items():
        key = prefix + (name if _TOML_BARE_KEY.fullmatch(name) else _toml_string(name))
        if isinstance(value, Mapping):
            yield from toml_pairs(value, f"{key}.")
        else:
            yield key, _toml_string(value) if isinstance(value, str) else json.dumps(value)


def _toml_string(text: str) -> str:
    # JSON's escapes would not do: TOML has no surrogate pairs.
    return f'"{_TOML_ESCAPED.sub(lambda found: _toml_escape(found[0]), text)}"'


def _toml_escape(character: str) -> str:
    return f"\\{character}" if character in '"\\' else f"\\U{ord(character):08x}"
