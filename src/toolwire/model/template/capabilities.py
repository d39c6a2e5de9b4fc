"""What a renderer can take. `model.prompt` makes up for whatever it cannot."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from toolwire.messages.message import Note, Role

EFFORTS = ("minimal", "low", "medium", "high", "xhigh", "max")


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


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """Each flag says that such a conversation comes out whole and in order. The defaults take everything."""

    tools: bool = True  # It tells the model about the tools.
    calls: bool = True  # It prints past calls with their arguments.
    parallel_calls: bool = True
    broken_arguments: bool = True  # Arguments that are not a JSON object.
    long_ids: bool = True  # Otherwise an id must be nine letters and digits.
    content_beside_calls: bool = True
    content_beside_reasoned_calls: bool = True  # Some templates have one place for reasoning or content.
    results: bool = True
    user_after_result: bool = True
    reasoning: bool = True

    system: bool = True
    system_with_final_result: bool = True  # Some templates put it beside the last question, if that comes last.
    several_systems: bool = True
    first_roles: frozenset[Role] = frozenset({Role.SYSTEM, Role.DEVELOPER})  # For the opening instructions,
    late_roles: frozenset[Role] = frozenset({Role.SYSTEM, Role.DEVELOPER})  # and for those in mid-conversation.
    own_roles: tuple[Role, ...] = ()  # Beyond the standard ones.
    repeated_roles: bool = True  # Otherwise the user and the assistant must alternate.
    empty_answer: bool = True

    part_separator: str = "\n"  # What it would put between the text parts of one message.
    thinking: ThinkingControls = ThinkingControls()
