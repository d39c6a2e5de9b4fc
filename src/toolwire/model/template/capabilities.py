"""What a renderer can take. `model.prompt` makes up for whatever it cannot."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from toolwire.messages.message import Note, Role

EFFORTS = ("minimal", "low", "medium", "high", "xhigh", "max")
FILLER = "…"  # Stands in for a turn that a template insists on.
RESPONSE_FORMAT = "response_format"  # The key of a system message that holds the answer's schema.


@dataclass(frozen=True)
class ThinkingControls:
    """One switch for thinking and one dial for effort, as whichever options the renderer responds to."""

    thinks: bool = False
    on: Mapping[str, Any] = field(default_factory=dict)
    off: Mapping[str, Any] = field(default_factory=dict)
    off_word: str = ""  # Some templates have no option, and look for a word in the system prompt.
    dial: str = ""
    efforts: tuple[str, ...] = ()  # Those that the dial takes, from the least.

    def options(self, thinking: bool | None, effort: str | None, notes: list[Note]) -> dict[str, Any]:
        if effort == "none":
            thinking = bool(thinking)
            effort = None
        elif effort and thinking is None:
            thinking = True
        if thinking is None:
            return {}
        if thinking:
            return {**self.on, **self._effort(effort, notes)}
        if self.off or self.off_word or not self.thinks:
            return dict(self.off)
        notes.append("This chat template has no switch to turn thinking off.")
        return {self.dial: self.efforts[0]} if self.efforts else {}

    def _effort(self, effort: str | None, notes: list[Note]) -> dict[str, str]:
        if not effort:
            return {}
        if not self.efforts or effort not in EFFORTS:
            notes.append(f"This chat template has no setting for the reasoning effort {effort[:40]!r}.")
            return {}
        wanted = EFFORTS.index(effort)
        # Of two that are equally near, the higher.
        nearest = min(reversed(self.efforts), key=lambda known: abs(EFFORTS.index(known) - wanted))
        if nearest != effort:
            notes.append(f"This chat template has no reasoning effort {effort!r}, so {nearest!r} is used.")
        return {self.dial: nearest}


@dataclass(frozen=True)
class ImageSupport:
    placeholder: str  # What it prints for an image. The engine puts the image's own tokens there.
    in_results: bool  # It shows one in a tool's result, and not only in a user's turn.


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """Each flag says that such a conversation comes out whole and in order. The defaults take everything."""

    tools: bool = True  # It tells the model about the tools.
    calls: bool = True  # It prints past calls with their arguments.
    parallel_calls: bool = True
    broken_arguments: bool = True  # Arguments that are not a JSON object.
    long_ids: bool = True  # Otherwise an id must be nine letters and digits.
    short_ids: bool = True  # Otherwise an id must have at least nine characters.
    content_beside_calls: bool = True
    content_beside_reasoned_calls: bool = True  # Some templates have one place for reasoning or content.
    calls_after_answer: bool = True  # A turn of calls may follow one of the assistant's that has only text.
    results: bool = True
    unanswered_calls: bool = True  # Otherwise each call needs a result before anyone speaks again.
    user_after_result: bool = True
    reasoning: bool = True

    system: bool = True
    system_after_any_turn: bool = True  # Otherwise it is printed only if a user's turn comes last.
    several_systems: bool = True
    first_roles: frozenset[Role] = frozenset({Role.SYSTEM, Role.DEVELOPER})  # For the opening instructions,
    late_roles: frozenset[Role] = frozenset({Role.SYSTEM, Role.DEVELOPER})  # and for those in mid-conversation.
    own_roles: tuple[Role, ...] = ()  # Beyond the standard ones.
    repeated_roles: bool = True  # Otherwise the user and the assistant must alternate.
    empty_answer: bool = True

    part_separator: str = "\n"  # What it would put between the text parts of one message.
    response_format: bool = False  # It has words of its own for a schema under `RESPONSE_FORMAT`.
    thinking: ThinkingControls = ThinkingControls()
    images: ImageSupport | None = None
