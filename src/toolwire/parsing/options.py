"""What the caller asked for, as the readers of calls see it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from toolwire.messages.tools import Tool


@dataclass(slots=True)
class ParserOptions:
    tools: Mapping[str, Tool] | None  # With None, the tools are unknown, so no name is undeclared.
    parallel_calls: bool = True
    repair: bool = True
    spelled_out: Callable[[int, int], bool] | None = None  # Whether the marker between two offsets is mere text.

    @property
    def allows_orphans(self) -> bool:
        """Whether a call that lost its wrapper could be repaired."""
        return self.repair and self.tools != {}

    def declares(self, name: str) -> bool:
        return self.tools is not None and name in self.tools
