"""A call's arguments in a format that may put quotes round any value, so that only the schema knows the types."""

import json
import re

from toolwire.parsing.scan.channels import Channel, Route
from toolwire.parsing.scan.source import Source
from toolwire.parsing.values.coercion import Mismatch, coerce
from toolwire.parsing.values.dialects import LiteralDialect
from toolwire.parsing.values.literal import ITEM, KEY, Container, LiteralScanner
from toolwire.parsing.values.schema import ValueSchema, excludes_string
from toolwire.parsing.values.strings import QuotedString, RawString


class RetypingScanner(LiteralScanner):
    """Follows the schema down the literal, and coerces each quoted value that may not be a string.

    One that fits no type is added to `mismatches`, with `offset` as its place.
    """

    def __init__(
        self, dialect: LiteralDialect, channel: Channel, schema: ValueSchema, mismatches: list[Mismatch], offset: int
    ) -> None:
        super().__init__(dialect, channel, arguments=True)
        self._mismatches = mismatches
        self._offset = offset
        self._schema = schema  # Of the next value.
        self._enclosing: list[ValueSchema] = []  # Of each open container.
        self._held: list[str] | None = None  # The JSON of an open string that is needed whole.

    def route(self) -> Route | None:
        return super().route() if self._held is None else None

    def _finished_json(self, text: str, position: int) -> re.Match[str] | None:
        return None  # Valid JSON may need retyping too.

    def _take_member(self, source: Source, character: str, position: int) -> int | None:
        if self._expecting is ITEM:
            self._schema = self._enclosing[-1].item()
        return super()._take_member(source, character, position)

    def _open(self, container: Container) -> None:
        self._enclosing.append(self._schema)
        super()._open(container)

    def _take_closer(self, character: str, position: int) -> int:
        end = super()._take_closer(character, position)
        del self._enclosing[self.depth :]
        return end

    def _spell_key(self, key: str) -> str:
        self._schema = self._enclosing[-1].child(key)
        return super()._spell_key(key)

    def _open_string(self, quote: str, opening: str = '"') -> None:
        if self._expecting is KEY or excludes_string(self._schema.types):
            self._held = [opening]
            opening = ""
        super()._open_string(quote, opening)

    def _read_string(self, string: QuotedString | RawString, source: Source, out: list[str]) -> bool:
        if self._held is None:
            return super()._read_string(string, source, out)
        is_key = self._expecting is KEY
        if not super()._read_string(string, source, self._held):
            return False
        text = json.loads("".join(self._held))
        self._held = None
        out.append(
            self._spell_key(text) if is_key else coerce(text, self._schema.types, self._mismatches, self._offset)
        )
        return True
