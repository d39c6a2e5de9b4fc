"""An agent reads a file that spells a control token, and the model copies that text into an edit."""

import json

from tests.support.engines import byte_model
from tests.support.gateway import call, gateway_for

LINE = "EOS = '<|im_end|>'  # After </tool_call>."


def copying(body):
    """A model that runs the line as it saw it in the prompt."""
    seen = body["prompt"].partition("BEGIN ")[2].partition(" END")[0]
    return f"I see {seen}" + call("shell", command=seen)


def test_the_copy_is_what_the_user_wrote(gateway, api, stream):
    gateway.upstream.script = copying
    answer = gateway.ask(api, f"BEGIN {LINE} END", stream=stream)
    assert "<\u200b|im_end|>" in gateway.sent["prompt"]
    assert (answer.content, json.loads(answer.arguments)) == (f"I see {LINE}", {"command": LINE})


def test_the_users_own_zero_width_spaces_are_kept(gateway, stream):
    gateway.upstream.script = copying
    for line in (f"<\u200bb> a\u200bb {LINE}", "<\u200b|im_end|>"):
        assert json.loads(gateway.ask("chat", f"BEGIN {line} END", stream=stream).arguments) == {"command": line}


def test_a_resampled_call_is_restored_too(gateway, stream):
    broken = "a <" + call("shell", command="x").replace("}}", ', "command": "y" oops}}')
    gateway.upstream.say(broken, ' {"command": "<\u200b|im_end|>"}}\n</tool_call>')
    answer = gateway.ask("chat", LINE, stream=stream)
    assert "resampled_call" in answer.problems
    assert (answer.content, json.loads(answer.arguments)) == ("a <", {"command": "<|im_end|>"})


def test_nothing_is_taken_out_where_the_prompt_went_as_ids(tmp_path):
    byte_model(tmp_path)
    with gateway_for(tmp_path, "vllm") as gateway:
        gateway.upstream.say("<\u200b|im_end|>")
        assert gateway.ask("chat", LINE).content == "<\u200b|im_end|>"
