"""Arguments as one literal in any mix of the syntaxes that families use, alone or in an envelope with the name."""

import re
from functools import cache
from typing import Any

from toolwire.format.syntax import LiteralBody
from toolwire.json_text import dumps, load_unambiguous
from toolwire.parsing.recovery.fitting import FoundCall, Unreadable
from toolwire.parsing.recovery.framing import WRAPPER_KEYS
from toolwire.parsing.scan.channels import Channel
from toolwire.parsing.scan.scanners import NEXT_CHARACTER, Steps
from toolwire.parsing.scan.source import Source
from toolwire.parsing.values.dialects import JSON, PYTHON, LiteralDialect
from toolwire.parsing.values.literal import COLON, KEY, KEYWORDS, SEPARATOR, LiteralScanner

_NAME_KEYS = ("name", "tool_name", "tool", "function", "function_name")
_IDLE_KEYS = ("type", "id", "tool_call_id", "call_id", "index")  # They say nothing about what is to be done.
_BARE_WORD = re.compile(r"[^\W\d][\w.-]{0,255}")


class _LenientScanner(LiteralScanner):
    """Takes keys with or without quotes, a colon or an equals sign after them, and either bracket round them all."""

    def _take_colon(self, character: str, position: int) -> int:
        return super()._take_colon(self._stack[-1].colon, position) if self._expecting is COLON else position

    def _take_member(self, source: Source, character: str, position: int) -> int | None:
        if character == "(" and not self._stack:
            self._open(KEYWORDS)
            return position + 1
        if self._expecting is KEY and (character.isalpha() or character == "_"):
            return self._take_bare_key(source.text, position)
        return super()._take_member(source, character, position)

    def _take_scalar(self, source: Source, position: int) -> int | None:
        """Only where keys have no quotes is a bare word a string. Elsewhere it is a variable."""
        end = super()._take_scalar(source, position)
        if end == position and self._dialect.raw_string and (word := _BARE_WORD.match(source.text, position)):
            self._emit(dumps(word[0]))
            self._expecting = SEPARATOR
            return word.end()
        return end


def scanner_for(raw_quote: str, first_character: str, channel: Channel) -> LiteralScanner:
    """`raw_quote` is the format's marker for strings, if it has one."""
    if raw_quote:
        return _LenientScanner(_braces(raw_quote), channel)
    return _LenientScanner(PYTHON if first_character == "(" else JSON, channel)


def read_literal(raw_quote: str) -> Steps[str]:
    """The literal that comes next, as JSON."""
    spelled = Channel()
    if not (yield scanner_for(raw_quote, (yield NEXT_CHARACTER), spelled)):
        raise Unreadable
    return spelled.joined()


def open_envelope(literal: str, *, may_be_flat: bool) -> FoundCall:
    """The call in an object that holds a name. Its arguments may stand under a key, or if `may_be_flat` beside it."""
    try:
        members, _ = load_unambiguous(literal)
    except ValueError:
        raise Unreadable from None
    if not isinstance(members, dict):
        raise Unreadable
    if isinstance(inner := members.get("function"), dict) and _are_idle(members.keys() - {"function"}):
        members = inner
    name_key = next((key for key in _NAME_KEYS if isinstance(members.get(key), str)), None)
    if name_key is None:
        raise Unreadable
    name = members.pop(name_key)
    for key in WRAPPER_KEYS:
        if key in members and _are_idle(members.keys() - {key}):
            return FoundCall(name, dumps({} if members[key] is None else members[key]))
    if members.get("type") == "function":
        del members["type"]
    if not (members and may_be_flat):
        raise Unreadable
    return FoundCall(name, dumps(members))


def _are_idle(keys: set[Any]) -> bool:
    return keys.issubset(_IDLE_KEYS)


@cache
def _braces(quote: str) -> LiteralDialect:
    return LiteralDialect(LiteralBody("braces", quote))
