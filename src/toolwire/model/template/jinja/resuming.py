"""Resuming a template's loop where it stood in the conversation's last turn.

A loop over the history does the same as last time until it comes to the new messages. That is proved, not probed:

- Between two passes, Jinja keeps only what is in namespaces. A checkpoint saves those and the output, and is made
  before the last pass, which alone can tell that the list ends. One that is made after it is for that very list.
- A checkpoint is filed under all that the body can read, as it was when the loop began. `loops` gives the names.
- The items must start with those of the checkpoint, and so must a list of messages that the body only subscripts.
- A loop leaves no checkpoint if it has read such a list from its end or past it, or has asked for the time or chance.

An inner loop is resumed by itself, so a template that searches the history for each message is linear in a turn.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from itertools import islice
from operator import is_
from sys import getsizeof
from typing import Any, NamedTuple

from jinja2 import Undefined
from jinja2.runtime import Context, LoopContext, Macro
from jinja2.utils import Namespace, missing

from toolwire.json_text import ExactNumber
from toolwire.model.template.jinja.budget import namespace_contents
from toolwire.model.template.jinja.loops import Reads
from toolwire.model.template.memo import Memo, size_of
from toolwire.model.template.traced import runs_of

FEWEST_ITEMS = 6  # A shorter loop is sooner run than looked up.
_MAX_VALUES = 300  # In what a loop reads. Each is looked at whenever the loop begins.
_MAX_KEPT = 64 * 2**20  # Bytes. A template may make a new slice of the history for each message.
_CHECKPOINT_SIZE = 700  # Bytes, beside its values.
_VALUE_SIZE = 200
_SCALARS = frozenset({type(None), bool, int, ExactNumber})

Passes = Iterator[tuple[Any, LoopContext]]


class _Checkpoint(NamedTuple):
    lists: tuple[Sequence[Any], ...]  # The items, then the lists that the body subscripts.
    namespaces: tuple[dict[str, Any], ...]
    output: tuple[str, ...]  # A piece for each turn, since joining them would copy all the text again.
    output_size: int
    passes: int  # That were done.


_NO_CHECKPOINT = _Checkpoint(([],), (), (), 0, 0)


class _Unknowable(Exception):
    """A value may hold state that cannot be compared or saved, or is too large to be worth it."""


class Resumer:
    """One render's checkpoints."""

    def __init__(
        self,
        memo: Memo,
        variables: Mapping[str, Any],
        macros: Mapping[str, Reads],
        concat: Callable[[Iterable[str]], str],
    ) -> None:
        self._memo = memo
        self._macros = macros
        self._concat = concat
        self._given = _given_containers(variables)
        # A checkpoint's key holds their ids, so they must live as long as it does.
        memo.keep(id(self._given), self._given, _VALUE_SIZE * len(self._given))
        self._growing: dict[int, Sequence[Any]] = {}
        self._extends: dict[tuple[int, int], bool] = {}
        self._unrepeatable = 0

    def note_unrepeatable(self) -> None:
        """What the template does now, it may not do alike in the next turn."""
        self._unrepeatable += 1

    def note_subscript(self, items: list[Any], index: object) -> None:
        if id(items) in self._growing and not (type(index) is int and 0 <= index < len(items)):
            self._unrepeatable += 1

    def passes(
        self, items: Sequence[Any], name: str, output: list[str], context: Context, reads: Reads, values: Sequence[Any]
    ) -> Passes:
        """`name` tells the loop from the template's others, and `values` are those of the names that it reads."""
        if not (type(items) is range or self._is_history(items)) or self._memo.size > _MAX_KEPT:
            return LoopContext(items, Undefined)
        state = _State(self._given, self._macros, context, self._is_history)
        try:
            key = (id(self._macros), name, _start_of(items), state.describe_all(reads, values))
        except _Unknowable:
            return LoopContext(items, Undefined)
        return self._resumed(key, (items, *state.growing), state, output)

    def _resumed(self, key: Hashable, lists: tuple[Sequence[Any], ...], state: "_State", output: list[str]) -> Passes:
        items = lists[0]
        for each in state.growing:
            if id(each) not in self._growing:
                self._growing[id(each)] = each
                self._memo.size += getsizeof(each)
        saved: _Checkpoint = self._memo.earlier.get(key, _NO_CHECKPOINT)
        is_same_list = saved.lists[0] is items  # Such as the tools, which do not grow.
        if (is_same_list or saved.passes < len(saved.lists[0])) and all(map(self._is_extended, saved.lists, lists)):
            output += saved.output
            state.restore(saved.namespaces)
        else:
            saved = _NO_CHECKPOINT

        unrepeatable = self._unrepeatable
        loop = _loop_after(saved.passes, items)
        passes = len(items) if is_same_list else len(items) - 1
        yield from islice(loop, passes - saved.passes)
        if self._unrepeatable == unrepeatable and state.can_be_saved():
            new = self._concat(output[len(saved.output) :])
            output[len(saved.output) :] = [new] if new else []
            output_size = saved.output_size + (size_of(new) if new else 0)
            checkpoint = _Checkpoint(lists, tuple(map(dict, state.namespaces)), tuple(output), output_size, passes)
            own_items = 0 if id(items) in self._given else getsizeof(items)
            self._memo.keep(key, checkpoint, _CHECKPOINT_SIZE + state.size + output_size + own_items)
        yield from loop

    def _is_history(self, items: Sequence[Any]) -> bool:
        """Whether it holds only what the template was given, so that keeping it keeps nothing else."""
        return (
            id(items) in self._given or id(items) in self._growing or all(map(self._given.__contains__, map(id, items)))
        )

    def _is_extended(self, old: Sequence[Any], new: Sequence[Any]) -> bool:
        if len(new) < len(old):
            return False
        if type(new) is range:  # Its start and its step are in the key.
            return True
        if id(new) not in self._given and id(new) not in self._growing:  # Then its id may be used again.
            return all(map(is_, old, new))
        pair = id(old), id(new)
        if pair not in self._extends:
            self._extends[pair] = all(map(is_, old, new))
        return self._extends[pair]


RESUMER: ContextVar[Resumer | None] = ContextVar("resumer", default=None)


class _State:
    """What one loop can read as it begins. Two that are described alike cannot be told apart by a template."""

    def __init__(
        self,
        given: Mapping[int, object],
        macros: Mapping[str, Reads],
        context: Context,
        is_history: Callable[[Sequence[Any]], bool],
    ) -> None:
        self._is_history = is_history
        self.namespaces: list[dict[str, Any]] = []
        self.growing: list[Sequence[Any]] = []
        self.size = 0
        self._given = given
        self._macros = macros
        self._context = context
        self._numbers: dict[int, int] = {}  # Of the namespaces and macros, which may go by several names.
        self._room = _MAX_VALUES

    def describe_all(self, reads: Reads, values: Sequence[Any]) -> Hashable:
        names, subscripted = reads
        return tuple(
            [self._describe_variable(value, name in subscripted) for name, value in zip(names, values, strict=True)]
        )

    def restore(self, namespaces: Iterable[dict[str, Any]]) -> None:
        for contents, saved in zip(self.namespaces, namespaces, strict=True):
            contents.clear()
            contents.update(saved)

    def can_be_saved(self) -> bool:
        self._room = _MAX_VALUES
        try:
            for contents in self.namespaces:
                self._describe_data(contents)
        except _Unknowable:
            return False
        return True

    def _describe_variable(self, value: Any, is_only_subscripted: bool) -> Hashable:
        kind = type(value)
        if value is missing:
            return None
        if kind is list and is_only_subscripted and value and self._is_history(value):
            self.growing.append(value)
            return "growing"
        if kind is Namespace or kind is Macro:
            if id(value) in self._numbers:
                return self._numbers[id(value)]
            self._numbers[id(value)] = len(self._numbers)
            return self._describe_macro(value.name) if kind is Macro else self._describe_namespace(value)
        if callable(value) and value in self._context.environment.globals.values():
            return "function", id(value)
        return self._describe_data(value)

    def _describe_namespace(self, namespace: Namespace) -> Hashable:
        self.namespaces.append(namespace_contents(namespace))
        return Namespace, self._describe_data(self.namespaces[-1])

    def _describe_macro(self, name: str) -> Hashable:
        reads = self._macros.get(name)
        if reads is None:
            raise _Unknowable
        values = [self._context.resolve_or_missing(each) for each in reads.names]
        # A macro may not see a given variable that the template sets later.
        are_set = tuple([each in self._context.vars for each in reads.names])
        self.size += _VALUE_SIZE + getsizeof(are_set) * 2
        return Macro, name, are_set, self.describe_all(reads, values)

    def _describe_data(self, value: Any) -> Hashable:
        kind: Any = type(value)
        self._room -= 1
        self.size += _VALUE_SIZE
        if self._room < 0:
            raise _Unknowable
        if kind in _SCALARS:
            return kind, value
        if isinstance(value, str):
            self.size += size_of(value)
            return kind, value, runs_of(value)
        if id(value) in self._given:
            return "given", id(value)
        if kind is dict:
            return kind, self._describe_items(value), self._describe_items(value.values())
        if kind is list or kind is tuple:
            return kind, self._describe_items(value)
        if kind is float or kind is range or kind is Undefined:
            return kind, repr(value)
        raise _Unknowable

    def _describe_items(self, items: Any) -> Hashable:
        if len(items) > self._room:
            raise _Unknowable
        return tuple(map(self._describe_data, items))


def _given_containers(variables: Mapping[str, Any]) -> dict[int, object]:
    """The lists among the variables and their items, by id. They are plain data that nothing changes."""
    given: dict[int, object] = {}
    for value in variables.values():
        if type(value) is list:
            given[id(value)] = value
            given.update(zip(map(id, value), value, strict=True))
    return given


def _start_of(items: Sequence[Any]) -> Hashable:
    return (items.start, items.step) if isinstance(items, range) else id(items[0])


def _loop_after(done: int, items: Sequence[Any]) -> LoopContext:
    if not done:
        return LoopContext(items, Undefined)
    loop = LoopContext(items[done - 1 :], Undefined)
    next(loop)  # So that it has a `previtem`.
    loop.index0 = done - 1
    return loop
