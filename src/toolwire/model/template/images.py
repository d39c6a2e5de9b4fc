"""Images on their way through a prompt's making.

An image is one character of its message's text, whose trace holds the image. So whatever joins or moves texts moves
their images along, and no text of a client's can pass for one. A renderer that takes images splits the text there.
"""

from dataclasses import dataclass

from toolwire.json_text import Json
from toolwire.messages.images import Image
from toolwire.model.template import traced
from toolwire.model.template.traced import Field, Origin

_STAND_IN = "\ufffc"  # Unicode's object replacement character.


@dataclass(slots=True, eq=False, kw_only=True)
class _ImageOrigin(Origin):
    image: Image


def stand_in(image: Image, message: int | None = None) -> str:
    return traced.trace(_STAND_IN, _ImageOrigin(Field.CONTENT, message, image=image))


def images_in(text: str) -> list[Image]:
    if _STAND_IN not in text:
        return []
    return [origin.image for _, origin in traced.runs_of(text) if isinstance(origin, _ImageOrigin)]


def split_at_images(text: str) -> list[str | Image]:
    """In order, with no empty text."""
    pieces: list[str | Image] = []
    done = 0
    for start, end, origin in traced.stretches(text):
        if isinstance(origin, _ImageOrigin):
            pieces += (text[done:start], origin.image)
            done = end
    return [piece for piece in (*pieces, text[done:]) if piece]


def content_parts(text: str) -> list[Json]:
    """As a chat template reads them. It only prints a placeholder, so it is not given the image."""
    return [
        {"type": "image"} if isinstance(piece, Image) else {"type": "text", "text": piece}
        for piece in split_at_images(text)
    ]
