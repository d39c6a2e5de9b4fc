"""The format is chosen by proof."""

import warnings

import pytest

import toolwire
from tests.support.models import CHATML, KIMI_LIKE, TOOLS, call, calls, model_folder, result, says, template_writing
from tests.support.templates import shared_template, trl_template
from toolwire.model.model import Model

KIMI_MARKERS = [
    "<|tool_calls_section_begin|>",
    "<|tool_calls_section_end|>",
    "<|tool_call_begin|>",
    "<|tool_call_argument_begin|>",
    "<|tool_call_end|>",
]
DEEPSEEK_V3_MARKERS = [f"<｜tool▁{name}｜>" for name in ("calls▁begin", "calls▁end", "call▁begin", "call▁end", "sep")]
DEEPSEEK_CONFIG = {"architectures": ["DeepseekV32ForCausalLM"], "model_type": "deepseek_v32"}


def test_glm_5_is_glm_whatever_its_folder_and_architecture_say(tmp_path):
    folder = model_folder(tmp_path / "DeepSeek-V3.2", trl_template("glm5"), config=DEEPSEEK_CONFIG)
    assert toolwire.Model.load(folder).format.name == "glm"


def test_deepseek_v32_is_itself_in_a_folder_named_glm(tmp_path):
    folder = model_folder(tmp_path / "GLM-5", shared_template("DeepSeek-V3.2"), config={"model_type": "glm_moe_dsa"})
    assert toolwire.Model.load(folder).format.name == "deepseek_v32"


def test_markers_that_a_template_only_mentions_do_not_count():
    decoys = "{# <｜DSML｜function_calls> #}Never write <tool_call>, <arg_key> or [TOOL_CALLS]. "
    assert Model.from_template(decoys + KIMI_LIKE, name="qwen").format.name == "kimi_k2"


@pytest.mark.parametrize(
    ("each_call", "render"),
    [
        ("{{ c.function.name|reverse }}?{{ c.function.arguments.values()|join }}", r"rehtaew_teg\?Zürich3"),
        ("<used {{ c.function.name }} with {{ c.function.arguments|length }}>", r"<used \w+ with 1>"),
    ],
)
def test_calls_that_nothing_parses_are_an_error_that_shows_the_render(each_call, render):
    template = template_writing(each_call)
    with pytest.raises(toolwire.ModelError, match=f"{render}.*--format"):
        Model.from_template(template, name="odd")
    assert Model.from_template(template, name="odd", format="glm").detection.source == "given"


def test_an_unknown_syntax_is_derived():
    model = Model.from_template(
        template_writing("<<go {{ c.function.name }}>>{{ c.function.arguments|tojson }}<<og>>"), name="new"
    )
    parser = model.parser(TOOLS)
    parser.feed('<<go search>>{"query": "x"}<<og>><|im_end|>')
    assert (model.detection.source, parser.done) == ("derived", True)


def test_a_catalog_format_that_misreads_the_reasoning_gives_way_to_a_derived_one():
    template = trl_template("qwen3").read_text(encoding="utf-8").replace("think>", "ponder>")
    model = Model.from_template(template, name="new")
    assert toolwire.parse("<ponder>\nHm\n</ponder>\n\nYes", model.format).reasoning.strip() == "Hm"


def test_a_given_format_is_used_and_taught_where_the_template_has_no_tools(tmp_path):
    model = toolwire.Model.load(model_folder(tmp_path, CHATML), format="glm")
    assert (model.format.name, model.format_source) == ("glm", "given")
    assert "<arg_key>" in model.render([says("user", "Hi")], TOOLS)
    with pytest.raises(toolwire.FormatError, match="nonesuch"):
        toolwire.Model.load(tmp_path, format="nonesuch")


def test_a_taught_model_sees_its_tools_its_calls_and_their_results():
    model = toolwire.Model.load(trl_template("smollm2"))
    prompt = model.render([says("user", "Hi"), calls(call("1", "search", query="x")), result("1", "Found")], TOOLS)
    system, _, assistant, results, _ = prompt.split("<|im_end|>")
    assert model.format_source == "taught"
    assert '"name": "get_weather"' in system
    assert assistant.endswith('<tool_call>\n{"name": "search", "arguments": {"query": "x"}}\n</tool_call>')
    assert results.startswith("\n<|im_start|>user\n<tool_response>\nFound\n</tool_response>")
    assert "tool" not in model.render([says("user", "Hi")])


def test_a_template_that_only_lists_tools_takes_the_format_of_its_vocabulary(tmp_path):
    markers = ["<|tool_call_start|>", "<|tool_call_end|>"]
    model = Model.load(model_folder(tmp_path, trl_template("lfm2_v3"), special=["<|im_end|>"], ordinary=markers))
    assert (model.format.name, model.detection.source) == ("lfm2", "catalog")
    assert "<|tool_call_start|>" in " ".join(model.detection.evidence)
    assert "[search(query='x')]" in model.render([says("user", "Hi"), calls(call("1", "search", query="x"))], TOOLS)


@pytest.mark.parametrize(
    ("special", "ordinary", "name"),
    [
        (["<｜end▁of▁sentence｜>"], [*DEEPSEEK_V3_MARKERS, "｜DSML｜", "<think>", "</think>"], "deepseek_v32"),
        (["<|end_of_msg|>"], ["<|open|>", "<|close|>", "<|sep|>", *KIMI_MARKERS], "kimi_k3"),
        (["<|im_end|>"], KIMI_MARKERS, "kimi_k2"),
        (["</s>", "[INST]", "[TOOL_CALLS]", "[ARGS]"], [], "mistral"),
    ],
)
def test_a_model_with_no_template_is_known_by_its_vocabulary(tmp_path, special, ordinary, name):
    model = toolwire.Model.load(model_folder(tmp_path, special=special, ordinary=ordinary))
    assert (model.format.name, model.format_source) == (name, "catalog")
    with pytest.raises(toolwire.ModelError, match="--chat-template"):
        model.render([says("user", "Hi")])


@pytest.mark.parametrize("generation", ["deepseek_v32", "deepseek_v4", "deepseek_v41"])
def test_generations_that_share_a_vocabulary_all_parse(tmp_path, generation):
    folder = model_folder(tmp_path, special=["<｜end▁of▁sentence｜>"], ordinary=["｜DSML｜"])
    turn = toolwire.Turn(tool_calls=[toolwire.ToolCall("1", "search", '{"query": "x"}')])
    parser = toolwire.Model.load(folder).parser(TOOLS)
    parser.feed(toolwire.write(turn, generation))
    parser.finish()
    assert [(each.name, each.arguments) for each in parser.turn.tool_calls] == [("search", '{"query": "x"}')]
    assert not parser.turn.problems


@pytest.mark.parametrize(
    ("encoder", "name"),
    [
        ('BLOCK = "<{token}function_calls>"\ncalls = message.get("tool_calls")', "deepseek_v32"),
        ('block: str = "tool_calls"', "deepseek_v4"),
        ('block = " calls"\nif key == "tool_calls": calls = message["tool_calls"]', "deepseek_v41"),
    ],
)
def test_an_encoder_is_read_as_text_to_tell_generations_apart(tmp_path, encoder, name):
    folder = model_folder(tmp_path, special=["<｜end▁of▁sentence｜>"], ordinary=["｜DSML｜"])
    assert "Nothing tells them apart" in Model.load(folder).detection.evidence[-1]
    (folder / "encoding").mkdir()
    (folder / "encoding" / "encoding_model.py").write_text(f"raise SystemExit\n{encoder}")
    model = Model.load(folder)
    assert model.format.name == name
    assert "encoder" in model.detection.evidence[-1]


def test_mistrals_own_vocabulary_file_is_read(tmp_path):
    tokens = [{"rank": n, "token_str": text, "is_control": True} for n, text in enumerate(["</s>", "[TOOL_CALLS]"])]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for tekken in {"special_tokens": tokens}, {"config": {"version": "v3"}}:
            assert Model.load(model_folder(tmp_path, tekken=tekken)).format.name == "mistral"


def test_no_template_and_no_known_markers_is_an_error(tmp_path):
    with pytest.raises(toolwire.ModelError, match=r"--chat-template.*--format"):
        toolwire.Model.load(model_folder(tmp_path, special=["</s>"]))


@pytest.mark.parametrize("kept", [0, 3, 4])
def test_each_marker_token_that_the_tokenizer_lacks_is_named(tmp_path, kept):
    with pytest.warns(UserWarning, match="lacks") as caught:
        toolwire.Model.load(model_folder(tmp_path, KIMI_LIKE, special=["<|im_end|>"], ordinary=KIMI_MARKERS[:kept]))
    assert [marker for marker in KIMI_MARKERS if marker in str(caught[0].message)] == KIMI_MARKERS[kept:]
    assert caught[0].filename == __file__


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("tokens", [KIMI_MARKERS, []])
def test_a_whole_vocabulary_or_an_unknown_one_gives_no_warning(tmp_path, tokens):
    assert toolwire.Model.load(model_folder(tmp_path, KIMI_LIKE, ordinary=tokens)).format.name == "kimi_k2"


def test_olmo_stops_on_the_marker_that_only_a_following_message_shows(tmp_path):
    special, settings = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"], {"eos_token": "<|endoftext|>"}
    model = Model.load(model_folder(tmp_path, trl_template("olmo3_instruct"), special=special, settings=settings))
    assert set(model.stop_markers) == {"<|im_end|>", "<|endoftext|>"}


def test_a_marker_inside_a_turn_is_never_a_stop(tmp_path):
    special = ["<|return|>", "<|call|>", "<|end|>", "<|start|>", "<|channel|>", "<|message|>", "<|other|>"]
    generation = {"eos_token_id": [1000, 1002]}
    model = Model.load(model_folder(tmp_path, trl_template("gptoss"), special=special, generation_config=generation))
    assert set(model.stop_ids) == {1000, 1001}
    assert model.special_markers == tuple(special[:-1])


def test_the_syntax_that_the_template_renders_is_the_one_written():
    array = "{{ c.function|tojson }}{{ ', ' if not loop.last }}"
    model = Model.from_template(template_writing(array, "[TOOL_CALLS][", "]"), name="older")
    turn = toolwire.Turn(tool_calls=[toolwire.ToolCall("1", "search", "{}")])
    assert set(model.format.calls) == set(toolwire.get_format("mistral").calls)
    assert toolwire.write(turn, model.format).startswith("[TOOL_CALLS][{")


def test_a_template_that_prints_each_call_twice_is_refused_with_its_render():
    once = "<c {{ c.function.name }}>{{ c.function.arguments|tojson }}</c>"
    with pytest.raises(toolwire.ModelError, match="No format parses back"):
        Model.from_template(template_writing(once + once), name="twice")
