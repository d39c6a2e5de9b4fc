"""One literal in JSON, Python or brace syntax, turned into JSON text as it arrives.

Nothing is evaluated: valid JSON passes through byte for byte, and other spellings are replaced token by token.
"""

import json
import re
from collections.abc import Callable
from functools import lru_cache

from toolwire.parsing.escaping import escape, valid_inside
from toolwire.parsing.limits import MAX_DEPTH, MAX_LAYOUT, MAX_NAME, MAX_NUMBER
from toolwire.parsing.markers import Markers
from toolwire.parsing.output import Channel, Route
from toolwire.parsing.readers import Reader
from toolwire.parsing.schema import Schema
from toolwire.parsing.source import Source
from toolwire.parsing.strings import Quoted, Raw, quoted

NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
CONSTANTS = {"true": "true", "false": "false", "null": "null", "True": "true", "False": "false", "None": "null"}

_PYTHON_NUMBER = re.compile(r"\+?(-?)(?=\.?[0-9])(0|[1-9][0-9]*|)(?:(\.)([0-9]*))?([eE][-+]?[0-9]+)?")
_SPACE = r"[ \t\r\n]*+"
_WORD = re.compile(rf"[\w.+-]{{1,{MAX_NUMBER + 1}}}")
_BARE_KEY = re.compile(rf"""[^\n:=,<"'(){{}}\[\]]{{1,{MAX_NAME}}}""")
_SKIP_SPACE = re.compile(_SPACE).match

# What may come next.
_VALUE, _ITEM, _KEY, _COLON, _NEXT = range(5)
_CALL = "call"  # On the stack in place of a closing bracket, for the parentheses round Python's keyword arguments.
_GROUP = "group"  # For other parentheses, until a comma shows that they make a tuple.
_CLOSERS = {"{": "}", "[": "]", "(": _GROUP}


def _shallow_json() -> tuple[re.Pattern[str], re.Pattern[str]]:
    """One finished JSON value at most two levels deep, and a run of them. This takes bulk data in one step."""
    string = f'"{valid_inside()}"'
    number = r"-?(?:0|[1-9][0-9]{0,99})(?:\.[0-9]{1,99})?(?:[eE][-+]?[0-9]{1,9})?"
    value = scalar = rf"(?:{string}|{number}|true|false|null)(?=[ \t\r\n,\]}}])"
    for _ in range(2):
        items = rf"\[{_SPACE}(?:{value}{_SPACE}(?:,{_SPACE}(?!\])|(?=\])))*+\]"
        members = rf"\{{{_SPACE}(?:{string}{_SPACE}:{_SPACE}{value}{_SPACE}(?:,{_SPACE}(?!\}})|(?=\}})))*+\}}"
        value = f"(?:{scalar}|{items}|{members})"
    return re.compile(value), re.compile(f"{value}(?:,[ \t\r\n]{{0,{MAX_LAYOUT - 1}}}+{value})*+")


shallow_json = lru_cache(_shallow_json)
_BULK = 24  # With less text than this at hand, the attempt costs more than it saves.


class Dialect:
    def __init__(self, name: str, quote: str = "") -> None:
        self.name = name
        self.python = name == "python"
        self.opener = "(" if self.python else "{"
        self.raw = Raw(quote) if name == "braces" and quote else None
        triple = ('"""', "'''") if self.python else ()
        self.quotes = Markers({"quote": ('"', "'", *triple, quote if self.raw else "")})
        self.quote_starts = "\"'" + (quote[0] if self.raw else "")


JSON = Dialect("json")
PYTHON = Dialect("python")


class Literal(Reader):
    """Reads one value into `channel`, and gives whether it was whole and well formed.

    With `arguments`, the value is a call's arguments, and their last brace is left for the call's end to write.
    With `retype`, quotes state no type: it is given each quoted value that `schema` does not allow to be a string.
    """

    def __init__(
        self,
        dialect: Dialect,
        channel: Channel,
        *,
        arguments: bool = False,
        schema: Schema | None = None,
        retype: Callable[[str, Schema], str] | None = None,
    ) -> None:
        self.repairs: set[str] = set()
        self.stack: list[str] = []
        self.cut = False  # The input ended, and nothing was wrong until then.
        self._dialect = dialect
        self._channel = channel
        self._arguments = arguments
        self._state = _VALUE
        self._comma = ""  # Held with the whitespace after it, until it is known not to trail.
        self._string: Quoted | Raw | None = None
        self._retype = retype
        self._schemas = [schema] if retype and schema else []  # One for each open container, then the next value's.
        self._held: list[str] | None = None  # A string that is needed whole.

    def route(self) -> Route | None:
        return (self._string.lane, self._channel) if self._string and self._held is None else None

    def read(self, source: Source) -> bool | None:
        out: list[str] = []
        result = self._read(source, out)
        if out:
            self._channel.write("".join(out))
        if result is None and source.finish:
            self.cut, source.position = True, len(source.text)
            return False
        return result

    def _read(self, source: Source, out: list[str]) -> bool | None:
        text, position, final, stack = source.text, source.position, source.finish is not None, self.stack
        size = len(text)
        while stack or self._state != _NEXT:
            if position == size:
                return None
            if self._string:
                into = out if self._held is None else self._held
                position, closed = self._string.read(text, position, final, into, self.repairs)
                source.position = position
                if not closed:
                    return None
                self._close_string(out)
                continue
            if (character := text[position]) in " \t\r\n":
                end = position + 1
                if text[end : end + 1].isspace():
                    end = _SKIP_SPACE(text, end).end()  # type: ignore[union-attr]
                if self._comma:
                    self._comma = (self._comma + text[position:end])[:MAX_LAYOUT]
                elif stack:
                    out.append(text[position:end])
                position = source.position = end
                continue
            if character in ",:=}])":
                if not self._punctuation(character, out):
                    return False
                position += 1
            elif self._state in (_COLON, _NEXT):
                return False
            elif (reached := self._token(text, position, final, out)) is None:
                return None
            elif reached == position:
                return False
            else:
                position = reached
            source.position = position
        return True

    def _punctuation(self, character: str, out: list[str]) -> bool:
        state, inside = self._state, self.stack[-1] if self.stack else ""
        if state == _COLON and character == ("=" if inside == _CALL else ":"):
            out.append(": " if inside == _CALL else ":")
            self._state = _VALUE
        elif state == _NEXT and character == ",":
            self._comma, self._state = ",", _KEY if inside in ("}", _CALL) else _ITEM
            if inside == _GROUP:
                self.stack[-1] = ")"
        elif inside == _GROUP and state == _NEXT:
            return False
        elif state in (_ITEM, _KEY, _NEXT) and character == (")" if inside in (_CALL, _GROUP) else inside):
            if self._comma and not self._dialect.python:
                self.repairs.add("trailing_comma")
            self._comma, self._state = "", _NEXT
            self.stack.pop()
            del self._schemas[-1:]
            if self.stack or not self._arguments:
                out.append("}" if inside == "}" else "]")
        else:
            return False
        return True

    def _token(self, text: str, position: int, final: bool, out: list[str]) -> int | None:
        """Reads the start of a key or a value. The position stays where it is if none can start there."""
        dialect, character, is_key = self._dialect, text[position], self._state == _KEY
        outermost = self._arguments and not self.stack
        if outermost and character != dialect.opener:
            return position
        if self._schemas and self._state == _ITEM:
            self._schemas[-1] = self._schemas[-2].item()
        if len(text) - position > _BULK and not is_key and (end := self._bulk(text, position)):
            token = text[position:end]
            self._state = _NEXT
        elif character in _CLOSERS:
            if is_key or len(self.stack) == MAX_DEPTH:
                return position
            end, token = position + 1, self._open(character, outermost)
        elif character == '"' and not dialect.python:
            end, token = position + 1, self._open_string(character)
        elif character in dialect.quote_starts:
            if not final and dialect.quotes.beginning.match(text, position):
                return None
            if not (match := dialect.quotes.whole.match(text, position)):
                return None if dialect.quotes.beginning.match(text, position) else position
            end, token = match.end(), self._open_string(match[0])
        else:
            bare = is_key and (self.stack[-1] == _CALL or dialect.raw is not None)
            if not (match := (_BARE_KEY if bare else _WORD).match(text, position)):
                return position
            if (end := match.end()) == len(text) and (self.stack or not final):
                return None
            if not (token := self._bare_key(match[0].rstrip()) if bare else self._word(match[0], is_key)):
                return position
            self._state = _COLON if is_key else _NEXT
        out.append(self._comma + token)
        self._comma = ""
        return end

    def _bulk(self, text: str, position: int) -> int:
        if text[position] not in "[{" or self._schemas or self._dialect.raw or len(self.stack) + 2 > MAX_DEPTH:
            return 0
        if self._arguments and not self.stack:
            return 0
        match = shallow_json()[self._state == _ITEM and self.stack[-1] == "]"].match(text, position)
        return match.end() if match else 0

    def _open(self, bracket: str, outermost: bool) -> str:
        if bracket == "(" and not self._dialect.python:
            self.repairs.add("python_spelling")
        self.stack.append(_CALL if outermost and bracket == "(" else _CLOSERS[bracket])
        self._schemas += self._schemas[-1:]
        self._state = _KEY if outermost or bracket == "{" else _ITEM
        return "{" if self._state == _KEY else "["

    def _open_string(self, quote: str) -> str:
        dialect = self._dialect
        if dialect.raw and quote == dialect.raw.quote:
            self._string = dialect.raw
        else:
            self._string = quoted(quote, dialect.python or quote == "'")
            if dialect.raw or (quote == "'" and not dialect.python):
                self.repairs.add("python_spelling")
        if self._schemas and (self._state == _KEY or "string" not in (self._schemas[-1].types or {"string"})):
            self._held = []
        return '"' if self._held is None else ""

    def _close_string(self, out: list[str]) -> None:
        is_key = self._state == _KEY
        if self._held is None or not self._retype:
            out.append('"')
        else:
            text = json.loads('"' + "".join(self._held) + '"')
            out.append(self._bare_key(text) if is_key else self._retype(text, self._schemas[-1]))
        self._string, self._held, self._state = None, None, _COLON if is_key else _NEXT

    def _bare_key(self, key: str) -> str:
        if self._schemas:
            self._schemas[-1] = self._schemas[-2].child(key)
        return f'"{escape(key)}"'

    def _word(self, word: str, is_key: bool) -> str:
        """A number or a constant as JSON spells it, or nothing if the word is neither."""
        spelled = CONSTANTS.get(word) or (json_number(word) if len(word) <= MAX_NUMBER else "")
        if spelled and is_key:
            spelled = self._bare_key(spelled)
        if spelled and spelled != word and self._dialect.name == "json":
            self.repairs.add("python_spelling")
        return spelled


def json_number(word: str) -> str:
    """The number with its digits kept, also from spellings such as `.5` and `1_000`; nothing if it is none."""
    if NUMBER.fullmatch(word):
        return word
    match = _PYTHON_NUMBER.fullmatch(re.sub(r"(?<=[0-9])_(?=[0-9])", "", word))
    if not match:
        return ""
    sign, whole, point, fraction, exponent = match.groups("")
    return f"{sign}{whole or 0}{point}{(fraction or 0) if point else ''}{exponent}"
