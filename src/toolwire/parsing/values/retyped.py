"""A call's arguments in a format that may put quotes round any value, so that only the schema knows the types."""

import re

from toolwire.parsing.scan.channels import Channel
from toolwire.parsing.scan.source import Source
from toolwire.parsing.values.arguments import ArgumentsScanner
from toolwire.parsing.values.dialects import LiteralDialect
from toolwire.parsing.values.literal import ITEM, KEY, Container
from toolwire.parsing.values.members import SeenArguments
from toolwire.parsing.values.schema import ValueSchema, excludes_string


class RetypingScanner(ArgumentsScanner):
    """Follows the schema all the way down the literal, and coerces each quoted value that may not be a string."""

    def __init__(self, dialect: LiteralDialect, channel: Channel, seen: SeenArguments, offset: int) -> None:
        super().__init__(dialect, channel, seen, offset)
        self._enclosing: list[ValueSchema] = []  # Of each open container.

    def _finished_json(self, text: str, position: int) -> re.Match[str] | None:
        return None  # Valid JSON may need retyping too.

    def _take_member(self, source: Source, character: str, position: int) -> int | None:
        is_nested = self.depth > 1
        if self._expecting is ITEM:
            self._schema = self._enclosing[-1].item()
        end = super()._take_member(source, character, position)
        if is_nested and self._string and (self._expecting is KEY or excludes_string(self._schema.types)):
            self._hold_string()
        return end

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

    def _spell_value(self, text: str) -> str:
        return self._seen.from_text(text, self._schema.types, self._offset)
