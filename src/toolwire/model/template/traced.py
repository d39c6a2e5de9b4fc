"""Text that knows which of its stretches were input, and which input.

A `Traced` is a `str` with a tuple of runs, each a length and an `Origin`. A run with no origin is the renderer's own
text, and so is any plain `str`. Runs hold no offsets, so joining two texts costs no more than copying them.

Cutting, joining and replacing keep each character's origin. Any other operation goes through `derive`, which takes
the whole result for input if any operand was. So a trace can err only towards distrust.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, ItemsView, Iterable, Iterator, KeysView, Sequence, ValuesView
from dataclasses import dataclass
from enum import Enum, auto
from itertools import accumulate, chain, pairwise
from operator import itemgetter
from typing import Any, Self, SupportsIndex

ZERO_WIDTH_SPACE = "\u200b"


class Field(Enum):
    CONTENT = auto()
    REASONING = auto()
    CALL = auto()  # A past call's name or id.
    ARGUMENTS = auto()
    EXTRA = auto()  # Another key of a message, such as `name`.
    TOOLS = auto()
    OPTIONS = auto()
    CURSOR = auto()  # Where the model is to go on with the last message. The prompt is cut there.
    BREAK = auto()  # Stands inside a quoted control token, so that a template which searches for it finds none.


@dataclass(frozen=True, slots=True, eq=False)
class Origin:
    """Compared by identity, which is quick: each is made once for a prompt."""

    field: Field
    message: int | None = None  # Its index among the messages as they were given.
    trusted: bool = False  # The operator or the model wrote it, not a user or a tool.


BREAK = Origin(Field.BREAK)

Run = tuple[int, Origin | None]

_BREAK_RUN = (len(ZERO_WIDTH_SPACE), BREAK)
_COLLECTIONS = (list, tuple, set, KeysView, ValuesView, ItemsView)
_SCALARS = frozenset({str, int, float, bool, type(None)})


class Traced(str):
    """It has no public attribute of its own, since a template could read that."""

    __slots__ = ("_ends", "_runs")
    _runs: tuple[Run, ...]
    _ends: list[int]  # Where each run ends. It is set when the text is first cut.

    @classmethod
    def _of(cls, text: str, runs: tuple[Run, ...]) -> Self:
        made = str.__new__(cls, text)
        made._runs = runs
        return made

    def _cut(self, start: int, end: int) -> str:
        if start >= end:
            return ""
        if end - start == len(self):
            return self
        text = str.__getitem__(self, slice(start, end))
        runs = self._runs
        if len(runs) == 1:
            return self._of(text, ((end - start, runs[0][1]),))
        if not hasattr(self, "_ends"):
            self._ends = list(accumulate(map(itemgetter(0), runs)))
        ends = self._ends
        first = bisect_right(ends, start)
        last = bisect_left(ends, end)
        if first == last:
            return self._of(text, ((end - start, runs[first][1]),))
        head = (ends[first] - start, runs[first][1])
        tail = (end - ends[last - 1], runs[last][1])
        return self._of(text, (head, *runs[first + 1 : last], tail))

    def _cut_into(self, pieces: Sequence[str], gap: int | None) -> list[str]:
        """The pieces that a `str` method gave. `gap` characters part them, or whitespace if it is None."""
        if len(self._runs) == 1:
            return self._all_from(pieces, self._runs[0][1])
        cut = []
        start = 0
        for piece in pieces:
            if gap is None:
                start = str.index(self, piece, start)
            cut.append(self._cut(start, start + len(piece)))
            start += len(piece) + (gap or 0)
        return cut

    def _all_from(self, pieces: Sequence[str], origin: Origin | None) -> list[str]:
        """Equal pieces are one object, since a long text can be cut into millions."""
        made = {piece: self._of(piece, ((len(piece), origin),)) if piece else "" for piece in set(pieces)}
        return list(map(made.__getitem__, pieces))

    def __str__(self) -> str:
        return self

    def __add__(self, other: str) -> str:
        if not isinstance(other, str):
            return NotImplemented
        return Traced._of(str.__add__(self, other), self._runs + runs_of(other))

    def __radd__(self, other: str) -> str:
        if not isinstance(other, str):
            return NotImplemented
        return Traced._of(str.__add__(other, self), runs_of(other) + self._runs)

    def __getitem__(self, key: SupportsIndex | slice) -> str:
        positions = range(len(self))[key]
        if isinstance(positions, int):
            return self._cut(positions, positions + 1)
        if positions.step == 1:
            return self._cut(positions.start, positions.stop)
        stepped: str = derive(lambda text: str.__getitem__(text, key), self)
        return stepped

    def __iter__(self) -> Iterator[str]:
        plain = str.__str__(self)
        return chain.from_iterable(self._all_from(plain[start:end], origin) for start, end, origin in stretches(self))

    def lstrip(self, chars: str | None = None, /) -> str:
        return self._cut(len(self) - len(str.lstrip(self, chars)), len(self))

    def rstrip(self, chars: str | None = None, /) -> str:
        return self._cut(0, len(str.rstrip(self, chars)))

    def strip(self, chars: str | None = None, /) -> str:
        return self._cut(len(self) - len(str.lstrip(self, chars)), len(str.rstrip(self, chars)))

    def removeprefix(self, prefix: str, /) -> str:
        return self._cut(len(prefix), len(self)) if self.startswith(prefix) else self

    def removesuffix(self, suffix: str, /) -> str:
        return self._cut(0, len(self) - len(suffix)) if self.endswith(suffix) else self

    def split(self, sep: str | None = None, maxsplit: SupportsIndex = -1) -> list[str]:
        return self._cut_into(str.split(self, sep, maxsplit), None if sep is None else len(sep))

    def rsplit(self, sep: str | None = None, maxsplit: SupportsIndex = -1) -> list[str]:
        return self._cut_into(str.rsplit(self, sep, maxsplit), None if sep is None else len(sep))

    def splitlines(self, keepends: bool = False) -> list[str]:
        return self._cut_into(str.splitlines(self, keepends), None)

    def partition(self, sep: str, /) -> tuple[str, str, str]:
        before, found, after = self._cut_into(str.partition(self, sep), 0)
        return before, found, after

    def rpartition(self, sep: str, /) -> tuple[str, str, str]:
        before, found, after = self._cut_into(str.rpartition(self, sep), 0)
        return before, found, after

    def replace(self, old: str, new: str, /, count: SupportsIndex = -1) -> str:
        if not old:
            everywhere: str = derive(str.replace, self, old, new, count)
            return everywhere
        if old not in self:
            return self
        return join(new, self.split(old, count))

    def join(self, pieces: Iterable[str], /) -> str:
        return join(self, pieces)


def trace(text: str, origin: Origin | None) -> str:
    if not text:
        return ""
    made = Traced(text)  # This runs for each string of a request, so it does without `_of`.
    made._runs = ((len(text), origin),)
    return made


def trace_with_breaks(text: str, origin: Origin, offsets: Iterable[int]) -> str:
    """A break is put before each of the offsets."""
    pieces = [text[start:end] for start, end in pairwise([0, *offsets, len(text)])]
    by_length = {length: (length, origin) for length in map(len, pieces)}  # Shared, since there may be millions.
    runs = [run for piece in pieces for run in (_BREAK_RUN, by_length[len(piece)])]
    return Traced._of(ZERO_WIDTH_SPACE.join(pieces), tuple(runs[1:]))


def like(source: str) -> Callable[[str], str]:
    """A function that traces text which was made from `source`."""
    origin = origin_of(source)
    return (lambda text: trace(text, origin)) if origin else str


def runs_of(text: str) -> tuple[Run, ...]:
    return text._runs if isinstance(text, Traced) else ((len(text), None),)


def concat(pieces: list[str]) -> str:
    text = "".join(pieces)
    runs: list[Run] = []
    own = 0  # The length of the plain pieces since the last traced one.
    for piece in pieces:
        if isinstance(piece, Traced):
            if own:
                runs.append((own, None))
                own = 0
            runs += piece._runs
        else:
            own += len(piece)
    if not runs:
        return text
    if own:
        runs.append((own, None))
    return Traced._of(text, tuple(runs))


def join(separator: str, pieces: Iterable[str]) -> str:
    """`separator.join(pieces)`, which by itself would lose the trace."""
    parted = [each for piece in pieces for each in (separator, piece)]
    return concat(parted[1:])


def stretches(text: str) -> Iterator[tuple[int, int, Origin | None]]:
    """The start, the end and the origin of each run."""
    start = 0
    for length, origin in runs_of(text):
        yield start, start + length, origin
        start += length


def origin_of(*values: object) -> Origin | None:
    """The least trusted origin of any text in these values."""
    return _least_trusted(_origins(values))


def exact(text: str) -> str:
    """The plain text, without its breaks."""
    plain = str.__str__(text)
    if ZERO_WIDTH_SPACE not in plain:
        return plain
    return "".join([plain[start:end] for start, end, origin in stretches(text) if origin is not BREAK])


def derive(operation: Callable[..., Any], *operands: Any) -> Any:
    """The result of an operation that knows nothing of traces. If that is text, it is input if any operand was."""
    result = operation(*operands)
    if not isinstance(result, str) or isinstance(result, Traced):
        return result
    origins = _origins(operands)
    if BREAK in origins:  # It could not be found again in the result.
        result = operation(*map_text(operands, exact))
    origin = _least_trusted(origins)
    return trace(result, origin) if origin else result


def map_text(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of JSON data, with `change` applied to each string."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {map_text(key, change): map_text(item, change) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(map_text(item, change) for item in value)
    if isinstance(value, _COLLECTIONS):
        return [map_text(item, change) for item in value]
    return value


def _origins(values: Iterable[object]) -> dict[Origin | None, None]:
    """In a dict, which keeps their order."""
    found: dict[Origin | None, None] = {}
    waiting = list(values)
    for value in waiting:
        if isinstance(value, Traced):
            for _, origin in value._runs:
                found[origin] = None
        elif type(value) in _SCALARS:
            continue
        elif isinstance(value, dict):
            waiting += value
            waiting += value.values()
        elif isinstance(value, _COLLECTIONS):
            waiting += value
    return found


def _least_trusted(origins: Iterable[Origin | None]) -> Origin | None:
    inputs = (origin for origin in origins if origin is not None and origin is not BREAK)
    return min(inputs, key=lambda origin: origin.trusted, default=None)
