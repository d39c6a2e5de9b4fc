"""Masks beside TRL's marked templates and `renderers`. docs/training.md explains the differences."""

import re

import pytest
from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerFast
from transformers.utils.chat_template_utils import render_jinja_template

from tests.support.templates import TRL, shared_template, trl_template
from tests.support.training import TOOLS, agent_run, sampled_texts, tokenized_model, with_objects

pytestmark = pytest.mark.filterwarnings("ignore:This (model|chat template)")

# These drop the calls, or content that is not in parts, so their marks hold too little to compare.
DROPPING = (
    "deepseek_r1_distill",
    "deepseekv3_v3",
    "idefics",
    "lfm2_t",
    "lfm2_v3",
    "llava",
    "olmo3_think",
    "phi4_mini",
    "smolvlm_t",
)
MARKED = [path for path in sorted(TRL.glob("*_training.jinja")) if not path.stem.startswith(DROPPING)]
_THINKING_MARKERS = re.compile(r"\A\s*(<think>)?\s*(</think>)?\s*")


def essence(text):
    """Without the markers of an empty or opened reasoning."""
    return _THINKING_MARKERS.sub("", text)


@pytest.mark.parametrize("path", MARKED, ids=lambda path: path.stem)
def test_a_templates_own_marks_hold_what_is_sampled_and_at_most_an_end_more(path):
    model = tokenized_model(path)
    run = with_objects(agent_run(reasons=False))[:5]
    run, tools = ([run[1], run[4]], None) if model.format_source == "taught" else (run, TOOLS)
    (text,), (spans,) = render_jinja_template(
        [run],
        tools,
        chat_template=path.read_text(),
        return_assistant_tokens_mask=True,
        bos_token="<s>",
        eos_token="</s>",
    )
    marked = "".join(text[start:end] for start, end in spans)
    for turn in map(essence, sampled_texts(model, model.samples(run, tools))):
        before, found, marked = marked.partition(turn)
        assert found, (turn, before)
        assert essence(before).strip() == ""
    assert marked.strip() in ("", "</s>", "<|END_OF_TURN_TOKEN|>")


FAMILIES = {
    "Qwen3": "qwen3",
    "Qwen35": "qwen3_5_think",
    "Qwen36": "qwen3_6",
    "Qwen38": "qwen3_8",
    "Qwen3VL": "qwen3_vl",
    "Gemma4": "gemma4",
    "GLM5": "glm5",
    "GLM51": "glm5_1",
    "GLM53": "glm5_3",
    "GLM45": "glm4moe",
    "Llama3": "llama3_2",
    "MiniMaxM2": "MiniMax-M2",
    "Nemotron3": "nemotron_3_nano",
    "Nemotron3Ultra": "nemotron_3_ultra",
    "Nemotron35": "nemotron_3_5_lightning",
    "DeepSeekV3": "deepseekv3",
    "KimiK2": "Kimi-K2-Instruct",
}


def renderer_for(family, model):
    """Its tokenizer is ours, with whatever further tokens the family insists on."""
    renderers = pytest.importorskip("renderers")
    backend = Tokenizer.from_str(model.tokenizer.to_json())
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend, bos_token="<s>", eos_token="</s>")
    while True:
        try:
            return renderers.create_renderer(
                tokenizer, getattr(renderers.configs, f"{family}RendererConfig")()
            ), tokenizer
        except AssertionError as missing:
            assert tokenizer.add_tokens([re.search("'(.+)'", str(missing))[1]])


@pytest.mark.parametrize("family", FAMILIES)
def test_renderers_marks_the_same_and_goes_on_alike(family):
    path = trl_template(FAMILIES[family])
    model = tokenized_model(path if path.exists() else shared_template(FAMILIES[family]))
    theirs, tokenizer = renderer_for(family, model)
    run = with_objects(agent_run(reasons=model.capabilities(with_tools=True).reasoning))[:5]
    run[2]["tool_calls"][0]["id"] = run[3]["tool_call_id"] = "functions.get_weather:0"

    rendered = theirs.render(run, tools=TOOLS)
    marks = "".join("1" if mark else "0" for mark in rendered.sampled_mask)
    texts = [tokenizer.decode(rendered.token_ids[slice(*span.span())]) for span in re.finditer("1+", marks)]
    ours = sampled_texts(model, model.samples(run, TOOLS))
    if family.startswith("GLM"):  # It cannot know which opener would follow the last turn.
        ours[-1] = ours[-1].removesuffix("<|user|>")
    assert list(map(essence, texts)) == list(map(essence, ours))

    (sample,) = model.samples(run[:4], TOOLS)
    start = sample.sampled.index(True)
    prompt, sampled = (
        tokenizer.encode(model.tokenizer.decode(ids)) for ids in (sample.ids[:start], sample.ids[start:])
    )
    bridged = theirs.bridge_to_next_turn(prompt, sampled, run[3:4], tools=TOOLS).token_ids
    extended = model.extend(sample.ids, run[:3], run[3:4], TOOLS, thinking="reasoning_content" in run[2] or None)
    assert tokenizer.decode(bridged[len(prompt + sampled) :]) == model.tokenizer.decode(extended[len(sample.ids) :])
