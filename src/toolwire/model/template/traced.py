"""Text that knows which of its stretches were input, and which input.

A `Traced` is a `str` with a tuple of runs, each a length and an `Origin`. A run with no origin is the renderer's own
text, and so is any plain `str`. Runs hold no offsets, so joining two texts costs no more than copying them.

Slicing, joining and replacing keep each character's origin. Any other operation goes through `derive`, which takes
the result for input, except where it can show that the input had no part in it. So a trace errs only towards distrust.
"""

import re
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
    UNKNOWN = auto()
    CURSOR = auto()  # Where the model is to go on with the last message. The prompt is cut there.
    BREAK = auto()  # Stands inside a quoted control token, so that a template which searches for it finds none.


@dataclass(slots=True, eq=False)
class Origin:
    """Compared by identity, which is quick: each is made once for a conversation, and never changed."""

    field: Field
    message: int | None = None  # Its index among the messages as they were given.
    trusted: bool = False  # The operator or the model wrote it, not a user or a tool.


BREAK = Origin(Field.BREAK)
_UNKNOWN = Origin(Field.UNKNOWN)

Run = tuple[int, Origin | None]

_BREAK_RUN = (len(ZERO_WIDTH_SPACE), BREAK)
_COLLECTIONS = (list, tuple, set, KeysView, ValuesView, ItemsView)
_SCALARS = frozenset({int, float, bool, type(None)})

# A renderer's own types that hold text, each with the way to its dict. Calling the type on a dict makes another.
DICT_HOLDERS: dict[type, Callable[[Any], dict[str, Any]]] = {}

# For `derive`. Each blank stands for the characters of one origin. They print as they are, and have no case.
_BLANKS = "".join(map(chr, range(0x4DC0, 0x4E00)))
_LAID_OUT = r"\s\"'\\"  # These are not blanked, since they decide where lines break and what is escaped.
_TO_BLANK = re.compile(f"[^{_LAID_OUT}]")
_BLANKED = re.compile(f"([{_BLANKS}])(?:[{_LAID_OUT}]*+\\1)*+")


class Traced(str):
    """It has no public attribute of its own, since a template could read that."""

    __slots__ = ("_ends", "_runs")
    _runs: tuple[Run, ...]
    _ends: list[int]  # Where each run ends. It is set when the text is first cut.

    def __new__(cls, text: object = "") -> Self:
        """Only other people's code calls this, as `type(text)(...)`, so nothing is known of the text."""
        return cls._of(str(text), ((len(str(text)), _UNKNOWN),))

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
        return Traced._of(str.__add__(self, other), self._runs + runs_of(other)) if other else self

    def __radd__(self, other: str) -> str:
        if not isinstance(other, str):
            return NotImplemented
        return Traced._of(str.__add__(other, self), runs_of(other) + self._runs) if other else self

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
    made = str.__new__(Traced, text)  # This runs for each string of a request, so it does without `_of`.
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


def without_breaks(text: str) -> str:
    """Like `exact`, with its trace."""
    if ZERO_WIDTH_SPACE not in text:
        return text
    return with_runs(exact(text), tuple([run for run in runs_of(text) if run[1] is not BREAK]))


def with_runs(text: str, runs: tuple[Run, ...]) -> str:
    return Traced._of(text, runs)


def own_text(text: str) -> str:
    """Plain text of the same length, with all input blanked, for finding the renderer's own words in it."""
    plain = str.__str__(text)
    return "".join(["\0" * (end - start) if origin else plain[start:end] for start, end, origin in stretches(text)])


def written_from(data: Any, write: Callable[[Any], str]) -> str:
    """What `write` makes of a plain copy of JSON data. All of it counts as input, so it may hold no marker of ours."""
    return trace(write(map_text(data, exact)), origin_of(data))


def derive(operation: Callable[..., Any], *operands: Any) -> Any:
    """The result of an operation that knows nothing of traces. If that is text, it is input if any operand was.

    A trace on the result itself is not believed, since the operation may have added to it what had lost its own.
    """
    result = operation(*operands)
    if not isinstance(result, str):
        return result
    origins = _origins(operands)
    origin = _least_trusted(origins)
    if origin is None and BREAK not in origins:
        return result
    if BREAK in origins:  # It could not be found again in the result.
        result = operation(*map_text(operands, exact))
    text = str.__str__(result)
    if None in origins:
        return _told_apart(text, operation, operands, origins) or trace(text, origin)
    return trace(text, origin)


def _told_apart(text: str, operation: Callable[..., Any], operands: Any, origins: Iterable[Origin | None]) -> str:
    """The result with the renderer's own text kept as such, as in a format's pattern. Empty if that cannot be shown.

    The operation is run again with the input blanked out. What comes out the same both times owes nothing to it.
    """
    inputs = [origin for origin in origins if origin is not None and origin is not BREAK]
    if len(inputs) > len(_BLANKS):
        return ""
    blanks = dict(zip(inputs, _BLANKS, strict=False))
    try:
        outline = str.__str__(operation(*map_text(operands, lambda operand: _blanked(operand, blanks))))
    except Exception:  # It needs the input itself, as a key or as a pattern.
        return ""
    if len(outline) != len(text):
        return ""
    origin_by_blank = {blank: origin for origin, blank in blanks.items()}
    pieces = []
    done = 0
    for found in _BLANKED.finditer(outline):
        origin = origin_by_blank.get(found[1], _UNKNOWN)
        pieces.append(outline[done : found.start()])
        pieces.append(trace(text[found.start() : found.end()], origin))
        done = found.end()
    told_apart = concat([*pieces, outline[done:]])
    return told_apart if told_apart == text else ""


def _blanked(text: str, blanks: dict[Origin, str]) -> str:
    if not isinstance(text, Traced):
        return text
    plain = str.__str__(text)
    return "".join(
        _TO_BLANK.sub(blanks[origin], plain[start:end]) if origin else plain[start:end]
        for start, end, origin in stretches(text)
        if origin is not BREAK
    )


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
    if contents := DICT_HOLDERS.get(type(value)):
        return type(value)(map_text(contents(value), change))
    return value


def _origins(values: Iterable[object]) -> dict[Origin | None, None]:
    """In a dict, which keeps their order. A plain string counts, as None, only if it is more than a word."""
    found: dict[Origin | None, None] = {}
    waiting = list(values)
    for value in waiting:
        if isinstance(value, Traced):
            for _, origin in value._runs:
                found[origin] = None
        elif isinstance(value, str):
            if len(value) > 2 and not value.replace("_", "").isalnum():
                found[None] = None
        elif type(value) in _SCALARS:
            continue
        elif isinstance(value, dict):
            waiting += value
            waiting += value.values()
        elif isinstance(value, _COLLECTIONS):
            waiting += value
        elif contents := DICT_HOLDERS.get(type(value)):
            waiting.append(contents(value))
    return found


def _least_trusted(origins: Iterable[Origin | None]) -> Origin | None:
    inputs = (origin for origin in origins if origin is not None and origin is not BREAK)
    return min(inputs, key=lambda origin: origin.trusted, default=None)
