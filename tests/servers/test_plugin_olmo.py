"""The plugin with a model that runs on after its calls. It may write its closer as one token, or in several."""

import json

import openai
import pytest
from tokenizers import Tokenizer

from tests.support.gateway import question
from tests.support.sdks import Said
from tests.support.servers.clients import LIMIT, chat_clients, every_client
from tests.support.servers.folders import OLMO3
from tests.support.servers.mailbox import BREAK, Script
from tests.support.servers.server import ENGINE, MODEL, PLUGIN, SPECULATIVE, serve

CLOSER = "</function_calls>"
SPELLED_CLOSER = f"</{BREAK}function_calls>"
CALL = f'<function_calls>weather(city="Oslo"){CLOSER}'
SPELLED_CALL = CALL.replace(CLOSER, SPELLED_CLOSER)
OSLO = ("weather", {"city": "Oslo"})
RUN_ON = "\nenvironment\n" + "High water is at 06:10, and low water at 12:25. " * 12

any_step = pytest.mark.parametrize("step", [1, 7])
any_closer = pytest.mark.parametrize("call", [CALL, SPELLED_CALL], ids=["one token", "several tokens"])


@pytest.fixture(scope="module")
def server():
    with serve(OLMO3, *PLUGIN, *SPECULATIVE) as server:
        yield server


@pytest.fixture(scope="module")
def count(server):
    tokenizer = Tokenizer.from_file(str(server.model / "tokenizer.json"))

    def count(text):
        return sum(len(tokenizer.encode(part)) for part in text.split(BREAK))

    assert count(CLOSER) == 1 < count(SPELLED_CLOSER)
    return count


def create(server, **fields):
    return server.openai.chat.completions.create(**question("chat", model=MODEL, max_tokens=LIMIT) | fields)


def test_the_format_is_in_the_log_before_any_request(server):
    before_serving = server.log().partition("Application startup complete")[0]
    assert "is olmo3" in before_serving and "does not show tools" not in before_serving


@every_client
@any_step
@any_closer
def test_generation_stops_at_the_closer(server, count, client, step, call):
    server.say(Script(call + RUN_ON, step=step))
    said = client.ask(server)
    assert (said, said.completion_tokens) == (Said(calls=[OSLO]), count(call))


@any_step
@any_closer
def test_the_engine_itself_stops_working(server, count, step, call):
    script = Script(call + RUN_ON, step=step, delay=0.03)
    server.say(script, Script(script.text, step=step))
    assert create(server).choices[0].finish_reason == "tool_calls"
    stopped = server.generation()
    server.openai.completions.create(model=MODEL, prompt=stopped.prompt, max_tokens=LIMIT)  # This route has no parser.
    assert len(server.generations()[1].ids) == count(script.text) + 1
    # vLLM's core learns of the end a moment later, as it does of a stop string.
    assert stopped.aborted if ENGINE == "vllm" else stopped.text == CALL


@every_client
@any_step
@any_closer
def test_a_value_may_quote_the_closer(server, count, client, step, call):
    call = call.replace("Oslo", f"End with {CLOSER} or {SPELLED_CLOSER}, in 釜山 too")
    server.say(Script(call + RUN_ON, step=step))
    said = client.ask(server)
    assert said == Said(calls=[("weather", {"city": f"End with {CLOSER} or {CLOSER}, in 釜山 too"})])
    assert said.completion_tokens == count(call)


@chat_clients
@any_step
def test_a_quote_that_was_left_open_does_not_bring_the_run_on_back(server, count, client, step):
    call = CALL.replace("Oslo", "C:\\")
    server.say(Script(call + RUN_ON, step=step))
    said = client.ask(server)
    assert ([name for name, _ in said.calls], said.completion_tokens) == (["malformed_tool_call"], count(call))


@chat_clients
@any_step
@pytest.mark.parametrize("demand", [{"choice": "required"}, {"offer": "strict tools"}], ids=["required", "strict"])
def test_a_grammar_lets_the_model_write_its_closers_own_token(server, count, client, step, demand):
    server.say(Script(CALL + RUN_ON, step=step))
    said = client.ask(server, **demand)
    assert (said, said.completion_tokens) == (Said(calls=[OSLO]), count(CALL))
    assert CLOSER not in server.generation().refused


@chat_clients
@pytest.mark.parametrize("text", [f"Calls end with `{CLOSER}`. That is all.", f"Like so:\n```\n{CALL}\n```\nSee?"])
def test_prose_may_mention_the_markers(server, client, text):
    server.say(text)
    assert client.ask(server) == Said(content=text)


@chat_clients
@pytest.mark.parametrize("no_calls", [{"offer": "nothing"}, {"choice": "none"}], ids=["no-tools", "none"])
def test_a_call_that_the_request_rules_out_stays_text_and_stops_nothing(server, client, no_calls):
    server.say(CALL + " And so on.")
    assert client.ask(server, **no_calls) == Said(content=CALL + " And so on.")


@every_client
def test_a_call_that_an_answer_in_json_quotes_is_no_call(server, client):
    text = json.dumps({"how": CALL.replace('"', "'"), "then": "Wait."})
    server.say(text)
    assert client.ask(server, schema={"type": "object"}) == Said(content=text)


@every_client
def test_several_calls_come_unless_the_request_allows_one(server, client):
    two = CALL.replace(")", ')\nweather(city="Wick")')
    server.say(two + RUN_ON, two + RUN_ON)
    assert client.ask(server).calls == [OSLO, ("weather", {"city": "Wick"})]
    assert client.ask(server, choice="single") == Said(calls=[OSLO])


@chat_clients
@any_step
@any_closer
def test_a_requests_own_stop_string_neither_hinders_the_stop_nor_cuts_the_call(server, count, client, step, call):
    server.say(Script(call + RUN_ON, step=step))
    said = client.ask(server, stop=["never written"])
    assert (said, said.completion_tokens) == (Said(calls=[OSLO]), count(call))


def test_the_closer_stays_a_stop_token_if_the_client_itself_made_it_one(server, count):
    closer = Tokenizer.from_file(str(server.model / "tokenizer.json")).token_to_id(CLOSER)
    server.say(f"Calls end with {CLOSER} and no more.")
    reply = create(server, extra_body={"stop_token_ids": [closer]})
    assert reply.usage.completion_tokens == count(f"Calls end with {CLOSER}")


def test_each_choice_stops_by_itself(server, count):
    longer = "Let me see. " + CALL.replace("Oslo", CLOSER)
    server.say(SPELLED_CALL + RUN_ON, longer + RUN_ON)
    reply = create(server, n=2)
    assert [len(choice.message.tool_calls) for choice in reply.choices] == [1, 1]
    assert reply.usage.completion_tokens == count(SPELLED_CALL) + count(longer)


@pytest.mark.skipif(ENGINE != "vllm", reason="The stand-in that verifies SGLang's drafts has no logits")
def test_logprobs_end_with_the_turn(server, count):
    server.say(Script(SPELLED_CALL + RUN_ON, step=7))
    assert len(create(server, logprobs=True).choices[0].logprobs.content) == count(SPELLED_CALL)


@chat_clients
@any_step
@pytest.mark.parametrize("least", [1, 40])
def test_the_stop_waits_for_a_least_number_of_tokens(server, count, client, step, least):
    server.say(Script(SPELLED_CALL + RUN_ON, step=step))
    said = client.ask(server, min_tokens=least)
    assert (said, said.completion_tokens) == (Said(calls=[OSLO]), max(least, count(SPELLED_CALL)))


def test_a_request_that_ignores_the_end_goes_on(server):
    server.say(CALL + RUN_ON)
    assert create(server, max_tokens=60, extra_body={"ignore_eos": True}).usage.completion_tokens == 60


@pytest.mark.parametrize(
    "rule",
    ["{", 7, '{"format": "{}", "tools": []}', '{"tools": [{"name": ' + "[" * 100_000],
    ids=["no JSON", "no text", "no format", "too deep"],
)
def test_a_stop_rule_that_a_client_made_up_harms_nothing(server, rule):
    field = "vllm_xargs" if ENGINE == "vllm" else "custom_params"
    made_up = {"model": MODEL, "prompt": "Hello", "extra_body": {field: {"toolwire_stop_rule": rule}}}
    server.say()
    if ENGINE == "vllm":
        with pytest.raises(openai.BadRequestError, match="Only toolwire sets"):
            server.openai.completions.create(**made_up)
    else:
        assert server.openai.completions.create(**made_up).choices[0].text == "OK"
    server.say(CALL)
    assert create(server).choices[0].finish_reason == "tool_calls"
