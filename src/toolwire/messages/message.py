"""One message of a conversation."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import chain, groupby
from operator import attrgetter
from typing import Any

from toolwire.messages.images import Image
from toolwire.messages.parts import Content, Media, Part, PastCall, Reasoning

Note = str  # A sentence for the caller about something that was asked for and is not honoured.


class Role(StrEnum):
    SYSTEM = "system"
    DEVELOPER = "developer"
    USER = "user"
    ASSISTANT = "assistant"
    TOOL = "tool"
    # Only a template that knows one of these is given it.
    ENVIRONMENT = "environment"
    IPYTHON = "ipython"
    OBSERVATION = "observation"
    TOOL_RESULTS = "tool_results"
    LATEST_REMINDER = "latest_reminder"


INSTRUCTION_ROLES = (Role.SYSTEM, Role.DEVELOPER)
STANDARD_ROLES = (*INSTRUCTION_ROLES, Role.USER, Role.ASSISTANT, Role.TOOL)


@dataclass(slots=True)
class Message:
    """It is never changed. It is not frozen either, which would triple the cost of reading a long history."""

    role: Role
    parts: tuple[Part, ...] = ()  # Content that was null has no part, and "" has an empty one.
    call_id: str = ""  # The call that a tool's result answers.
    extra: Mapping[str, Any] = field(default_factory=dict)  # Keys that only a template may know, such as `name`.
    call_name: str = ""  # The tool that gave a result. It is filled in when results are paired with calls.

    @staticmethod
    def of(role: Role, text: str) -> "Message":
        return Message(role, (Content(text),))

    @property
    def calls(self) -> list[PastCall]:
        return [part for part in self.parts if isinstance(part, PastCall)]

    @property
    def reasoning(self) -> str:
        if Reasoning not in map(type, self.parts):
            return ""
        return _joined([part.text for part in self.parts if isinstance(part, Reasoning) and part.text], "\n")

    @property
    def has_images(self) -> bool:
        return Media in map(type, self.parts) and any(isinstance(part, Media) and part.image for part in self.parts)

    def text_and_images(self, separator: str) -> Iterator[str | Image]:
        """Like `text`, but with each image in its place between the texts."""
        content = (part for part in self.parts if isinstance(part, (Content, Media)))
        for is_image, run in groupby(content, key=lambda part: isinstance(part, Media) and part.image is not None):
            if is_image:
                yield from (part.image for part in run if isinstance(part, Media) and part.image)
            else:
                yield Message(self.role, tuple(run)).text(separator)

    def text(self, separator: str = "\n") -> str:
        """All that is neither reasoning nor a call, for a model that reads only text."""
        if len(self.parts) == 1 and type(self.parts[0]) is Content:
            return self.parts[0].text
        texts = [
            part.text if isinstance(part, Content) else f"[{part.kind} omitted: {part.reason}]"
            for part in self.parts
            if isinstance(part, (Content, Media))
        ]
        return _joined(texts, separator)


def has_media(messages: Iterable[Message]) -> bool:
    return Media in map(type, chain.from_iterable(map(attrgetter("parts"), messages)))


def _joined(texts: list[str], separator: str) -> str:
    """A sole text is given as the very object, since on its way into a prompt it carries where it came from."""
    return texts[0] if len(texts) == 1 else separator.join(texts)
