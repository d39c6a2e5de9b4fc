import pytest
import torch

from toolwire.engines.embedded.sampler import Sampler


def draws(times=200, prompt=(), **parameters):
    sampler = Sampler({"seed": 0, **parameters}, list(prompt), 4)
    return [sampler.choose(torch.tensor([0.5, 0.3, 0.15, 0.05]).log()) for _ in range(times)]


@pytest.mark.parametrize(
    ("parameters", "tokens"),
    [
        ({}, {0, 1, 2, 3}),
        ({"top_k": -1}, {0, 1, 2, 3}),
        ({"top_k": 3}, {0, 1, 2}),
        ({"top_p": 0.7}, {0, 1}),
        ({"top_p": 0}, {0}),
        ({"min_p": 0.2}, {0, 1, 2}),
        ({"logit_bias": {"3": 100}}, {3}),
    ],
)
def test_sampling_draws_from_the_tokens_that_it_allows(parameters, tokens):
    assert set(draws(**parameters)) == tokens


def test_penalties_count_as_openai_and_transformers_define_them():
    assert draws(4, temperature=0, presence_penalty=1) == [0, 1, 0, 0]
    assert draws(4, temperature=0, frequency_penalty=1) == [0, 1, 0, 2]
    assert draws(1, prompt=[0], temperature=0, repetition_penalty=2) == [1]
