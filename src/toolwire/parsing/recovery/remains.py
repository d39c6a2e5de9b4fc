"""Whether the tags inside a raw value are its own data, or the remains of framing that was damaged.

A tag is data if the value pairs it with another, or if it stands in a sentence. Any other is left over. It may still be
data if no slip could have put it there, and the tool's schema is the evidence for that.
"""

import re
from collections.abc import Collection
from typing import NamedTuple

from toolwire.parsing.limits import MAX_DOUBT, MAX_LAYOUT
from toolwire.parsing.recovery.framing import follows_words
from toolwire.parsing.recovery.tags import OPENER_OF, Tag, TagFinder
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.roles import MarkerRole
from toolwire.parsing.values.coercion import coerce
from toolwire.parsing.values.schema import ValueSchema

_AFTER_MENTION = " .,;:)`'\""
_NEARBY = 64  # Characters after a closer in which the remains of an opener would stand.


def _indent(text: str, tag: Tag) -> str | None:
    """None unless the tag starts a line."""
    _, newline, line = text[max(0, tag.start - MAX_LAYOUT) : tag.start].rpartition("\n")
    return line if newline and not line.strip() else None


class CallText(NamedTuple):
    """What is known of the call as a whole."""

    text: str
    schema: ValueSchema
    is_lined: bool  # Its tags stand on lines of their own.
    indent: str  # Of those lines.
    finder: TagFinder

    @staticmethod
    def of(text: str, first_opener: Tag, schema: ValueSchema, finder: TagFinder) -> "CallText":
        indent = _indent(text, first_opener)
        return CallText(text, schema, indent is not None, indent or "", finder)

    def is_indented(self, tag: Tag) -> bool:
        """Whether it starts a line further in than the call's own tags do."""
        return len(_indent(self.text, tag) or "") > len(self.indent)

    def is_mentioned(self, tag: Tag) -> bool:
        if not follows_words(self.text[max(0, tag.start - 8) : tag.start]):
            return False
        # A value may end with a space too. Then only what follows tells a tag in a sentence from the next one.
        sentence_goes_on = self.text[tag.end : tag.end + 1] in _AFTER_MENTION
        if tag.role is roles.ARGUMENT_CLOSE:
            ends_value = self.text.startswith(self.text[tag.start : tag.end], tag.end)
            return sentence_goes_on or ends_value
        return sentence_goes_on or self.is_lined or tag.role is not roles.ARGUMENT_OPEN

    def is_opened(self, closer: Tag, start: int) -> bool:
        """Whether it is an XML closer, and the value from `start` on has its opener."""
        name = self.text[closer.start : closer.end]
        is_xml = name.startswith("</") and name.endswith(">")
        return is_xml and self.text.find("<" + name[2:-1], start, closer.start) >= 0

    def touch(self, first: Tag, second: Tag) -> bool:
        gap = second.start - first.end
        return gap == 0 or (gap <= MAX_LAYOUT and self.text[first.end : second.start].isspace())


class Balance:
    """Pairs the tags of one value as they go by."""

    def __init__(self, call: CallText, start: int) -> None:
        self._start = start  # Of the value.
        self.keys: set[str] = set()  # Of the outermost openers of arguments that stand in no sentence.
        self._call = call
        self._open: dict[MarkerRole, list[Tag]] = {opener: [] for opener in OPENER_OF.values()}
        self._unopened: list[Tag] = []

    def pairs(self, tag: Tag) -> bool:
        """Whether it closes something that the value has opened."""
        if tag.role not in OPENER_OF or not (waiting := self._open[OPENER_OF[tag.role]]):
            return False
        return tag.key in ("", waiting[-1].key) and (not tag.damaged or (bool(tag.key) and waiting[-1].damaged))

    def add(self, tag: Tag) -> None:
        if self.pairs(tag):
            self._open[OPENER_OF[tag.role]].pop()
        elif tag.role is roles.ARGUMENT_OPEN and self._call.finder.closer_has_key and self._call.is_mentioned(tag):
            pass  # It would keep the element round it from being closed.
        elif tag.role in self._open:
            if tag.key and not (any(self._open.values()) or self._call.is_mentioned(tag)):
                self.keys.add(tag.key)
            self._open[tag.role].append(tag)
        elif tag.role is roles.LEFTOVER or (tag.role in OPENER_OF and not self._closes_other_element(tag)):
            self._unopened.append(tag)

    def _closes_other_element(self, closer: Tag) -> bool:
        return closer.damaged and self._call.is_opened(closer, self._start)

    def unpaired(self) -> list[Tag]:
        return sorted(self._unopened + [tag for tags in self._open.values() for tag in tags], key=lambda tag: tag.start)


class Leftovers(NamedTuple):
    """The tags of one value that pair with no other and stand in no sentence."""

    key: str
    start: int
    end: int
    tags: list[Tag]

    def hold_closer(self) -> bool:
        return any(tag.role is roles.ARGUMENT_CLOSE and not tag.damaged for tag in self.tags)

    def are_surely_remains(self, call: CallText) -> bool:
        """Whatever the other values turn out to be."""
        previous: Tag | None = None
        for tag in self.tags:
            if tag.role is roles.ARGUMENT_OPEN and self._opens_argument(tag, previous, call):
                return True
            if tag.role is roles.LEFTOVER and previous and previous.role is roles.ARGUMENT_CLOSE:
                return True
            previous = None if tag.role is roles.ARGUMENT_CLOSE and tag.damaged else tag
        return self._ends_like_an_element(call)

    def are_data(self, call: CallText, given: Collection[str]) -> bool:
        """`given` is all the keys of the reading. An argument that it lacks may be hidden among these tags."""
        missing = call.schema.keys.difference(given)
        if not missing.isdisjoint(call.schema.required):
            return False
        if any(tag.role is roles.ARGUMENT_OPEN and tag.key in missing for tag in self.tags):
            return False
        closers = (tag for tag in self.tags if tag.role is roles.ARGUMENT_CLOSE)
        return not (missing and any(self._may_hide_argument(closer, call, missing) for closer in closers))

    def _opens_argument(self, tag: Tag, previous: Tag | None, call: CallText) -> bool:
        if call.is_indented(tag) and not (tag.key and call.schema.admits(tag.key)):
            return False
        if previous and (previous.role is roles.ARGUMENT_CLOSE or (previous.role is roles.CALL_OPEN and tag.key)):
            return True  # It would be the next argument, or the first of another call.
        if not tag.key:
            return call.finder.is_piece(call.text, tag) and not call.text[self.start : tag.start].strip()
        return tag.key == self.key or (not tag.damaged and call.finder.opener_is_distinct)

    def _ends_like_an_element(self, call: CallText) -> bool:
        """Then the closer that is taken for the value's may be that element's, and the value's own be missing."""
        last = self.tags[-1]
        if last.role is not roles.ARGUMENT_OPEN or not call.text.startswith("</", self.end):
            return False
        rest = call.text[last.end : self.end]
        return bool(rest.strip()) and "\n" not in rest and call.finder.opener_is_distinct

    def _may_hide_argument(self, closer: Tag, call: CallText, missing: set[str]) -> bool:
        """Whether what follows may be another argument, whose opener is lost or past recognition."""
        if closer.damaged:
            return any(f"={key}" in call.text[closer.start : closer.end] for key in missing)
        rest = call.text[closer.end : min(self.end, closer.end + MAX_DOUBT)]
        nearby = rest[:_NEARBY].lstrip()
        is_indented = rest.startswith((f"\n{call.indent} ", f"\n{call.indent}\t"))
        if re.match(r"<[^/\s]", nearby) and not is_indented:
            return True
        if any(re.search(rf"{re.escape(key)}[\"'=<>]", nearby) for key in missing):
            return True
        if not call.finder.opener_is_one_tag or (call.is_lined and not rest.startswith(("\n", "\r"))):
            return False
        starts_container = nearby.startswith(("[", "{"))
        return starts_container or any(coerce(rest, call.schema.child(key).types) for key in missing)
