"""One message of a conversation."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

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


@dataclass(frozen=True, slots=True)
class Message:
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
        return _joined([part.text for part in self.parts if isinstance(part, Reasoning) and part.text], "\n")

    def text(self, separator: str = "\n") -> str:
        """All that is neither reasoning nor a call, for a model that reads only text."""
        texts = [
            part.text if isinstance(part, Content) else f"[{part.kind} omitted: this model reads only text]"
            for part in self.parts
            if isinstance(part, (Content, Media))
        ]
        return _joined(texts, separator)


def _joined(texts: list[str], separator: str) -> str:
    """A sole text is given as the very object, since on its way into a prompt it carries where it came from."""
    return texts[0] if len(texts) == 1 else separator.join(texts)
