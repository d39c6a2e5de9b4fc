"""Fitting images to a renderer that shows them only in a user's turn."""

from itertools import groupby

from toolwire.messages.images import Image
from toolwire.messages.message import Message, Role
from toolwire.model.prompt.conversation import changed
from toolwire.model.template import traced
from toolwire.model.template.images import images_in, split_at_images, stand_in

MOVED = "[image: see the next message]"
MOVED_HERE = "These are the images from the tool results above:\n"


def with_images_after_results(messages: list[Message]) -> list[Message]:
    """A turn's results must stay together, so one message of the user's follows them with all their images."""
    fitted: list[Message] = []
    for are_results, group in groupby(messages, key=lambda message: message.role is Role.TOOL):
        run = list(group)
        images = [image for result in run for image in images_in(result.text())] if are_results else []
        if images:
            shown = Message.of(Role.USER, traced.concat([MOVED_HERE, *map(stand_in, images)]))
            run = [*map(_without_images, run), shown]
        fitted += run
    return fitted


def _without_images(result: Message) -> Message:
    pieces = [MOVED if isinstance(piece, Image) else piece for piece in split_at_images(result.text())]
    return changed(result, text=traced.join("\n", pieces))
