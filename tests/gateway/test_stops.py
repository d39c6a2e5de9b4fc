"""Stop strings, as a client meets them."""

import json

from tests.support.gateway import call, malformed_call, think
from tests.support.upstream import Reply


def test_a_stop_string_ends_the_answer_and_the_generation(gateway, stream):
    gateway.upstream.say(Reply(think("END is near") + "one END two", finish="stall"))
    answer = gateway.ask("chat", stop="END", stream=stream)
    assert (answer.content, answer.finish) == ("one ", "stop")
    assert gateway.upstream.exchanges[0].wait().disconnected
    assert "stop" not in gateway.sent


def test_a_stop_string_does_not_fire_inside_a_call(gateway, stream):
    gateway.upstream.say(call("shell", command="echo END"))
    assert json.loads(gateway.ask("chat", stop=["END", ""], stream=stream).arguments) == {"command": "echo END"}


def test_a_call_after_the_stop_string_is_not_made(gateway, stream):
    gateway.upstream.say(Reply("one END " + call("shell", command="ls"), size=1000))
    answer = gateway.ask("chat", stop="END", stream=stream)
    assert (answer.content, answer.arguments, answer.finish) == ("one ", "", "stop")


def test_anthropic_clients_learn_which_sequence_matched(gateway):
    gateway.upstream.say("one END two")
    message = gateway.ask("messages", stop_sequences=["STOP", "END"]).json()
    assert (message["stop_reason"], message["stop_sequence"]) == ("stop_sequence", "END")


def test_a_stop_string_inside_a_malformed_call_does_not_turn_it_into_a_finish(gateway, stream):
    gateway.upstream.say(malformed_call("shell", "command", "echo END"))
    assert gateway.ask("chat", stop="END", stream=stream).problems[-1] == "handed_back_call"


def test_a_malformed_call_after_a_stop_string_is_not_resampled(gateway, stream):
    gateway.upstream.say(Reply("One END " + malformed_call("shell", "command", "ls"), size=1000))
    answer = gateway.ask("chat", stop="END", stream=stream)
    assert (answer.content, answer.finish, len(gateway.upstream.exchanges)) == ("One ", "stop", 1)
