"""One literal in JSON, Python or brace syntax, turned into JSON text as it arrives.

This is a state machine with a stack, not coroutines, because a list of objects changes state on every token. Its
steps share one convention. Each is given the position of a token, and returns the position after it. It returns the
same position if that token cannot stand there, and None if only more text can tell.
"""

import re
from functools import cache

from toolwire.format.spelling import BARE_KEY
from toolwire.parsing.limits import MAX_DEPTH, MAX_LAYOUT, MAX_NUMBER
from toolwire.parsing.named import Named
from toolwire.parsing.scan.channels import Channel, Route
from toolwire.parsing.scan.escaping import escape, valid_inside
from toolwire.parsing.scan.scanners import Scanner
from toolwire.parsing.scan.source import Source
from toolwire.parsing.values.dialects import LiteralDialect
from toolwire.parsing.values.scalars import json_scalar
from toolwire.parsing.values.strings import QuotedString, RawString, quoted_string


class Expecting(Named):
    """What may come next."""

    __slots__ = ()


VALUE = Expecting("a value")  # At the start, and after a colon.
ITEM = Expecting("an item or the list's end")
KEY = Expecting("a key or the object's end")
COLON = Expecting("a colon")
SEPARATOR = Expecting("a comma or the container's end")  # Outside any container, the literal is over.


class Container:
    __slots__ = ("closer", "colon", "json_closer", "json_opener", "member")

    def __init__(self, *, closer: str, colon: str = "") -> None:
        self.closer = closer
        self.colon = colon  # What follows a key. A list has none.
        self.member = KEY if colon else ITEM
        self.json_opener = "{" if colon else "["
        self.json_closer = "}" if colon else "]"


_OBJECT = Container(closer="}", colon=":")
KEYWORDS = Container(closer=")", colon="=")  # Python's arguments.
_LIST = Container(closer="]")
_TUPLE = Container(closer=")")
_GROUP = Container(closer=")")  # Other parentheses, until a comma shows that they make a tuple.
_OPENED_BY = {"{": _OBJECT, "[": _LIST, "(": _GROUP}

_SPACE = r"[ \t\r\n]*+"
_COMMA = rf",[ \t\r\n]{{0,{MAX_LAYOUT - 1}}}+"  # With no more whitespace than is kept when it comes piece by piece.
_SPACE_RUN = re.compile(_SPACE)
_WORD = re.compile(rf"[\w.+-]{{1,{MAX_NUMBER + 1}}}")
_BULK = 24  # With less text than this at hand, looking for a finished value costs more than it saves.


class LiteralScanner(Scanner):
    """Reads one value into `channel`, and gives whether it was whole and well formed.

    With `arguments`, the value is a call's arguments, and their last brace is left for the call's end to write.
    """

    def __init__(self, dialect: LiteralDialect, channel: Channel, *, arguments: bool = False) -> None:
        self.repairs: set[str] = set()
        self.cut = False  # The input ended, and nothing was wrong until then.
        self._dialect = dialect
        self._channel = channel
        self._is_arguments = arguments
        self._stack: list[Container] = []
        self._expecting = VALUE
        self._comma = ""  # Held with the whitespace after it, until it is known not to trail.
        self._string: QuotedString | RawString | None = None  # The string that is open.
        self._out: list[str] = []  # The JSON for the piece at hand, which makes one event.

    @property
    def depth(self) -> int:
        return len(self._stack)

    def route(self) -> Route | None:
        return (self._string.fast_path, self._channel) if self._string else None

    def scan(self, source: Source) -> bool | None:
        result = self._advance(source)
        if out := self._out:
            self._channel.write("".join(out))
            out.clear()
        if result is None and source.finish:
            self.cut = True
            source.position = len(source.text)
            return False
        return result

    def _advance(self, source: Source) -> bool | None:
        text = source.text
        size = len(text)
        while self._stack or self._expecting is not SEPARATOR:
            position = source.position
            if position == size:
                return None
            if self._string:
                if not self._read_string(self._string, source, self._out):
                    return None
                continue
            character = text[position]
            end: int | None
            if character in " \t\r\n":
                end = self._take_space(text, position)
            elif character == ",":
                end = self._take_comma(position)
            elif character in ":=":
                end = self._take_colon(character, position)
            elif character in "}])":
                end = self._take_closer(character, position)
            elif len(self._stack) == 1:
                end = self._take_argument(source, character, position)
            else:
                end = self._take_member(source, character, position)
            if end is None:
                return None
            if end == position:
                return False
            source.position = end
        return True

    # Between keys and values.

    def _take_space(self, text: str, position: int) -> int:
        end = position + 1
        if end < len(text) and text[end] <= " ":  # One space is the rule, and needs no pattern.
            end = _SPACE_RUN.match(text, end).end()  # type: ignore[union-attr]
        if self._comma:
            self._comma = (self._comma + text[position:end])[:MAX_LAYOUT]
        elif self._stack:
            self._out.append(text[position:end])
        return end

    def _take_comma(self, position: int) -> int:
        if self._expecting is not SEPARATOR:
            return position
        if self._stack[-1] is _GROUP:
            self._stack[-1] = _TUPLE
        self._comma = ","
        self._expecting = self._stack[-1].member
        return position + 1

    def _take_colon(self, character: str, position: int) -> int:
        if self._expecting is not COLON or character != self._stack[-1].colon:
            return position
        self._out.append(":" if character == ":" else ": ")
        self._expecting = VALUE
        return position + 1

    def _take_closer(self, character: str, position: int) -> int:
        expecting = self._expecting
        if expecting is VALUE or expecting is COLON:
            return position
        container = self._stack[-1]
        if character != container.closer:
            return position
        if container is _GROUP and expecting is SEPARATOR:
            return position  # `(1)` is no tuple, and its bracket has already gone out as a list's.
        if self._comma and not self._dialect.is_python:
            self.repairs.add("trailing_comma")
        self._comma = ""
        self._expecting = SEPARATOR
        self._stack.pop()
        if self._stack or not self._is_arguments:
            self._out.append(container.json_closer)
        return position + 1

    # Keys and values.

    def _take_argument(self, source: Source, character: str, position: int) -> int | None:
        """The start of a key or a value in the outermost container, which a subclass may want to follow."""
        return self._take_member(source, character, position)

    def _take_member(self, source: Source, character: str, position: int) -> int | None:
        """The start of a key or a value."""
        expecting = self._expecting
        if expecting is COLON or expecting is SEPARATOR:
            return position
        dialect = self._dialect
        if self._is_arguments and not self._stack:
            if character != dialect.opener:
                return position
            self._open(KEYWORDS if dialect.is_python else _OBJECT)
            return position + 1
        if character == '"' and not dialect.is_python:  # Only in Python can it be the start of a longer quote.
            self._open_string(character)
            return position + 1
        if character in _OPENED_BY:
            return self._take_container(source.text, position)
        if character in dialect.quote_starts:
            return self._take_quote(source, position)
        if expecting is KEY and (dialect.raw_string or self._stack[-1] is KEYWORDS):
            return self._take_bare_key(source.text, position)
        return self._take_scalar(source, position)

    def _take_container(self, text: str, position: int) -> int:
        if self._expecting is KEY or len(self._stack) == MAX_DEPTH:
            return position
        if len(text) - position > _BULK and (bulk := self._finished_json(text, position)):
            self._emit(bulk[0])
            self._expecting = SEPARATOR
            return bulk.end()
        container = _OPENED_BY[text[position]]
        if container is _GROUP and not self._dialect.is_python:
            self.repairs.add("python_spelling")
        self._open(container)
        return position + 1

    def _finished_json(self, text: str, position: int) -> re.Match[str] | None:
        """Valid JSON that can pass in one step: one container or, in a list, a run of items."""
        if self._dialect.raw_string or len(self._stack) + _SHALLOW > MAX_DEPTH:
            return None
        in_list = self._expecting is ITEM and self._stack[-1] is _LIST
        return (_shallow_items() if in_list else _shallow_value()).match(text, position)

    def _take_quote(self, source: Source, position: int) -> int | None:
        quotes = self._dialect.quotes
        may_grow = quotes.beginning.match(source.text, position)
        if may_grow and not source.finish:
            return None
        if not (match := quotes.whole.match(source.text, position)):
            return None if may_grow else position
        self._open_string(match[0])
        return match.end()

    def _take_bare_key(self, text: str, position: int) -> int | None:
        if not (match := BARE_KEY.match(text, position)):
            return position
        if match.end() == len(text):
            return None
        self._emit(self._spell_key(match[0].rstrip()))
        self._expecting = COLON
        return match.end()

    def _take_scalar(self, source: Source, position: int) -> int | None:
        """A number or a constant. Python allows one as a key too."""
        if not (match := _WORD.match(source.text, position)):
            return position
        end = match.end()
        if end == len(source.text) and (self._stack or not source.finish):
            return None  # It may go on, or have been cut.
        word = match[0]
        if not (spelled := json_scalar(word)):
            return position
        if self._expecting is KEY:
            spelled = self._spell_key(spelled)
            self._expecting = COLON
        else:
            self._expecting = SEPARATOR
        if spelled != word and self._dialect.is_json:
            self.repairs.add("python_spelling")
        self._emit(spelled)
        return end

    def _open(self, container: Container) -> None:
        self._stack.append(container)
        self._expecting = container.member
        self._emit(container.json_opener)

    def _open_string(self, quote: str) -> None:
        dialect = self._dialect
        if dialect.raw_string and quote == dialect.raw_string.quote:
            self._string = dialect.raw_string
        else:
            self._string = quoted_string(quote, dialect.is_python or quote == "'")
            if dialect.raw_string or (quote == "'" and not dialect.is_python):
                self.repairs.add("python_spelling")
        self._emit('"')

    def _read_string(self, string: QuotedString | RawString, source: Source, out: list[str]) -> bool:
        """Reads on in the open string, and says whether it has closed."""
        if not string.read(source, out, self.repairs):
            return False
        out.append('"')
        self._string = None
        self._expecting = COLON if self._expecting is KEY else SEPARATOR
        return True

    def _spell_key(self, key: str) -> str:
        return f'"{escape(key)}"'

    def _emit(self, start: str) -> None:
        """Writes the start of a key or a value, which shows that the comma before it does not trail."""
        self._out.append(self._comma + start)
        self._comma = ""


_SHALLOW = 2  # Levels.


def _shallow_json() -> str:
    """A pattern for one finished JSON value. Its numbers are well inside the limit, so it accepts nothing new."""
    string = f'"{valid_inside()}"'
    number = r"-?(?:0|[1-9][0-9]{0,99})(?:\.[0-9]{1,99})?(?:[eE][-+]?[0-9]{1,9})?"
    scalar = rf"(?:{string}|{number}|true|false|null)(?=[ \t\r\n,\]}}])"
    value = scalar
    for _ in range(_SHALLOW):
        items = rf"\[{_SPACE}(?:{value}{_SPACE}(?:{_COMMA}(?!\])|(?=\])))*+\]"
        members = rf"\{{{_SPACE}(?:{string}{_SPACE}:{_SPACE}{value}{_SPACE}(?:{_COMMA}(?!\}})|(?=\}})))*+\}}"
        value = f"(?:{scalar}|{items}|{members})"
    return value


@cache
def _shallow_value() -> re.Pattern[str]:
    return re.compile(_shallow_json())


@cache
def _shallow_items() -> re.Pattern[str]:
    value = _shallow_json()
    return re.compile(f"{value}(?:{_COMMA}{value})*+")
