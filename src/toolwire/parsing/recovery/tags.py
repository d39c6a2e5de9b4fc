"""All the tags in the text of a call with raw values, sound or damaged. Which of them are data is decided later."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple, cast

from toolwire.format.catalog.tagged import COMMON_SYNTAXES
from toolwire.format.markers import Marker, holes, is_present, literals, stems, stripped
from toolwire.format.pieces import SHORTEST_EVIDENCE, TAG, XML_CLOSER, element_stems, pieces_of
from toolwire.format.spec import Format
from toolwire.format.syntax import Pair, Syntax, TaggedBody
from toolwire.parsing.limits import MAX_LAYOUT, MAX_LOOKAHEAD
from toolwire.parsing.recovery.fitting import Unreadable
from toolwire.parsing.recovery.framing import framing_of
from toolwire.parsing.recovery.spellings import TagMatch, TolerantSpelling
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.roles import MarkerRole

_COMMON_CALL_CLOSERS = stripped(tuple(syntax.call.close[0] for syntax in COMMON_SYNTAXES))
_OPENING_TAG = re.compile(r"<([\w:|]{0,64})>")
_XML_ATTRIBUTES = r"(?:[\s=][^<>]{0,256})?(?<!/)>"

OPENER_OF = {
    roles.ARGUMENT_CLOSE: roles.ARGUMENT_OPEN,
    roles.CALL_CLOSE: roles.CALL_OPEN,
    roles.SECTION_CLOSE: roles.SECTION_OPEN,
}


class Tag(NamedTuple):
    """An opener with no key is an element of the same name as an argument's tag. LEFTOVER is a piece of a marker."""

    role: MarkerRole
    start: int
    end: int
    damaged: bool = False
    key: str = ""
    type: str = ""
    has_rival: bool = False  # It might as well end elsewhere, or hold another key.


class TagFinder:
    """For one tagged syntax, which may be another family's than the format's."""

    def __init__(self, format: Format, syntax: Syntax) -> None:
        self.syntax = syntax
        self.body = cast(TaggedBody, syntax.body)
        self.is_borrowed = syntax not in format.calls
        argument = self.body.argument
        self.closer_has_key = "key" in holes(argument.close[0])
        self.opener_is_one_tag = not TAG.search(" ".join(literals(argument.open[:1])))
        self.framing = framing_of(format)

        closers = {
            roles.CALL_CLOSE: syntax.call.close[:1],
            roles.SECTION_CLOSE: syntax.section.close,
            roles.ARGUMENT_CLOSE: argument.close,
        }
        self._spellings = [
            (role, TolerantSpelling(spelling))
            for role, marker in (closers | {roles.ARGUMENT_OPEN: argument.open}).items()
            for spelling in stripped(marker)
        ]
        self._variants = [TolerantSpelling(spelling) for spelling in _other_openers(argument)]
        self._exact = {
            roles.CALL_OPEN: tuple(stem for stem in stems(syntax.call.open) if len(stem) >= SHORTEST_EVIDENCE),
            roles.SECTION_OPEN: stems(syntax.section.open),
            roles.END: stripped(format.end + format.run_on + format.message.close),
        }
        # A spelling that is only accepted, such as `/>`, may be common in values. It counts right after one.
        others = "|".join(map(re.escape, stripped(syntax.call.close)[1:])) or "(?!)"
        self._other_call_closer = re.compile(rf"\s{{0,{MAX_LAYOUT}}}({others})")
        self._pieces = pieces_of(self.body)
        self._elements = [
            (OPENER_OF[role], re.compile(re.escape(stem) + _XML_ATTRIBUTES))
            for role, marker in closers.items()
            for stem in element_stems(marker)
        ]

    def find(self, text: str, keys: Collection[str]) -> Iterator[Tag]:
        starts = self._starts(keys)
        position = 0
        while found := starts.search(text, position):
            start = found.start()
            if end := self._end_of_verbatim(text, start):
                position = end
            elif tag := self._tag_at(text, start, keys):
                yield tag
                position = tag.end
                if tag.role is roles.ARGUMENT_CLOSE and (closer := self._other_call_closer.match(text, position)):
                    yield Tag(roles.CALL_CLOSE, *closer.span(1))
                    position = closer.end()
            else:
                position = start + 1

    def opens_argument(self, tag: Tag) -> bool:
        return tag.role is roles.ARGUMENT_OPEN and (bool(tag.key) or self.closer_has_key)

    def _starts(self, keys: Collection[str]) -> re.Pattern[str]:
        """Where a tag may begin, if it lacks its first character or its first piece too."""
        starts = {"<", *(text for marker in self._exact.values() for text in marker)}
        for _, spelling in self._spellings:
            first, second, third = (*spelling.pieces, None, None)[:3]
            assert first is not None
            starts.update((first.text[0], first.text[1:]))
            if second and second.is_hole and third and len(third.text) > 3:
                starts.update(key + third.text for key in keys)
            elif second and not second.is_hole and len(second.text) > 3:
                starts.add(second.text)
        return re.compile("|".join(map(re.escape, sorted(filter(None, starts)))))

    def _end_of_verbatim(self, text: str, start: int) -> int:
        verbatim = self.body.verbatim
        if not (verbatim.open and text.startswith(verbatim.open[0], start)):
            return 0
        end = text.find(verbatim.close[0], start)
        return len(text) if end < 0 else end

    def _tag_at(self, text: str, start: int, keys: Collection[str]) -> Tag | None:
        for role, marker in self._exact.items():
            for spelling in marker:
                if text.startswith(spelling, start):
                    return Tag(role, start, start + len(spelling))
        found = []
        for tag in self._spelled(text, start, keys):
            if not tag.damaged:
                return tag
            found.append(tag)
        with_key = [tag for tag in found if tag.key and tag.role is roles.ARGUMENT_OPEN]
        if not with_key:
            for role, element in self._elements:
                if match := element.match(text, start):
                    return Tag(role, start, match.end(), damaged=True)
        if (closer := XML_CLOSER.match(text, start)) and self._may_be_closer(closer[1], keys):
            found.append(Tag(roles.ARGUMENT_CLOSE, start, closer.end(), damaged=True))
        elif closer and closer[0] in _COMMON_CALL_CLOSERS:
            found.append(Tag(roles.CALL_CLOSE, start, closer.end(), damaged=True))
        if found:
            return _longest(found, text)
        piece = next((piece for piece in self._pieces if text.startswith(piece, start)), None)
        return Tag(roles.LEFTOVER, start, start + len(piece), damaged=True) if piece else None

    def _spelled(self, text: str, start: int, keys: Collection[str]) -> Iterator[Tag]:
        for role, spelling in self._spellings:
            for match in spelling.match(text, start, keys):
                if self._is_whole_enough(role, match):
                    may_end_later = match.skipping and _starts_with_lone_tag(text, match.end)
                    yield Tag(role, start, match.end, match.damaged, match.key, match.type, may_end_later)
        for spelling in self._variants:
            for match in spelling.match(text, start, keys):
                if not match.damaged and match.key in keys:
                    yield Tag(roles.ARGUMENT_OPEN, start, match.end, damaged=True, key=match.key)

    def _is_whole_enough(self, role: MarkerRole, match: TagMatch) -> bool:
        """An opener may lack its key only if the closer will give it. A closer then needs its own."""
        if match.key:
            return True
        if role is roles.ARGUMENT_OPEN:
            return self.closer_has_key
        return not (self.closer_has_key and match.skipping)

    def _may_be_closer(self, name: str, keys: Collection[str]) -> bool:
        """Models name a closer after its key, or make one up from the format's words."""
        if f"</{name}>" in self._pieces:
            return False
        return name in keys or (self.framing.covers(name) and self.framing.holds_own_word(name))


def _longest(found: list[Tag], text: str) -> Tag:
    """Of two damaged openers that differ, the longer leaves no markup in the value, but may take some of its text."""
    best = max(found, key=lambda tag: tag.end)
    if best.role is not roles.ARGUMENT_OPEN:
        return best
    others = [tag for tag in found if tag.role is best.role and tag.key and (tag.end, tag.key) != (best.end, best.key)]
    is_closed = not text[best.end - 1].isalnum()
    has_rival = any(not is_closed or (tag.key == best.key and _is_cut_word(text, tag.end)) for tag in others)
    return best._replace(has_rival=best.has_rival or has_rival)


def _starts_with_lone_tag(text: str, start: int) -> bool:
    """After an opener that lacks its last piece, a tag that nothing closes may be that piece, badly misspelt."""
    tag = _OPENING_TAG.match(text, start)
    return tag is not None and text.find(f"</{tag[1]}>", start, start + MAX_LOOKAHEAD) < 0


def _is_cut_word(text: str, end: int) -> bool:
    return text[end - 1].isalnum() and text[end : end + 1].isalnum()


def _other_openers(argument: Pair) -> Iterator[str]:
    """Those of other families that have the same closer."""
    for syntax in COMMON_SYNTAXES:
        other = cast(TaggedBody, syntax.body).argument
        if stripped(other.close) == stripped(argument.close):
            yield from (spelling for spelling in stripped(other.open) if spelling not in stripped(argument.open))


finder_for = lru_cache(maxsize=256)(TagFinder)


@lru_cache(maxsize=128)
def finders_of(format: Format) -> list[TagFinder]:
    """For the format's own tags, and then for those that it may borrow."""
    own = [syntax for syntax in format.calls if isinstance(syntax.body, TaggedBody)]
    return [finder_for(format, syntax) for syntax in (*own, *(_borrowed(each, format) for each in COMMON_SYNTAXES))]


def likeliest(finders: list[TagFinder], text: str, keys: Collection[str]) -> TagFinder:
    """The one whose tag opens the first argument in the text. Raises `Unreadable` if none does."""
    ranks = []
    for position, finder in enumerate(finders):
        opener = next((tag for tag in finder.find(text, keys) if finder.opens_argument(tag)), None)
        if opener:
            # Versions of a format may differ by a suffix, and then all but one read the tag as damaged.
            ranks.append((opener.start, not opener.key, finder.is_borrowed, opener.damaged, position))
    if not ranks:
        raise Unreadable
    return finders[min(ranks)[-1]]


def _borrowed(syntax: Syntax, format: Format) -> Syntax:
    """Another family's tags inside this one's wrapper, with any token that this one puts before each of its tags."""
    host = format.calls[0]
    argument = cast(TaggedBody, syntax.body).argument
    lead = ""
    if isinstance(host.body, TaggedBody):
        lead = stems(host.body.argument.open)[0].rpartition("<")[0]
    closers = tuple(spelling for spelling in stripped(host.wrapper.close) if TAG.search(spelling))
    return replace(
        syntax,
        body=TaggedBody(Pair(_led(argument.open, lead), _led(argument.close, lead))),
        call=Pair(_led(syntax.call.open, lead), _led(syntax.call.close, lead)),
        section=Pair(host.wrapper.open, closers) if is_present(closers) else syntax.section,
    )


def _led(marker: Marker, lead: str) -> Marker:
    return tuple(spelling.replace("<", lead + "<", 1) for spelling in marker)
