"""A literal whose strings stand between two markers, one of which is damaged. The end of a string is never supplied."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from toolwire.parsing.recovery.fitting import Unreadable
from toolwire.parsing.recovery.literals import scanner_for
from toolwire.parsing.recovery.spellings import START_OF_VALUE, TolerantSpelling
from toolwire.parsing.scan.channels import Channel
from toolwire.parsing.scan.source import Source
from toolwire.parsing.values.schema import ValueSchema, excludes_string

_MAX_MENDS = 32  # Each costs one reading of the literal.


class Mended(NamedTuple):
    literal: str  # As JSON.
    length: int  # Of the text that it was read from.


def read_mended(text: str, quote: str, schema: ValueSchema) -> Mended:
    """Tries a sound quote at each place that may lack one, and takes the result if there is only one."""
    string_keys = [key for key in schema.keys if not excludes_string(schema.child(key).types)]
    places = list(_places(text, quote, string_keys))
    if len(places) > _MAX_MENDS:
        raise Unreadable
    found = {mended for start, end in places if (mended := _read(text, start, end, quote))}
    if len(found) != 1:
        raise Unreadable
    return found.pop()


def _places(text: str, quote: str, keys: Collection[str]) -> Iterator[tuple[int, int]]:
    spelling = TolerantSpelling(quote)
    for start in re.finditer(re.escape(quote[0]), text):
        if text.startswith(quote * 2, start.start()):
            yield start.start(), start.start() + 2 * len(quote)
        else:
            opens_string = text[start.start() - 1] in ":[,"
            for match in spelling.match(text, start.start(), ()):
                may_end_later = match.is_open and opens_string and not START_OF_VALUE.match(text, match.end)
                if match.damaged and not may_end_later:
                    yield start.start(), match.end
    for key in keys:
        # An opening quote is missing only where nothing like one stands.
        for colon in re.finditer(rf"[{{,]{re.escape(key)}:", text):
            if not (spelling.match(text, colon.end(), ()) or text.startswith(tuple("\"'<|"), colon.end())):
                yield colon.end(), colon.end()


def _read(text: str, start: int, end: int, quote: str) -> Mended | None:
    source = Source.of(text[:start] + quote + text[end:])
    literal = Channel()
    if not scanner_for(quote, "{", literal).scan(source) or source.position <= start:
        return None
    return Mended(literal.joined(), source.position - len(quote) + end - start)
