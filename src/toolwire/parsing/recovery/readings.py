"""The one way to cut a tagged call's text into values, if there is one.

Between two values stands a *joint*: a closer and the next opener. After the last stands the *tail*: a closer and the
call's. Any run of tags may be one of these, or data. So every choice is tried, and each counts its faults: a tag that
is damaged, missing or surplus. A reading is dropped if a value holds remains of framing. Of those that are left, the
one with the fewest faults wins, unless another has as few.
"""

from collections.abc import Iterator
from typing import NamedTuple

from toolwire.parsing.recovery.edges import ValueEdges
from toolwire.parsing.recovery.fitting import Unreadable
from toolwire.parsing.recovery.nearness import is_near
from toolwire.parsing.recovery.remains import Balance, CallText, Leftovers
from toolwire.parsing.recovery.tags import Tag, TagFinder
from toolwire.parsing.scan import roles
from toolwire.parsing.values.schema import ValueSchema

_STEPS_A_TAG = 64  # The search gives up after this much work.
_CHARACTERS_A_STEP = 2**16  # Searching a value's text counts as work too.
_MAX_LATER_CALLS = 3  # Past so many, what follows a call is taken to be no part of it.
_MAX_VALUES = 256
_ENDS_CALL = (roles.CALL_CLOSE, roles.SECTION_CLOSE)
_FOLLOWS_CALL = (roles.SECTION_CLOSE, roles.CALL_OPEN, roles.SECTION_OPEN, roles.END)


class Value(NamedTuple):
    key: str
    type: str  # As the tag states it.
    start: int
    end: int
    is_closed: bool = True


class Cutting(NamedTuple):
    """One reading, or its beginning."""

    values: tuple[Value, ...] = ()
    leftovers: tuple[Leftovers, ...] = ()
    held_keys: frozenset[str] = frozenset()  # Those of the arguments' openers that stand inside its values.
    faults: int = 0
    missing_closers: int = 0  # Among the faults.
    end: int = 0  # Of the call, with its closer.


class _Boundary(NamedTuple):
    """A joint or a tail."""

    faults: int
    missing_closers: int
    next_opener: int | None = None  # Its index.
    end: int = 0
    is_final: bool = True  # What follows is what follows a sound call.


class Cutter:
    """With `is_cut`, the output ended where the text does, so nothing that is missing at its end is forgiven."""

    def __init__(self, finder: TagFinder, text: str, tags: list[Tag], schema: ValueSchema, *, is_cut: bool) -> None:
        self._finder = finder
        self._text = text
        self._tags = tags
        self._is_cut = is_cut
        self._steps = _STEPS_A_TAG * (len(tags) + 16)
        self._call = CallText.of(text, tags[0], schema, finder)
        self._edges = ValueEdges(self._call, finder)

    def best(self) -> Cutting:
        """The first tag must open an argument. Raises `Unreadable`."""
        found = [cutting for cutting in self._from_opener(0, Cutting()) if self._holds_no_remains(cutting)]
        if not found:
            raise Unreadable
        best = min(found, key=_rank)
        if any(_rank(other) == _rank(best) and other.values != best.values for other in found):
            raise Unreadable
        return best

    def _holds_no_remains(self, cutting: Cutting) -> bool:
        given = [value.key for value in cutting.values]
        if cutting.faults:
            # An element that could be an argument is one, unless it takes no fault to read it as data.
            return not any(self._call.schema.admits(key) for key in cutting.held_keys.difference(given))
        return all(leftovers.are_data(self._call, given) for leftovers in cutting.leftovers)

    # The search.

    def _from_opener(self, index: int, so_far: Cutting) -> Iterator[Cutting]:
        """Tags that repeat the opener or a piece of it may be framing, or the start of the value."""
        tags = self._tags
        opener = tags[index]
        if opener.has_rival or len(so_far.values) == _MAX_VALUES:
            raise Unreadable
        faults = so_far.faults + opener.damaged
        while True:
            following = self._touching(index)
            if following is None or following.role is not roles.LEFTOVER:
                yield from self._from_value(opener, index + 1, so_far._replace(faults=faults))
            if following is None or not self._repeats(following, opener):
                return
            self._spend(1)
            index += 1
            faults += 1

    def _repeats(self, tag: Tag, opener: Tag) -> bool:
        is_twin = tag.role is roles.ARGUMENT_OPEN and tag.key == opener.key
        return is_twin or self._finder.is_piece(self._text, tag)

    def _from_value(self, opener: Tag, first: int, so_far: Cutting) -> Iterator[Cutting]:
        """Tries each tag from the index `first` on as the value's end, and then goes on with it as data."""
        tags = self._tags
        start = tags[first - 1].end
        balance = Balance(self._call, start)
        for index in range(first, len(tags)):
            self._spend(1)
            tag = tags[index]
            boundary = self._boundary(index)
            if boundary and (key := self._key(opener, tag)) and self._may_end(start, index, boundary, balance):
                value = Value(key, opener.type, start, tag.start, tag.role in (roles.ARGUMENT_CLOSE, roles.LEFTOVER))
                yield from self._after_value(value, boundary, balance, so_far, is_misspelt=key != opener.key)
                if self._is_surely_the_end(tag, boundary, balance):
                    return
            if not balance.pairs(tag) and self._leads_into_next_call(index):
                return
            balance.add(tag)

    def _after_value(
        self, value: Value, boundary: _Boundary, balance: Balance, so_far: Cutting, *, is_misspelt: bool
    ) -> Iterator[Cutting]:
        if not value.is_closed and value.key in balance.keys:
            return  # Its opener stands twice, and the one closer is its own.
        unpaired = balance.unpaired()
        self._spend(len(unpaired) + len(balance.keys) // 16)
        left = [tag for tag in unpaired if not self._call.is_mentioned(tag)]
        roles_left = {tag.role for tag in unpaired}
        is_inside_element = roles.ARGUMENT_OPEN in roles_left and (bool(left) or roles.CALL_OPEN in roles_left)
        if is_inside_element and boundary.next_opener is None and (self._is_cut or not boundary.is_final):
            return  # The closers may be the value's own.
        leftovers = Leftovers(value.key, value.start, value.end, left)
        if left and leftovers.are_surely_remains(self._call):
            return
        cutting = Cutting(
            values=(*so_far.values, value),
            leftovers=(*so_far.leftovers, leftovers) if left else so_far.leftovers,
            held_keys=so_far.held_keys | balance.keys,
            faults=so_far.faults + boundary.faults + is_misspelt,
            missing_closers=so_far.missing_closers + boundary.missing_closers,
            end=boundary.end,
        )
        if cutting.leftovers and cutting.faults:
            return  # Where some framing is damaged, any tag that is left over may be too.
        if boundary.next_opener is None:
            yield cutting
        else:
            yield from self._from_opener(boundary.next_opener, cutting)

    def _key(self, opener: Tag, closer: Tag) -> str:
        """Where the closer has a key too, either may have lost or misspelt it. Empty if they are no pair."""
        if closer.role is not roles.ARGUMENT_CLOSE or closer.key in ("", opener.key):
            return opener.key
        declared = [key for key in (opener.key, closer.key) if key in self._call.schema.keys]
        is_pair = not opener.key or is_near(closer.key, opener.key)
        return declared[0] if is_pair and len(declared) == 1 else ""

    def _may_end(self, start: int, index: int, boundary: _Boundary, balance: Balance) -> bool:
        tag = self._tags[index]
        if boundary.next_opener is not None and self._is_data(self._tags[boundary.next_opener], balance, tag):
            return False
        # If its closer is missing, all else must show that this is the end.
        has_closer = tag.role in (roles.ARGUMENT_CLOSE, roles.LEFTOVER)
        if not has_closer and (balance.pairs(tag) or self._call.is_mentioned(tag) or not boundary.is_final):
            return False
        self._spend((tag.start - start) // _CHARACTERS_A_STEP)
        previous = self._tags[index - 1]
        is_last_in_value = previous.start >= start and self._call.touch(previous, tag)
        return self._edges.may_end(start, previous if is_last_in_value else None, tag, self._touching(index))

    def _is_data(self, opener: Tag, balance: Balance, closer: Tag) -> bool:
        """Whether an opener is the value's text: the schema rules its key out, and something else says so too."""
        if self._call.schema.admits(opener.key) or not opener.key:
            return False
        return balance.pairs(closer) or self._call.is_indented(opener)

    def _is_surely_the_end(self, tag: Tag, boundary: _Boundary, balance: Balance) -> bool:
        """A closer that the value did not open, with a legal continuation, is never data."""
        if tag.role is not roles.ARGUMENT_CLOSE or tag.damaged or balance.pairs(tag):
            return False
        return boundary.next_opener is not None or (boundary.is_final and not self._call.is_mentioned(tag))

    def _leads_into_next_call(self, index: int) -> bool:
        """Whether a sound end of a call starts here, with another call right after it. No value goes on past that."""
        tag = self._tags[index]
        if tag.role is not roles.ARGUMENT_CLOSE or tag.damaged or not self._touching(index):
            return False
        closers = self._run(index + 1, _ENDS_CALL)
        following = self._touching(index + len(closers))
        opens_call = following is not None and following.role in (roles.CALL_OPEN, roles.SECTION_OPEN)
        return bool(closers) and opens_call and not any(each and each.damaged for each in (*closers, following))

    # Joints and tails.

    def _boundary(self, index: int) -> _Boundary | None:
        """The joint or the tail that starts at this tag."""
        closers = self._run(index, (roles.ARGUMENT_CLOSE, roles.LEFTOVER))
        after = index + len(closers)
        is_closed = any(tag.role is roles.ARGUMENT_CLOSE and not tag.damaged for tag in closers)
        faults = len(closers) - is_closed if closers else 1
        missing = int(not closers)
        following = self._touching(after - 1) if closers else self._tags[index]
        if following and following.role is roles.ARGUMENT_OPEN:
            return _Boundary(faults, missing, next_opener=after) if self._finder.opens_argument(following) else None

        if following and following.role is roles.CALL_CLOSE:
            call_closers = self._run(after, (roles.CALL_CLOSE,) if self._is_cut else (roles.CALL_CLOSE, roles.LEFTOVER))
            faults += len(call_closers) - 1 + following.damaged
            after += len(call_closers)
        elif (following and following.role is roles.SECTION_CLOSE) or (is_closed and self._is_final(after - 1)):
            faults += 1
            missing += 1
        else:
            return None
        is_sure = bool(closers) and following is not None and not following.damaged
        if (self._is_cut and not is_sure) or self._goes_on(after):
            return None
        if after == index:
            return _Boundary(faults, missing, end=self._tags[index].start)
        return _Boundary(faults, missing, end=self._tags[after - 1].end, is_final=self._is_final(after - 1))

    def _is_final(self, index: int) -> bool:
        """Whether the call can end with this tag, with no prose after it inside its wrapper."""
        if following := self._touching(index):
            if following.role in _FOLLOWS_CALL and not _is_element(following):
                return True
        elif not self._text[self._tags[index].end :][:256].strip():
            return not self._is_cut
        return self._tags[index].role is roles.CALL_CLOSE and not any(self._finder.syntax.section.close)

    def _goes_on(self, index: int) -> bool:
        """Whether a value's closer comes from here on, outside any other call. It would be this call's."""
        in_call = False
        open_values = 0
        later_calls = 0
        for at in range(index, len(self._tags)):
            self._spend(1)
            tag = self._tags[at]
            if self._call.is_mentioned(tag) and not self._touching(at):
                continue
            if tag.role is roles.ARGUMENT_OPEN and not tag.damaged:
                if at == index and self._touching(index - 1):
                    return True  # An argument stands right after the call's closer.
                open_values += 1
            elif tag.role is roles.ARGUMENT_CLOSE and not tag.damaged:
                if not (open_values or in_call):
                    return True
                open_values = max(0, open_values - 1)
            elif not (open_values or _is_element(tag)) and (tag.role is roles.CALL_OPEN or tag.role in _ENDS_CALL):
                in_call = tag.role is roles.CALL_OPEN
            if tag.role is roles.CALL_OPEN and not tag.damaged:
                later_calls += 1
                if later_calls > _MAX_LATER_CALLS:
                    break
        return False

    def _run(self, index: int, of_roles: tuple[roles.MarkerRole, ...]) -> list[Tag]:
        """The tags of these roles that stand in a row from here."""
        run: list[Tag] = []
        tag: Tag | None = self._tags[index]
        while tag and tag.role in of_roles:
            self._spend(1)
            run.append(tag)
            tag = self._touching(index + len(run) - 1)
        return run

    def _touching(self, index: int) -> Tag | None:
        """The next tag, if only whitespace stands before it."""
        tags = self._tags
        return tags[index + 1] if index + 1 < len(tags) and self._call.touch(tags[index], tags[index + 1]) else None

    def _spend(self, steps: int) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise Unreadable


def _rank(cutting: Cutting) -> tuple[int, bool]:
    return cutting.faults, bool(cutting.leftovers)


def _is_element(tag: Tag) -> bool:
    """Whether it only has the name of a call's or a wrapper's opener, as in XML."""
    return tag.damaged and tag.role in (roles.CALL_OPEN, roles.SECTION_OPEN)
