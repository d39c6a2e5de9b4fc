"""What free text must not hold, because the parser would take it for a call or for a piece of one.

The parser's own openers say where a call may begin. Backends can exclude only fixed strings, so each opener is turned
into some. They must also leave prose alone: where an opener is ordinary JSON, a surer sign of the call replaces it.
"""

from collections.abc import Iterable, Iterator
from itertools import product

from toolwire.format.ids import native_id
from toolwire.format.markers import Marker, exact_stems, fill, holes, split_holes, split_layout
from toolwire.format.openers import Variant, Wrapping, call_starts, variants
from toolwire.format.spec import Format
from toolwire.format.syntax import Syntax
from toolwire.grammar.rules.bodies import body_rules

_USUAL_LAYOUT = ("", " ", "\n")  # The parser takes any whitespace, which no list of strings can cover.
_MOST_BREAKS = 3  # Each line break that is written out triples the strings.


def call_triggers(format: Format, names: tuple[str, ...], forbidden: tuple[str, ...]) -> Marker:
    """`names` are all the tools that the parser will know. Those that may not be called are `forbidden` too."""
    found: list[str] = []
    for variant in variants(format):
        found += _triggers_of(variant, format, names)
        if variant.wrapping is Wrapping.BARE:
            # No rule leads on from a late sign, so keeping one out would derail a call that the model may make.
            for spelling in body_rules(variant.syntax).late_call_signs():
                found += _written_out(spelling, format, forbidden)
    return tuple(dict.fromkeys(filter(None, found)))


def _triggers_of(variant: Variant, format: Format, names: tuple[str, ...]) -> Iterator[str]:
    syntax = variant.syntax
    match variant.wrapping:
        case Wrapping.WRAPPED:
            yield from exact_stems(variant.openers)
        case Wrapping.ORPHAN:
            yield from _orphan_closers(syntax)
        case Wrapping.BARE:
            for spelling in body_rules(syntax).bare_call_signs(variant.openers):
                yield from _written_out(spelling, format, names)
    if exact_stems(syntax.call.open):  # Otherwise a call starts with a mere name or brace.
        yield from exact_stems(call_starts(syntax))
    if format.routed:
        yield from _header_endings(syntax, format)


def _orphan_closers(orphan: Syntax) -> Marker:
    """An orphan with no marker left starts like any JSON answer. It is a call only once it is closed."""
    if exact_stems(orphan.section.open, orphan.call.open):
        return ()
    return tuple(closer for closer in exact_stems(orphan.call.close) if closer.strip("`"))  # Prose needs its fences.


def _header_endings(syntax: Syntax, format: Format) -> Iterator[str]:
    """A message's header and the start of its text may add up to a call's opener."""
    for opener in syntax.section.open:
        ending = split_holes(opener.strip())[-1]
        for header in format.content.open:
            yield ending.removeprefix(header)


def _written_out(spelling: str, format: Format, names: tuple[str, ...]) -> Iterable[str]:
    """The spelling with each usual layout, as the first call to each tool would fill it."""
    layouts = _with_usual_layout(spelling)
    if not holes(spelling):
        return layouts
    fillings = [
        {"name": name, "recipient": name, "id": native_id(format, name, 0), "index": 0, "number": 1} for name in names
    ]
    return (fill((layout,), **values) for values in fillings for layout in layouts)


def _with_usual_layout(spelling: str) -> list[str]:
    """A spelling of many lines is cut short, which keeps out more and not less."""
    first, *later = split_layout(spelling)
    choices = [[blank + line for blank in _USUAL_LAYOUT] for line in later[:_MOST_BREAKS]]
    return [first + "".join(lines) for lines in product(*choices)]
