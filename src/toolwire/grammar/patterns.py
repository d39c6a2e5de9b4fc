"""JSON Schema's `pattern` and `format`: the regexes that every backend can match, read into the tree and printed back.

Backends differ on anchors and on `\\d`, and fail on what they lack, so none is handed a pattern as the user wrote it.
"""

import re
from collections.abc import Callable
from functools import lru_cache

from toolwire.grammar.tree import (
    ANY,
    DIGIT,
    WORD,
    Chars,
    Choice,
    Node,
    Repeat,
    Sequence,
    choice,
    one_of,
    repeat,
    sequence,
    span,
)

LARGEST_COUNT = 1024  # llama.cpp drops a grammar that repeats anything about twice as often.
_LARGEST_PATTERN = 4096  # In characters, once its counts are written out.
_DEEPEST_GROUP = 16

_DAY = "(0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31"
_LEAP_YEAR = "[1-9][0-9](0[48]|[2468][048]|[13579][26])|([2468][048]|[13579][26])00"
_DATE = f"([1-9][0-9]{{3}}-({_DAY})|({_LEAP_YEAR})-02-29)"
_MINUTE = "([01][0-9]|2[0-3]):[0-5][0-9]"
_TIME = rf"{_MINUTE}:[0-5][0-9](\.[0-9]{{1,9}})?(Z|[+-]{_MINUTE})"
_BYTE = "(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
FORMATS = {
    "date": f"^{_DATE}$",
    "time": f"^{_TIME}$",
    "date-time": f"^{_DATE}T{_TIME}$",
    "uuid": "^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$",
    "ipv4": rf"^{_BYTE}(\.{_BYTE}){{3}}$",
    "email": r"^[\w%+'-]+(\.[\w%+'-]+)*@[a-zA-Z0-9]+(-+[a-zA-Z0-9]+)*(\.[a-zA-Z0-9]+(-+[a-zA-Z0-9]+)*)+$",
    "uri": r"^[a-zA-Z][a-zA-Z0-9+.-]*:([\w.~:/?#@!$&'()*+,;=-]|%[0-9a-fA-F]{2})+$",
}

_SPACE = one_of(" \t\n\r\f\v")
_WIDE_SPACE = one_of("\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff") | span("\u2000", "\u200a")
_CLASSES = {"d": DIGIT, "D": ~DIGIT, "w": WORD, "W": ~WORD, "s": _SPACE, "S": ~(_SPACE | _WIDE_SPACE)}
_CLASSES |= {letter: one_of(control) for letter, control in zip("nrtfv", "\n\r\t\f\v", strict=True)}
_COUNT = re.compile(r"(?:([*+?])|\{(\d{1,9})(,(\d{0,9}))?\})\??")
_CODE = re.compile(r"x[0-9a-fA-F]{2}|u(?![dD][89a-fA-F])[0-9a-fA-F]{4}")


class _Unsupported(Exception):
    pass


class _Reader:
    def __init__(self, text: str) -> None:
        self.text, self.at = text, 0

    def take(self, text: str) -> bool:
        found = self.text.startswith(text, self.at)
        self.at += len(text) * found
        return found

    def next(self) -> str:
        if self.at == len(self.text):
            raise _Unsupported
        self.at += 1
        return self.text[self.at - 1]

    def options(self, depth: int) -> Node:
        options = [self.option(depth)]
        while self.take("|"):
            options.append(self.option(depth))
        return choice(options)

    def option(self, depth: int) -> Node:
        # A pattern matches anywhere in the string, unless it is anchored.
        items = [] if depth or self.take("^") else [repeat(ANY)]
        while self.at < len(self.text) and self.text[self.at] not in "|)$":
            items.append(self.counted(self.atom(depth)))
        return sequence(*items, "" if depth or self.take("$") else repeat(ANY))

    def counted(self, item: Node) -> Node:
        count = _COUNT.match(self.text, self.at)
        if not count:
            return item
        self.at = count.end()
        if count[1]:
            least, most = {"*": (0, None), "+": (1, None), "?": (0, 1)}[count[1]]
        else:
            least = int(count[2])
            most = int(count[4]) if count[4] else None if count[3] else least
        # Repeating what may be empty is left recursion to llama.cpp.
        if not least <= (least if most is None else most) <= LARGEST_COUNT or (most != 1 and _may_be_empty(item)):
            raise _Unsupported
        return repeat(item, least, most)

    def atom(self, depth: int) -> Node:
        character = self.next()
        if character == "(":
            self.take("?:")
            if depth == _DEEPEST_GROUP:
                raise _Unsupported
            group = self.options(depth + 1)
            if not self.take(")"):
                raise _Unsupported
            return group
        if character in "*+?^{":
            raise _Unsupported
        if character == "[":
            return self.bracket()
        return ~one_of("\n\r\u2028\u2029") if character == "." else self.single(character)

    def bracket(self) -> Chars:
        negated, listed = self.take("^"), Chars(())
        while (character := self.next()) != "]":
            item = self.single(character)
            if not self.text.startswith("-]", self.at) and _is_single(item) and self.take("-"):
                last = self.single(self.next())
                if not _is_single(last) or last.ranges < item.ranges:
                    raise _Unsupported
                item = Chars(((item.ranges[0][0], last.ranges[0][0]),))
            listed |= item | _WIDE_SPACE if negated and item is _SPACE else item
        if not listed.ranges or (negated and listed == ANY):
            raise _Unsupported
        return ~listed if negated else listed

    def single(self, character: str) -> Chars:
        if character != "\\":
            return one_of(character)
        if code := _CODE.match(self.text, self.at):
            self.at = code.end()
            return one_of(chr(int(code[0][1:], 16)))
        character = self.next()
        if character.isalnum() and character not in _CLASSES:
            raise _Unsupported
        return _CLASSES.get(character) or one_of(character)


def _is_single(chars: Chars) -> bool:
    return len(chars.ranges) == 1 and chars.ranges[0][0] == chars.ranges[0][1]


def _may_be_empty(node: Node) -> bool:
    match node:
        case Sequence(items):
            return all(map(_may_be_empty, items))
        case Choice(options):
            return any(map(_may_be_empty, options))
        case Repeat(item, least):
            return least == 0 or _may_be_empty(item)
    return node == ""


def _size(node: Node) -> int:
    match node:
        case Sequence(parts) | Choice(parts):
            return sum(map(_size, parts))
        case Repeat(item, least, most):
            return _size(item) * (most or least + 1)
    return 1


@lru_cache(256)
def read_pattern(pattern: str) -> Node | None:
    """The strings that match, or None if the pattern needs more than classes, groups, counts and outer anchors."""
    if len(pattern) > _LARGEST_PATTERN:
        return None
    reader = _Reader(pattern)
    try:
        tree = reader.options(0)
    except _Unsupported:
        return None
    return tree if reader.at == len(pattern) and _size(tree) <= _LARGEST_PATTERN else None


def write_pattern(node: Node) -> str:
    match node:
        case Sequence(items):
            return "".join(map(write_pattern, items))
        case Choice(options):
            return "(" + "|".join(map(write_pattern, options)) + ")"
        case Repeat(item):
            return (str(item) if isinstance(item, Chars) else f"({write_pattern(item)})") + node.suffix
    return str(node)


def respell(node: Node, spell: Callable[[Chars], Node]) -> Node:
    """The pattern with each class replaced by the way that its characters are written."""
    match node:
        case Sequence(items):
            return sequence(*[respell(item, spell) for item in items])
        case Choice(options):
            return choice([respell(option, spell) for option in options])
        case Repeat(item, least, most):
            return Repeat(respell(item, spell), least, most)
        case Chars():
            return spell(node)
    return node
