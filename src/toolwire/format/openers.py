"""What shows, in prose, that a call begins. The parser watches for it, and a grammar keeps it out of free text.

Each opener is a spelling: it may hold layout and a `{name}`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto

from toolwire.format.markers import Marker, holes, is_present, literals, stems
from toolwire.format.spec import Format
from toolwire.format.syntax import BodyKind, EnvelopeBody, LiteralBody, Syntax


class Wrapping(Enum):
    WRAPPED = auto()  # A marker announces the call.
    BARE = auto()  # The format has no such marker, so only a declared name tells a call from prose.
    ORPHAN = auto()  # The model left its marker out. The call counts if it is closed and names a declared tool.
    WHOLE_ANSWER = auto()  # Its marker is common in prose, so it counts only if the answer holds nothing else.


@dataclass(frozen=True)
class Variant:
    """One way in which calls may appear. An orphan's syntax lacks the marker that was left out."""

    syntax: Syntax
    wrapping: Wrapping
    openers: Marker


def variants(format: Format) -> Iterator[Variant]:
    """Each syntax as it is written, followed by its orphan if it can have one."""
    for syntax in format.calls:
        if syntax.whole_answer:
            continue
        if format.routed and not _starts_like_answer(syntax, format):
            # A message's header is matched whole, since all headers start alike.
            yield Variant(syntax, Wrapping.WRAPPED, _outer_opener(syntax))
            continue
        wrapping = Wrapping.WRAPPED if _is_announced(syntax) else Wrapping.BARE
        yield Variant(syntax, wrapping, _openers(syntax, wrapping))
        if orphan := _orphan(syntax):
            yield Variant(orphan, Wrapping.ORPHAN, _openers(orphan, Wrapping.ORPHAN))


def whole_answers(format: Format) -> Iterator[Variant]:
    """The syntaxes that are looked for only where the answer starts."""
    for syntax in format.calls:
        if syntax.whole_answer:
            yield Variant(syntax, Wrapping.WHOLE_ANSWER, stems(_outer_opener(syntax)))


def call_starts(syntax: Syntax) -> Marker:
    """What shows that a call begins inside its section, where there is no prose to mistake for one."""
    if found := stems(syntax.call.open):
        return found
    bracket = opening_bracket(syntax.body) if isinstance(syntax.body, LiteralBody) else ""
    return tuple(spelling + bracket for spelling in syntax.call.open) or ("{",)


def opening_bracket(body: LiteralBody) -> str:
    return "(" if body.kind is BodyKind.PYTHON else "{"


def _outer_opener(syntax: Syntax) -> Marker:
    return syntax.section.open if any(syntax.section.open) else syntax.call.open


def _starts_like_answer(syntax: Syntax, format: Format) -> bool:
    """Whether a call's header is a mere name, where an answer has no header and may begin with any word."""
    return not (literals(_outer_opener(syntax)) or is_present(format.content.open))


def _is_announced(syntax: Syntax) -> bool:
    return any(syntax.section.open) or bool(stems(syntax.call.open) and not syntax.array)


def _orphan(syntax: Syntax) -> Syntax | None:
    """Without a closer, nothing would be left to show that a call was meant."""
    if not any(syntax.call.close):
        return None
    if any(syntax.section.open) and stems(syntax.call.open):
        return replace(syntax, section=replace(syntax.section, open=()))
    if syntax.body.kind is BodyKind.ENVELOPE and not holes("".join(syntax.call.open)):
        return replace(syntax, call=replace(syntax.call, open=()))
    return None


def _openers(syntax: Syntax, wrapping: Wrapping) -> Marker:
    if _is_announced(syntax):
        # A plain word opens a list only together with its bracket.
        found = stems(_outer_opener(syntax))
        return tuple(f"{text}\n[" if syntax.array and text.isalnum() else text for text in found)
    starts = call_starts(syntax)
    if isinstance(syntax.body, EnvelopeBody) and syntax.body.name:
        starts = tuple(f'{{\n"{key}"' for key in _first_keys(syntax.body, wrapping))
    return tuple(f"[\n{start}" for start in starts) if syntax.array else starts


def _first_keys(body: EnvelopeBody, wrapping: Wrapping) -> Marker:
    """Where a format has a marker, JSON in prose is rarely a call. So an orphan must start with its name."""
    return body.name if wrapping is Wrapping.ORPHAN else (*body.name, *body.arguments, *body.id, "type")
