"""From the text round the bodies to a syntax: what opens the section, what opens each call, and what is layout."""

import re
from dataclasses import replace

from toolwire.format.markers import leading_layout
from toolwire.format.spec import Format
from toolwire.format.syntax import EnvelopeBody, Pair, Syntax, TaggedBody
from toolwire.model.detect.derivation.bodies import Reading
from toolwire.model.detect.derivation.turns import without_empty_parts
from toolwire.model.detect.splitting import as_marker, common_length, divide, shared_start, split_markers
from toolwire.model.template.sentinels import NAMES

# A template that prints ids and no names cannot show how an id holds the name. This is the one shape in use.
NAME_IN_ID = "functions.{name}:{index}"


def with_calls(frame: Format, reading: Reading, bare: str) -> Format:
    """`frame` with the syntax that `reading` shows. `bare` is the render of a call with no arguments."""
    before, *between, after = _with_counters(reading.gaps)
    before = without_empty_parts(before, frame)
    ended = [after.index(end) for end in frame.end + frame.run_on if end in after]
    after = after[: min(ended, default=len(after))]
    if between and frame.routed:
        between[0] = between[0].replace(frame.message.open[0], "")

    syntax = _listed(reading, before, between, after) or _divided(reading, before, between, after)
    if frame.routed and "".join(syntax.separator).strip() in frame.message.close:
        syntax = replace(syntax, separator=())
    if not ended:
        syntax, terminator = _without_terminator(syntax, parallel=bool(between), routed=frame.routed)
        frame = replace(frame, end=as_marker(*frame.end, terminator))
    if isinstance(syntax.body, TaggedBody):
        syntax = _with_bare_spellings(syntax, reading.gaps, bare)
    return _with_ids(replace(frame, call_id=reading.call_id), _with_wrapper(syntax))


def _with_counters(gaps: list[str]) -> list[str]:
    """The gaps with a hole for each number that goes up from one call to the next."""
    if len(gaps) != len(NAMES) + 1:  # It takes one call at a time, or prints each more than once.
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
    start = re.fullmatch(r"(.*)\[\s*(\{name\})?", before, re.DOTALL)
    end = re.fullmatch(r"\s*\](.*)", after, re.DOTALL)
    if not start or not end or isinstance(reading.body, TaggedBody):
        return None
    opener = start[2] or ""
    separator = between[0].removesuffix(opener) if between else ", "
    if separator.strip() != ",":
        return None
    section = Pair(as_marker(start[1].lstrip()), as_marker(end[1]))
    return Syntax(reading.body, Pair(as_marker(opener)), section, (separator,), array=True)


def _divided(reading: Reading, before: str, between: list[str], after: str) -> Syntax:
    if not between:
        return Syntax(reading.body, Pair(as_marker(before), as_marker(after)))
    opener, separator, closer = divide(before, between[0], after)
    start = before.removesuffix(opener)
    end = after.removeprefix(closer)
    # Layout ahead of an opener belongs to what came before it, and layout that is no marker's is the separator's.
    if start.strip() and (layout := leading_layout(opener)):
        start += layout
        separator += layout
        opener = opener.lstrip()
    if not closer.strip():
        separator = closer + separator
        end = closer + end
    call = Pair(as_marker(opener), as_marker(closer))
    section = Pair(as_marker(start.lstrip()), as_marker(end))
    return Syntax(reading.body, call, section, (separator,) if separator else ())


def _without_terminator(syntax: Syntax, *, parallel: bool, routed: bool) -> tuple[Syntax, str]:
    """A turn with calls may end on a marker of its own, which is then the last of the render."""
    part = syntax.section if parallel or syntax.array else syntax.call
    closer = "".join(part.close)
    parts = split_markers(closer)
    if not parts:
        return syntax, ""
    # One marker after a section that was opened is its closer. A message, though, always has a terminator.
    if part is syntax.section and part.open and len(parts) == 1 and not routed:
        return replace(syntax, ends_turn=True), ""
    shorter = replace(part, close=as_marker(closer.rpartition(parts[-1])[0]))
    return replace(syntax, section=shorter) if part is syntax.section else replace(syntax, call=shorter), parts[-1]


def _with_bare_spellings(syntax: Syntax, gaps: list[str], bare: str) -> Syntax:
    """With no arguments, a tag may close itself, or a wrapper round the arguments may be left out.

    The bare call shares a head and a tail with the usual one. What lies between those gives the other spellings.
    """
    before = gaps[0]
    after = gaps[-1]
    head = shared_start(before, bare)
    if "{name}" not in head:
        head = before[: common_length(before, bare)]
    rest = bare.removeprefix(head)
    tail = after[len(after) - common_length(after[::-1], rest[::-1]) :]
    lost_from_opener = before.removeprefix(head)
    lost_from_closer = after.removesuffix(tail)
    added = rest.removesuffix(tail)

    opener = "".join(syntax.call.open)
    closer = "".join(syntax.call.close)
    if "{name}" not in head or not opener.endswith(lost_from_opener) or not closer.startswith(lost_from_closer):
        return syntax
    openers = [opener]
    closers = [closer]
    if lost_from_opener.strip():
        openers.append(opener.removesuffix(lost_from_opener))
    if (added + lost_from_closer).strip():
        closers.append(added + closer.removeprefix(lost_from_closer))
    return replace(syntax, call=Pair(as_marker(*openers), as_marker(*closers)))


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
    call_id = format.call_id
    in_body = isinstance(syntax.body, EnvelopeBody)
    if built := re.search(r"[\w.]*\{name\}[:.#-]\{index\}", opener):
        call_id = built[0]
        openers = tuple(spelling.replace(call_id, "{id}") for spelling in syntax.call.open)
        syntax = replace(syntax, call=replace(syntax.call, open=openers))
    elif "{id}" in opener and "{name}" not in opener + "".join(syntax.section.open) and not in_body:
        call_id = NAME_IN_ID
    return replace(format, calls=(syntax,), call_id=call_id)
