"""The beginning of a JSON object, as a parser streams a call's arguments, and what leads on to a further member."""

import json
import re
from typing import NamedTuple

_TOKEN = re.compile(r'(?P<string>"(?:[^"\\]|\\.)*+")|(?P<open_string>".*)|[{}\[\]:,]|[^\s{}\[\]:,"]+', re.DOTALL)
_WHOLE_ESCAPES = re.compile(r"\\[^u]|\\u[dD][89abAB]..\\u....|\\u(?![dD][89abAB])....", re.DOTALL)
_SURROGATE_PAIR = r"\ud83d\ude00"
_CLOSERS = {"{": "}", "[": "]"}
_CONSTANTS = ("true", "false", "null")


class OpenObject(NamedTuple):
    keys: list[str]  # Its own, as far as they are whole.
    to_next_member: str  # After this text, the object's next key may stand.


def read_open_object(text: str) -> OpenObject:
    """`text` is valid as far as it goes, and may end anywhere before the object's last brace."""
    keys = []
    brackets: list[str] = []
    last = ""
    last_is_key = False
    ending = ""
    for token in _TOKEN.finditer(text):
        last_is_key = last in ("{", ",") and brackets[-1] == "{" and token[0] != "}"
        last = token[0]
        if last in _CLOSERS:
            brackets.append(last)
        elif last in _CLOSERS.values():
            brackets.pop()
        elif token["open_string"]:
            ending = _end_of_escape(last) + '"'
        elif last_is_key and len(brackets) == 1:
            keys.append(json.loads(last))
    if not brackets:
        return OpenObject(keys, "{")
    if len(brackets) == 1 and last in ("{", ","):
        return OpenObject(keys, "")
    ending += ": null" if last_is_key else _end_of_member(last, brackets[-1])
    return OpenObject(keys, ending + "".join(_CLOSERS[bracket] for bracket in reversed(brackets[1:])) + ", ")


def _end_of_escape(string: str) -> str:
    """Strict readers refuse half of a surrogate pair, so that is completed too."""
    _, backslash, rest = _WHOLE_ESCAPES.sub("", string).partition("\\")
    begun = backslash + rest
    if not begun:
        return ""
    if not re.match(r"\\u[dD][89abAB]", begun):
        return r"\u0020"[len(begun) :]
    return _SURROGATE_PAIR[len(begun) :]


def _end_of_member(last: str, bracket: str) -> str:
    if last == ",":
        return '"": null' if bracket == "{" else "null"
    if last == ":":
        return "null"
    for constant in _CONSTANTS:
        if constant.startswith(last):
            return constant.removeprefix(last)
    return "0" if not last.startswith('"') and last[-1] in "+-.eE" else ""
