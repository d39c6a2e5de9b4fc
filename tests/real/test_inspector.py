"""What the inspector says that a prompt cost the cache, beside what a real llama-server says."""

import pytest

from tests.support.gateway import Client
from tests.support.inspector import view
from tests.support.llama import llama_server, smollm2
from tests.support.models import says
from tests.support.processes import toolwire_serve

pytestmark = pytest.mark.real_model


def test_the_tokens_that_two_prompts_share_are_those_that_the_engine_had_cached():
    with llama_server("135M") as llama, toolwire_serve(smollm2("135M"), "--upstream", llama, "--inspect") as url:
        gateway = Client(int(url.rpartition(":")[2]), upstream=None)
        for minute in (15, 16):
            instructions = says("system", f"{'Answer in few words. ' * 40}It is 10:{minute}. {'Be kind. ' * 20}")
            answer = gateway.post("chat", {"messages": [instructions, says("user", "Hello")], "max_tokens": 4})
        parting = view(gateway, answer.id, "prompt").json()["divergence"]
    usage = answer.json()["usage"]
    assert 200 < parting["shared_tokens"] == usage["prompt_tokens_details"]["cached_tokens"]
    assert parting["previous_tokens"] == usage["prompt_tokens"] and not parting["is_estimate"]
