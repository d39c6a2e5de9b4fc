"""On a small Llama with random weights. tests/real runs a trained one."""

import asyncio

import pytest
import torch
from transformers import LlamaConfig, LlamaForCausalLM

from tests.support.engines import Opened, byte_model
from toolwire.engines.base import Generation, Outcome
from toolwire.engines.errors import ContextOverflow, EngineRefusal
from toolwire.errors import ModelError

END = 258
PROMPT = [256, 40, 41]
NO_END = {"logit_bias": {str(END): -100}}


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = LlamaConfig(vocab_size=320, max_position_embeddings=64, eos_token_id=END, initializer_range=1.0, **sizes)
    network = LlamaForCausalLM(config).eval()
    network.lm_head.weight.data[259:] = 0  # Padding beyond the vocabulary, as real models have.
    return network


@pytest.fixture(scope="module")
def opened(network, tmp_path_factory):
    folder = byte_model(tmp_path_factory.mktemp("model"))
    network.save_pretrained(folder)
    with Opened(folder) as opened:
        yield opened


def test_greedy_text_is_what_transformers_generates(opened, network):
    expected = network.generate(torch.tensor([PROMPT]), do_sample=False, max_new_tokens=30)[0, 3:].tolist()
    text, outcome = opened.generate(Generation("", PROMPT, 30, {"temperature": 0}))
    assert text == opened.model.tokenizer.decode(expected).rstrip("\ufffd")
    assert outcome == Outcome("length", 3, 0, 30)


def test_a_grammar_is_followed_to_the_end_of_the_turn_with_special_tokens_kept(opened):
    text, outcome = opened.generate(Generation("", PROMPT, grammar='start: "é😀" <|im_start|> "!"'))
    assert (text, outcome.finish, outcome.completion_tokens) == ("é😀<|im_start|>!", "stop", 9)


def test_the_model_runs_no_further_than_it_is_read(opened):
    _, outcome = opened.generate(Generation("", PROMPT, grammar='start: "abcdefgh"'), pieces=3)
    assert (outcome.finish, outcome.completion_tokens) == (None, 3)


def test_a_seed_gives_the_same_text_whatever_runs_beside_it(opened):
    generations = [Generation("", PROMPT, 20, {"seed": seed % 3, "temperature": 5, **NO_END}) for seed in range(6)]

    async def together():
        return [text for text, _ in await asyncio.gather(*map(opened.collect, generations))]

    texts = opened.run(together())
    assert texts[:3] == texts[3:] and len(set(texts)) == 3


def test_the_context_bounds_the_prompt_and_the_answer(opened):
    assert opened.generate(Generation("", [40] * 60, 1000, NO_END))[1] == Outcome("length", 60, 0, 4)
    with pytest.raises(ContextOverflow, match="70 tokens > 64"):
        opened.generate(Generation("", [40] * 70))


@pytest.mark.parametrize(
    ("generation", "message"),
    [
        (Generation("Hi", sampling={"top_p": 2}), "top_p"),
        (Generation("Hi", sampling={"logit_bias": {"999": 1}}), "logit_bias"),
        (Generation("Hi", grammar="start: nothing"), "cannot follow this grammar"),
    ],
)
def test_a_bad_request_is_refused(opened, generation, message):
    with pytest.raises(EngineRefusal, match=message):
        opened.generate(generation)


def test_parameters_of_other_engines_are_reported(opened):
    assert opened.engine.unsupported(Generation("Hi", sampling={"top_k": 1}, extra={"mirostat": 2})) == ["mirostat"]


def test_a_folder_without_weights_is_a_clear_error(tmp_path):
    with pytest.raises(ModelError, match="cannot load the weights"):
        Opened(byte_model(tmp_path))
