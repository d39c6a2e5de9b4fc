"""The content of a message, which the three APIs spell much alike."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from toolwire.errors import InputError
from toolwire.messages.images import TOO_LARGE, read_image
from toolwire.messages.message import Role
from toolwire.messages.parts import Content, Media, Part
from toolwire.messages.reading import is_media, kind_of, read_content


class ContentPart(Struct):
    """A piece of content in any of the APIs."""

    type: str
    text: str | None = None
    refusal: str | None = None
    image_url: Any = None  # OpenAI's: a URL, or an object that has one.
    source: Any = None  # Anthropic's.

    @property
    def own_text(self) -> str | None:
        """A part that has text is text, whatever its type."""
        return self.refusal if self.text is None else self.text


SentContent = str | Sequence[ContentPart] | None


def read_parts(content: SentContent, role: Role, where: str) -> tuple[Part, ...]:
    if isinstance(content, str):
        return (Content(content),)
    return tuple([_read_part(part, role, where) for part in content or ()])


def _read_part(part: ContentPart, role: Role, where: str) -> Part:
    """Media stay in the history, so refusing them would end the conversation for good."""
    if part.own_text is not None:
        return Content(part.own_text)
    kind = kind_of(part.type)
    if kind == "image":
        return _read_image(part, role, where)
    # The library would show a result's part of an unknown type as JSON. In these APIs it is a vendor's opaque data.
    if role is Role.TOOL or is_media(kind) or kind == "container_upload":
        return Media(kind)
    return read_content([{"type": part.type}], role, where)[0]


def _read_image(part: ContentPart, role: Role, where: str) -> Media:
    encoded = _inline_data(part)
    if encoded is None:
        return Media("image", reason="this server fetches no URL or stored file, and needs the image itself in base64")
    try:
        image = read_image(encoded, where)
    except InputError:
        if role is not Role.TOOL:
            raise
        return Media("image", reason=TOO_LARGE)  # Nobody could take it out of the history, but the model can act.
    if image is None:
        return Media("image", reason="its data is not a whole PNG, JPEG, GIF or WebP image in base64")
    return Media("image", image)


def _inline_data(part: ContentPart) -> str | None:
    """None if the part only refers to its image. Such a reference goes no further, so no engine can follow it."""
    match part.source or part.image_url:
        case {"type": "base64", "data": str(data)}:
            return data
        case {"url": str(url)} | str(url) if url[:5].lower() == "data:":
            return url.partition(",")[2]
    return None
