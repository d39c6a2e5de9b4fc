"""The short way for a piece of text: while one reader takes plain text, most pieces need no reader at all."""

import re
from collections.abc import Callable
from functools import cached_property


class Lane:
    """A piece with none of the `special` characters passes as it is.

    Other text passes if it matches `decided` and then `undecided`. The first part is converted and emitted, and the
    second is carried over to the next piece. The reader must come to the same result on the same text.
    """

    def __init__(self, special: str, decided: str, undecided: str, convert: Callable[[str], str] = str) -> None:
        self.is_plain = frozenset(special).isdisjoint
        self.convert = convert
        self._pattern = f"({decided})(?:{undecided})?"

    @cached_property
    def match(self) -> Callable[[str], re.Match[str] | None]:
        return re.compile(self._pattern).fullmatch
