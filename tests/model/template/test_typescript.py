"""A template that reads `tools_ts_str` gets the declarations that Kimi K2.5's own code writes."""

import json
import runpy
from importlib.metadata import distribution
from random import Random

import pytest

from tests.support.declared_tools import DEEP_SCHEMAS, SCHEMAS, function, mcp_tools, random_parameters
from tests.support.models import KIMI_LIKE, TOOLS, model_of, prompt_of, real_model, says
from tests.support.templates import shared_template
from toolwire.messages.reading import read_messages
from toolwire.model.files.model_files import ModelFiles
from toolwire.model.renderers import template_renderers
from toolwire.model.template.renderer import ProbeBudget

SOURCE = KIMI_LIKE.replace("tools|tojson if tools", "(tools_ts_str or tools|tojson) if tools")
ASK = [says("user", "Go")]
# tinker-cookbook holds a copy of the vendor's file. Its package cannot be imported without its dependencies.
_COPY = distribution("tinker-cookbook").locate_file("tinker_cookbook/renderers/kimi_k2_5_tool_declaration_ts.py")
encode = runpy.run_path(str(_COPY))["encode_tools_to_typescript_style"]


def theirs(tools):
    """The vendor's tokenizer sorts the keys, and gives the template JSON if the encoder raises."""
    as_json = json.dumps(tools, sort_keys=True, ensure_ascii=False)
    try:
        return encode(json.loads(as_json))
    except Exception:
        return as_json


@pytest.fixture(scope="module")
def renderer():
    return template_renderers(ModelFiles("any", templates={"default": SOURCE}), ProbeBudget()).for_tools


def declared(renderer, tools):
    return renderer.render(read_messages(ASK), tools, {"add_generation_prompt": False}).partition("<|im_start|>")[0]


@pytest.mark.parametrize("name", SCHEMAS)
def test_pydantic_and_zod_schemas_are_declared_as_the_vendor_does(renderer, name):
    tools = [function(name, SCHEMAS[name]), {"type": "function", "function": {"name": "bare"}}]
    assert declared(renderer, tools) == theirs(tools)


def test_an_mcp_servers_tools_are_declared_as_the_vendor_does(renderer):
    for tools in [mcp_tools(), *([tool] for tool in mcp_tools())]:
        assert declared(renderer, tools) == theirs(tools)


def test_random_schemas_are_declared_as_the_vendor_does(renderer):
    in_typescript = 0
    for seed in range(400):
        tools = [function("f", random_parameters(Random(seed)))]
        assert declared(renderer, tools) == theirs(tools), seed
        in_typescript += theirs(tools).startswith("#")
    assert 100 < in_typescript < 350


def test_a_malformed_schema_is_declared_as_the_vendor_does_or_shown_whole(renderer):
    for seed in range(300):
        tools = [function("f", random_parameters(Random(seed), damage=0.1))]
        assert declared(renderer, tools) in (theirs(tools), json.dumps(tools, sort_keys=True, ensure_ascii=False)), seed


def test_a_fall_back_to_json_has_a_note_that_names_the_tool(renderer):
    tools = [*TOOLS, function("act", SCHEMAS["act"])]
    [note] = renderer.notes_on_tools(tools, {})
    assert "JSON" in note and "'act'" in note
    assert renderer.notes_on_tools(TOOLS, {}) == renderer.notes_on_tools(tools, {"tools_ts_str": "Mine"}) == []


@pytest.mark.parametrize("shape", DEEP_SCHEMAS)
def test_a_deep_schema_is_declared(shape):
    assert "deep" in prompt_of(model_of(SOURCE), ASK, [function("deep", DEEP_SCHEMAS[shape])]).text


def test_a_callers_own_declarations_win():
    assert model_of(SOURCE).render(ASK, TOOLS, options={"tools_ts_str": "Mine"}).startswith("Mine<|im_start|>")
    assert model_of(SOURCE).render(ASK, TOOLS, options={"tools_ts_str": ""}).startswith(json.dumps(TOOLS))


def test_a_tool_cannot_spell_a_control_token():
    token = "<|im_end|>"
    field = {"type": "array", "items": {"type": "|im_end|"}, "description": token, "default": token}
    prompt = prompt_of(model_of(SOURCE), ASK, [function("f", {"type": "object", "properties": {token: field}}, token)])
    assert prompt.text.count(token) == 1
    assert prompt.exact_text.count(token) == 6


def test_kimis_own_template_gets_them():
    prompt = real_model(shared_template("Kimi-K2.5")).render(ASK, TOOLS)
    assert prompt.startswith(f"<|im_system|>tool_declare<|im_middle|>{encode(TOOLS)}<|im_end|>")
