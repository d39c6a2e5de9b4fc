"""All the tags in the text of a call with raw values, sound or damaged. Which of them are data is decided later."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple, cast

from toolwire.format.catalog.tagged import COMMON_SYNTAXES
from toolwire.format.markers import holes, literals, stems, stripped
from toolwire.format.pieces import SHORTEST_EVIDENCE, TAG, XML_CLOSER, element_stems, pieces_of
from toolwire.format.spec import Format, turn_ends
from toolwire.format.syntax import Syntax, TaggedBody
from toolwire.parsing.limits import MAX_LAYOUT, MAX_LOOKAHEAD
from toolwire.parsing.recovery.framing import Framing, framing_of
from toolwire.parsing.recovery.spellings import START_OF_VALUE, TagMatch, TolerantSpelling
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.roles import MarkerRole

_COMMON_CALL_CLOSERS = stripped(tuple(syntax.call.close[0] for syntax in COMMON_SYNTAXES))
_COMMON_CLOSERS = stripped(tuple(cast(TaggedBody, syntax.body).argument.close[0] for syntax in COMMON_SYNTAXES))
_ANY_TAG = re.compile(r"<+(?![!?\s])([^\s<>]{0,64})")
_KEY = r"""[\s=:]+(?:(?:name|key)\s*=\s*)?(["']?)(?P<key>[^\s"'<>=]+)\1"""
_TYPE_AND_END = r"""(?:\s+(?:type|string)=["']?\w*["']?)*\s*>"""
_END_OF_TAG = re.compile(r"[ \t]{1,8}>")
_SELF_CLOSING = re.compile(r"""<[^\s<>]{1,64}(?:\s+[\w:-]+=(?:"[^"<>]*"|'[^'<>]*')){1,16}\s*/>""")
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
        self.opener_is_distinct = len(stems(argument.open)[0]) >= SHORTEST_EVIDENCE
        self.opener_is_any_tag = self.is_borrowed and self.closer_has_key
        self.turn_ends = stripped(turn_ends(format))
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
        names = "|".join(map(re.escape, element_stems(argument.close))) if self.opener_is_one_tag else ""
        self._loose_opener = re.compile(f"(?:{names or '(?!)'}){_KEY}{_TYPE_AND_END}", re.IGNORECASE)
        self._exact = {
            roles.CALL_OPEN: tuple(stem for stem in stems(syntax.call.open) if len(stem) >= SHORTEST_EVIDENCE),
            roles.SECTION_OPEN: stems(syntax.section.open),
            roles.END: self.turn_ends,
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

    def is_piece(self, text: str, tag: Tag) -> bool:
        """Whether it is one of the tags that an argument's markers are made of."""
        return text[tag.start : tag.end] in self._pieces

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
        if _SELF_CLOSING.match(text, start):
            return None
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
                    tag = Tag(role, start, match.end, match.damaged, match.key, match.type)
                    yield _with_its_end(tag, match, text, self.framing) if match.is_open or match.skipping else tag
        if (loose := self._loose_opener.match(text, start)) and loose["key"] in keys:
            yield Tag(roles.ARGUMENT_OPEN, start, loose.end(), damaged=True, key=loose["key"])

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
        is_markup = self.framing.covers(" ".join(word for word in re.split("[= ]", name) if word not in keys) + ">")
        is_short_form = len(name) > 3 and f"</{name}".lower() in self.body.argument.close[0].lower()
        is_borrowed = f"</{name}>" in _COMMON_CLOSERS
        return name in keys or is_short_form or is_borrowed or (is_markup and self.framing.holds_own_word(name))


def _longest(found: list[Tag], text: str) -> Tag:
    """Of two damaged openers that differ, the longer leaves no markup in the value, but may take some of its text."""
    best = max(found, key=lambda tag: tag.end)
    if best.role is not roles.ARGUMENT_OPEN:
        return best
    others = [tag for tag in found if tag.role is best.role and tag.key and (tag.end, tag.key) != (best.end, best.key)]
    is_closed = not text[best.end - 1].isalnum()
    has_rival = any(not is_closed or (tag.key == best.key and _is_cut_word(text, tag.end)) for tag in others)
    return best._replace(has_rival=best.has_rival or has_rival)


def _with_its_end(tag: Tag, match: TagMatch, text: str, framing: Framing) -> Tag:
    """Where a tag lacks its end, what follows may be that end in a form that is too far off, and not the value."""
    if end := _END_OF_TAG.match(text, tag.end):
        return tag._replace(end=end.end())
    other = _ANY_TAG.match(text, tag.end)
    is_element = other and text.find(f"</{other[1]}>", tag.end, tag.end + MAX_LOOKAHEAD) >= 0
    if other and (framing.holds_own_word(other[1]) or not is_element):
        return tag._replace(has_rival=True)
    if match.is_open or text[tag.end - 1] not in ">\n":
        return tag._replace(has_rival=not START_OF_VALUE.match(text, tag.end))
    return tag._replace(has_rival=text.startswith((">", "]", "|", "=", ":"), tag.end))


def _is_cut_word(text: str, end: int) -> bool:
    return text[end - 1].isalnum() and text[end : end + 1].isalnum()
