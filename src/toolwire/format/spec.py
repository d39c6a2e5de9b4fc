"""What a format is: frozen data with no regexes and no callbacks, so that a grammar can be made from it too.

A marker is a tuple of spellings. The first is written, and later ones are only accepted. A spelling is literal text
with holes (see `HOLES`). Whitespace at its ends, and a newline inside it, is layout: it is written, and the parser
takes any amount or none. Next to a raw value layout is exact: it is removed once, if it is there.
"""

import os
import re
from dataclasses import dataclass
from typing import Literal

Marker = tuple[str, ...]

HOLES = {
    "name": "the tool's name",
    "recipient": "a name that counts only if the tool is declared; any other message is dropped and reported",
    "id": "the call's id",
    "index": "the call's position, from 0",
    "number": "the call's position, from 1",
    "key": "an argument's name",
    "type": "an argument's type",
    "any": "a few characters that carry nothing, written as none",
}
_HOLE = re.compile(r"\{(" + "|".join(HOLES) + r")\}")


def split_holes(spelling: str) -> list[str]:
    """Literal text at the even positions, and the names of the holes between them at the odd ones."""
    return _HOLE.split(spelling)


def holes(spelling: str) -> list[str]:
    return split_holes(spelling)[1::2]


def fill(marker: Marker, **values: object) -> str:
    """The marker as it is written."""
    return _HOLE.sub(lambda hole: str(values.get(hole[1], "")), marker[0]) if marker else ""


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


@dataclass(frozen=True)
class EnvelopeBody:
    """One JSON object holds the name and the arguments under these keys. With no `name`, the name is the key."""

    name: Marker = ("name",)
    arguments: Marker = ("arguments", "parameters")
    id: Marker = ()


@dataclass(frozen=True)
class TaggedBody:
    """One tag an argument. Strings are raw, and other values are JSON."""

    argument: Pair
    string_type: str = "string"  # What `{type}` holds for a string,
    other_type: str = ""  # and for the rest; their JSON Schema type if this is empty.
    verbatim: Pair = Pair()  # An optional wrapper round a string, such as CDATA.
    entities: bool = False  # Names and keys are written with `&amp;` and `&quot;`.
    item: str = ""  # If set, containers are nested tags too, and a list's items have this key.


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


@dataclass(frozen=True)
class Format:
    """How one model family writes a turn: reasoning, content, then calls."""

    name: str
    calls: tuple[Syntax, ...]  # The first is written, and later ones are only accepted.
    reasoning: Pair = Pair()
    content: Pair = Pair()
    # If set, a turn is a series of messages and the other openers are their headers. The prompt opens the first.
    message: Pair = Pair()
    preamble: Marker = ()  # Opens content that comes before calls, if that differs from `content.open`.
    empty_content: bool = False  # The markers round content are written even when there is none.
    call_id: str = ""  # The shape of the model's own ids. It may hold the name, as in `functions.{name}:{index}`.
    end: Marker = ()  # Ends the turn.
    run_on: Marker = ()  # Ends the turn once a call was made: another role's opener, or an invented result.

    def __hash__(self) -> int:
        return hash(self.name)  # Each parser looks its format up, and hashing every marker would show in a short call.

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write this format as versioned JSON. The file is accepted wherever a format's name is."""
        from toolwire.format.storage import save_format

        save_format(self, path)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Format":
        from toolwire.format.storage import load_format

        return load_format(path)
