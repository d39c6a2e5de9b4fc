"""A reader for each kind of body. A new kind is a new file here and a line in the table.

A reader is built once for a syntax, and all parsers share it. So what it learns about one call is kept in that
`OpenCall`, or in an object that it makes for the call.

    base                    what a reader must do
    literal                 the head names the tool, and one literal follows
    envelope                one JSON object holds the name and the arguments
    keyed_envelope          the same, with the name as the key
    tag_lexers, value_ends  the markers among tags, and whether a closer surely ends a raw value
    tags                    one tag an argument
    nested_tags             the same, with lists and objects as tags too
"""

from collections.abc import Callable
from typing import Any

from toolwire.format.spec import Format
from toolwire.format.syntax import BodyKind, Syntax
from toolwire.parsing.calls.bodies.base import BodyReader
from toolwire.parsing.calls.bodies.envelope import EnvelopeReader
from toolwire.parsing.calls.bodies.keyed_envelope import KeyedEnvelopeReader
from toolwire.parsing.calls.bodies.literal import LiteralReader
from toolwire.parsing.calls.bodies.nested_tags import NestedTagsReader
from toolwire.parsing.calls.bodies.tags import TagsReader

# Each takes the syntax's body last, as the class that has this kind.
_READERS: dict[BodyKind, Callable[[Format, Syntax, Any], BodyReader]] = {
    BodyKind.JSON: LiteralReader,
    BodyKind.PYTHON: LiteralReader,
    BodyKind.BRACES: LiteralReader,
    BodyKind.ENVELOPE: EnvelopeReader,
    BodyKind.KEYED_ENVELOPE: KeyedEnvelopeReader,
    BodyKind.TAGS: TagsReader,
    BodyKind.NESTED_TAGS: NestedTagsReader,
}


def body_reader(format: Format, syntax: Syntax) -> BodyReader:
    return _READERS[syntax.body.kind](format, syntax, syntax.body)
