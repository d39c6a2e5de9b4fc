"""A call's arguments as one literal, followed along the tool's schema while they arrive."""

import json
import re

from toolwire.format.spelling import MAX_NAME
from toolwire.parsing.scan.channels import Channel, Route
from toolwire.parsing.scan.source import Source
from toolwire.parsing.values.dialects import LiteralDialect
from toolwire.parsing.values.literal import COLON, KEY, LiteralScanner
from toolwire.parsing.values.members import SeenArguments
from toolwire.parsing.values.scalars import scalar_type
from toolwire.parsing.values.schema import ANYTHING, excludes_string
from toolwire.parsing.values.strings import QuotedString, RawString

# The first group is missing if the text ends inside the key.
_PLAIN_KEY = re.compile(rf'"(?:([^"\\\x00-\x1f]{{1,{MAX_NAME}}}+)"|[^"\\\x00-\x1f]{{0,{MAX_NAME}}}+\Z)')
_CONTAINER_TYPES = {"{": "object", "[": "array", "(": "array"}


class ArgumentsScanner(LiteralScanner):
    """Tells `seen` of each argument. A string that the schema rules out is held, so that it can lose its quotes.

    `offset` is given as the place of any mismatch.
    """

    def __init__(self, dialect: LiteralDialect, channel: Channel, seen: SeenArguments, offset: int) -> None:
        LiteralScanner.__init__(self, dialect, channel, arguments=True)
        self._seen = seen
        self._offset = offset
        self._schema = ANYTHING  # Of the next value that is followed.
        self._held: list[str] | None = None  # The JSON of an open string that is needed whole.

    def route(self) -> Route | None:
        return (self._string.fast_path, self._channel) if self._string and self._held is None else None

    def _take_argument(self, source: Source, character: str, position: int) -> int | None:
        if self._expecting is KEY:
            if character == '"' and not self._dialect.raw_string and (key := _PLAIN_KEY.match(source.text, position)):
                return self._take_plain_key(key)
            end = self._take_member(source, character, position)
            if self._string:
                self._hold_string()
            return end
        end = self._take_member(source, character, position)
        if end is not None and end > position:
            self._check_type(character, source.text[position:end])
        return end

    def _take_plain_key(self, key: re.Match[str]) -> int | None:
        if key[1] is None:
            return None
        self._schema = self._seen.member(key[1])
        self._emit(key[0])
        self._expecting = COLON
        return key.end()

    def _spell_key(self, key: str) -> str:
        if len(self._stack) == 1:
            self._schema = self._seen.member(key)
        return super()._spell_key(key)

    def _check_type(self, character: str, taken: str) -> None:
        types = self._schema.types
        if self._string:
            if excludes_string(types):
                self._hold_string()
            return
        if kind := _CONTAINER_TYPES.get(character):
            self._seen.has_unchecked = True
        if types is not None and (kind or scalar_type(taken)) not in types:
            self._seen.is_irregular = True

    def _hold_string(self) -> None:
        """Takes back the quote that was just put out for the string that has opened."""
        self._out[-1] = self._out[-1][:-1]
        self._held = ['"']

    def _read_string(self, string: QuotedString | RawString, source: Source, out: list[str]) -> bool:
        if self._held is None:
            return LiteralScanner._read_string(self, string, source, out)
        is_key = self._expecting is KEY
        if not super()._read_string(string, source, self._held):
            return False
        text = json.loads("".join(self._held))
        self._held = None
        out.append(self._spell_key(text) if is_key else self._spell_value(text))
        return True

    def _spell_value(self, text: str) -> str:
        return self._seen.from_string(text, self._schema.types, self._offset)
