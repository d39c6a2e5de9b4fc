"""Imports are checked on the response templates that trl ships, and exports by transformers' own parser."""

import ast
import json
from contextlib import suppress

import pytest

import toolwire
from tests.support.models import prober_for
from tests.support.templates import TRL, trl_template
from toolwire import FormatError, ToolCall, Turn
from toolwire.format.catalog import FORMATS
from toolwire.format.response_template import export_response_template, import_response_template
from toolwire.model.detect.probes import Probe, ProbeCall

ARGUMENTS = {
    "path": "a b/ü.txt",
    "text": '  say "hi"\n<b>, x=1\n',
    "count": 3,
    "force": True,
    "tags": {"a": [None]},
}
PROBE = Probe((ProbeCall("callAAAA1", "write_file", ARGUMENTS), ProbeCall("callBBBB2", "ping", {})))
CALLS = [(call.name, call.arguments) for call in PROBE.calls]
TRANSFORM = {"type": "function", "function": {"name": "{name}", "arguments": "{content}"}}


def shipped(name):
    """One of trl's templates, read as data. A value that trl computes is left out."""

    def value(node):
        if not isinstance(node, ast.Dict):
            return ast.literal_eval(node)
        result = {}
        for key, item in zip(node.keys, node.values, strict=True):
            with suppress(ValueError):
                result[key.value] = value(item)
        return result

    module = ast.parse((TRL.parent / "chat_template_utils.py").read_text(encoding="utf-8"))
    return next(
        value(node.value) for node in module.body if isinstance(node, ast.Assign) and node.targets[0].id == name
    )


def with_calls(**field):
    return {"start_anchor": "<a>", "fields": {"tool_calls": {"content": "json", **field}}}


def calls_of(turn):
    assert not turn.problems
    return [(call.name, json.loads(call.arguments)) for call in turn.tool_calls]


@pytest.mark.parametrize(
    ("name", "template", "count"),
    [
        ("qwen3_template", "qwen3", 2),
        ("gemma4_template", "gemma4_v5", 2),
        ("llama3_template", "llama3_1", 1),
        ("glm4moe_template", "glm4moe", 2),
        ("deepseekv3_template", "deepseekv3", 2),
        ("deepseekv3_v5_template", "deepseekv3_v5", 2),
    ],
)
def test_an_imported_template_reads_its_chat_templates_calls(name, template, count):
    spec = shipped(name)
    if "(?=" in spec["fields"].get("reasoning_content", {}).get("open_pattern", ""):
        del spec["fields"]["reasoning_content"]
    prober = prober_for(trl_template(template).read_text(encoding="utf-8"))
    sample = prober.sample(Probe(PROBE.calls[:count]))
    turn = toolwire.parse(sample.text, import_response_template(spec), PROBE.tools, prompt=sample.prompt)
    assert calls_of(turn) == CALLS[:count]


def test_reasoning_and_the_end_of_the_turn_are_imported():
    turn = toolwire.parse("<think>Hm.</think>\n\nYes.<|im_end|>", import_response_template(shipped("qwen3_template")))
    assert (turn.reasoning, turn.content) == ("Hm.", "Yes.")


@pytest.mark.parametrize(
    ("field", "text"),
    [
        (
            {
                "open": ["<x>", "<y>"],
                "close": "</x>",
                "transform": {"function": {"name": "{content.f}", "arguments": "{content.a}"}},
            },
            '<y>{"f": "go", "a": {"n": "3"}}</x>',
        ),
        (
            {
                "open": "<x>",
                "close": "</x>",
                "transform_each": True,
                "transform": {"function": {"name": "{f}", "arguments": "{a}"}},
            },
            '<x>[{"f": "go", "a": {"n": "3"}}]</x>',
        ),
        ({"open": "<x>", "close": "</x>", "content": "python-call-list"}, "<x>[go(n='3')]</x>"),
        (
            {
                "open_pattern": r"<x (?P<tool>\w+)>\s*<y>",
                "close": "</x>",
                "transform": {"function": {"name": "{tool}", "arguments": "{content}"}},
            },
            '<x go>  <y>{"n": "3"}</x>',
        ),
        (
            {
                "open_pattern": r"<x (?P<name>\w+)>",
                "close": "</x>",
                "content": "xml-inline",
                "content_args": {
                    "tag_pattern": r"<p (?P<key>\w+) (?P<as>raw|json)>(?P<value>.*?)</p>",
                    "value_parser_by": {"group": "as", "parsers": {"raw": {"name": "text"}, "json": {"name": "json"}}},
                },
                "transform": TRANSFORM,
            },
            "<x go><p n raw>3</p></x>",
        ),
    ],
)
def test_each_shape_of_calls_is_imported(field, text):
    assert calls_of(toolwire.parse(text, import_response_template(with_calls(**field)))) == [("go", {"n": "3"})]


@pytest.mark.parametrize(
    ("spec", "complaint"),
    [
        (shipped("nemotron_3_template"), "fields.reasoning_content.open_pattern uses a lookaround"),
        (shipped("deepseek_r1_distill_template"), "fields.tool_calls is missing"),
        ([], "is not an object"),
        ({"version": 2}, "version is not 1"),
        ({"fields": {"citations": {}}}, "'citations'"),
        ({"fields": {"tool_calls": 3}}, "fields.tool_calls is not an object"),
        (with_calls(open=3), "fields.tool_calls.open is neither"),
        (with_calls(open="<x>", content="kv-lines"), "fields.tool_calls.content is 'kv-lines'"),
        (with_calls(open="<x>", transform=TRANSFORM), "does not capture the tool's name"),
        (with_calls(open="<x>", transform={"function": 3}), "fields.tool_calls.transform"),
        (with_calls(open_pattern="<x+>"), "open_pattern uses a repetition"),
        (with_calls(open_pattern="<[xy]>"), "open_pattern uses a character class"),
        (with_calls(open_pattern="(?:<x>"), "never closed"),
        (with_calls(open_pattern="(a|b)" * 40), "more than 32 spellings"),
        (with_calls(open_pattern="(" * 400), "nests more than"),
    ],
)
def test_what_a_format_cannot_say_is_refused_by_name(spec, complaint):
    with pytest.raises(FormatError, match="cannot be imported") as refusal:
        import_response_template(spec)
    assert complaint in str(refusal.value)


def read_by_transformers(format, text, prompt="", anchor="<assistant>", step=None):
    from transformers.utils.chat_parsing import ResponseParser

    template = json.loads(json.dumps(export_response_template(format, anchor)))
    parser = ResponseParser(template, prefix=prompt, tools=PROBE.tools)
    step = step or len(text)
    for start in range(0, len(text), step):
        parser.feed(text[start : start + step])
    message = parser.finalize()[0]
    calls = [(call["function"]["name"], call["function"]["arguments"]) for call in message.get("tool_calls", [])]
    return message.get("reasoning_content", ""), message.get("content", ""), calls


EXPORTED = [
    "apriel",
    "cohere_command3",
    "cohere_command4",
    "deepseek_v3",
    "deepseek_v31",
    "deepseek_v32",
    "deepseek_v4",
    "deepseek_v41",
    "dots",
    "ernie45",
    "ernie55",
    "functiongemma",
    "gemma4",
    "gigachat3",
    "gigachat35",
    "glm",
    "granite",
    "granite-20b-fc",
    "harmony",
    "hermes",
    "hunyuan_a13b",
    "hy_v3",
    "hy_v4",
    "inkling",
    "internlm",
    "iquest_q1",
    "jamba",
    "k2_horizon",
    "kimi_k2",
    "kimi_k3",
    "lfm2",
    "longcat",
    "mimo",
    "minimax_m2",
    "mistral",
    "muse",
    "nemotron_v2",
    "plamo3",
    "qwen3_xml",
    "seed_oss",
    "solar",
    "step3",
    "xing4_0",
    "zaya",
]
REFUSED = {
    "apertus": "the tool's name is a key",
    "glm4": "no marker opens each call",
    "llama3_json": "no marker opens each call",
    "minicpm5": "its values hold tags of their own",
    "minimax_m3": "its values hold tags of their own",
    "olmo3": "no marker opens each call",
    "phi4_mini_json": "no marker opens each call",
    "pythonic": "no marker opens each call",
    "xlam": "no marker opens each call",
}


def test_each_format_of_the_catalog_is_listed_as_exported_or_as_refused():
    assert sorted([*EXPORTED, *REFUSED]) == sorted(FORMATS)


@pytest.mark.parametrize("step", [None, 1])
@pytest.mark.parametrize("name", EXPORTED)
def test_transformers_reads_a_written_turn_by_the_exported_template(name, step):
    format = FORMATS[name]
    reasoning, end = "Let me see." if format.reasoning.open else "", "".join(format.end[:1])
    calls = [ToolCall(call.id, call.name, json.dumps(call.arguments)) for call in PROBE.calls]
    for turn, expected in (Turn("On it.", reasoning, calls), CALLS), (Turn("It is done.", reasoning), []):
        text = toolwire.write(turn, format) + end
        assert read_by_transformers(format, text, step=step) == (reasoning, turn.content, expected)


@pytest.mark.parametrize(
    ("name", "template", "anchor"),
    [
        ("hermes", "qwen3", "<|im_start|>assistant\n"),
        ("qwen3_xml", "qwen3_6", "<|im_start|>assistant\n"),
        ("glm", "glm5", "<|assistant|>"),
        ("deepseek_v41", "deepseekv4_1_flash", "<｜Assistant｜>"),
        ("gemma4", "gemma4_v5", "<|turn>model\n"),
        ("lfm2", "lfm2_2_5_v3", "<|im_start|>assistant\n"),
        ("mistral", "mistral_large_4", "[/INST]"),
        ("muse", "muse_spark", "<|start|>assistant"),
    ],
)
def test_transformers_reads_a_real_templates_turn_by_the_exported_template(name, template, anchor):
    prober = prober_for(trl_template(template).read_text(encoding="utf-8"), eos_token=FORMATS[name].end[0])
    sample = prober.sample(Probe(PROBE.calls, reasoning="Let me see."))
    reasoning, content, calls = read_by_transformers(FORMATS[name], sample.text, sample.prompt, anchor)
    assert (reasoning, content.strip(), calls) == ("Let me see.", "", CALLS)


@pytest.mark.parametrize(("name", "reason"), REFUSED.items())
def test_a_format_that_transformers_cannot_read_is_refused_with_the_reason(name, reason):
    with pytest.raises(FormatError, match=f"{name}.*{reason}"):
        export_response_template(FORMATS[name], "<assistant>")
