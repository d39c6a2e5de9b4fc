"""A conversation in the one shape that the gateway gives it, so that its prompt is the same through every API."""

from collections.abc import Sequence
from itertools import takewhile

from toolwire.json_text import Json
from toolwire.messages.message import INSTRUCTION_ROLES, Message, Role
from toolwire.messages.parts import Content, Media, PastCall, Reasoning
from toolwire.model.template.capabilities import Capabilities

# The commonest messages, as the types of their parts.
_PLAIN_SHAPES = frozenset({(Content,), (Content, PastCall), (Reasoning, Content), (Reasoning, Content, PastCall)})


def opening_texts(messages: Sequence[Message], capabilities: Capabilities) -> list[str]:
    opening = takewhile(lambda message: message.role in INSTRUCTION_ROLES, messages)
    return [message.text(_separator(capabilities)) for message in opening]


def plain_conversation(
    messages: Sequence[Message], capabilities: Capabilities, rule: str = "", extra: Json | None = None
) -> list[Message]:
    """The opening instructions become one system message. Later ones keep their place, and so the cached prefix.

    That message also gets the `rule` and the `extra` keys.
    """
    separator = _separator(capabilities)
    opening = opening_texts(messages, capabilities)
    rest = [_plain(message, separator) for message in messages[len(opening) :]]
    instructions = [*opening, rule] if rule else opening
    if not (instructions or extra):
        return rest
    return [Message(Role.SYSTEM, (Content("\n\n".join(instructions)),), extra=extra or {}), *rest]


def _separator(capabilities: Capabilities) -> str:
    """A client's parts are separate blocks, such as a reminder and a question. Many templates run them together."""
    return capabilities.part_separator or "\n"


def _plain(message: Message, separator: str) -> Message:
    """With a standard role and its texts joined."""
    kinds = tuple(map(type, message.parts))
    if kinds in _PLAIN_SHAPES and message.role is not Role.DEVELOPER:
        return message
    role = Role.SYSTEM if message.role is Role.DEVELOPER else message.role
    reasoning = [part for part in message.parts if isinstance(part, Reasoning)]
    pieces = message.text_and_images(separator) if Media in kinds else [message.text(separator)]
    content = [Content(piece) if isinstance(piece, str) else Media("image", piece) for piece in pieces]
    return Message(role, (*reasoning, *content, *message.calls), message.call_id, message.extra)
