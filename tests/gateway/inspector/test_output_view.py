"""The raw output, with each thing that happened at its place."""

import json
import threading

import pytest

from tests.support.gateway import LONG, PATHS, call, eventually, malformed_call, question, think
from tests.support.inspector import inspected, listings, spelled, texts_of, view
from tests.support.upstream import Reply

CALL = call("weather", city="Oban")
BROKEN = malformed_call("weather", "city", "Oban")
ENGINE_END = "‹the engine ended here›"


def attempts_of(gateway, answer):
    (choice,) = view(gateway, answer.id, "overview").json()["choices"]
    return [spelled(attempt["pieces"]) for attempt in choice["attempts"]]


def test_the_text_is_shown_by_region(gateway, api, stream):
    gateway.upstream.say(f"{think('Hm.')}Looking.\n{CALL}")
    (choice,) = view(gateway, gateway.ask(api, stream=stream).id, "overview").json()["choices"]
    pieces = choice["attempts"][0]["pieces"]
    regions = [texts_of(kind, pieces)[0].strip() for kind in ("reasoning", "content", "name", "value")]
    assert regions == ["Hm.", "Looking.", '"weather"', '{"city": "Oban"}']
    assert [part["kind"] for part in choice["parts"]] == ["reasoning", "content", "call"]


def test_the_stop_and_what_was_dropped_after_it_are_marked():
    with inspected("olmo3_instruct") as gateway:
        gateway.upstream.say(Reply(['<function_calls>weather(city="Oban")</function_calls>\nIt rains.']))
        (text,) = attempts_of(gateway, gateway.ask("chat"))
    assert text.endswith("</function_calls>‹the stop fired here›‹dropped_text›\nIt rains.")


def test_a_recovery_is_marked_at_its_call(gateway):
    damaged = CALL.replace('{"city": "Oban"}', json.dumps('{"city": "Oban"}'))
    gateway.upstream.say(f"😀 First.\n{damaged}")
    assert attempts_of(gateway, gateway.ask("chat")) == [f"😀 First.\n‹recovered_call›{damaged}{ENGINE_END}"]


def test_a_resample_is_a_second_attempt_that_shows_what_was_kept_and_what_was_prefilled(gateway):
    gateway.upstream.say(f"First.\n{BROKEN}", ' {"city": "Oban"}}\n</tool_call>')
    first, second = attempts_of(gateway, gateway.ask("chat"))
    assert first.startswith("First.\n‹malformed_call›‹resampled_call›<tool_call>")
    assert second.startswith("First.\n‹generated again from here›<tool_call>")
    assert second.endswith(f'"arguments":‹prefilled up to here› {{"city": "Oban"}}}}\n</tool_call>{ENGINE_END}')


def test_each_attempt_has_its_own_problems_even_when_their_texts_are_alike():
    with inspected("qwen3", "vllm") as gateway:
        gateway.upstream.say(BROKEN)
        (choice,) = view(gateway, gateway.ask("chat").id, "overview").json()["choices"]
    codes = [[problem["code"] for problem in attempt["problems"]] for attempt in choice["attempts"]]
    assert codes == [["malformed_call", "resampled_call"]] * 2 + [["malformed_call", "handed_back_call"]]
    assert spelled(choice["attempts"][1]["pieces"]).startswith("‹generated again from here›‹malformed_call›")
    assert [attempt["has_grammar"] for attempt in choice["attempts"]] == [False, True, True]


def test_a_call_that_is_handed_back_after_a_refused_resample_is_marked_where_it_stands(gateway):
    gateway.upstream.say(f"First.\n{BROKEN}", Reply(status=500, error={}))
    first, _ = attempts_of(gateway, gateway.ask("chat"))
    assert "‹handed_back_call›<tool_call>" in first


@pytest.mark.parametrize(
    ("reply", "fields", "expected"),
    [
        (Reply("One two", finish="length"), {}, "One two‹the token limit fell here›"),
        (Reply("One two", finish="eof"), {}, "One two‹broken off here›"),
        (Reply(["One two", threading.Event()]), {"stop": "two"}, "One two‹a stop string ended it›"),
        (Reply(CALL[:30], finish="length"), {}, f"‹truncated_call›{CALL[:30]}‹the token limit fell here›"),
    ],
)
def test_the_end_says_who_ended_it(gateway, reply, fields, expected):
    gateway.upstream.say(reply)
    assert attempts_of(gateway, gateway.ask("chat", **fields)) == [expected]


def test_a_spent_thinking_budget_is_marked(gateway):
    gateway.upstream.say(Reply(["<think>", "One", " two", threading.Event()]), "Three.")
    (text,) = attempts_of(gateway, gateway.ask("chat", thinking_budget=3))
    assert text.startswith("<think>One two‹closed_reasoning›") and text.endswith(f"Three.{ENGINE_END}")


def test_each_choice_has_its_output(gateway):
    gateway.upstream.say("One.", "Two.")
    choices = view(gateway, gateway.ask("chat", n=2).id, "overview").json()["choices"]
    assert sorted(choice["parts"][0]["text"] for choice in choices) == ["One.", "Two."]


def test_a_running_request_shows_how_far_it_has_got(gateway):
    begun = call("shell", command=LONG)[:-20]
    gateway.upstream.say(Reply([begun, threading.Event()]))
    connection = gateway.open("POST", PATHS["chat"], question("chat", stream=True))
    id = connection.getresponse().headers["x-request-id"]
    overview = gateway.send("GET", f"/inspect/data/requests/{id}/overview").json()
    assert overview["listing"]["running"] and overview["timeline"][-1]["name"] == "generate"
    assert spelled(overview["choices"][0]["attempts"][0]["pieces"]) == begun
    connection.close()
    eventually(lambda: listings(gateway)[id]["troubles"] == ["client_left"])


def test_a_lone_surrogate_from_the_model_is_shown(gateway):
    gateway.upstream.say(call("weather", city="\ud83d") + call("\ud83d"))
    answer = gateway.ask("chat")
    assert {view(gateway, answer.id, name).status for name in ("overview", "prompt", "reply", "file")} == {200}


def test_the_reply_and_the_body_are_kept_byte_for_byte(gateway, api, stream):
    body = b'{"max_tokens":9,  "stream": %b, "%b": [{"role":"user","content":"\\u00e9"}], "temperature": 1.00}'
    body %= (b"true" if stream else b"false", b"input" if api == "responses" else b"messages")
    answer = gateway.post(api, body)
    assert view(gateway, answer.id, "body").text.encode() == body
    assert view(gateway, answer.id, "reply").text == answer.text


def test_the_phases_cover_the_whole_time_in_order(gateway):
    gateway.upstream.say(BROKEN, ' {"city": "Oban"}}\n</tool_call>')
    overview = view(gateway, gateway.ask("chat").id, "overview").json()
    phases = overview["timeline"]
    assert " ".join(phase["name"] for phase in phases) == "receive read prompt wait generate resample finish"
    assert [phase["start"] for phase in phases] == [0, *(phase["end"] for phase in phases[:-1])]
    assert round(phases[-1]["end"], 4) == overview["listing"]["summary"]["seconds"]
