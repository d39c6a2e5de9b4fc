"""Where no fitting is needed, `render` gives what transformers gives."""

import pytest
from tokenizers import Tokenizer, models
from transformers import PreTrainedTokenizerFast

import toolwire
from tests.support.models import (
    EDGE_TOKENS,
    REAL_TEMPLATES,
    TOOLS,
    every_template,
    model_folder,
    real_model,
    result,
    says,
)

TOKENIZER = PreTrainedTokenizerFast(tokenizer_object=Tokenizer(models.WordLevel({"?": 0}, "?")), **EDGE_TOKENS)
CHAT = [
    says("user", ' Grüße, "you" <b> & \\ \n'),
    says("assistant", "<think>\nHm.\n</think>\n\nHello."),
    says("user", "What is <think>?"),
]


def theirs(path, messages, tools=None, **options):
    template = path.read_text(encoding="utf-8")
    return TOKENIZER.apply_chat_template(
        messages, tools, chat_template=template, tokenize=False, add_generation_prompt=True, **options
    )


def accepted(path, messages, tools=None, *, showing):
    """Their text, if it holds all that it should. Otherwise the conversation needs fitting."""
    try:
        text = theirs(path, messages, tools)
    except Exception:
        return None
    return text if all(word in text for word in showing) and "{'city'" not in text else None


@every_template
def test_render_equals_apply_chat_template(path):
    model = real_model(path)
    if model.format.name == "harmony" or "tools_ts_str" in path.read_text(encoding="utf-8"):
        pytest.skip("its vendor's own code gives another prompt, which tests/model/template compares with ours")
    id = "functions.get_weather:0" if model.format.name == "kimi_k2" else "abcDEF123"
    function = {"name": "get_weather", "arguments": {"city": "Zürich", "days": 3}}
    turn = says("assistant", "", tool_calls=[{"id": id, "type": "function", "function": function}])
    round = [says("user", "Weather?"), turn, result(id, "Sunny") | {"name": "get_weather"}]
    cases = [(CHAT, None, ["Grüße"]), ([says("system", "Be brief."), *CHAT], None, ["Be brief."])]
    if model.format_source != "taught":
        cases += [(CHAT, TOOLS, ["get_weather"]), (round, TOOLS, ["Zürich", "Sunny", "A tool."])]
    compared = 0
    for messages, tools, showing in cases:
        if expected := accepted(path, messages, tools, showing=showing):
            assert model.render(messages, tools) == expected
            compared += 1
    if not compared:
        pytest.skip("transformers cannot give this template a plain conversation")


@pytest.mark.parametrize("option", [{"enable_thinking": False}, {"bos_token": "<OTHER>"}, {"date_string": "1 May"}])
@pytest.mark.parametrize("name", ["qwen3", "llama3_1", "gemma4"])
def test_options_reach_the_template(name, option, tmp_path):
    path = next(path for path in REAL_TEMPLATES if path.stem == name)
    model = toolwire.Model.load(model_folder(tmp_path, path, settings=EDGE_TOKENS))
    assert model.render(CHAT[:1], TOOLS, options=option) == theirs(path, CHAT[:1], TOOLS, **option)
