"""Which of a request's images reach the model. Any other medium becomes a note in the prompt.

Nothing here refuses: a medium stays in the client's history, so a refusal would end the conversation for good.
"""

from collections.abc import Sequence
from dataclasses import replace

from toolwire.engines.base import ImageInput
from toolwire.messages.images import Image
from toolwire.messages.message import Message, Note, Role, has_media
from toolwire.messages.parts import ONLY_TEXT, Media, Part
from toolwire.model.template.capabilities import Capabilities

# Only the engine knows what an image costs. These are typical of the models that go by its size.
_PIXELS_A_TOKEN = 32 * 32
_FEWEST_TOKENS = 256
_MOST_TOKENS = 4096


def with_fitting_media(
    messages: Sequence[Message], capabilities: Capabilities, engine: ImageInput, notes: list[Note]
) -> list[Message]:
    """Afterwards a `Media` has an image only if that is to be shown."""
    if not has_media(messages):
        return list(messages)
    sees = capabilities.images is not None and bool(engine.media_types)

    def fit(part: Part, role: Role) -> Part:
        if not isinstance(part, Media):
            return part
        reason = _obstacle(part, role, engine) if sees else ONLY_TEXT
        if not reason:
            return part
        # The model is told no more than that it cannot see. The caller is told what would help.
        is_engines_fault = part.kind == "image" and capabilities.images is not None and not sees
        cause = engine.lack if is_engines_fault else reason
        notes.append(f"A part of the type {part.kind!r} was replaced by a note, since {cause}.")
        return Media(part.kind, reason=reason)

    return [
        replace(message, parts=tuple(fit(part, message.role) for part in message.parts))
        if any(isinstance(part, Media) for part in message.parts)
        else message
        for message in messages
    ]


def _obstacle(media: Media, role: Role, engine: ImageInput) -> str:
    """Why a model that can see is not shown this. Empty if it is."""
    if media.kind != "image":
        return "this server takes only text and images"
    if media.image is None:
        return media.reason
    if role not in (Role.USER, Role.TOOL):
        return "only images from the user and from tools are shown"
    if media.image.media_type not in engine.media_types:
        return f"the engine cannot decode {media.image.media_type}, and needs PNG or JPEG"
    return ""


def estimated_image_tokens(images: Sequence[Image]) -> int:
    sizes = (image.width * image.height // _PIXELS_A_TOKEN for image in images)
    return sum(min(max(size, _FEWEST_TOKENS), _MOST_TOKENS) for size in sizes)
