"""Grammars take what real chat templates write, and work for formats derived from invented ones."""

from dataclasses import replace

import pytest

from tests.support.grammars import Constraint
from tests.support.invented import INVENTED
from tests.support.models import prober_for
from tests.support.templates import shared_index, trl_templates
from toolwire import ModelError, parse
from toolwire.format.ids import native_id
from toolwire.grammar.turn import start_after
from toolwire.model.detect.probes import Probe, ProbeCall
from toolwire.model.model import Model

WEATHER = ProbeCall("callAAAA1", "get_weather", {"days": 3, "city": "Zürich"})
SEARCH = ProbeCall(
    "callBBBB2", "search", {"q": "a <b>", "exact": True, "limit": None, "opts": {"tags": ["x"], "n": 1.5}}
)
PROBES = [
    Probe((WEATHER,)),
    Probe((SEARCH,)),
    Probe((WEATHER, SEARCH)),
    Probe((ProbeCall("callCCCC3", "ping", {}),)),
    Probe((WEATHER,), reasoning="I should look."),
    Probe((WEATHER,), content="Let me look."),
    Probe(content="It is mild.", reasoning="I know this."),
]
TOOLS = Probe((WEATHER, SEARCH, *PROBES[3].calls)).tools
SOURCES = {path.stem: path.read_text() for path in (*trl_templates(), *shared_index())}


def renders(source, format):
    """Each probe that the template shows exactly, with its prompt and its text up to the end of the turn."""
    prober = prober_for(source, "<s>", "</s>")
    for probe in PROBES:
        if "{name}" in format.call_id:
            calls = (replace(call, id=native_id(format, call.name, n)) for n, call in enumerate(probe.calls))
            probe = replace(probe, calls=tuple(calls))
        if sample := prober.sample(probe):
            text = sample.text
            for end in format.end:
                if not any(opener.startswith(end) for opener in format.message.open):
                    text = text.partition(end)[0]
            turn = parse(text, format, TOOLS, prompt=sample.prompt)
            whole = len(turn.tool_calls) == len(probe.calls) and (probe.calls or turn.content.strip() == probe.content)
            # A container printed between quotes, with none of its own escaped, is readable only by luck.
            if whole and not turn.problems and "=\"{'" not in text:
                yield probe, sample.prompt, text, turn


COMPILED = {}  # Many templates lead to the same grammar.


def constraint(backend, format, choice, prompt):
    key = backend, format, choice, start_after(format, prompt)
    if key not in COMPILED:
        COMPILED[key] = Constraint(backend, format, TOOLS, tool_choice=choice, prompt=prompt)
        assert COMPILED[key].walked_calls(0) or choice == "auto"
    return COMPILED[key]


def verdicts(source):
    """Whether each backend takes each turn that the template writes."""
    try:
        model = Model.from_template(source, name="template", bos_token="<s>", eos_token="</s>")
    except ModelError:
        pytest.skip("no format reads this template")
    if model.detection.source == "taught":
        pytest.skip("the template writes no calls")
    found = {}
    for probe, prompt, text, turn in renders(source, model.format):
        # Some templates put content after the calls, where a model must have stopped.
        if not (probe.content and probe.calls and text.find(probe.content) > text.find("Zürich")):
            choice = "auto" if turn.content or not probe.calls else "required"
            for backend in ("lark+tokens", "xgrammar", *["lark"] * closes_reasoning(turn, text, model.format)):
                found[backend, text] = constraint(backend, model.format, choice, prompt).accepts(text)
    return found


def closes_reasoning(turn, text, format):
    """Without tokens, llguidance cannot leave reasoning by a call's opener."""
    return not turn.reasoning or any(closer.strip() in text for closer in format.reasoning.close)


@pytest.mark.parametrize("name", {source: name for name, source in SOURCES.items()}.values())
def test_what_a_real_template_writes_is_taken(name):
    if not (found := verdicts(SOURCES[name])):
        pytest.skip("the template renders no turn that could be checked")
    assert [turn for turn, taken in found.items() if not taken] == []


@pytest.mark.parametrize("name", INVENTED)
def test_a_derived_format_has_a_grammar_too(name):
    found = verdicts(INVENTED[name])
    # A format does not say in which order an envelope's keys come, so its grammar asks for the name first.
    assert set(found.values()) == {True} or name == "envelope with the name last", found
