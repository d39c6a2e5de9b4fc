"""The single tags of which a marker is made. A slip hits one of them, and may leave it in a value."""

import re

from toolwire.format.markers import Marker, holes, literals, stripped
from toolwire.format.syntax import TaggedBody

SHORTEST_EVIDENCE = 3  # A shorter text is too common in values to be taken for markup.
TAG = re.compile(r"<[^<>\s]+>|\[/?[A-Z_]{3,}\]")
XML_CLOSER = re.compile(r"</([^<>\n]{1,64})>")
_BETWEEN_PIECES = re.compile(r"""\s+|(?<=>)(?=[\w<])|(?<=[\w"\[])(?=<)""")


def split_pieces(text: str) -> list[str]:
    """The parts of a marker's text that a slip may hit one by one: its tags, and the words between them."""
    return [piece for piece in _BETWEEN_PIECES.split(text) if piece]


def pieces_of(body: TaggedBody) -> Marker:
    """The tags of which an argument's markers are made, where they are made of several."""
    whole = stripped(body.argument.close)
    pieces = (piece for text in literals(body.argument.open, body.argument.close) for piece in split_pieces(text))
    return tuple(dict.fromkeys(piece for piece in pieces if TAG.search(piece) and piece not in whole))


def element_stems(closer: Marker) -> Marker:
    """How an XML element starts that one of these closers would end."""
    names = (name[1] for spelling in stripped(closer) if (name := XML_CLOSER.fullmatch(spelling)))
    return tuple(f"<{name}" for name in names if not holes(name))
