"""The arguments of one call as they go by: their keys, and each value's type. It is all that a sound call needs."""

from toolwire.parsing.scan.escaping import escape
from toolwire.parsing.values.coercion import Mismatch, coerce, unquote
from toolwire.parsing.values.schema import ANYTHING, Types, ValueSchema, excludes_string


class SeenArguments:
    """Nothing here parses the finished arguments again. It only says when the call's end has to."""

    __slots__ = ("has_unchecked", "is_irregular", "keys", "mismatches", "repair", "retyped", "schema")

    def __init__(self, schema: ValueSchema, repair: bool) -> None:
        self.schema = schema
        self.repair = repair
        self.keys: set[str] = set()
        self.mismatches: list[Mismatch] = []
        self.retyped = False  # A value was mended on its way.
        self.has_unchecked = False  # A list, an object or the like went by, and only its kind was seen.
        self.is_irregular = False  # A key is repeated or undeclared, or a type is wrong.

    def member(self, key: str) -> ValueSchema:
        """Takes note of an argument, and gives the schema of its value."""
        schema = self.schema.child(key)
        if key in self.keys or (schema is ANYTHING and not self.schema.admits(key)):
            self.is_irregular = True
        self.keys.add(key)
        return schema

    def has_required(self) -> bool:
        return self.keys.issuperset(self.schema.required)

    def from_text(self, text: str, types: Types, offset: int) -> str:
        """As JSON, for text that states no type. What fits none stays text, and is a mismatch at this offset."""
        spelled = coerce(text, types)
        if spelled is None:
            return self.from_string(text, types, offset)
        if spelled[0] in "[{":
            self.has_unchecked = True
        return spelled

    def from_string(self, text: str, types: Types, offset: int) -> str:
        """The same for text that was given as a string. It stays one unless that is ruled out."""
        if excludes_string(types):
            if self.repair and (spelled := unquote(text, types)):
                self.retyped = True
                self.has_unchecked = True
                return spelled
            self.is_irregular = True
            self.mismatches.append(Mismatch(text, offset))
        return f'"{escape(text)}"'
