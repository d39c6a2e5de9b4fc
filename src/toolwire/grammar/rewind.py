"""The place in a turn from which a call is written again: before its wrapper, or inside one that is still open."""

from dataclasses import dataclass

from toolwire.format.markers import exact_stems, fill
from toolwire.format.spec import Format
from toolwire.format.syntax import Syntax


@dataclass(frozen=True, slots=True)
class CallSite:
    name: str | None = None  # The tool that is called there, if that is settled.
    inside: Syntax | None = None  # The syntax whose wrapper earlier calls have left open.
    position: int = 0  # Among the turn's calls.


def rewind(format: Format, before: str, failed: str, position: int, name: str | None) -> tuple[str, CallSite]:
    """The text to go on from, and the place at its end. `before` is the turn up to the `failed` call's text."""
    inside = None
    if position and not _starts_wrapper(format, failed):
        inside = next((syntax for syntax in format.calls if _is_open(syntax, before.rstrip())), None)
    if inside and inside.array and not before.rstrip().endswith(","):
        before = before.rstrip() + (fill(inside.separator) or ", ")
    return before, CallSite(name, inside, position)


def _starts_wrapper(format: Format, text: str) -> bool:
    openers = [opener for syntax in format.calls for opener in _openers(syntax)]
    return text.lstrip().startswith(tuple(openers))


def _openers(syntax: Syntax) -> tuple[str, ...]:
    return exact_stems(syntax.section.open) or (("[",) if syntax.array else ())


def _is_open(syntax: Syntax, text: str) -> bool:
    """Whether the text ends between two calls that share this syntax's wrapper."""
    start, opener = max(((text.rfind(opener), opener) for opener in _openers(syntax)), default=(-1, ""))
    if not syntax.shared or start < 0:
        return False
    inside = text[start:].removeprefix(opener)
    if any(closer in inside for closer in exact_stems(syntax.section.close)):
        return False
    if not syntax.array:
        return True
    has_list = "[" in opener or inside.lstrip().startswith("[")
    return has_list and text.endswith((",", "}", ")"))
