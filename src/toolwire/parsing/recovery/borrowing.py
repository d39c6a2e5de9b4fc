"""Whose tags a call is written in: its own format's, or those that models of any family fall back on."""

from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache
from typing import cast

from toolwire.format.catalog.tagged import COMMON_SYNTAXES, PLAIN_XML
from toolwire.format.markers import Marker, is_present, stems, stripped
from toolwire.format.pieces import TAG
from toolwire.format.spec import Format
from toolwire.format.syntax import Pair, Syntax, TaggedBody
from toolwire.parsing.recovery.fitting import Unreadable
from toolwire.parsing.recovery.tags import TagFinder

finder_for = lru_cache(maxsize=256)(TagFinder)


@lru_cache(maxsize=128)
def finders_of(format: Format) -> list[TagFinder]:
    """For the format's own tags, and then for those that it may borrow."""
    own = [syntax for syntax in format.calls if isinstance(syntax.body, TaggedBody)]
    borrowed = [_borrowed(syntax, format) for syntax in (*COMMON_SYNTAXES, PLAIN_XML)]
    return [finder_for(format, syntax) for syntax in own + borrowed]


def likeliest(finders: list[TagFinder], text: str, keys: Collection[str]) -> TagFinder:
    """The one whose tag opens the first argument in the text. Raises `Unreadable` if none does."""
    ranks = []
    for position, finder in enumerate(finders):
        opener = next((tag for tag in finder.find(text, keys) if finder.opens_argument(tag)), None)
        if opener and (opener.key in keys or not finder.opener_is_any_tag):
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
