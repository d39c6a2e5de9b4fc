"""Grammars take what real chat templates write, and work for formats derived from invented ones.

Nothing is skipped. Every template must pass every probe, but for those listed here with the reason.
"""

from dataclasses import replace

import pytest

from tests.support.grammars import Constraint
from tests.support.invented import INVENTED
from tests.support.models import EDGE_TOKENS, model_of, prober_for
from tests.support.templates import ABSENT_TEMPLATES, shared_index, trl_templates
from toolwire import parse
from toolwire.format.ids import native_id
from toolwire.format.state import state_after
from toolwire.model.detect.probes import Probe, ProbeCall

WEATHER = ProbeCall("callAAAA1", "get_weather", {"days": 3, "city": "Zürich"})
SEARCH = ProbeCall(
    "callBBBB2", "search", {"q": "a <b>", "exact": True, "limit": None, "opts": {"tags": ["x"], "n": 1.5}}
)
PING = ProbeCall("callCCCC3", "ping", {})
PROBES = {
    "one call": Probe((WEATHER,)),
    "nested values": Probe((SEARCH,)),
    "two calls": Probe((WEATHER, SEARCH)),
    "no arguments": Probe((PING,)),
    "reasoning and a call": Probe((WEATHER,), reasoning="I should look."),
    "content and a call": Probe((WEATHER,), content="Let me look."),
    "an answer": Probe(content="It is mild.", reasoning="I know this."),
}
TOOLS = Probe((WEATHER, SEARCH, PING)).tools
WITH_CALLS = {name for name, probe in PROBES.items() if probe.calls}

GEMMA_4 = ["diffusion_gemma", "gemma4", *(f"gemma4_v{version}" for version in range(2, 11))]
DEEPSEEK = ["deepseek_r1_distill", "deepseek_r1_distill_v2", "deepseekv3_v3"]

# Each reason, with the probes that fail for it and the templates that it holds for.
KNOWN_FAILURES = {
    "It puts content after the calls, where a model must have stopped.": (
        {"content and a call"},
        [*GEMMA_4, "lfm2_2_5_vl_v2"],
    ),
    "It drops the calls of a message that has content.": ({"content and a call"}, DEEPSEEK),
    "It closes the wrapper only after a second call.": (WITH_CALLS - {"two calls", "content and a call"}, DEEPSEEK),
    "It writes only the first call.": ({"two calls"}, ["gptoss"]),
    "It refuses parallel calls.": ({"two calls"}, ["llama3_1", "llama3_2"]),
    "It has a variable named tool_calls, but writes no calls.": (WITH_CALLS, ["mistral_v2"]),
    "It writes a last message's content inside a <think> that it never closes.": (
        {"content and a call", "an answer"},
        ["Nemotron-Nano-v2"],
    ),
    "It prints a container between quotes, which is readable only by luck.": (
        {"nested values", "two calls"},
        ["Llama-4-pythonic"],
    ),
    "It puts JSON's quotes in a literal that has its own, which the parser reports as a repair.": (
        {"nested values", "two calls"},
        ["braces"],
    ),
    "A format does not say in which order an envelope's keys come, so its grammar asks for the name first.": (
        WITH_CALLS,
        ["envelope with the name last"],
    ),
}


def distinct_sources():
    """Each template's text under the first of its names."""
    names = {}
    for path in (*trl_templates(), *shared_index()):
        names.setdefault(path.read_text("utf-8"), path.stem)
    return {name: source for source, name in names.items()}


REAL = distinct_sources()


@pytest.mark.parametrize("name", [*REAL, *ABSENT_TEMPLATES])
def test_what_a_real_template_writes_is_taken(name):
    found = failures(REAL[name])
    assert found.keys() == known_failures(name), found


@pytest.mark.parametrize("name", INVENTED)
def test_a_derived_format_has_a_grammar_too(name):
    found = failures(INVENTED[name])
    assert found.keys() == known_failures(name), found


def known_failures(name):
    return {probe for probes, templates in KNOWN_FAILURES.values() if name in templates for probe in probes}


def failures(source):
    """What goes wrong, by the probe's name. A template that never looks at a message's calls is given none."""
    format = model_of(source).format
    prober = prober_for(source, **EDGE_TOKENS)
    probes = {name: probe for name, probe in PROBES.items() if "tool_calls" in source or not probe.calls}
    return {name: fault for name, probe in probes.items() if (fault := failure(prober, format, probe))}


def failure(prober, format, probe):
    sample = prober.sample(with_native_ids(probe, format))
    if sample is None:
        return "not rendered"
    text = up_to_the_end(sample.text, format)
    turn = parse(text, format, TOOLS, prompt=sample.prompt)
    if not is_read_whole(turn, probe):
        return f"misread: {text!r}"
    choice = "auto" if turn.content else "required"
    backends = ["lark+tokens", "xgrammar"]
    # Without tokens, llguidance cannot leave reasoning by a call's opener.
    if not turn.reasoning or any(closer.strip() in text for closer in format.reasoning.close):
        backends.append("lark")
    refusing = [name for name in backends if not constraint(name, format, choice, sample.prompt).accepts(text)]
    return f"refused by {refusing}: {text!r}" if refusing else None


def with_native_ids(probe, format):
    if not format.name_in_id:
        return probe
    calls = (replace(call, id=native_id(format, call.name, index)) for index, call in enumerate(probe.calls))
    return replace(probe, calls=tuple(calls))


def up_to_the_end(text, format):
    for end in format.end:
        if not any(opener.startswith(end) for opener in format.message.open):
            text = text.partition(end)[0]
    return text


def is_read_whole(turn, probe):
    if turn.problems or [call.name for call in turn.tool_calls] != [call.name for call in probe.calls]:
        return False
    return bool(probe.calls) or turn.content.strip() == probe.content


CONSTRAINTS = {}  # Many templates lead to the same grammar.


def constraint(backend, format, choice, prompt):
    key = backend, format, choice, state_after(format, prompt)
    if key not in CONSTRAINTS:
        CONSTRAINTS[key] = Constraint(backend, format, TOOLS, tool_choice=choice, prompt=prompt)
        assert CONSTRAINTS[key].walked_calls(0) or choice == "auto"
    return CONSTRAINTS[key]
