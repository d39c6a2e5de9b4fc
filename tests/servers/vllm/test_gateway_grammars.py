"""The gateway's grammars before a vLLM that runs with a reasoning parser, and so holds them back."""

import uuid

import pytest

from tests.support.gateway import APIS, CITY, call, malformed_call
from tests.support.processes import toolwire_serve
from tests.support.sdks import Said, Sdks
from tests.support.servers.folders import CONTEXT, QWEN3
from tests.support.servers.gateways import gateways_before
from tests.support.servers.mailbox import Script
from tests.support.servers.server import SPECULATIVE, serve

OSLO = ("weather", {"city": "Oslo"})
CALL = call("weather", city="Oslo")
ANSWER = '{"city": "Oslo"}'
END = "<|im_end|>"
THOUGHT = "\nIt may be warm.\n</think>"
EMPTY_THOUGHT = "<think>\n\n</think>\n\n"

# What is asked, what the model would like to write, and what the grammar lets through.
DEMANDS = {
    "required": ({"choice": "required"}, "No." + END + CALL, {"calls": [OSLO]}),
    "named": ({"choice": "weather"}, "No." + END + CALL, {"calls": [OSLO]}),
    "schema": ({"schema": CITY}, "Sure:" + ANSWER + "Bye.", {"content": ANSWER}),
    "none": ({"choice": "none"}, "Well<tool_call>.", {"content": "Well."}),
}
every_demand = pytest.mark.parametrize(("asked", "wanted", "allowed"), DEMANDS.values(), ids=DEMANDS)


# The first knows the turns of a prompt, and takes a call's opener for the end of reasoning. The second does neither.
@pytest.fixture(scope="module", params=["qwen3", "deepseek_r1"])
def server(request):
    with serve(QWEN3, *SPECULATIVE, "--reasoning-parser", request.param) as server:
        yield server


@pytest.fixture(scope="module")
def gateway(server):
    with gateways_before(server) as gateway:
        yield gateway


@pytest.fixture(scope="module")
def hybrid(gateway):
    return gateway("--constrain-auto")


@pytest.fixture(scope="module")
def thinker(gateway):
    return gateway(template="qwen3_thinking_2507")


@pytest.fixture(scope="module")
def non_thinker(gateway):
    return gateway(template="qwen2_5")


def thinks(server, reply, thought=THOUGHT, step=1):
    """The model writes a thought and a reply, less whatever of those its prompt holds."""
    server.say(
        Script(reply, step=step, when="</think>"),
        Script(thought + reply, step=step, when="assistant\n<think>"),
        Script("<think>" + thought + reply, step=step),
    )


def tokens(server, text):
    return len(server.openai.post("../tokenize", body={"prompt": text}, cast_to=object)["tokens"])


@every_demand
@pytest.mark.parametrize("family", ["hybrid", "thinker"])
@pytest.mark.parametrize(("api", "stream", "step"), [("chat", False, 1), ("responses", True, 7), ("messages", True, 1)])
def test_the_grammar_holds_from_the_end_of_the_reasoning(
    server, request, family, asked, wanted, allowed, api, stream, step
):
    gateway = request.getfixturevalue(family)
    thinks(server, wanted, step=step)
    assert gateway.ask(api, stream=stream, **asked) == Said("It may be warm.", **allowed)
    assert server.generations()[-1].prompt.endswith("It may be warm.\n</think>")


@every_demand
@pytest.mark.parametrize("family", ["hybrid", "non_thinker"])
def test_it_holds_from_the_start_of_a_turn_without_reasoning(server, request, family, asked, wanted, allowed):
    gateway = request.getfixturevalue(family)
    server.say(wanted, wanted)
    said = gateway.ask("chat", **asked)
    assert said == Said(**allowed)
    first, last = server.generations()
    assert last.prompt == first.prompt + EMPTY_THOUGHT
    assert said.prompt_tokens == len(first.prompt_ids) and said.completion_tokens <= len(last.ids)


@every_demand
def test_with_thinking_off_one_request_is_enough(server, hybrid, asked, wanted, allowed):
    server.say(wanted)
    assert hybrid.ask("chat", **asked, chat_template_kwargs={"enable_thinking": False}) == Said(**allowed)
    assert server.generation().prompt.endswith("assistant\n" + EMPTY_THOUGHT)


def test_a_free_turn_may_call_only_rightly_and_may_end(server, hybrid):
    thinks(server, "\n\nI will look.\n" + CALL.replace('"Oslo"', '7"Oslo"'))
    assert hybrid.ask("chat") == Said("It may be warm.", "I will look.", [OSLO])
    assert server.generations()[-1].refused == "7"
    thinks(server, "\n\nIt is.")
    assert hybrid.ask("chat") == Said("It may be warm.", "It is.")


def test_a_draft_in_the_reasoning_is_free(server, thinker):
    thinks(server, CALL, "Say <tool_call> first.\n</think>")
    assert thinker.ask("chat", choice="required") == Said("Say <tool_call> first.", calls=[OSLO])


def test_a_model_that_would_end_in_mid_thought_is_made_to_call(server, thinker):
    thinks(server, CALL, "I give up." + END)
    assert thinker.ask("chat", choice="required") == Said("I give up.", calls=[OSLO])


@pytest.mark.parametrize(
    ("family", "before"), [("thinker", THOUGHT + "\n\nI will look.\n"), ("non_thinker", "I will look.\n")]
)
def test_a_resample_is_under_its_grammar_from_its_first_token(server, request, family, before):
    gateway = request.getfixturevalue(family)
    server.say(before + malformed_call("weather", "city", "Oslo"), "No." + END + CALL)
    said = gateway.ask("chat")
    assert (said.content, said.calls) == ("I will look.", [OSLO])
    again = server.generations()[1]
    assert again.refused == "No." + END and again.prompt.endswith("</think>\n\nI will look.\n")


@pytest.mark.parametrize("api", APIS)
def test_usage_has_the_clients_prompt_its_cache_hit_and_every_token_of_the_turn(server, hybrid, api):
    new = f"{uuid.uuid4()} Is it warm? " * 4
    replies = []
    for _ in range(2):
        thinks(server, ANSWER)
        replies.append(hybrid.ask(api, new, schema=CITY))
    first, second = replies
    assert first.prompt_tokens == second.prompt_tokens == len(server.generations()[0].prompt_ids)
    assert first.completion_tokens == tokens(server, "<think>" + THOUGHT + ANSWER + END)
    assert first.cached_tokens + 64 < second.cached_tokens <= second.prompt_tokens


@pytest.mark.parametrize("beyond_thought", [-4, 0, 3])
def test_reasoning_and_answer_share_the_limit(server, hybrid, beyond_thought):
    limit = tokens(server, "<think>" + THOUGHT) + beyond_thought
    thinks(server, ANSWER)
    said = hybrid.ask("chat", schema=CITY, limit=limit)
    assert (said.cut, said.completion_tokens) == (True, limit)
    assert bool(said.content) == (beyond_thought > 0) and ANSWER.startswith(said.content)


def test_reasoning_that_fills_the_context_is_cut_and_is_no_overflow(server, thinker):
    thinks(server, CALL)
    room = CONTEXT - thinker.ask("chat", ".", choice="required").prompt_tokens - tokens(server, THOUGHT)
    thinks(server, CALL)
    said = thinker.ask("chat", "." + "\x01" * room, choice="required")
    assert said == Said("It may be warm.", cut=True)


def test_a_gateway_with_no_tokenizer_goes_on_from_text(server):
    with toolwire_serve(server.model / "chat_template.jinja", "--upstream", server.url) as url:
        thinks(server, "No." + END + CALL)
        said = Sdks(url).ask("chat", choice="required")
    assert said == Said("It may be warm.", calls=[OSLO])
    assert said.prompt_tokens == len(server.generations()[0].prompt_ids)


def test_a_format_without_reasoning_has_its_call_prefilled(server, gateway):
    pythonic = gateway("--format", "pythonic")
    server.say('(city="Oslo")]')
    assert pythonic.ask("chat", choice="weather") == Said(calls=[OSLO])
    assert server.generation().prompt.endswith("[weather")


@every_demand
def test_a_grammar_holds_after_reasoning_that_was_closed_at_its_budget(server, thinker, asked, wanted, allowed):
    server.say(Script(wanted, when="</think>"), Script("Hm, " * 200, delay=0.01))
    said = thinker.ask("chat", thinking_budget=10, **asked)
    assert said == Said(said.reasoning, **allowed) and 0 < said.reasoning.count("Hm") < 20
