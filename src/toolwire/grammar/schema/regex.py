"""JSON Schema's `pattern` and `format`: the regexes that every backend can match, read into the tree and printed back.

Backends differ on anchors and on `\\d`, and fail on what they lack, so none is handed a pattern as the user wrote it.
"""

import re
from collections.abc import Callable
from functools import lru_cache

from toolwire.grammar.tree import (
    ANY_CHAR,
    DIGIT,
    EMPTY,
    WORD_CHAR,
    CharClass,
    Concat,
    Either,
    Node,
    Repeat,
    char_range,
    concat,
    either,
    one_of,
    repeat,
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
STRING_FORMATS = {
    "date": f"^{_DATE}$",
    "time": f"^{_TIME}$",
    "date-time": f"^{_DATE}T{_TIME}$",
    "uuid": "^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$",
    "ipv4": rf"^{_BYTE}(\.{_BYTE}){{3}}$",
    "email": r"^[\w%+'-]+(\.[\w%+'-]+)*@[a-zA-Z0-9]+(-+[a-zA-Z0-9]+)*(\.[a-zA-Z0-9]+(-+[a-zA-Z0-9]+)*)+$",
    "uri": r"^[a-zA-Z][a-zA-Z0-9+.-]*:([\w.~:/?#@!$&'()*+,;=-]|%[0-9a-fA-F]{2})+$",
}

# Validators disagree on whether the wide spaces are whitespace, so neither `\s` nor its negation takes them.
_SPACE = one_of(" \t\n\r\f\v")
_WIDE_SPACE = one_of("\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff") | char_range(
    "\u2000", "\u200a"
)
_DOT = ~one_of("\n\r\u2028\u2029")
_ESCAPED_LETTERS = {
    "d": DIGIT,
    "D": ~DIGIT,
    "w": WORD_CHAR,
    "W": ~WORD_CHAR,
    "s": _SPACE,
    "S": ~(_SPACE | _WIDE_SPACE),
    "n": one_of("\n"),
    "r": one_of("\r"),
    "t": one_of("\t"),
    "f": one_of("\f"),
    "v": one_of("\v"),
}
_CODE_POINT = re.compile(r"x[0-9a-fA-F]{2}|u(?![dD][89a-fA-F])[0-9a-fA-F]{4}")  # But for the surrogates.
_COUNT = re.compile(r"(?:(?P<symbol>[*+?])|\{(?P<least>\d{1,9})(?P<comma>,(?P<most>\d{0,9}))?\})\??")
_COUNT_SYMBOLS = {"*": (0, None), "+": (1, None), "?": (0, 1)}


@lru_cache(256)
def parse_regex(pattern: str) -> Node | None:
    """The strings that match, or None if the pattern needs more than classes, groups, counts and outer anchors."""
    if len(pattern) > _LARGEST_PATTERN:
        return None
    try:
        tree = _RegexParser(pattern).parse()
    except _Unsupported:
        return None
    return tree if _written_out_size(tree) <= _LARGEST_PATTERN else None


def print_regex(node: Node) -> str:
    match node:
        case Concat(items):
            return "".join(map(print_regex, items))
        case Either(options):
            return "(" + "|".join(map(print_regex, options)) + ")"
        case Repeat(CharClass() as chars):
            return f"{chars}{node.suffix}"
        case Repeat(item):
            return f"({print_regex(item)}){node.suffix}"
    return str(node)


def replace_classes(node: Node, replacement: Callable[[CharClass], Node]) -> Node:
    """A regex's tree with something else in the place of each class, such as the ways to write its characters."""
    match node:
        case Concat(items):
            return concat(*[replace_classes(item, replacement) for item in items])
        case Either(options):
            return either([replace_classes(option, replacement) for option in options])
        case Repeat(item, least, most):
            return Repeat(replace_classes(item, replacement), least, most)
        case CharClass():
            return replacement(node)
    return node


class _Unsupported(Exception):
    pass


class _RegexParser:
    """Recursive descent. `depth` counts the open groups."""

    def __init__(self, pattern: str) -> None:
        self._pattern = pattern
        self._position = 0

    def parse(self) -> Node:
        tree = self._branches(0)
        if self._position < len(self._pattern):
            raise _Unsupported
        return tree

    def _branches(self, depth: int) -> Node:
        branches = [self._branch(depth)]
        while self._accept("|"):
            branches.append(self._branch(depth))
        return either(branches)

    def _branch(self, depth: int) -> Node:
        if depth:
            return concat(*self._counted_atoms(depth))
        # A pattern matches anywhere in the string, unless it is anchored.
        before = EMPTY if self._accept("^") else repeat(ANY_CHAR)
        items = self._counted_atoms(0)
        after = EMPTY if self._accept("$") else repeat(ANY_CHAR)
        return concat(before, *items, after)

    def _counted_atoms(self, depth: int) -> list[Node]:
        items = []
        while self._position < len(self._pattern) and self._pattern[self._position] not in "|)$":
            items.append(self._counted(self._atom(depth)))
        return items

    def _counted(self, item: Node) -> Node:
        count = _COUNT.match(self._pattern, self._position)
        if not count:
            return item
        self._position = count.end()
        least, most = _read_count(count)
        largest = least if most is None else most
        if not least <= largest <= LARGEST_COUNT:
            raise _Unsupported
        if most != 1 and _may_be_empty(item):  # To llama.cpp, repeating that is left recursion.
            raise _Unsupported
        return repeat(item, least, most)

    def _atom(self, depth: int) -> Node:
        match self._next():
            case "(":
                return self._group(depth)
            case "[":
                return self._bracket()
            case ".":
                return _DOT
            case "*" | "+" | "?" | "^" | "{":
                raise _Unsupported
            case character:
                return self._character(character)

    def _group(self, depth: int) -> Node:
        self._accept("?:")
        if depth == _DEEPEST_GROUP:
            raise _Unsupported
        group = self._branches(depth + 1)
        if not self._accept(")"):
            raise _Unsupported
        return group

    def _bracket(self) -> CharClass:
        negated = self._accept("^")
        listed = CharClass(())
        while (character := self._next()) != "]":
            item = self._range_from(self._character(character))
            listed |= item
            if negated and item is _SPACE:
                listed |= _WIDE_SPACE
        if not listed.ranges or (negated and listed == ANY_CHAR):
            raise _Unsupported
        return ~listed if negated else listed

    def _range_from(self, first: CharClass) -> CharClass:
        """Inside brackets, the range that `first` begins, or else `first` alone."""
        if not _is_single(first) or self._pattern.startswith("-]", self._position) or not self._accept("-"):
            return first
        last = self._character(self._next())
        if not _is_single(last) or last.ranges < first.ranges:
            raise _Unsupported
        return CharClass(((first.ranges[0][0], last.ranges[0][0]),))

    def _character(self, character: str) -> CharClass:
        """A character that stands for itself, or the escape that it begins."""
        if character != "\\":
            return one_of(character)
        if code := _CODE_POINT.match(self._pattern, self._position):
            self._position = code.end()
            return one_of(chr(int(code[0][1:], 16)))
        escaped = self._next()
        if escaped in _ESCAPED_LETTERS:
            return _ESCAPED_LETTERS[escaped]
        if escaped.isalnum():
            raise _Unsupported
        return one_of(escaped)

    def _accept(self, text: str) -> bool:
        if not self._pattern.startswith(text, self._position):
            return False
        self._position += len(text)
        return True

    def _next(self) -> str:
        if self._position == len(self._pattern):
            raise _Unsupported
        self._position += 1
        return self._pattern[self._position - 1]


def _read_count(count: re.Match[str]) -> tuple[int, int | None]:
    if count["symbol"]:
        return _COUNT_SYMBOLS[count["symbol"]]
    least = int(count["least"])
    if not count["comma"]:
        return least, least
    return least, int(count["most"]) if count["most"] else None


def _is_single(chars: CharClass) -> bool:
    return len(chars.ranges) == 1 and chars.ranges[0][0] == chars.ranges[0][1]


def _may_be_empty(node: Node) -> bool:
    match node:
        case Concat(items):
            return all(map(_may_be_empty, items))
        case Either(options):
            return any(map(_may_be_empty, options))
        case Repeat(item, least):
            return least == 0 or _may_be_empty(item)
    return not node


def _written_out_size(node: Node) -> int:
    match node:
        case Concat(parts) | Either(parts):
            return sum(map(_written_out_size, parts))
        case Repeat(item, least, most):
            return _written_out_size(item) * (most or least + 1)
    return 1
