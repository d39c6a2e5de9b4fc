"""Forced calls, strict tools and response formats: by grammar, by prefill, and checked either way."""

import json

import pytest

from tests.support.gateway import CITY, call, gateway_for, malformed_call, think, tool
from tests.support.upstream import Reply, Upstream, continuing

PROSE = "I would rather chat about the weather."


def required(api):
    return {"tool_choice": {"type": "any"} if api == "messages" else "required"}


def named(api, name):
    shapes = {
        "chat": {"type": "function", "function": {"name": name}},
        "responses": {"type": "function", "name": name},
        "messages": {"type": "tool", "name": name},
    }
    return {"tool_choice": shapes[api]}


def answer_format(api, schema):
    if api == "chat":
        return {"response_format": {"type": "json_schema", "json_schema": {"name": "place", "schema": schema}}}
    shape = {"format": {"type": "json_schema", "name": "place", "schema": schema}}
    return {"text" if api == "responses" else "output_config": shape}


def grammar(gateway):
    return json.dumps(gateway.sent.get("structured_outputs"))


def assert_unmet(answer, cause):
    assert answer.finish is None
    assert cause in answer.error["message"]
    assert answer.status == 502 or answer.events
    assert answer.content == ""


def test_a_required_call_is_asked_for_with_a_grammar(constrained, api, stream):
    constrained.upstream.say(think("Hm.") + call("weather", city="Oslo"))
    assert constrained.ask(api, stream=stream, **required(api)).finish == "tool_calls"
    assert "weather" in grammar(constrained) and "shell" in grammar(constrained)
    assert constrained.sent["prompt"].endswith("assistant\n")


def test_a_named_tool_is_the_only_one_in_the_grammar(constrained, api):
    constrained.upstream.say(call("shell", command="ls"))
    assert constrained.ask(api, **named(api, "shell")).finish == "tool_calls"
    assert "shell" in grammar(constrained) and "weather" not in grammar(constrained)


def test_allowed_tools_narrow_the_grammar_and_leave_the_prompt_alone(constrained):
    constrained.ask("responses")
    plain = constrained.sent["prompt"]
    choice = {"type": "allowed_tools", "mode": "auto", "tools": [{"type": "function", "name": "shell"}]}
    assert constrained.ask("responses", tool_choice=choice).finish == "stop"
    assert "shell" in grammar(constrained) and "weather" not in grammar(constrained)
    assert constrained.sent["prompt"] == plain


def test_auto_has_a_grammar_only_for_strict_tools_or_by_option(constrained, api):
    constrained.ask(api)
    assert grammar(constrained) == "null"
    assert constrained.ask(api, tools=[tool(api, "weather", CITY, strict=True)]).content == "Fine."
    assert "weather" in grammar(constrained)
    with gateway_for(dialect="vllm", constrain_auto=True) as always:
        always.ask(api)
        assert "weather" in grammar(always)


def test_without_a_grammar_the_formats_opener_is_prefilled(gateway, api, stream):
    gateway.upstream.script = continuing(call("weather", city="Oslo"))
    for choice, opening in [(required(api), "<tool_call>"), (named(api, "weather"), "weather")]:
        answer = gateway.ask(api, stream=stream, **choice)
        assert (answer.finish, json.loads(answer.arguments)) == ("tool_calls", {"city": "Oslo"})
        assert opening in gateway.sent["prompt"].rpartition("<|im_start|>assistant")[2]


@pytest.mark.parametrize("finish", ["stop", "length"])
def test_prose_in_place_of_a_required_call_is_an_error_status(constrained, api, stream, finish):
    constrained.upstream.say(Reply(PROSE, finish=finish))
    assert_unmet(constrained.ask(api, stream=stream, **required(api)), "demanded a call")


def test_prose_after_a_prefill_is_an_error_too(gateway, api, stream):
    gateway.upstream.say(PROSE)
    assert_unmet(gateway.ask(api, stream=stream, **required(api)), "call")


def test_an_empty_output_after_a_prefill_is_an_error_too(gateway, api, stream):
    gateway.upstream.say("")
    assert_unmet(gateway.ask(api, stream=stream, **required(api)), "call")


def test_prose_after_streamed_reasoning_ends_in_an_error_event(constrained, api):
    constrained.upstream.say(think("No call.") + PROSE)
    answer = constrained.ask(api, stream=True, **required(api))
    assert answer.status == 200
    assert_unmet(answer, "demanded a call")


def test_a_required_call_that_is_cut_ends_as_length(constrained, api, stream):
    constrained.upstream.say(Reply(call("weather", city="Oslo")[:-20], finish="length"))
    assert constrained.ask(api, stream=stream, **required(api)).finish == "length"


def test_a_call_to_another_tool_than_the_named_one_is_an_error(constrained, api, stream):
    constrained.upstream.say(call("shell", command="ls"))
    answer = constrained.ask(api, stream=stream, **named(api, "weather"))
    assert_unmet(answer, "'shell'")
    assert answer.arguments == ""


def test_a_strict_call_that_misses_its_schema_never_reaches_the_client_whole(gateway, api, stream):
    gateway.upstream.say(call("weather", town="Oslo"))
    answer = gateway.ask(api, stream=stream, tools=[tool(api, "weather", CITY, strict=True)])
    assert_unmet(answer, '"city" is a required property')
    assert not answer.arguments.endswith("}")
    assert gateway.ask(api, stream=stream).finish == "tool_calls"


def test_none_hides_the_tools_where_no_grammar_can_forbid_them(gateway, constrained, api):
    none = {"tool_choice": {"type": "none"} if api == "messages" else "none"}
    assert gateway.ask(api, **none).content == constrained.ask(api, **none).content == "Fine."
    assert "weather" not in gateway.sent["prompt"]
    assert "weather" in constrained.sent["prompt"] and grammar(constrained) != "null"
    gateway.upstream.say(call("weather", city="Oslo"))
    assert_unmet(gateway.ask(api, **none), "does not allow")


def test_a_response_format_works_after_reasoning_and_beside_tools(constrained, api, stream):
    schema = {"type": "object", "properties": {"capital": {"type": "string"}}, "required": ["capital"]}
    constrained.upstream.say(think("Norway.") + '{"capital": "Oslo"}', call("weather", city="Oslo"))
    answer = constrained.ask(api, stream=stream, **answer_format(api, schema))
    assert (answer.finish, answer.content) == ("stop", '{"capital": "Oslo"}')
    assert "capital" in grammar(constrained) and "weather" in grammar(constrained)
    assert json.dumps(schema) in constrained.sent["prompt"]
    assert constrained.ask(api, stream=stream, **answer_format(api, schema)).finish == "tool_calls"


def test_an_answer_under_a_grammar_streams(constrained):
    constrained.upstream.say('{"city": "Oslo"}')
    events = constrained.ask("chat", stream=True, **answer_format("chat", CITY)).events
    assert sum("content" in event["choices"][0]["delta"] for event in events) > 1


@pytest.mark.parametrize("text", [PROSE, '{"city": NaN}', '{"town": "Oslo"}', "", "[" * 5000])
def test_an_answer_that_misses_its_format_is_an_error(gateway, api, stream, text):
    gateway.upstream.say(Reply(text, size=100))
    assert_unmet(gateway.ask(api, stream=stream, **answer_format(api, CITY)), "answer")


def test_prose_is_held_back_even_if_the_engine_ignores_the_grammar(constrained, api):
    constrained.upstream.say("Here it is: {}")
    assert_unmet(constrained.ask(api, stream=True, **answer_format(api, {"type": "object"})), "answer")


def test_a_code_fence_round_the_answer_is_removed(gateway, stream):
    gateway.upstream.say('```json\n{"city": "Oslo"}\n```')
    assert gateway.ask("chat", stream=stream, response_format={"type": "json_object"}).content == '{"city": "Oslo"}'


def test_an_answer_that_is_cut_ends_as_length(gateway, api):
    gateway.upstream.say(Reply('{"city": "Os', finish="length"))
    assert gateway.ask(api, **answer_format(api, CITY)).finish == "length"


@pytest.mark.parametrize("text", ['{"city": "Oslo"} is my answer, and', "[Thinking aloud] The city"])
def test_prose_that_is_cut_is_no_answer_though_it_starts_with_a_bracket(gateway, constrained, api, stream, text):
    for client in (gateway, constrained):
        client.upstream.say(Reply(text, finish="length"))
        answer = client.ask(api, stream=stream, **answer_format(api, CITY))
        assert answer.finish is None and "not the JSON" in answer.error["message"]


def test_a_miss_says_whether_the_engine_had_a_grammar(gateway, constrained, api, stream):
    for fields in (required(api), answer_format(api, CITY)):
        assert_unmet(gateway.ask(api, stream=stream, **fields), "takes no grammar")
        assert_unmet(constrained.ask(api, stream=stream, **fields), "engine ignored our grammar")


def test_a_response_format_is_refused_for_an_answer_that_has_begun(gateway):
    begun = [{"role": "user", "content": "Where?"}, {"role": "assistant", "content": "{"}]
    answer = gateway.ask("messages", messages=begun, **answer_format("messages", CITY))
    assert answer.status == 400 and not gateway.upstream.exchanges


def test_a_demand_that_cannot_be_met_is_refused_before_the_engine_is_asked(gateway, api):
    for fields, cause in [
        (named(api, "absent"), "'absent'"),
        ({**required(api), "tools": []}, "no tool"),
        (answer_format(api, {"type": "strange"}), "schema"),
        ({"tools": [tool(api, "odd", {"type": "strange"}, strict=True)]}, "'odd'"),
    ]:
        answer = gateway.ask(api, **fields)
        assert answer.status == 400 and cause in answer.error["message"]
    assert not gateway.upstream.exchanges


def test_a_reference_to_another_document_is_refused_and_never_fetched(gateway, tmp_path):
    asked = []
    (tmp_path / "city.json").write_text(json.dumps(CITY))
    with Upstream() as other:
        other.routes["/city.json"] = lambda body: asked.append(body) or CITY
        for address in (f"{other.url}/city.json", (tmp_path / "city.json").as_uri()):
            assert gateway.ask("chat", **answer_format("chat", {"$ref": address})).status == 400
    assert not asked


def test_schemas_that_refer_to_themselves_are_checked(gateway):
    tree = {"type": "object", "properties": {"next": {"$ref": "#"}}, "allOf": [{"$ref": "#"}]}
    gateway.upstream.say('{"next": {"next": {}}}', '{"next": {"next": 1}}')
    assert gateway.ask("chat", **answer_format("chat", tree)).finish == "stop"
    assert_unmet(gateway.ask("chat", **answer_format("chat", tree)), "/next/next")


def test_a_schema_that_would_take_for_ever_to_explain_still_gives_its_verdict(gateway):
    twice = {"type": "object", "anyOf": [{"properties": {"a": {"$ref": "#"}}}] * 2}
    gateway.upstream.say(Reply('{"a": ' * 60 + "1" + "}" * 60, size=100))
    assert_unmet(gateway.ask("chat", **answer_format("chat", twice)), "does not fit")


def test_a_loose_tool_with_a_broken_schema_can_still_be_required(gateway):
    gateway.upstream.script = continuing(call("weather", city="Oslo"))
    answer = gateway.ask("chat", tools=[tool("chat", "weather", {**CITY, "required": True})], **required("chat"))
    assert answer.finish == "tool_calls" and "not checked" in answer.extension["notes"][0]


def test_a_malformed_call_beside_a_format_or_a_required_call_is_handed_back(gateway, api):
    gateway.upstream.script = continuing(malformed_call("weather", "city", "Oslo"))
    for fields in (answer_format(api, CITY), required(api)):
        answer = gateway.ask(api, **fields)
        assert (answer.finish, answer.problems[-1]) == ("tool_calls", "handed_back_call")


def test_a_client_that_named_its_tool_gets_an_error_once_resampling_has_failed(gateway, api, stream):
    gateway.upstream.script = continuing(malformed_call("weather", "city", "Oslo"))
    assert_unmet(gateway.ask(api, stream=stream, **named(api, "weather")), "cannot be read")
    assert len(gateway.upstream.exchanges) == 3


def test_an_answer_that_looks_like_a_call_stays_the_answer(gateway, api):
    text = '{"name": "weather", "arguments": {"city": "Oslo"}}'
    gateway.upstream.say(text)
    none = {"tool_choice": {"type": "none"} if api == "messages" else "none"}
    for fields in (answer_format(api, {"type": "object"}), none):
        answer = gateway.ask(api, **fields)
        assert (answer.finish, answer.content) == ("stop", text)


def described_format(api, **fields):
    described = {"name": "place", "schema": CITY, "description": "Where it rains.", **fields}
    if api == "chat":
        return {"response_format": {"type": "json_schema", "json_schema": described}}
    return {"text": {"format": {"type": "json_schema", **described}}}


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize("text", ['{"city": 7}', "It is Oslo."])
def test_an_answer_that_misses_a_format_which_is_not_strict_is_passed_on(gateway, api, stream, text):
    gateway.upstream.say(text)
    answer = gateway.ask(api, stream=stream, **described_format(api, strict=False))
    assert (answer.finish, answer.content, answer.problems) == ("stop", text, ["schema_mismatch"])
    assert "Where it rains." in gateway.sent["prompt"]
    assert gateway.ask(api, stream=stream, **described_format(api, strict=True)).error["code"] == "unmet_demand"
