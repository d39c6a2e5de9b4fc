"""Images, through the gateway, through the engine's own decoding and expansion of them. No model looks at them."""

import pytest
from tokenizers import Tokenizer

from tests.support.gateway import APIS, CITY, call
from tests.support.images import BLUE, conversation, damaged_png, png
from tests.support.sdks import Said
from tests.support.servers.folders import CONTEXT, GEMMA3, IMAGE_TOKENS
from tests.support.servers.gateways import gateways_before
from tests.support.servers.mailbox import Script
from tests.support.servers.server import ENGINE, serve


@pytest.fixture(scope="module")
def server():
    with serve(GEMMA3, *(["--enable-scale-out"] if ENGINE == "vllm" else ["--enable-multimodal"])) as server:
        yield server


@pytest.fixture(scope="module")
def gemma(server):
    with gateways_before(server) as gateway:
        yield gateway()


def image_tokens(server, generation):
    """SGLang replaces them with ids beyond the vocabulary, which it makes from the image's hash."""
    vocabulary = Tokenizer.from_file(str(server.model / "tokenizer.json")).get_vocab()
    for_text = set(vocabulary.values()) - {vocabulary["<image_soft_token>"]}
    return sum(id not in for_text for id in generation.prompt_ids)


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
def test_a_users_image_and_a_tools_are_expanded_by_the_engine_and_counted(server, gemma, api, stream):
    server.say("It is 釜山. 😀\n" + call("weather", city="Oslo"))
    said = gemma.ask(api, stream=stream, **conversation(api, [png(), "Is <start_of_image> here?"], [png(BLUE)]))
    assert said == Said("", "It is 釜山. 😀", [("weather", {"city": "Oslo"})])
    generation = server.generation()
    assert image_tokens(server, generation) == 2 * IMAGE_TOKENS, generation.prompt[-900:] + server.log()[-2000:]
    assert (said.prompt_tokens, said.completion_tokens) == (len(generation.prompt_ids), len(generation.ids))


def test_a_grammar_holds_beside_an_image(server, gemma):
    server.say('Sure:{"city": "Oslo"}')
    assert gemma.ask("chat", schema=CITY, **conversation("chat", [png(), "Where?"])).content == '{"city": "Oslo"}'
    assert server.generation().refused == "Sure:"


def test_a_limit_above_the_context_is_no_error_and_a_lower_one_holds(server, gemma):
    asked = conversation("messages", [png(), "What is it?"])
    server.say("A square.", Script("word " * 100))
    assert gemma.ask("messages", limit=2 * CONTEXT, **asked) == Said(content="A square.")
    cut = gemma.ask("messages", limit=5, **asked)
    assert (cut.cut, cut.completion_tokens) == (True, 5)


def test_images_that_overflow_the_context_are_reported_as_such(gemma):
    with pytest.raises(Exception, match="prompt is too long"):
        gemma.ask("chat", **conversation("chat", [png()] * (CONTEXT // IMAGE_TOKENS)))


def test_an_image_that_the_engine_cannot_decode_does_not_end_the_conversation(server, gemma):
    server.say("I see nothing.")
    assert (
        gemma.ask("chat", stream=True, **conversation("chat", ["Look."], [damaged_png()])).content == "I see nothing."
    )
    assert "[image omitted" in server.generation().prompt
