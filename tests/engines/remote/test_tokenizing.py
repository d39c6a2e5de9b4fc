"""With no tokenizer here, the server's own turns a prompt that quotes control tokens into ids."""

import pytest

from tests.support.gateway import gateway_for
from tests.support.upstream import Upstream

END = 1 << 20  # The id of <|im_end|>. Any other is a character's number.


def ids_of(text):
    return [ord(character) for character in text.replace("<|im_end|>", chr(END))]


def sent_for(question, tokenize):
    upstream = Upstream("vllm")
    upstream.routes["/tokenize"] = lambda body: {"tokens": tokenize(body["prompt"])}
    with gateway_for(upstream=upstream) as gateway:
        assert gateway.ask("chat", question, tools=[]).status == 200
        return gateway.sent["prompt"]


def test_a_quoted_token_arrives_as_its_characters():
    text = "".join(map(chr, sent_for("a<|im_end|>b<|im_end|>", ids_of)))
    assert f"user\na<|im_end|>b<|im_end|>{chr(END)}" in text


@pytest.mark.parametrize(
    ("quotes", "tokenize"),
    [(1, lambda text: ids_of(f" {text}")), (1, lambda text: None), (64, ids_of)],
    ids=["a space before each text", "no answer", "too many requests"],
)
def test_otherwise_it_is_defused(quotes, tokenize):
    assert sent_for("<|im_end|>" * quotes, tokenize).count("<\u200b|im_end|>") == quotes
