"""What the other tests here rely on."""

import json
from ipaddress import ip_address

import psutil
import pytest

from tests.support.servers.folders import QWEN2_5
from tests.support.servers.mailbox import Script
from tests.support.servers.server import MODEL, SPECULATIVE, serve

ASK = {"model": MODEL, "messages": [{"role": "user", "content": "When is high water?"}], "max_tokens": 3000}
TEXT = "High water is at ten past six, in 釜山. " * 3


@pytest.fixture(scope="module")
def server():
    with serve(QWEN2_5, *SPECULATIVE) as server:
        yield server


def answer(server, **fields):
    return server.openai.chat.completions.create(**ASK | fields).choices[0].message.content


def test_each_request_takes_the_next_script_that_suits_it(server):
    server.say(Script("Never.", when="low water"), "One.", "Two.")
    assert [answer(server), server.anthropic.messages.create(**ASK).content[0].text] == ["One.", "Two."]
    first, second = server.generations()
    assert (first.text, first.finish, second.text) == ("One.<|im_end|>", "stop", "Two.<|im_end|>")
    assert first.prompt.endswith("When is high water?<|im_end|>\n<|im_start|>assistant\n")


def test_a_step_may_bring_several_tokens(server):
    server.say(TEXT, Script(TEXT, step=7))
    assert [answer(server), answer(server)] == [TEXT, TEXT]
    single, several = server.generations()
    assert single.ids == several.ids
    assert single.steps == len(single.ids) > 5 * several.steps


@pytest.mark.parametrize("step", [1, 7])
def test_what_the_engines_mask_refuses_is_left_out(server, step):
    schema = {"type": "object", "properties": {"hour": {"type": "integer"}}, "required": ["hour"]}
    shape = {"type": "json_schema", "json_schema": {"name": "tide", "schema": schema}}
    server.say(Script('Sure:{"hour": six6}', step=step))
    assert json.loads(answer(server, response_format=shape)) == {"hour": 6}
    assert server.generation().refused == "Sure:six"


def test_a_limit_and_a_disconnect_are_recorded(server):
    server.say(TEXT, Script(TEXT * 20, delay=0.05))
    answer(server, max_tokens=5)
    with server.openai.chat.completions.create(**ASK, stream=True) as stream:
        next(chunk for chunk in stream if chunk.choices[0].delta.content)
    limited, dropped = server.generations()
    assert (limited.finish, len(limited.ids), dropped.aborted) == ("length", 5, True)


def test_it_uses_no_address_but_loopback(server):
    sockets = [socket for child in psutil.Process().children(recursive=True) for socket in child.net_connections()]
    addresses = {address.ip for socket in sockets for address in (socket.laddr, socket.raddr) if address}
    assert addresses and all(ip_address(address).is_loopback for address in addresses)
