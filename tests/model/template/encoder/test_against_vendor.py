"""Byte for byte against DeepSeek's own package, and against the copy of V3.2's encoder that mlx-lm carries."""

import copy
import json
import re
import runpy

import pytest

from tests.support.encoders import BOS, encoder_folder, packaged, with_constants
from tests.support.gateway import gateway_for
from tests.support.histories import HISTORIES
from tests.support.models import TOOLS, call, calls, prompt_of, result, says
from tests.support.parts import IN_PARTS, REQUESTS_IN_PARTS
from tests.support.templates import trl_template
from toolwire.model.model import Model

recipe = pytest.importorskip("deepseek_recipe")

ENCODINGS = {
    "deepseek_v4": ("DeepSeek-V4-Pro", recipe.DeepseekV4Encoding()),
    "deepseek_v41": ("DeepSeek-V4.1-Flash", recipe.DeepseekV41Encoding()),
}
QUESTION = says("user", "Hi")
SCHEMA = {"type": "object", "description": "Zürich"}
RESPONSE_FORMAT = {"type": "json_schema", "json_schema": {"name": "city", "schema": SCHEMA}}
every_history = pytest.mark.parametrize("history", HISTORIES.values(), ids=HISTORIES)
with_tools_or_none = pytest.mark.parametrize("tools", [TOOLS, None], ids=["tools", "no tools"])


def by_recipe(version, messages, tools=None, effort="none", **fields):
    name, encoding = ENCODINGS[version]
    body = {"model": name, "messages": messages, "reasoning_effort": effort} | ({"tools": tools} if tools else {})
    request = recipe.ChatCompletionRequest(body | fields).convert(recipe.ConversionOptions())
    return encoding.render_conversation(request.conversation).prompt


def opening(version, **request):
    """What stands between the first markers and the question."""
    text = by_recipe(version, [QUESTION], **request)
    return text.removeprefix(BOS).removeprefix("<｜System｜>").partition("<｜User｜>")[0]


def encoder_from_recipe(version):
    """The package has no encoder's file, so its prose is cut out of prompts for one question."""
    tools = opening(version, tools=TOOLS[:1]).lstrip().replace(json.dumps(TOOLS[0]["function"]), "{tool_schemas}")
    efforts = {effort: opening(version, effort=effort) for effort in ("low", "high", "max")}
    rule = (
        opening(version, response_format=RESPONSE_FORMAT)
        .lstrip()
        .replace(json.dumps(SCHEMA, ensure_ascii=False), "{schema}")
    )
    prose = {"TOOLS_TEMPLATE": tools, "response_format_template": rule}
    if version == "deepseek_v4":
        return with_constants(**prose, REASONING_EFFORT_PROMPTS=efforts, DEFAULT_REASONING_EFFORT="low")
    return with_constants(
        **prose,
        REASONING_EFFORT_TEMPLATE=re.sub(r"\d+", "{budget}", efforts["low"], count=1),
        REASONING_EFFORT_MAPPINGS={effort: int(re.search(r"\d+", text)[0]) for effort, text in efforts.items()},
        DEFAULT_REASONING_EFFORT="high",
        SYSTEM_SP_TOKEN="<｜System｜>",
        tool_calls_block_name=" calls",
        tool_call_tag_name=" invoke",
        tool_parameter_tag_name=" parameter",
    )


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folders = {name: encoder_folder(tmp_path_factory.mktemp(name), encoder_from_recipe(name)) for name in ENCODINGS}
    return {name: Model.load(folder) for name, folder in folders.items()}


@pytest.mark.parametrize("version", ENCODINGS)
def test_the_format_is_proved_by_the_encoders_own_calls(models, version):
    detection = models[version].detection
    assert (detection.format.name, detection.losses, detection.rivals) == (version, [], ())


@every_history
@with_tools_or_none
@pytest.mark.parametrize("version", ENCODINGS)
def test_a_prompt_is_the_vendors_at_every_effort(models, version, history, tools):
    for effort in "none", "minimal", "low", "medium", "high", "xhigh", "max":
        prompt = prompt_of(models[version], history, tools, effort=effort)
        assert (prompt.text, prompt.notes) == (by_recipe(version, history, tools, effort), [])


@pytest.mark.parametrize(
    "history",
    [
        [says("system", "Be brief.")],
        [says("system", "Be brief."), says("system", "Be kind."), QUESTION],
        [says("system", "Go on."), calls(call("1", "search", query="x")), result("1", "Found.")],
        [says("system", "Be brief."), says("latest_reminder", "It is Monday."), QUESTION],
        [says("user", [{"type": "text", "text": "One"}, {"type": "text", "text": "Two"}])],
        [
            QUESTION,
            calls({"id": "1", "type": "function", "function": {"name": "search", "arguments": "{oops"}}),
            result("1", "?"),
        ],
    ],
    ids=["a system prompt alone", "two system prompts", "no question", "a reminder", "parts", "broken arguments"],
)
@pytest.mark.parametrize("version", ENCODINGS)
def test_an_unusual_history_is_the_vendors_too(models, version, history):
    assert prompt_of(models[version], history, TOOLS, effort="low").text == by_recipe(version, history, TOOLS, "low")


def test_a_late_system_message_keeps_its_place(models):
    history = [QUESTION, says("assistant", "Hello"), says("developer", "Be brief.")]
    as_system, as_user = ([*history[:2], says(role, "Be brief.")] for role in ("system", "user"))
    assert models["deepseek_v41"].render(history, thinking=False) == by_recipe("deepseek_v41", as_system)
    assert models["deepseek_v4"].render(history, thinking=False) == by_recipe("deepseek_v4", as_user)


@pytest.fixture(scope="module", params=["deepseek_v4", "deepseek_v41", "V4.1's template"])
def served(request, tmp_path_factory):
    """A version, and a gateway for it."""
    version = request.param if request.param in ENCODINGS else "deepseek_v41"
    folder = encoder_folder(tmp_path_factory.mktemp("served"), encoder_from_recipe(version))
    if request.param not in ENCODINGS:
        (folder / "chat_template.jinja").write_bytes(trl_template("deepseekv4_1_flash").read_bytes())
    with gateway_for(folder) as gateway:
        gateway.upstream.say("{}")
        yield version, gateway


@pytest.mark.parametrize("api", REQUESTS_IN_PARTS)
def test_through_the_gateway_parts_are_joined_as_the_vendor_does(served, api):
    version, gateway = served
    gateway.post(api, REQUESTS_IN_PARTS[api] | {"chat_template_kwargs": {"enable_thinking": False}})
    assert gateway.sent["prompt"] == by_recipe(version, IN_PARTS)


@with_tools_or_none
@pytest.mark.parametrize("opening", [[], [says("system", "Be brief.")]], ids=["no system prompt", "a system prompt"])
def test_through_the_gateway_a_response_format_is_in_the_vendors_words(served, opening, tools):
    version, gateway = served
    messages = [*opening, QUESTION]
    fields = {"response_format": RESPONSE_FORMAT, "thinking": {"type": "disabled"}}
    gateway.post("chat", {"messages": messages, "tools": tools, **fields})
    assert gateway.sent["prompt"] == by_recipe(version, messages, tools, **fields)


@pytest.fixture(scope="module")
def v32(tmp_path_factory):
    """The model, and the function that the same file has for a prompt."""
    pytest.importorskip("mlx_lm")
    path = packaged("mlx-lm", "mlx_lm/chat_templates/deepseek_v32.py")
    model = Model.load(encoder_folder(tmp_path_factory.mktemp("v32"), path.read_bytes()))
    return model, runpy.run_path(str(path))["encode_messages"]


@every_history
@with_tools_or_none
@pytest.mark.parametrize("mode", ["thinking", "chat"])
def test_a_prompt_for_v32_is_its_encoders(v32, history, tools, mode):
    model, encode_messages = v32
    messages = copy.deepcopy(history)
    if tools:
        messages = messages if messages[0]["role"] == "system" else [says("system", ""), *messages]
        messages[0]["tools"] = tools
    assert model.format.name == "deepseek_v32"
    assert model.render(history, tools, thinking=mode == "thinking") == encode_messages(messages, mode)
