"""Whether a format parses back what a template renders."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from toolwire.format.ids import native_id
from toolwire.format.spec import Format
from toolwire.format.state import reasoning_is_open
from toolwire.format.tokens import inner_text
from toolwire.model.detect.probes import Probe, ProbeCall, Prober, Sample
from toolwire.parsing.parser import parse

_WEATHER = ProbeCall("callAAAA1", "get_weather", {"city": "Zürich", "days": 3})
_SEARCH = ProbeCall("callBBBB2", "web_search", {"query": "opening hours"})


def _values(**arguments: object) -> Probe:
    return Probe((ProbeCall("callCCCC3", "set_values", arguments),))


ONE_CALL = Probe((_WEATHER,))
# A fault in one of these is the format's, and a better one may exist.
STRUCTURE = {
    "a call": ONE_CALL,
    "a second call": Probe((_WEATHER, _SEARCH)),
    "a call with no arguments": _values(),
    "an answer": Probe(content="It is mild today."),
    "content beside a call": Probe((_SEARCH,), content="Let me look."),
    "reasoning before a call": Probe((_SEARCH,), reasoning="I should search."),
    "reasoning before an answer": Probe(content="It is mild today.", reasoning="I know this."),
}
# Templates often print these in a way that nothing could read back.
VALUES = {
    "quotes, backslashes and newlines in a string": _values(text='a "b"\n<c> \\d'),
    "whitespace at a string's ends": _values(text="\n a \n"),
    "a string that looks like a number": _values(code="007", count="3"),
    "booleans and null": _values(exact=True, limit=None),
    "lists and objects": _values(options={"tags": ["x", "y"], "depth": 2}),
}
PROBES = STRUCTURE | VALUES


@dataclass
class Fit:
    ok: bool = False  # Calls come back exactly.
    losses: list[str] = field(default_factory=list)  # What the template does not render, or renders ambiguously.
    misread: list[str] = field(default_factory=list)  # What it renders and the format reads wrongly.


class _Rendered(NamedTuple):
    subject: str
    probe: Probe
    sample: Sample | None  # None if the template refuses the probe.


def round_trip(prober: Prober, format: Format, probes: Mapping[str, Probe] = PROBES, *, tidy: bool = False) -> Fit:
    """`tidy` takes stray whitespace out of the renders."""
    renders = _renders(prober, format, probes)
    if tidy:
        renders = (each._replace(sample=each.sample and each.sample.tidied()) for each in renders)
    return _total(_fits(prober, format, renders))


def flawless_round_trip(prober: Prober, format: Format) -> Fit:
    """The first turn that is misread ends it, and then the fit is not `ok`."""
    fits = []
    for fit in _fits(prober, format, _renders(prober, format, PROBES)):
        if fit.misread:
            return fit
        fits.append(fit)
    return _total(fits)


def tidied_round_trip(prober: Prober, format: Format) -> Fit:
    return round_trip(prober, format, tidy=True)


def _renders(prober: Prober, format: Format, probes: Mapping[str, Probe]) -> Iterator[_Rendered]:
    for subject, probe in probes.items():
        if format.name_in_id:
            calls = (replace(call, id=native_id(format, call.name, n)) for n, call in enumerate(probe.calls))
            probe = replace(probe, calls=tuple(calls))
        yield _Rendered(subject, probe, prober.sample(probe))


def _fits(prober: Prober, format: Format, renders: Iterable[_Rendered]) -> Iterator[Fit]:
    ends = [end for end in (*format.end, *prober.terminators(format)) if end not in inner_text(format)]
    format = replace(format, end=tuple(dict.fromkeys((*format.end, *prober.stop_markers(format)))))
    return (_fit(format, rendered, ends) for rendered in renders)


def _fit(format: Format, rendered: _Rendered, ends: list[str]) -> Fit:
    subject, probe, sample = rendered
    unrendered = [f"{subject}: the template does not render it"]
    shown = _shown(probe, sample.text if sample else "", ends)
    if sample is None or not (shown.calls or shown.content):
        return Fit(losses=unrendered)
    if not _reads(format, sample, shown, repair=False):
        if subject in VALUES or _template_at_fault(format, sample, shown):
            return Fit(losses=[f"{subject}: the template does not render it exactly"])
        return Fit(misread=[subject])
    ok = any(call.arguments for call in shown.calls)
    if shown == probe or _reads_later_calls(format, sample, replace(probe, calls=probe.calls[len(shown.calls) :])):
        return Fit(ok)
    if shown != _shown(probe, sample.text, ends=[]):
        return Fit(ok, losses=[f"{subject}: the turn ends before it"])
    return Fit(ok, losses=unrendered)


def _reads_later_calls(format: Format, sample: Sample, later: Probe) -> bool:
    """Where a call ends the model's turn, history may hold the others as the next messages. Then none is lost."""
    if not (format.routed and later.calls):
        return False
    rests = (sample.text.partition(end)[2] for end in format.end)
    return any(_reads(format, replace(sample, text=rest), later, repair=False) for rest in rests if rest)


def _total(fits: Iterable[Fit]) -> Fit:
    total = Fit()
    for fit in fits:
        total.ok = total.ok or fit.ok
        total.losses += fit.losses
        total.misread += fit.misread
    return total


def _shown(probe: Probe, text: str, ends: list[str]) -> Probe:
    """As much of the probe as the render holds in one turn."""
    for end in ends:
        text = text.partition(end)[0]
    return Probe(
        tuple(call for call in probe.calls if call.name in text),
        probe.content if probe.content in text else "",
        probe.reasoning if probe.reasoning in text else "",
    )


def loses_types(prober: Prober) -> bool:
    number, string = (prober.sample(_values(count=value)) for value in (3, "3"))
    return number is not None and string is not None and number.text == string.text


def _template_at_fault(format: Format, sample: Sample, shown: Probe) -> bool:
    """Some templates forget a closer, and some print the content beside a call as reasoning."""
    as_reasoning = replace(shown, content="", reasoning=shown.content)
    return _reads(format, sample, shown, repair=True) or _reads(format, sample, as_reasoning, repair=False)


def _reads(format: Format, sample: Sample, probe: Probe, *, repair: bool) -> bool:
    # History may leave out the opener with which the generation prompt begins the model's reasoning.
    was_begun = probe.reasoning and reasoning_is_open(format, sample.generation_prompt)
    prompt = sample.generation_prompt if was_begun else sample.prompt
    turn = parse(sample.text, format, probe.tools, prompt=prompt, repair=repair)
    if any(problem.code == "recovered_call" for problem in turn.problems):
        return False  # Recovery reads any family's calls, so it proves nothing about this format.
    # As JSON, so that true is not 1.
    read = [(call.name, json.dumps(json.loads(call.arguments), sort_keys=True)) for call in turn.tool_calls]
    wanted = [(call.name, json.dumps(call.arguments, sort_keys=True)) for call in probe.calls]
    return (read, turn.content.strip(), turn.reasoning.strip()) == (wanted, probe.content, probe.reasoning)
