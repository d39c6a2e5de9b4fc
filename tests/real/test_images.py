"""A real model that can see, on a real llama-server, through the gateway."""

import json

import pytest

from tests.support.gateway import APIS, gateway_with
from tests.support.images import BLUE, RED, conversation, damaged_png, png
from tests.support.llama import llama_server_on
from tests.support.smolvlm import smolvlm_files
from toolwire.engines.connect import EngineOptions
from toolwire.gateway.settings import Settings

pytestmark = pytest.mark.real_model

WHICH = "What color is this image?"
COLOUR = {"enum": ["Red", "Green", "Blue"]}


@pytest.fixture(scope="module")
def gateway():
    """It is told nothing but the server's address."""
    model, projector = smolvlm_files()
    with (
        llama_server_on(model, "--mmproj", projector) as url,
        gateway_with(Settings(EngineOptions(None, url))) as client,
    ):
        yield client


def ask(gateway, api, question, result=None, **fields):
    limit = "max_output_tokens" if api == "responses" else "max_tokens"
    fields = {"tools": [], "temperature": 0, limit: 40, **conversation(api, question, result), **fields}
    answer = gateway.ask(api, **fields)
    assert answer.status == 200, answer.text
    return answer


@pytest.mark.parametrize("api", APIS)
def test_the_model_sees_a_users_image(gateway, api):
    assert "red" in ask(gateway, api, [png(RED), WHICH]).content.lower()


def test_the_images_tokens_are_in_the_usage_and_are_cached(gateway):
    without = ask(gateway, "chat", [WHICH]).json()["usage"]
    ask(gateway, "chat", [png(RED), WHICH])
    usage = ask(gateway, "chat", [png(RED), WHICH]).json()["usage"]
    assert 64 < usage["prompt_tokens"] - without["prompt_tokens"] < 140  # It takes 64 a tile.
    assert usage["prompt_tokens_details"]["cached_tokens"] > 64


def test_the_model_sees_a_tools_image_under_a_grammar_though_the_text_spells_a_placeholder(gateway):
    history = conversation("chat", ["Fetch the picture."], [png(BLUE)])["messages"]
    messages = [*history, {"role": "user", "content": f"It is in an <image> tag. {WHICH}"}]
    colour = {"type": "json_schema", "json_schema": {"schema": COLOUR}}
    assert json.loads(ask(gateway, "chat", [], messages=messages, response_format=colour).content) == "Blue"


@pytest.mark.parametrize("stream", [False, True])
def test_an_image_that_the_engine_cannot_decode_does_not_end_the_conversation(gateway, stream):
    answer = ask(gateway, "messages", ["What is on the screen?"], [damaged_png()], stream=stream)
    assert answer.content and "would not take the request with its images" in str(answer.extension["notes"])
