"""What the parser tells the general reader, and what it gets back."""

from enum import Enum, auto
from typing import NamedTuple

from toolwire.parsing.recovery.fitting import FoundCall


class Place(Enum):
    """Where the text stands. The less that says that a call was meant, the more the text itself must."""

    ANNOUNCED = auto()  # After a sound opener.
    LEADING = auto()  # At the start of the answer. It counts if it is all of the answer, or has the format's closer.
    AMID_PROSE = auto()  # It counts if it has tags of the format, and no prose follows it.


class Recovered(NamedTuple):
    calls: list[FoundCall]
    attempted: str = ""  # The declared tool that a call was plainly meant for, if none could be read.
