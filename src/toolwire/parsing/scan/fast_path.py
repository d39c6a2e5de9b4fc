"""Which pieces need no scanner. While one scanner takes plain text, that is most of them."""

import re
from collections.abc import Callable
from functools import cached_property


class FastPath:
    """Two tests for a piece, the cheaper first. A scanner must come to the same result on the same text.

    A piece with none of the `special` characters passes as it is. Another passes if it matches the pattern `decided`
    and then, optionally, `undecided`. The first part is converted and emitted, and the second is carried over to the
    next piece.
    """

    def __init__(self, *, special: str, decided: str, undecided: str, convert: Callable[[str], str] = str) -> None:
        self.is_plain = frozenset(special).isdisjoint
        self.convert = convert
        self._pattern = f"({decided})(?:{undecided})?"

    @cached_property
    def match(self) -> Callable[[str], re.Match[str] | None]:
        """The second test. Its first group is the decided part."""
        return re.compile(self._pattern).fullmatch
