"""One way to write calls: the markers round them, and the body that holds their arguments."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal, NamedTuple

from toolwire.format.markers import Marker, holes, leading_layout, trailing_layout

_JSON_TYPES = ("string", "integer", "number", "boolean", "null", "array", "object")


class BodyKind(Enum):
    """The parser, the writer and the grammar each have a table from these to the code for that body."""

    JSON = auto()  # {"key": 1}
    PYTHON = auto()  # (key=1)
    BRACES = auto()  # {key:1}
    ENVELOPE = auto()  # {"name": "f", "arguments": {"key": 1}}
    KEYED_ENVELOPE = auto()  # {"f": {"key": 1}}
    TAGS = auto()  # <parameter=key>[1]</parameter>
    NESTED_TAGS = auto()  # <key><item>1</item></key>


class ValueLayout(NamedTuple):
    """The whitespace between a raw value and its tags. Unlike other layout it is exact, and is removed once."""

    before: str
    after: str


@dataclass(frozen=True)
class Pair:
    """The markers round a part of the turn. Either may be absent."""

    open: Marker = ()
    close: Marker = ()


@dataclass(frozen=True)
class LiteralBody:
    """The call's opener gives the name, and the arguments follow as one literal.

    `json` is `{"key": 1}`, `python` is `(key=1)` and `braces` is `{key:1}` with raw strings between two `quote`s.
    In `python`, a `quote` of `'` has the arguments' own strings written in single quotes.
    """

    dialect: Literal["json", "python", "braces"] = "json"
    quote: str = ""
    python_constants: bool = False  # `True` and `None` are written. Both spellings are always read.
    quotes_all: bool = False  # Any value may come in quotes, so they state no type and the schema decides.

    @property
    def kind(self) -> BodyKind:
        return BodyKind[self.dialect.upper()]


@dataclass(frozen=True)
class EnvelopeBody:
    """One JSON object holds the name and the arguments under these keys. With no `name`, the name is the key."""

    name: Marker = ("name",)
    arguments: Marker = ("arguments", "parameters")
    id: Marker = ()

    @property
    def kind(self) -> BodyKind:
        return BodyKind.ENVELOPE if self.name else BodyKind.KEYED_ENVELOPE


@dataclass(frozen=True)
class TaggedBody:
    """One tag an argument. Strings are raw, and other values are JSON."""

    argument: Pair
    string_type: str = "string"  # What `{type}` holds for a string,
    other_type: str = ""  # and for the rest; their JSON Schema type if this is empty.
    verbatim: Pair = Pair()  # An optional wrapper round a string, such as CDATA.
    entities: bool = False  # Names and keys are written with `&amp;` and `&quot;`.
    item: str = ""  # If set, containers are nested tags too, and a list's items have this key.
    python_constants: bool = False  # An argument is written `True` or `None`. Both spellings are always read.

    @property
    def kind(self) -> BodyKind:
        return BodyKind.NESTED_TAGS if self.item else BodyKind.TAGS

    def is_type(self, word: str) -> bool:
        """Whether `{type}` may hold this. Any other word there is a slip, and says nothing."""
        return word == self.string_type or (word == self.other_type if self.other_type else word in _JSON_TYPES)

    @property
    def closer_repeats_key(self) -> bool:
        return "key" in holes(self.argument.close[0])

    @property
    def value_layout(self) -> ValueLayout:
        return ValueLayout(trailing_layout(self.argument.open[0]), leading_layout(self.argument.close[0]))


Body = LiteralBody | EnvelopeBody | TaggedBody


@dataclass(frozen=True)
class Syntax:
    """One way to write calls: `section.open`, then `call.open body call.close` for each, then `section.close`."""

    body: Body
    call: Pair = Pair()
    section: Pair = Pair()
    separator: Marker = ()  # Between two calls, or between their sections if those are not shared.
    array: bool = False  # Inside the section, the calls stand between `[` and `]`.
    shared: bool = True  # Parallel calls share one section. Otherwise each is written in its own.
    ends_turn: bool = False  # Nothing follows the section, so generation can stop at its closer.
    lead: str = ""  # Layout between content and the first call.
    whole_answer: bool = False  # The wrapper is common in prose, so it counts only if it is all of the answer.

    @property
    def wrapper(self) -> Pair:
        """The outermost markers round a call."""
        return self.section if self.section.open else self.call
