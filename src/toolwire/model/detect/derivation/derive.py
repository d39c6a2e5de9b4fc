"""Each format that a template's renders could mean, and the one that proves itself."""

import json
from collections.abc import Iterator
from dataclasses import replace

from toolwire.errors import FormatError
from toolwire.format.ids import native_id
from toolwire.format.markers import leading_layout
from toolwire.format.spec import Format, check_format
from toolwire.model.detect.derivation.bodies import readings
from toolwire.model.detect.derivation.samples import AWKWARD, BARE_CALL, call_with, calls, text_of, with_holes
from toolwire.model.detect.derivation.syntax import with_calls
from toolwire.model.detect.derivation.turns import derive_frame, next_role
from toolwire.model.detect.probes import Probe, Prober
from toolwire.model.detect.roundtrip import Fit, round_trip
from toolwire.model.detect.splitting import as_marker, shared_start
from toolwire.model.template.sentinels import (
    ANSWER,
    IDS,
    NAMES,
    THOUGHT,
    VALUES,
    holds_sentinel,
)
from toolwire.parsing.parser import parse


def derive_format(prober: Prober) -> Format | None:
    """The format that best parses back probes that derivation never saw, or None if no candidate does."""
    proved: list[tuple[Format, Fit]] = []
    for format in candidates(prober):
        if _is_usable(format, prober) and (fit := round_trip(prober, format)).ok:
            if not fit.misread:
                return format
            proved.append((format, fit))
    return min(proved, key=lambda each: len(each[1].misread))[0] if proved else None


def _is_usable(format: Format, prober: Prober) -> bool:
    try:
        check_format(format)
    except FormatError:
        return False
    return not holds_sentinel(repr(format)) and _unescapes(format, prober)


def _unescapes(format: Format, prober: Prober) -> bool:
    """A template that escapes nothing is at fault itself. One that does escape needs a format that undoes it."""
    probe = call_with(AWKWARD, native_id(format, NAMES[0], 0) if format.name_in_id else IDS[0])
    sample = prober.sample(probe)
    if sample is None or AWKWARD in sample.text:
        return True
    turn = parse(sample.text, format, probe.tools, prompt=sample.prompt)
    return [json.loads(call.arguments) for call in turn.tool_calls] == [probe.calls[0].arguments]


def candidates(prober: Prober) -> Iterator[Format]:
    if VALUES[0] not in text_of(prober, calls(1)):
        return
    frame = derive_frame(prober)
    text = text_of(prober, calls(len(NAMES)))
    if not _is_one_turn(text, frame):
        text = text_of(prober, calls(1))
    for reading in readings(text, prober):
        format = with_calls(frame, reading, with_holes(text_of(prober, BARE_CALL)))
        yield _with_stops(_beside_content(format, prober), prober, text)


def _is_one_turn(text: str, frame: Format) -> bool:
    """Where a template takes one call at a time, the others are rendered as turns of their own."""
    between = text.partition(VALUES[1])[2].partition(VALUES[0])[0]
    if frame.routed:
        between = between.replace("".join(frame.message.close + frame.message.open), "")
    return text.count(VALUES[0]) > 1 and not any(sign in between for sign in frame.end + frame.message.open)


def _beside_content(format: Format, prober: Prober) -> Format:
    """Content comes before the calls, with layout of its own, or after them, and then they do not end the turn."""
    before, found, after = text_of(prober, calls(1, content=ANSWER)).partition(ANSWER)
    syntax = format.calls[0]
    if VALUES[0] in after:
        syntax = replace(syntax, lead=leading_layout(after))
    elif found and VALUES[0] in before:
        syntax = replace(syntax, ends_turn=False)
    return replace(format, calls=(syntax,))


def _with_stops(format: Format, prober: Prober, text: str) -> Format:
    """Add what opens a tool's result, then drop any stop that could fire inside a turn."""
    last = text_of(prober, calls(1)).rpartition(VALUES[1])[2]
    continued = (prober.continued(calls(1)) or "").rpartition(VALUES[1])[2]
    following = next_role(continued.removeprefix(shared_start(last, continued)), format)
    terminated = format.calls[0].ends_turn or any(end in last for end in format.end)
    ends = format.end if terminated else (*format.end, *following[:1])

    inside = "".join(text.split(VALUES[1])[:-1][:2])
    inside += text_of(prober, Probe(content=ANSWER, reasoning=THOUGHT)).rpartition(ANSWER)[0]
    ends = as_marker(*(end for end in ends if end not in inside))
    run_on = as_marker(*(mark for mark in (*format.run_on, *following) if mark not in inside and mark not in ends))
    return replace(format, end=ends, run_on=run_on)
