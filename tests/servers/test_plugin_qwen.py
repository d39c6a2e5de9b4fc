"""The plugin with a model that may open its own reasoning, and with one whose prompt opens it."""

import json

import anthropic
import openai
import pytest

from tests.support.gateway import CITY, call, malformed_call, question, tool
from tests.support.replies import Reply
from tests.support.sdks import REFUSED, Said
from tests.support.servers.clients import LIMIT, Client, chat_clients, every_client
from tests.support.servers.folders import CONTEXT, QWEN3, QWEN3_THINKING
from tests.support.servers.gateways import gateways_before
from tests.support.servers.mailbox import Script
from tests.support.servers.server import ENGINE, MODEL, PLUGIN, SPECULATIVE, serve
from toolwire.delivery.gate import MAX_REPEATS
from toolwire.delivery.handback import STAND_IN

CALL = call("weather", city="Oslo")
OTHER_CALL = call("weather", city="Wick")
OSLO = ("weather", {"city": "Oslo"})
MALFORMED = malformed_call("weather", "city", "Oslo")
MISTYPED = CALL.replace('"Oslo"', '7"Oslo"')  # A grammar leaves out the number.
THOUGHT = "Look it up."
HOUR = {"type": "object", "properties": {"hour": {"type": "integer"}}, "required": ["hour"]}
ANY_OBJECT = {"type": "json_object"}
NO_THINKING = {"enable_thinking": False}
CHAT = Client("chat", stream=True)
BAD_REQUEST = (openai.BadRequestError, anthropic.BadRequestError)

calls_beside_json = pytest.mark.skipif(ENGINE != "vllm", reason="SGLang reads no calls beside an answer in JSON")


class Reasoner:
    def __init__(self, server, opener, step):
        self.server = server
        self.thought = f"{opener}{THOUGHT}\n</think>\n\n"
        self._step = step

    def say(self, *answers):
        """Each after the thought."""
        self.server.say(*(Script(self.thought + answer, step=self._step) for answer in answers))


@pytest.fixture(scope="module")
def server():
    with serve(QWEN3, *PLUGIN, *SPECULATIVE) as server:
        yield server


@pytest.fixture(scope="module")
def thinking_server():
    with serve(QWEN3_THINKING, *PLUGIN) as server:
        yield server


@pytest.fixture(params=["model-opens", "model-opens-with-drafts", "prompt-opens"])
def model(request):
    if request.param == "prompt-opens":
        return Reasoner(request.getfixturevalue("thinking_server"), "", step=1)
    return Reasoner(request.getfixturevalue("server"), "<think>\n", step=7 if "drafts" in request.param else 1)


def create(server, **fields):
    return server.openai.chat.completions.create(**question("chat", model=MODEL, max_tokens=LIMIT) | fields)


@every_client
def test_reasoning_comes_apart_from_an_answer_without_tools(model, client):
    model.say("At six in 釜山, or less: <")
    assert client.ask(model.server, offer="nothing") == Said(THOUGHT, "At six in 釜山, or less: <")


@every_client
def test_reasoning_content_and_calls_come_apart(model, client):
    model.say(f"On it.\n{CALL}\n{OTHER_CALL}")
    said = client.ask(model.server)
    assert said == Said(THOUGHT, "On it.", [OSLO, ("weather", {"city": "Wick"})])
    assert said.completion_tokens == len(model.server.generation().ids)


@every_client
@pytest.mark.parametrize("choice", ["required", "weather"])
def test_a_forced_call_comes_after_the_reasoning_and_fits_its_schema(model, client, choice):
    model.say("No.<|im_end|>" + MISTYPED)
    assert client.ask(model.server, choice=choice) == Said(THOUGHT, calls=[OSLO])


@every_client
def test_a_strict_tool_is_held_to_its_schema_under_auto(model, client):
    model.say("On it.\n" + MISTYPED, "At six.")
    assert client.ask(model.server, offer="strict tools") == Said(THOUGHT, "On it.", [OSLO])
    assert client.ask(model.server, offer="strict tools") == Said(THOUGHT, "At six.")


def test_a_tool_beside_a_strict_one_keeps_its_arguments_in_any_order(model):
    loose = {"type": "object", "properties": {"a": {"type": "string"}, "b": {"$ref": "#/nowhere"}}}
    model.say(call("shell", b="2", a="1"))
    said = CHAT.ask(model.server, tools=[tool("chat", "weather", CITY, strict=True), tool("chat", "shell", loose)])
    assert said.calls == [("shell", {"b": "2", "a": "1"})]


@every_client
def test_a_named_tool_is_called_once(model, client):
    model.say(f"{CALL}\n{OTHER_CALL}")
    assert client.ask(model.server, choice="weather") == Said(THOUGHT, calls=[OSLO])


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("mode", ["auto", "required"])
def test_a_call_among_the_allowed_tools_is_read(model, stream, mode):
    allowed = {"type": "allowed_tools", "mode": mode, "tools": [{"type": "function", "name": "weather"}]}
    model.say(CALL)
    assert Client("responses", stream).ask(model.server, tool_choice=allowed) == Said(THOUGHT, calls=[OSLO])


def test_other_tools_get_no_grammar_under_auto(model):
    model.say(CALL)
    CHAT.ask(model.server)
    assert model.server.generation().params["grammar"] is None


@every_client
@pytest.mark.parametrize(("choice", "strict"), [("required", False), (None, True)], ids=["required", "strict"])
def test_a_schema_that_can_have_no_grammar_is_the_clients_error(server, client, choice, strict):
    broken = tool(client.api, "weather", CITY | {"properties": {"city": {"$ref": "#/nowhere"}}}, strict=strict)
    with pytest.raises(BAD_REQUEST, match="#/nowhere"):
        client.ask(server, choice=choice, tools=[broken])


@every_client
@pytest.mark.parametrize("choice", ["single", "required single"])
def test_a_request_for_one_call_gets_one_and_no_second_is_generated(model, client, choice):
    model.say(f"{CALL}\n{OTHER_CALL}\n{OTHER_CALL}", CALL)
    said = client.ask(model.server, choice=choice)
    assert said == Said(THOUGHT, calls=[OSLO])
    assert said.completion_tokens < client.ask(model.server).completion_tokens  # It lacks the end token.


@chat_clients
def test_a_call_that_is_handed_back_is_that_one_call(server, client):
    server.say(f"{MALFORMED}\n{CALL}")
    assert [name for name, _ in client.ask(server, choice="single").calls] == [STAND_IN]


@every_client
@pytest.mark.parametrize("offer", ["nothing", "tools"])
def test_an_answer_in_json_comes_after_the_reasoning_and_fits_its_schema(model, client, offer):
    model.say('Sure:{"hour": six6}')
    said = client.ask(model.server, offer=offer, schema=HOUR)
    assert (said.reasoning, json.loads(said.content)) == (THOUGHT, {"hour": 6})


@every_client
@pytest.mark.parametrize("offer", ["tools", pytest.param("strict tools", marks=calls_beside_json)])
@pytest.mark.parametrize(
    "answer",
    [{"name": "weather", "arguments": {"city": "Oslo"}}, {"how": f"<think>Hm.</think>{CALL}<tool_response>", "n": 1}],
    ids=["looks like one", "quotes one"],
)
def test_an_answer_in_json_is_never_a_call(server, client, offer, answer):
    server.say(Script(json.dumps(answer), step=7))
    assert client.ask(server, offer=offer, schema={"type": "object"}) == Said(content=json.dumps(answer))


@chat_clients
def test_a_model_need_not_reason_before_json_or_a_forced_call(server, client):
    server.say('{"hour": 6}', CALL)
    assert client.ask(server, offer="nothing", schema=HOUR) == Said(content='{"hour": 6}')
    assert client.ask(server, choice="required") == Said(calls=[OSLO])


def test_any_json_object_comes_after_the_reasoning_too(model):
    model.say('{"high": [6, {"m": 4.1}]}')
    said = CHAT.ask(model.server, offer="nothing", response_format=ANY_OBJECT)
    assert said == Said(THOUGHT, '{"high": [6, {"m": 4.1}]}')


@calls_beside_json
@every_client
def test_with_a_strict_tool_a_call_may_take_the_place_of_the_answer_in_json(server, client):
    server.say(MISTYPED, '{"hour": six6}')
    assert client.ask(server, offer="strict tools", schema=HOUR) == Said(calls=[OSLO])
    assert client.ask(server, offer="strict tools", schema=HOUR) == Said(content='{"hour": 6}')


def test_a_model_still_reasons_before_json_if_the_reply_is_to_leave_that_out(model):
    model.say('{"hour": 6}')
    said = CHAT.ask(model.server, offer="nothing", response_format=ANY_OBJECT, include_reasoning=False)
    assert (said.content, model.server.generation().refused.strip()) == ('{"hour": 6}', "")


def test_reasoning_that_the_request_switches_off_stays_off_before_json(server):
    server.say('<think>Hm.</think>{"hour": 6}')
    said = CHAT.ask(server, offer="nothing", response_format=ANY_OBJECT, chat_template_kwargs=NO_THINKING)
    assert (said, server.generation().refused) == (Said(content='{"hour": 6}'), "<think>Hm.</think>")


def test_reasoning_that_the_request_switches_off_stays_off_before_a_forced_call(server):
    server.say("<think>Hm.</think>" + CALL)
    said = CHAT.ask(server, choice="required", chat_template_kwargs=NO_THINKING)
    assert (said, server.generation().refused) == (Said(calls=[OSLO]), "<think>Hm.</think>")


def test_a_model_that_has_reasoned_cannot_put_off_a_forced_call_by_reasoning_again(model):
    model.say("<think>Hm.</think>" + CALL)
    said = CHAT.ask(model.server, choice="required")
    assert (said, model.server.generation().refused) == (Said(THOUGHT, calls=[OSLO]), "<think>Hm.</think>")


@every_client
def test_a_call_that_the_token_limit_cuts_never_looks_whole(server, client):
    server.say("Let me see.\n" + call("weather", city="Oslo " * 40))
    said = client.ask(server, limit=50)
    assert (said.content.strip(), said.calls, said.cut) == ("Let me see.", [], True)


@every_client
def test_a_malformed_call_is_handed_back_as_a_call_to_no_tool(server, client):
    server.say(f"On it.{MALFORMED}\n{CALL}")
    logged = server.log().count("handed_back_call")
    said = client.ask(server)
    (name, arguments), later = said.calls
    assert (said.content, name, later) == ("On it.", STAND_IN, OSLO)
    assert "weather" in arguments["error"]
    assert server.log().count("handed_back_call") == logged + 1


@pytest.mark.parametrize("city", ["Oslo", "Oslo " * 300], ids=["held", "streamed"])
def test_the_engine_takes_a_call_that_was_handed_back_as_history(server, city):
    server.say(Script(malformed_call("weather", "city", city), step=7), "Sorry.")
    reply = Reply()
    for chunk in create(server, stream=True):
        reply.add(chunk.choices[0].delta.model_dump())
    [sent] = reply.calls
    assert sent["name"] == STAND_IN if city == "Oslo" else sent["arguments"]["city"] == {"malformed": True}
    next_turn = create(server, messages=[*question("chat")["messages"], *reply.as_history()], max_tokens=20)
    assert next_turn.choices[0].message.content == "Sorry."


def test_long_arguments_stream(server):
    server.say(Script(call("weather", city="Oslo " * 400), step=3, delay=0.005))
    choices = [chunk.choices[0] for chunk in create(server, stream=True)]
    pieces = [sent.function.arguments or "" for choice in choices for sent in choice.delta.tool_calls or ()]
    assert json.loads("".join(pieces)) == {"city": "Oslo " * 400}
    assert len(pieces) > 3 and choices[-1].finish_reason == "tool_calls"


@chat_clients
def test_a_run_of_identical_calls_is_stopped(server, client):
    server.say(Script(f"{CALL}\n" * (MAX_REPEATS + 2), step=7), Script(f"{CALL}\n" * 40, step=7))
    short, long = client.ask(server), client.ask(server)
    assert (long.calls, long.completion_tokens) == ([OSLO] * MAX_REPEATS, short.completion_tokens)


@every_client
def test_a_model_that_invents_its_calls_result_is_stopped(server, client):
    server.say(CALL, Script(CALL + "\n<tool_response>\n" + "High water is at six. " * 100, step=7))
    alone, said = client.ask(server), client.ask(server)
    assert said == Said(calls=[OSLO])
    assert said.completion_tokens <= alone.completion_tokens + 2


@chat_clients
def test_a_requests_own_stop_string_stays_out_of_the_content(server, client):
    server.say("One. Two.")
    assert client.ask(server, stop=["Two"]).content.strip() == "One."


def test_a_client_that_leaves_ends_the_generation(server):
    server.say(Script("High water is at six. " * 200, delay=0.03), CALL)
    with create(server, stream=True) as stream:
        next(chunk for chunk in stream if chunk.choices[0].delta.content)
    assert server.generation().aborted
    assert CHAT.ask(server).calls == [OSLO]


@every_client
def test_a_prompt_that_overflows_the_context_is_refused(server, client):
    server.say()
    with pytest.raises(REFUSED, match=r"context|too long|exceeds"):
        client.ask(server, "tide " * CONTEXT, limit=10)
    assert server.generations() == []


@every_client
def test_bad_tools_are_the_clients_error(server, client):
    twice = [tool(client.api, "weather", CITY), tool(client.api, "weather", HOUR)]
    with pytest.raises(BAD_REQUEST, match="weather"):
        client.ask(server, tools=twice)


def test_a_gateway_tells_each_sampled_tokens_logprob_and_its_rivals(thinking_server):
    """It stands here because this server has no drafts, and SGLang's stand-in for those has no logits."""
    with gateways_before(thinking_server) as gateway:
        client = gateway().openai  # Its probes of the server must not take the script.
        thinking_server.say("Hm.</think>Yes 😀")
        asked = {"model": "any", "messages": [{"role": "user", "content": "Hi"}], "logprobs": True, "top_logprobs": 2}
        (choice,) = client.chat.completions.create(**asked).choices
    tokens = choice.logprobs.content
    assert len(tokens) == len(thinking_server.generation().ids)
    assert tokens[-1].token == "<|im_end|>"
    assert all(token.logprob <= 0 and 1 <= len(token.top_logprobs) <= 2 for token in tokens)
