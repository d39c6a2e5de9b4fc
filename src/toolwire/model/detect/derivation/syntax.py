"""From the text round the bodies to a syntax: what opens the section, what opens each call, and what is layout."""

import re
from dataclasses import replace

from toolwire.format.markers import leading_layout
from toolwire.format.spec import Format
from toolwire.format.syntax import EnvelopeBody, Pair, Syntax, TaggedBody
from toolwire.model.detect.cutting import common_length, divide, marker, marks, shared_start
from toolwire.model.detect.derivation.bodies import Reading
from toolwire.model.detect.derivation.turns import without_empty_parts

# A template that prints ids and no names cannot show how an id holds the name. This is the one shape in use.
NAME_IN_ID = "functions.{name}:{index}"


def with_calls(frame: Format, reading: Reading, bare: str) -> Format:
    """`frame` with the syntax that `reading` shows. `bare` is the render of a call with no arguments."""
    before, *between, after = _with_counters(reading.gaps)
    before = without_empty_parts(before, frame)
    ended = [after.index(end) for end in frame.end + frame.run_on if end in after]
    after = after[: min(ended, default=len(after))]
    if between and frame.message.open:
        between[0] = between[0].replace(frame.message.open[0], "")

    syntax = _listed(reading, before, between, after) or _divided(reading, before, between, after)
    if frame.message.open and "".join(syntax.separator).strip() in frame.message.close:
        syntax = replace(syntax, separator=())
    if not ended:
        syntax, terminator = _without_terminator(syntax, parallel=bool(between), routed=bool(frame.message.open))
        frame = replace(frame, end=marker(*frame.end, terminator))
    if isinstance(syntax.body, TaggedBody):
        syntax = _with_bare_spellings(syntax, reading.gaps, bare)
    return _with_ids(replace(frame, call_id=reading.call_id), _with_wrapper(syntax))


def _with_counters(gaps: list[str]) -> list[str]:
    """The gaps with a hole for each number that goes up from one call to the next."""
    if len(gaps) < 4:
        return gaps
    before, first, second, after = (re.split(r"(\d+)", gap) for gap in gaps)
    if first[::2] != second[::2]:
        return gaps
    for at in range(1, len(first), 2):
        if (counts := (first[at], second[at])) in (("1", "2"), ("2", "3")):
            hole, start = ("{index}", "0") if counts[0] == "1" else ("{number}", "1")
            first[at] = hole
            # Openers are alike from their ends backwards.
            if len(first) - at < len(before) and before[at - len(first)] == start:
                before[at - len(first)] = hole
    return ["".join(parts) for parts in (before, first, after)]


def _listed(reading: Reading, before: str, between: list[str], after: str) -> Syntax | None:
    """Calls that stand between brackets with commas."""
    start, end = re.fullmatch(r"(.*)\[\s*(\{name\})?", before, re.DOTALL), re.fullmatch(r"\s*\](.*)", after, re.DOTALL)
    if not start or not end or isinstance(reading.body, TaggedBody):
        return None
    opener = start[2] or ""
    separator = between[0].removesuffix(opener) if between else ", "
    if separator.strip() != ",":
        return None
    section = Pair(marker(start[1].lstrip()), marker(end[1]))
    return Syntax(reading.body, Pair(marker(opener)), section, (separator,), array=True)


def _divided(reading: Reading, before: str, between: list[str], after: str) -> Syntax:
    if not between:
        return Syntax(reading.body, Pair(marker(before), marker(after)))
    opener, separator, closer = divide(before, between[0], after)
    start, end = before.removesuffix(opener), after.removeprefix(closer)
    # Layout ahead of an opener belongs to what came before it, and layout that is no marker's is the separator's.
    if start.strip() and (layout := leading_layout(opener)):
        start, separator, opener = start + layout, separator + layout, opener.lstrip()
    if not closer.strip():
        separator, end = closer + separator, closer + end
    call, section = Pair(marker(opener), marker(closer)), Pair(marker(start.lstrip()), marker(end))
    return Syntax(reading.body, call, section, (separator,) if separator else ())


def _without_terminator(syntax: Syntax, *, parallel: bool, routed: bool) -> tuple[Syntax, str]:
    """A turn with calls may end on a marker of its own, which is then the last of the render."""
    part = syntax.section if parallel or syntax.array else syntax.call
    closer = "".join(part.close)
    parts = marks(closer)
    if not parts:
        return syntax, ""
    # One marker after a section that was opened is its closer. A message, though, always has a terminator.
    if part is syntax.section and part.open and len(parts) == 1 and not routed:
        return replace(syntax, ends_turn=True), ""
    shorter = replace(part, close=marker(closer.rpartition(parts[-1])[0]))
    return replace(syntax, section=shorter) if part is syntax.section else replace(syntax, call=shorter), parts[-1]


def _with_bare_spellings(syntax: Syntax, gaps: list[str], bare: str) -> Syntax:
    """With no arguments, a tag may close itself, or a wrapper round the arguments may be left out."""
    before, after = gaps[0], gaps[-1]
    kept = shared_start(before, bare)
    if "{name}" not in kept:
        kept = before[: common_length(before, bare)]
    rest = bare.removeprefix(kept)
    tail = after[len(after) - common_length(after[::-1], rest[::-1]) :]
    cut_start, added, cut_end = before.removeprefix(kept), rest.removesuffix(tail), after.removesuffix(tail)
    opener, closer = "".join(syntax.call.open), "".join(syntax.call.close)
    if "{name}" not in kept or not opener.endswith(cut_start) or not closer.startswith(cut_end):
        return syntax
    openers = (opener, opener.removesuffix(cut_start)) if cut_start.strip() else (opener,)
    closers = (closer, added + closer.removeprefix(cut_end)) if (added + cut_end).strip() else (closer,)
    return replace(syntax, call=Pair(marker(*openers), marker(*closers)))


def _with_wrapper(syntax: Syntax) -> Syntax:
    """An outer pair of lines round each call is a section of its own, so that its absence can be repaired."""
    if syntax.section != Pair() or len(syntax.call.open) != 1 or len(syntax.call.close) != 1:
        return syntax
    opener = re.fullmatch(r"(\s*\S[^\n]*\n)(.*\{name\}.*)", syntax.call.open[0], re.DOTALL)
    closer = re.fullmatch(r"(\s*\S.*)(\n[^\n]*\S\s*)", syntax.call.close[0], re.DOTALL)
    if not opener or not closer:
        return syntax
    return replace(
        syntax, call=Pair((opener[2],), (closer[1],)), section=Pair((opener[1],), (closer[2],)), shared=False
    )


def _with_ids(format: Format, syntax: Syntax) -> Format:
    opener = "".join(syntax.call.open[:1])
    call_id, in_body = format.call_id, isinstance(syntax.body, EnvelopeBody)
    if built := re.search(r"[\w.]*\{name\}[:.#-]\{index\}", opener):
        call_id = built[0]
        openers = tuple(spelling.replace(call_id, "{id}") for spelling in syntax.call.open)
        syntax = replace(syntax, call=replace(syntax.call, open=openers))
    elif "{id}" in opener and "{name}" not in opener + "".join(syntax.section.open) and not in_body:
        call_id = NAME_IN_ID
    return replace(format, calls=(syntax,), call_id=call_id)
