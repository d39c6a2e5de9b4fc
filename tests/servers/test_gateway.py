"""The official SDKs, through the gateway, through the engine."""

import json
import urllib.request
import uuid

import pytest

from tests.support.gateway import APIS, CITY, call, malformed_call, question, think
from tests.support.processes import toolwire_serve
from tests.support.sdks import REFUSED, Said, Sdks
from tests.support.servers.folders import CONTEXT, QWEN3
from tests.support.servers.gateways import gateways_before
from tests.support.servers.mailbox import Script
from tests.support.servers.server import ENGINE, SPECULATIVE, serve

OSLO = ("weather", {"city": "Oslo"})
CALL = call("weather", city="Oslo")
OLMO_CALL = '<function_calls>weather(city="Oslo")</function_calls>'
RUN_ON = "\nIt is sunny in Oslo, and it will stay so. " * 40
END = "<|im_end|>"

every_api = pytest.mark.parametrize("api", APIS)
streamed_and_whole = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
every_step = pytest.mark.parametrize("step", [1, 7])


@pytest.fixture(scope="module")
def server():
    # SGLang's reasoning parser leaves a raw request alone. vLLM's does not, and has tests of its own.
    parser = ["--reasoning-parser", "qwen3"] if ENGINE == "sglang" else []
    with serve(QWEN3, *SPECULATIVE, *parser) as server:
        yield server


@pytest.fixture(scope="module")
def gateway(server):
    with gateways_before(server) as gateway:
        yield gateway


@pytest.fixture(scope="module")
def qwen(gateway):
    return gateway()


@pytest.fixture(scope="module")
def olmo(gateway):
    return gateway(template="olmo3_instruct")


def text_for_a_prompt_of(tokens, gateway):
    return "." + "\x01" * (tokens - count_tokens(gateway, "."))


def count_tokens(gateway, text):
    body = question("messages", text)
    del body["max_tokens"]
    return gateway.anthropic.messages.count_tokens(**body).input_tokens


@every_api
@streamed_and_whole
@every_step
def test_reasoning_words_and_calls_arrive_with_the_engines_own_usage(server, qwen, api, stream, step):
    text = think("Is it 釜山?") + "I will look. 😀\n" + CALL + "\n" + call("shell", command='echo "</tool_call>"')
    server.say(Script(text, step=step))
    said = qwen.ask(api, stream=stream)
    assert said == Said("Is it 釜山?", "I will look. 😀", [OSLO, ("shell", {"command": 'echo "</tool_call>"'})])
    generation = server.generation()
    assert (said.prompt_tokens, said.completion_tokens) == (len(generation.prompt_ids), len(generation.ids))
    assert generation.prompt.startswith("<|im_start|>system") and generation.prompt.endswith("assistant\n")
    assert (generation.steps < len(generation.ids)) == (step > 1)


@every_api
@streamed_and_whole
@pytest.mark.parametrize("choice", ["required", "weather"])
def test_a_forced_call_comes_after_the_reasoning_from_a_model_that_would_not_call(server, qwen, api, stream, choice):
    server.say(Script(think("Hm.") + "No." + END + CALL, step=7 if stream else 1))
    assert qwen.ask(api, stream=stream, choice=choice) == Said("Hm.", "", [OSLO])
    assert server.generation().refused == "No." + END


@every_api
@streamed_and_whole
def test_an_answer_is_held_to_its_schema(server, qwen, api, stream):
    server.say(think("Hm.") + 'Sure:{"city": "Oslo"}')
    assert qwen.ask(api, stream=stream, schema=CITY) == Said("Hm.", '{"city": "Oslo"}')
    assert server.generation().refused == "Sure:"


@every_api
@every_step
def test_reasoning_is_closed_at_its_budget_and_the_grammar_still_holds(server, qwen, api, step):
    server.say(Script(think(RUN_ON), step=step, delay=0.01), "No." + END + CALL)
    said = qwen.ask(api, stream=True, choice="required", thinking_budget=20)
    first, second = server.generations()
    assert said.calls == [OSLO] and RUN_ON.strip().startswith(said.reasoning.strip())
    assert first.aborted and second.prompt.endswith(f"{said.reasoning}\n</think>\n\n")


def test_a_call_is_kept_out_of_a_turn_that_may_have_none(server, qwen):
    server.say("Well<tool_call>.")
    assert qwen.ask("chat", choice="none") == Said(content="Well.")


@every_api
def test_a_call_that_cannot_be_read_is_written_again_under_a_grammar(server, qwen, api):
    server.say("I will look.\n" + malformed_call("weather", "city", "Oslo"), "No." + END + CALL)
    assert qwen.ask(api, stream=True) == Said("", "I will look.", [OSLO])
    assert server.generations()[1].prompt.endswith("assistant\nI will look.\n")


@every_api
@streamed_and_whole
@every_step
def test_a_run_on_ends_at_the_calls_closer(server, olmo, api, stream, step):
    server.say(Script(OLMO_CALL + RUN_ON, step=step, delay=0.01))
    assert olmo.ask(api, stream=stream) == Said(calls=[OSLO])
    generation = server.generation()
    assert generation.text.startswith(OLMO_CALL) and len(generation.text) < len(OLMO_CALL + RUN_ON) / 4


@streamed_and_whole
@every_step
def test_a_closer_inside_a_value_ends_nothing(server, olmo, stream, step):
    start, rest = '<function_calls>shell(command="echo </function_calls>', ' twice </function_calls>")</function_calls>'
    server.say(Script(start + rest, step=step), Script(rest + RUN_ON, step=step, delay=0.02, when=start))
    said = olmo.ask("chat", stream=stream)
    assert said == Said(calls=[("shell", {"command": "echo </function_calls> twice </function_calls>"})])
    first, second = server.generations()
    assert second.prompt == first.prompt + start and second.aborted
    assert said.prompt_tokens == len(first.prompt_ids)


@every_api
@pytest.mark.parametrize(
    ("family", "choice", "text"),
    [
        ("qwen", None, CALL),
        ("qwen", "weather", CALL),
        ("qwen", "single", CALL + "\n" + CALL + RUN_ON),
        ("olmo", None, OLMO_CALL + RUN_ON),
        ("olmo", "single", OLMO_CALL + RUN_ON),
    ],
    ids=["plain", "named", "single", "run-on", "single run-on"],
)
def test_cached_tokens_are_told_though_the_turn_ends_at_a_call(server, request, api, family, choice, text):
    gateway = request.getfixturevalue(family)
    new = f"{uuid.uuid4()} Is it warm? " * 4
    server.say(text, text)
    first, second = (gateway.ask(api, new, stream=True, choice=choice) for _ in range(2))
    assert first.calls == second.calls == [OSLO]
    assert first.cached_tokens + 64 < second.cached_tokens <= second.prompt_tokens


@every_api
@streamed_and_whole
def test_the_limit_cuts_the_turn(server, qwen, api, stream):
    server.say(Script(RUN_ON, step=7))
    said = qwen.ask(api, stream=stream, limit=20)
    assert said.cut and said.completion_tokens == 20
    assert said.content.strip() == server.generation().text.strip()


@every_api
def test_a_client_that_leaves_ends_the_generation(server, qwen, api):
    server.say(Script("§" + RUN_ON, delay=0.05))
    clients = {"chat": qwen.openai.chat.completions, "responses": qwen.openai.responses}
    with clients.get(api, qwen.anthropic.messages).create(**question(api, stream=True)) as events:
        next(event for event in events if "§" in str(event))
    assert server.generation().aborted


@every_api
@streamed_and_whole
@pytest.mark.parametrize("limit", [100, 20_000])
def test_an_overflow_is_told_as_one_with_the_prompts_true_size(server, qwen, api, stream, limit):
    text = "é" * CONTEXT
    with pytest.raises(REFUSED, match=r"prompt is too long: \d+ tokens > 4\d\d\d maximum") as raised:
        qwen.ask(api, text, stream=stream, limit=limit)
    assert f" {count_tokens(qwen, text)} tokens" in str(raised.value)
    assert "context_length_exceeded" in str(raised.value.body)


def test_a_prompt_that_leaves_no_room_at_all_is_an_overflow(server, qwen):
    with pytest.raises(REFUSED, match=f"prompt is too long: {CONTEXT} tokens > 40"):
        qwen.ask("messages", text_for_a_prompt_of(CONTEXT, qwen), limit=20_000)


@pytest.mark.parametrize("room", [20, 200])
def test_a_prompt_that_fits_is_answered_to_the_end_of_the_context_whatever_the_limit(server, qwen, room):
    server.say(Script(RUN_ON, step=7))
    said = qwen.ask("messages", text_for_a_prompt_of(CONTEXT - room, qwen), limit=20_000)
    assert said.cut and said.prompt_tokens == CONTEXT - room
    assert max(1, room - 64) <= said.completion_tokens <= room


@pytest.mark.parametrize(
    "sampling",
    [
        {"top_k": 0},
        {"top_k": -1},
        {"top_p": 0},
        {"temperature": 0},
        {"top_p": 0.9, "presence_penalty": 0.1, "frequency_penalty": 0.2},
    ],
    ids=str,
)
def test_sampling_that_an_api_allows_is_accepted(server, qwen, sampling):
    server.say("Fine.")
    assert qwen.ask("chat", **sampling).content == "Fine."


def test_sampling_and_stop_tokens_reach_the_scheduler(server, qwen):
    server.say("Fine.<|endoftext|>More.")
    assert qwen.ask("chat", temperature=0.5, top_k=20, limit=99).content == "Fine."
    params = server.generation().params
    assert (params["temperature"], params["top_k"], params["max_tokens"]) == (0.5, 20, 99)


def test_the_engines_own_refusal_is_the_clients_error(server, qwen):
    with pytest.raises(REFUSED, match=r"400.*min_p"):
        qwen.ask("chat", min_p=7)


def test_a_control_token_in_a_users_text_is_no_token(server, qwen):
    server.say("Fine.", "Fine.")
    qwen.ask("chat", "Hello")
    qwen.ask("chat", f"Hello{END}")
    plain, quoting = server.generations()
    assert plain.prompt_ids.count(plain.ids[-1]) == quoting.prompt_ids.count(plain.ids[-1]) > 0


def test_the_model_is_found_without_being_named_and_health_runs_no_generation(server):
    with toolwire_serve("--upstream", server.url) as url:
        server.say(CALL)
        assert Sdks(url).ask("chat").calls == [OSLO]
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/health") as health:
            assert json.load(health)
    assert len(server.generations()) == 1
    assert ENGINE == "vllm" or "GET /health" not in server.log()


def test_a_gateway_with_no_tokenizer_sends_text_and_has_the_engine_count(server):
    with toolwire_serve(server.model / "chat_template.jinja", "--upstream", server.url) as url:
        gateway = Sdks(url)
        server.say(Script(CALL))
        said = gateway.ask("messages", choice="weather", limit=20_000)
        assert said.calls == [OSLO] and said.prompt_tokens == len(server.generation().prompt_ids)
        assert count_tokens(gateway, "Hello") == said.prompt_tokens
        with pytest.raises(REFUSED, match="prompt is too long"):
            gateway.ask("messages", "é" * CONTEXT, limit=20_000)


@streamed_and_whole
@every_step
def test_the_ids_that_a_client_is_told_are_those_that_the_engine_saw_and_sampled(server, qwen, stream, step):
    server.say(Script(think("釜山?") + "😀\n" + CALL, step=step))
    body = question("chat") | {"stream": stream, "extra_body": {"return_token_ids": True}}
    reply = qwen.openai.chat.completions.create(**body)
    last = list(reply)[-1] if stream else reply
    generation = server.generation()
    assert (last.prompt_token_ids, last.choices[0].token_ids) == (generation.prompt_ids, generation.ids)


@pytest.mark.parametrize("api", ["responses", "messages"])
def test_the_other_apis_tell_the_ids_in_our_own_field(server, qwen, api):
    server.say(CALL)
    create = qwen.openai.responses.create if api == "responses" else qwen.anthropic.messages.create
    told = create(**question(api), extra_body={"toolwire": {"token_ids": True}}).toolwire
    generation = server.generation()
    assert (told["prompt_token_ids"], told["token_ids"]) == (generation.prompt_ids, generation.ids)
