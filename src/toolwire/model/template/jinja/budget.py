"""What one render may spend. Work inside a C function cannot be interrupted, so it is priced before it starts."""

import gc
import re
import time
from collections.abc import Collection, Iterable, Mapping
from contextvars import ContextVar
from typing import Any

from jinja2.runtime import LoopContext
from jinja2.utils import Namespace

from toolwire.errors import ModelError
from toolwire.json_text import ExactNumber
from toolwire.model.template.pacing import CHECKPOINT_SECONDS, checkpoint
from toolwire.model.template.renderer import refusal
from toolwire.model.template.traced import runs_of

BASE_SIZE = 1 << 20  # Characters in one value, the prompt included,
SIZE_PER_INPUT = 16  # and this many more for each character of input.
TOTAL_PER_SIZE = 64  # All the values of a render add up to at most this many of the largest.
BASE_SECONDS = 1.0  # Of CPU time,
SECONDS_PER_MB = 20.0  # and more for a large input,
SECONDS_PER_PAIR = 5e-6  # and for each pair of messages, since some search the history for each,
MAX_SECONDS = 60.0  # up to this much more.
MAX_BITS = 64  # Larger integers are slow to multiply, and can be made to collide in a hash table.
MAX_DEPTH = 200
_MAX_INPUT = 1 << 26  # Characters of input that earn an allowance.
_SLOT = 8  # What a container pays for each item.
_SEQUENCES: tuple[type[Collection[Any]], ...] = (list, tuple, type({}.keys()), type({}.values()), type({}.items()), set)
_PADDERS = frozenset({"center", "ljust", "rjust", "zfill", "batch", "slice"})
_SCANNERS = frozenset({"strip", "lstrip", "rstrip", "trim", "rfind", "rindex", "rsplit", "rpartition"})


class Exhausted(ModelError):
    """A render has run out of time or room."""

    def __init__(self, reason: str) -> None:
        super().__init__(*refusal(reason).args)
        self.reason = reason


def namespace_contents(namespace: Namespace) -> dict[str, Any]:
    contents: dict[str, Any] = object.__getattribute__(namespace, "_Namespace__attrs")
    return contents


def weigh(value: Any, limit: float, depth: int = 0) -> int:
    """About the length of the value in print, where a shared part counts each time. Gives up soon after `limit`."""
    items: Collection[Any]
    if isinstance(value, dict):
        items = (*value, *value.values())
    elif isinstance(value, str):
        return len(value)
    elif isinstance(value, _SEQUENCES):
        items = value
    elif isinstance(value, Namespace):
        return weigh(namespace_contents(value), limit, depth)
    else:
        return _weigh_scalar(value)
    if depth > MAX_DEPTH:
        raise RecursionError
    total = _SLOT + (_SLOT + depth) * len(items)
    for item in items:
        if isinstance(item, str):
            total += len(item)
        elif total > limit:
            break
        else:
            total += weigh(item, limit - total, depth + 1)
    return total


def _weigh_scalar(value: object) -> int:
    if isinstance(value, int):
        return value.bit_length() // 3 + 1
    if isinstance(value, ExactNumber):
        return len(value.text)
    return len(value) * _SLOT if isinstance(value, range) else _SLOT


def _full_collections() -> int:
    count: int = gc.get_stats()[-1]["collections"]
    return count


class Budget:
    def __init__(self, inputs: object, messages: int = 0) -> None:
        self._inputs = inputs
        self._pairs = messages**2
        self._size = BASE_SIZE
        self._spent = 0
        self._cpu_deadline = time.thread_time() + BASE_SECONDS
        self._look_again = time.monotonic() + CHECKPOINT_SECONDS
        self._collections: int | None = _full_collections()

    def _allow_for_inputs(self) -> None:
        """Measuring the input takes time, so it waits until the base allowance has run out."""
        if self._inputs is not None:
            size = weigh(self._inputs, _MAX_INPUT)
            self._inputs = None
            self._size += SIZE_PER_INPUT * size
            self._cpu_deadline += min(SECONDS_PER_MB * size / (1 << 20) + SECONDS_PER_PAIR * self._pairs, MAX_SECONDS)

    def _allow_for_collector(self) -> None:
        """In a process with a large heap, one full collection takes seconds that are not the template's. So, once."""
        if self._collections is not None and self._collections != _full_collections():
            self._collections = None
            self._cpu_deadline = max(self._cpu_deadline, time.thread_time() + BASE_SECONDS)

    def tick(self) -> None:
        # The wall clock is cheap to read, but only the thread's own time is fair on a busy machine.
        if time.monotonic() > self._look_again:
            checkpoint()
            if time.thread_time() > self._cpu_deadline:
                self._allow_for_inputs()
                self._allow_for_collector()
                if time.thread_time() > self._cpu_deadline:
                    raise Exhausted("runs for too long")
            self._look_again = time.monotonic() + CHECKPOINT_SECONDS

    def require(self, size: int) -> None:
        if size > self._size:
            self._allow_for_inputs()
            if size > self._size:
                raise Exhausted("builds a huge value")

    def spend(self, size: int) -> None:
        self._spent += size
        if self._spent > BASE_SIZE:  # Below that no limit can have been reached.
            self.require(max(size, self._spent // TOTAL_PER_SIZE))
        self.tick()

    def measure(self, value: object) -> int:
        """Refuses a value too large to print, compare or hash, such as a list that holds itself twice, 50 deep."""
        size = weigh(value, self._size)
        if size > self._size:
            self._allow_for_inputs()
            size = weigh(value, self._size)
            self.require(size)
        self.tick()
        return size

    def made(self, value: Any) -> Any:
        """Pays for a new value, and hands it back."""
        if isinstance(value, str):
            self.spend(len(value))
            if len(value) > BASE_SIZE // _SLOT:  # It may have as many runs as characters.
                self.require(len(runs_of(value)) * _SLOT)
        elif isinstance(value, list | tuple | dict):
            self.spend(len(value) * _SLOT)
        elif isinstance(value, range):
            self.made(max(abs(value.start), abs(value.stop)))
        elif isinstance(value, int) and value.bit_length() > MAX_BITS:
            raise refusal("builds a huge number")
        return value

    def price_operator(self, operator: str, left: Any, right: Any) -> None:
        if operator == "*":
            for repeated, times in (left, right), (right, left):
                if isinstance(repeated, str | list | tuple) and isinstance(times, int):
                    self.require(self.measure(repeated) * times)
        elif operator == "**" and isinstance(left, int) and isinstance(right, int):
            if (abs(left).bit_length() - 1) * right > MAX_BITS:
                raise refusal("builds a huge number")
        elif operator == "-" and not isinstance(left, int):  # A dict's keys subtract as a set does, by hashing.
            self.measure((left, right))
        elif operator == "%" and isinstance(left, str):
            self._price_format(left, "%", self.measure(right))

    def price_call(self, name: str, subject: Any, args: Iterable[Any], options: Mapping[str, Any]) -> None:
        """A filter or method. Those named here can turn small values into a large one, or into long work."""
        given = [*args, *options.values()]
        if not given:
            return
        sizes = [self.measure(value) for value in given]
        widest = max([*sizes, *(abs(value) for value in given if isinstance(value, int))])
        if name in _PADDERS:
            self.require(widest * _SLOT)
        elif name == "round":
            self.require(widest * 1000)
        elif name == "indent":
            self.require(len(str(subject).splitlines()) * widest + widest)
        elif name == "expandtabs":
            self.require(subject.count("\t") * widest)
        elif name == "replace":
            text = str(subject)
            self.require(max(text.count(str(old)) for old in given[:2]) * max(sizes))
        elif name == "join":
            self.require(len(subject) * max(sizes))
        elif name in ("count", "index", "remove"):
            self.measure(subject)
        elif name == "sum":
            self.require(len(subject) * self.measure(subject) // 1000)
        elif name in _SCANNERS:
            self.require(self.measure(subject) * max(sizes) // 1000)
        elif name == "format":
            self._price_format(str(subject), "%", sum(sizes))

    def price_braces(self, pattern: str, values: object) -> None:
        self._price_format(pattern, "{", self.measure(values))

    def _price_format(self, pattern: str, sign: str, size: int) -> None:
        # Mapping keys may hold any character, so with those every number in the pattern is taken for a width.
        fields = [pattern] if "%(" in pattern else re.findall(r"%[-+ #\d.*]*" if sign == "%" else r":[^{}]*.", pattern)
        if any("*" in field if sign == "%" else field.endswith("{") for field in fields):
            raise refusal("computes a format's width")
        widths = sum(int(digits.lstrip("0")[:12] or 0) for field in fields for digits in re.findall(r"\d+", field))
        self.require(widths + pattern.count(sign) * size)


BUDGET: ContextVar[Budget] = ContextVar("budget")


def settled(value: Any) -> Any:
    """A lazy filter's result as a list, so that it can be measured."""
    if hasattr(type(value), "__next__") and not isinstance(value, LoopContext):
        return BUDGET.get().made(list(value))
    return value
