"""Derivation alone, with no catalog, on real templates, renamed ones and invented ones."""

import json
import re
from functools import cache
from pathlib import Path

import pytest

import toolwire
from tests.support.grammars import Constraint, written
from tests.support.invented import ENVELOPE, INVENTED, JSON, STYLES, invented, renamed
from tests.support.models import EDGE_TOKENS, prober_for
from tests.support.templates import ABSENT_TEMPLATES, shared_index, shared_template, trl_template, trl_templates
from toolwire import Arguments, Parser, ToolCall, Turn
from toolwire.format.catalog import FORMATS
from toolwire.format.spec import format_from_json, format_to_json
from toolwire.format.syntax import Pair
from toolwire.model.detect.derivation.derive import derive_format
from toolwire.model.detect.probes import Probe, ProbeCall
from toolwire.model.detect.roundtrip import round_trip

SOURCES = {path.read_text(encoding="utf-8"): path.stem for path in [*trl_templates(), *shared_index()]}
REAL = {name: source for source, name in SOURCES.items()}
ARGUMENTS = {"path": "a b/ü.txt", "text": 'say "hi"\n<b>, x=1', "code": "007", "count": 3, "tags": {"a": [1, 2]}}
UNSEEN = Probe((ProbeCall("callAAAA1", "files.write", ARGUMENTS), ProbeCall("callBBBB2", "ping", {})), "On it.", "Hm.")


@cache
def derived(source):
    prober = prober_for(source, **EDGE_TOKENS)
    return prober, derive_format(prober)


def derived_from(name):
    return derived(trl_template(name).read_text(encoding="utf-8"))[1]


def calls_of(turn):
    return [(call.name, json.loads(call.arguments)) for call in turn.tool_calls]


@pytest.mark.parametrize("name", [*REAL, *ABSENT_TEMPLATES])
def test_a_real_template_that_renders_calls_is_derived(name):
    prober, format = derived(REAL[name])
    if not prober.renders_calls:
        assert format is None
        return
    fit = round_trip(prober, format)
    assert (fit.ok, fit.misread) == (True, [])
    assert format.end
    assert format_from_json(format_to_json(format)) == format


@pytest.mark.parametrize("style", STYLES)
def test_most_templates_are_derived_with_their_markers_renamed(style):
    longest_first = sorted(REAL.values(), key=len, reverse=True)
    shortest_of_each_syntax = {format.calls: source for source in longest_first if (format := derived(source)[1])}
    results = [derived(renamed(source, style)) for source in shortest_of_each_syntax.values()]
    assert all(round_trip(prober, format).ok for prober, format in results if format)
    assert sum(bool(format) for _, format in results) >= 0.85 * len(results)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("name", ["qwen3", "qwen3_6", "glm4moe", "mistral_large_4", "deepseekv3_v2", "olmo3_instruct"])
def test_a_renamed_template_is_detected_and_reads_its_own_calls(name, style, tmp_path):
    path = tmp_path / "renamed.jinja"
    path.write_text(renamed(trl_template(name).read_text(encoding="utf-8"), style), encoding="utf-8")
    model = toolwire.Model.load(path)
    sample = prober_for(path.read_text(encoding="utf-8")).sample(Probe(UNSEEN.calls))
    parser = model.parser(UNSEEN.tools, prompt=sample.prompt)
    parser.feed(sample.text)
    parser.finish("stop")
    assert model.format_source == "derived"
    assert (parser.turn.content.strip(), calls_of(parser.turn)) == ("", [("files.write", ARGUMENTS), ("ping", {})])


@pytest.mark.parametrize("name", INVENTED)
def test_an_invented_format_streams_an_unseen_turn_and_stops_at_its_end(name):
    prober, format = derived(INVENTED[name])
    sample = prober.sample(UNSEEN)
    parser = Parser(format, UNSEEN.tools, prompt=sample.prompt, repair=False)
    events = [event for character in sample.text for event in parser.feed(character)]
    assert parser.done
    if name not in ("envelope with the name last", "array with no markers"):  # These are held until they are sure.
        assert sum(isinstance(event, Arguments) for event in events) > len(ARGUMENTS)
    parser.finish("stop")
    turn = parser.turn
    assert calls_of(turn) == [("files.write", ARGUMENTS), ("ping", {})]
    assert (turn.content.strip(), turn.reasoning, list(turn.problems)) == ("On it.", "Hm." * ("Hm." in sample.text), [])


@pytest.mark.parametrize("name", INVENTED)
def test_an_invented_format_writes_what_it_reads(name):
    format = derived(INVENTED[name])[1]
    turn = Turn("", "", [ToolCall(call.id, call.name, json.dumps(call.arguments)) for call in UNSEEN.calls])
    assert calls_of(toolwire.parse(toolwire.write(turn, format), format, UNSEEN.tools)) == calls_of(turn)


@pytest.mark.parametrize("name", INVENTED)
def test_the_grammar_of_an_invented_format_takes_only_fitting_calls(name):
    format = derived(INVENTED[name])[1]
    constraint = Constraint("lark", format, UNSEEN.tools)
    assert constraint.accepts(written(format, ("files.write", ARGUMENTS), ("ping", {})))
    assert not constraint.accepts(written(format, ("files.write", ARGUMENTS | {"count": "many"})))


@pytest.mark.parametrize(
    ("template", "name"),
    [
        ("qwen3", "hermes"),
        ("qwen3_6", "qwen3_xml"),
        ("deepseekv3", "deepseek_v3"),
        ("deepseekv3_v5", "deepseek_v31"),
        ("deepseekv4_1_flash", "deepseek_v41"),
        ("glm5", "glm"),
        ("gemma4", "gemma4"),
        ("olmo3_instruct", "olmo3"),
        ("lfm2_2_5_v3", "lfm2"),
        ("mistral_large_4", "mistral"),
        ("gptoss", "harmony"),
        ("inkling", "inkling"),
        ("muse_spark", "muse"),
    ],
)
def test_markers_are_split_where_the_catalog_splits_them(template, name):
    def markers(format):
        pairs = format.calls[0].section, format.calls[0].call, format.message
        return ["".join(side[:1]).strip() for pair in pairs for side in (pair.open, pair.close)], format.calls[0].array

    assert markers(derived_from(template)) == markers(FORMATS[name])


@pytest.mark.parametrize(
    ("template", "end"),
    [
        ("qwen3", {"<|im_end|>"}),
        ("glm5", {"<|user|>", "<|observation|>"}),
        ("gemma4", {"<turn|>", "<|tool_response>"}),
        ("gptoss", {"<|return|>", "<|call|>"}),
        ("olmo3_instruct", {"</s>", "<|im_end|>"}),
        ("inkling", {"<|content_model_end_sampling|>"}),
    ],
)
def test_every_way_to_end_the_turn_is_found(template, end):
    assert set(derived_from(template).end) == end


def test_an_invented_result_after_a_call_stops_the_turn():
    parser = Parser(derived_from("qwen3"))
    parser.feed('<tool_call>\n{"name": "ping", "arguments": {}}\n</tool_call>\n<tool_response>\npong')
    assert parser.done


@pytest.mark.parametrize(
    ("template", "reasoning"),
    [
        ("qwen3_5_think", Pair(("<think>\n",), ("\n</think>\n\n",))),  # The prompt holds the opener.
        ("gemma4", Pair(("<|channel>thought\n",), ("\n<channel|>",))),  # Only a call has reasoning.
        ("deepseekv3_v5", Pair(("<think>",), ("</think>",))),  # The template only ever removes it.
        ("qwen2_5", Pair()),
    ],
)
def test_reasoning_markers_are_found_wherever_the_template_shows_them(template, reasoning):
    assert derived_from(template).reasoning == reasoning


def test_a_generation_prompt_that_nobody_asked_for_is_not_the_end():
    format = derived(shared_template("command-r7b").read_text(encoding="utf-8"))[1]
    assert format.end == ("<|END_OF_TURN_TOKEN|>",)


def test_an_id_that_holds_the_name_is_the_calls_id():
    format = derived(invented("<c>tools.{{ name }}:{{ loop.index0 }}<a>" + JSON + "</c>"))[1]
    [call] = toolwire.parse("<c>tools.weather.get:4<a>{}</c>", format).tool_calls
    assert (call.name, call.id) == ("weather.get", "tools.weather.get:4")


def test_a_stated_type_decides_without_a_schema():
    format = derived(INVENTED["tags with types"])[1]
    turn = toolwire.parse("<f go><p a as=text>3</p><p b as=json>3</p></f>", format)
    assert calls_of(turn) == [("go", {"a": "3", "b": 3})]


@pytest.mark.parametrize(
    "source",
    [
        invented("<c>{{ name }}(ARGUMENTS)</c>", argument="{{ value | tojson }} "),
        invented("<c>" + JSON + "</c>"),
        invented("<c>" + JSON + " to {{ name }}</c>"),
        invented("<c>{{ name | upper }}" + JSON + "</c>"),
        invented("<use:{{ name }}>" + JSON + "</use:{{ name }}>"),
        invented("<c {{ name }}>ARGUMENTS</c>", argument="<p {{ key }}>{{ value | e }}</p>"),
        invented("<c {{ name }}>ARGUMENTS</c>", argument="<p {{ key }}>{{ value | tojson }}</p>"),
        invented("<c>" + ENVELOPE + "</c>").replace("{{ name }}", "{{ name if name[:2] == 'zq' else 'other' }}"),
        invented("<c>" + "{ " * 5000 + ENVELOPE + "</c>"),
    ],
    ids=[
        "positional arguments",
        "no name",
        "the name last",
        "a changed name",
        "the name in the closer",
        "entities in values",
        "escapes in raw values",
        "right only for the sentinels",
        "a huge marker",
    ],
)
def test_a_template_that_no_format_reads_back_gives_none(source):
    assert derived(source)[1] is None


def test_the_format_file_in_the_manual_reads_its_example(tmp_path):
    manual = (Path(__file__).parents[3] / "docs" / "adding-a-format.md").read_text(encoding="utf-8")
    example, source = re.search(r"This file reads `(.*?)`.*?```json\n(.*?)```", manual, re.DOTALL).groups()
    (tmp_path / "mine.json").write_text(source, encoding="utf-8")
    turn = toolwire.parse(example, tmp_path / "mine.json")
    assert (turn.reasoning, turn.content, calls_of(turn)) == ("Look it up.", "", [("get_weather", {"city": "Oslo"})])
