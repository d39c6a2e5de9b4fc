"""What the caller asked for, as the readers of calls see it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from toolwire.messages.tools import Tool

SpelledOut = Callable[[int, int], bool]  # Whether the marker between two offsets is mere text.


@dataclass(slots=True)
class ParserOptions:
    tools: Mapping[str, Tool] | None  # With None, the tools are unknown, so no name is undeclared.
    parallel_calls: bool = True
    repair: bool = True
    spelled_out: SpelledOut | None = None
    answers_in_json: bool = False  # Then an answer that looks like a call without its wrapper is still the answer.
    looks_past_calls: bool = False  # A call waits for what follows it, which may show that it has not ended.
    reasons_again: bool = False  # Reasoning may be opened once more straight after its closer.

    @property
    def allows_orphans(self) -> bool:
        """Whether a call that lost its wrapper could be repaired."""
        return self.repair and self.tools != {}

    def declares(self, name: str) -> bool:
        return self.tools is not None and name in self.tools
