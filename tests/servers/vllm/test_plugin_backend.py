"""The plugin on a vLLM whose grammar backend takes no structural tags."""

from tests.support.gateway import CITY, call
from tests.support.sdks import Said
from tests.support.servers.clients import Client
from tests.support.servers.folders import QWEN3
from tests.support.servers.server import PLUGIN, serve


def test_json_is_left_to_vllm_and_a_strict_tool_is_still_called():
    chat = Client("chat", stream=False)
    with serve(QWEN3, *PLUGIN, "--structured-outputs-config", '{"backend": "guidance"}') as server:
        server.say('No{"city": "Oslo"}', call("weather", city="Oslo"))
        assert chat.ask(server, offer="nothing", schema=CITY) == Said(content='{"city": "Oslo"}')
        assert chat.ask(server, offer="strict tools") == Said(calls=[("weather", {"city": "Oslo"})])
