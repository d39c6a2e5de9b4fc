import json
import warnings

import pytest

import toolwire
from tests.support.encoders import BOS, EOS, INVENTED, add_encoder, encoder_folder, with_constants
from tests.support.models import TOOLS, model_folder, says
from tests.support.templates import trl_template
from toolwire.errors import ModelError
from toolwire.model.model import Model

HI = [says("user", "Hi")]
SEARCH = toolwire.Turn(tool_calls=[toolwire.ToolCall("1", "search", '{"query": "x"}')])
V41_TEMPLATE = trl_template("deepseekv4_1_flash")
V41_ENCODER = with_constants(
    tool_calls_block_name=" calls", tool_call_tag_name=" invoke", tool_parameter_tag_name=" parameter"
)
every_place = pytest.mark.parametrize("place", ["argument", "chat_template.jinja", "tokenizer_config.json"])

UNUSABLE = {
    "cut": (INVENTED[:-40], "is not valid Python"),
    "null byte": (INVENTED + "\0", "is not valid Python"),
    "saved as cp1252": (INVENTED.encode("cp1252", "replace"), "encoding other than UTF-8"),
    "opened as Latin-1": (INVENTED.encode().decode("latin-1"), "encoding other than UTF-8"),
    "only BOS damaged": (INVENTED.replace("▁", "?"), "encoding other than UTF-8"),
    "deep": (INVENTED + "a = " + "-" * 100_000 + "1", "nested too deeply"),
    "long sum": (INVENTED + "a = " + "'a' + " * 2000 + "'a'", "nested too deeply"),
    "f-string": (INVENTED + "a = f'" + "{a}" * 80_000 + "'", "braces"),
    "doubling": (INVENTED + "a = 'aa'\n" + "a += a\n" * 100, "builds more than"),
    "computed": (INVENTED + "TOOLS_TEMPLATE = open('tools.txt').read()", "no constant TOOLS_TEMPLATE"),
    "multiplied": (INVENTED + "bos_token = 'a' * 10**12", "no constant bos_token"),
    "attribute": (with_constants(tool_output_template="{content.__class__}"), "cannot fill: 'content.__class__'"),
    "padding": (with_constants(tool_output_template="{content:99999999999}"), "cannot fill"),
    "conversion": (with_constants(tool_output_template="{content!r}"), "cannot fill"),
    "stray brace": (with_constants(tool_output_template="{content"), "stray brace in tool_output_template"),
    "input lost": (with_constants(tool_output_template="Done."), "exactly these holes: content"),
    "input twice": (with_constants(tool_output_template="{content}{content}"), "exactly these holes: content"),
    "long marker": (with_constants(USER_SP_TOKEN="u" * 1000), "USER_SP_TOKEN that is empty or longer"),
    "odd efforts": (with_constants(REASONING_EFFORT_PROMPTS={"low": 1}), "REASONING_EFFORT_PROMPTS"),
    "garbled calls": (with_constants(tool_call_template="{arguments}{name}"), "No format parses back"),
}


def calls_read(model, format):
    parser = model.parser(TOOLS)
    parser.feed(toolwire.write(SEARCH, format))
    parser.finish()
    return [call.name for call in parser.turn.tool_calls], parser.turn.problems


@pytest.mark.parametrize(("source", "cause"), UNUSABLE.values(), ids=UNUSABLE)
def test_a_model_whose_encoder_is_unusable_parses_and_says_why_it_cannot_render(tmp_path, source, cause):
    model = Model.load(encoder_folder(tmp_path, source))
    assert calls_read(model, "deepseek_v4") == (["search"], [])
    assert cause in model.render_fault
    for ask in model.require_renderer, lambda: model.render(HI):
        with pytest.raises(ModelError, match=r"encoder.*--chat-template"):
            ask()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_encoder_gives_the_same_prompt_however_it_was_saved(tmp_path, encoding):
    clean = Model.load(encoder_folder(tmp_path / "clean", INVENTED))
    saved = Model.load(encoder_folder(tmp_path / "saved", INVENTED.replace("\n", "\r\n").encode(encoding)))
    assert saved.render(HI, TOOLS) == clean.render(HI, TOOLS)


def test_a_given_format_still_renders_through_the_encoder(tmp_path):
    model = Model.load(encoder_folder(tmp_path, INVENTED), format="deepseek_v4")
    assert "At hand:" in model.render(HI, TOOLS)


def load_with_v41_template(folder, place):
    template = V41_TEMPLATE.read_text(encoding="utf-8")
    if place == "argument":
        return Model.load(folder, chat_template=template)
    path = folder / place
    text = json.dumps(json.loads(path.read_text()) | {"chat_template": template}) if path.exists() else template
    path.write_text(text, encoding="utf-8")
    return Model.load(folder)


@every_place
@pytest.mark.parametrize("source", [INVENTED, 'block = "tool_calls"'], ids=["usable", "only searched"])
def test_another_versions_template_is_warned_of_and_both_formats_are_read(tmp_path, source, place):
    with pytest.warns(UserWarning, match="format deepseek_v41, but the model's own encoder writes deepseek_v4"):
        model = load_with_v41_template(encoder_folder(tmp_path, source), place)
    assert any("deepseek_v4," in loss for loss in model.detection.losses)
    assert calls_read(model, "deepseek_v4") == calls_read(model, "deepseek_v41") == (["search"], [])


@every_place
@pytest.mark.parametrize("source", [V41_ENCODER, "pass"], ids=["the same version", "no evidence"])
def test_a_template_that_the_encoder_does_not_contradict_is_taken_quietly(tmp_path, source, place):
    with warnings.catch_warnings(action="error"):
        model = load_with_v41_template(encoder_folder(tmp_path, source), place)
    assert (model.format.name, model.render_fault) == ("deepseek_v41", "")


def test_a_model_with_a_template_does_without_an_encoder_that_cannot_be_read(tmp_path):
    with pytest.warns(UserWarning, match="not checked against its encoder.*Save it as UTF-8"):
        model = load_with_v41_template(encoder_folder(tmp_path, INVENTED.encode("gb18030")), "chat_template.jinja")
    assert (model.format.name, model.render_fault) == ("deepseek_v41", "")


def test_where_the_files_list_no_tokens_a_garbled_encoder_shows_by_its_bos(tmp_path):
    folder = model_folder(tmp_path, settings={"bos_token": BOS, "eos_token": EOS})
    assert Model.load(add_encoder(folder, INVENTED)).render(HI).startswith(BOS)
    garbled = Model.load(add_encoder(folder, INVENTED.encode("cp1252", "replace")), format="deepseek_v4")
    assert "encoding other than UTF-8" in garbled.render_fault


def test_two_encoders_that_differ_are_named_and_the_calls_of_both_are_read(tmp_path):
    (encoder_folder(tmp_path, INVENTED) / "encoding/encoding_new.py").write_bytes(V41_ENCODER.encode())
    model = Model.load(tmp_path)
    assert "several Python encoders that differ (encoding_model.py, encoding_new.py)" in model.render_fault
    assert calls_read(model, "deepseek_v4") == calls_read(model, "deepseek_v41") == (["search"], [])


@pytest.mark.parametrize("other", [INVENTED + "# A copy.", "bos_token = None"], ids=["a copy", "no encoder"])
def test_a_file_beside_the_encoder_that_is_no_rival_changes_nothing(tmp_path, other):
    alone = Model.load(encoder_folder(tmp_path, INVENTED)).render(HI, TOOLS)
    (tmp_path / "encoding/encoding_a.py").write_bytes(other.encode())
    assert Model.load(tmp_path).render(HI, TOOLS) == alone


def test_an_encoder_may_be_as_large_as_its_file_may(tmp_path):
    assert "At hand:" in Model.load(encoder_folder(tmp_path, INVENTED + "#" * 1_000_000)).render(HI, TOOLS)


@pytest.mark.filterwarnings("ignore:.*lacks these marker tokens")
@pytest.mark.parametrize("format", ["deepseek_v31", "hermes"])
@pytest.mark.parametrize("template", [None, V41_TEMPLATE], ids=["encoder", "template"])
def test_a_given_format_that_does_not_fit_takes_no_closer_of_a_value_for_the_turns_end(tmp_path, format, template):
    model = Model.load(encoder_folder(tmp_path, INVENTED), format=format, chat_template=template)
    assert model.stop_markers == (EOS,)
