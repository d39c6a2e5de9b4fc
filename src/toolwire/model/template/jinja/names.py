"""Which of a template's names may stand for the tools or the date. They are only guesses, for probes to try."""

import re
from collections.abc import Iterable

_NAME = re.compile(r"\w{1,40}", re.ASCII)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_MAX_GUESSES = 6

_ONE_TOOL = {"tool", "function", "func", "plugin", "api", "action"}
_TOOLS = {f"{word}s" for word in _ONE_TOOL} | {"toolset", "toolkit"}
# A template prints whatever such a variable holds, though it is not meant for the tools.
_ABOUT_TOOLS = {
    *("builtin", "call", "calls", "choice", "name", "names", "id", "prompt", "instruction", "instructions"),
    *("result", "results", "response", "responses", "output", "outputs", "message", "messages"),
}
_DATES = {"date", "time", "datetime", "timestamp", "today", "now"}
_OTHER_DATES = {"cutoff", "knowledge", "training", "release", "format", "zone", "strftime"}


def names_for_tools(names: Iterable[str], source: str) -> list[str]:
    """In the order of the `source`. One that is only `tool` or the like is a loop's."""
    lists = (name for name in names if name not in _ONE_TOOL)
    return _with_word(lists, _TOOLS | _ONE_TOOL, _ABOUT_TOOLS, source)


def names_for_dates(names: Iterable[str], source: str) -> list[str]:
    return _with_word(names, _DATES, _OTHER_DATES, source)


def _with_word(names: Iterable[str], wanted: set[str], unwanted: set[str], source: str) -> list[str]:
    found = []
    for name in filter(_NAME.fullmatch, names):
        words = {word.lower() for word in _WORD.findall(name)}
        if words & wanted and not words & unwanted:
            found.append(name)
    return sorted(found, key=lambda name: (source.find(name), name))[:_MAX_GUESSES]
