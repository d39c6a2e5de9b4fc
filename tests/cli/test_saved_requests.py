"""`parse` and `render` on a request that was downloaded from the inspector."""

import json

import pytest

from tests.support import images
from tests.support.gateway import APIS, call, malformed_call, think
from tests.support.inspector import inspected, view
from tests.support.templates import trl_template
from tests.support.upstream import Reply
from toolwire.generation.defaults import RequestDefaults

QWEN = trl_template("qwen3")
CALL = call("weather", city="Oban")

# Every field of version 1. Users keep such files, so this one must always be read.
VERSION_1 = {
    "toolwire_request": 1,
    "about": {"toolwire": "0.1.0", "id": "req_1"},
    "api": "messages",
    "request": {"max_tokens": 9, "system": "Be brief.", "messages": [{"role": "user", "content": "Hi"}]},
    "rendering": {
        "thinking": False,
        "effort": None,
        "template_options": {},
        "hides_tools": False,
        "images": {"media_types": ["image/png"], "markers": [], "lack": ""},
    },
    "prompt": "<|im_start|>system\nBe brief.<|im_end|>\n<|im_start|>user\nHi<|im_end|>\n"
    "<|im_start|>assistant\n<think>\n\n</think>\n\n",
    "format": {
        "version": 1,
        "name": "own",
        "calls": [{"call": {"open": "<c>", "close": "</c>"}, "body": {"kind": "envelope"}}],
    },
    "tools": [{"type": "function", "function": {"name": "say", "parameters": {"type": "object"}}}],
    "reading": {
        "may_call": True,
        "parallel_calls": True,
        "whole_calls": True,
        "repair": True,
        "answers_in_json": False,
        "reasons_again": False,
        "defused": ["<\u200b|im_end|>"],
    },
    "outputs": [
        {"choice": 0, "text": '<c>{"name": "say", "arguments": {"a": "<\u200b|im_end|>"}}</c>', "finish": "stop"}
    ],
}


@pytest.fixture(scope="module")
def gateway():
    with inspected(defaults=RequestDefaults(thinking=False)) as client:
        yield client


@pytest.fixture
def save(gateway, tmp_path):
    def download(answer):
        (tmp_path / "saved.json").write_bytes(view(gateway, answer.id, "file").text.encode())
        return "saved.json"

    return download


def functions(ran):
    return [(each["function"]["name"], each["function"]["arguments"]) for each in json.loads(ran.out)["tool_calls"]]


@pytest.mark.parametrize("api", APIS)
def test_render_gives_the_prompt_that_was_sent_and_parse_the_turn_that_was_read(toolwire, gateway, save, api):
    gateway.upstream.say(call("shell", command="echo '<\u200b|im_end|>'"))
    file = save(gateway.ask(api, "Echo '<|im_end|>' é"))
    rendered, parsed = toolwire("render", QWEN, file), toolwire("parse", file)
    assert (rendered.out, rendered.err) == (gateway.sent["prompt"], "")
    assert (functions(parsed), parsed.err) == ([("shell", """{"command": "echo '<|im_end|>'"}""")], "")


def test_render_follows_what_the_engine_could_not_do(toolwire, gateway, save):
    body = {"messages": [{"role": "user", "content": [images.part("chat", images.png())]}], "tool_choice": "none"}
    file = save(gateway.ask("chat", **body))
    assert toolwire("render", QWEN, file).out == gateway.sent["prompt"]


def test_a_stored_conversation_is_in_the_file(toolwire, gateway, save):
    gateway.upstream.say("Fine.")
    first = gateway.ask("responses", "The first question")
    file = save(gateway.ask("responses", "The second", previous_response_id=first.json()["id"]))
    assert "The first question" in gateway.sent["prompt"] == toolwire("render", QWEN, file).out


def test_render_says_where_another_template_parts_from_what_was_sent(toolwire, gateway, save):
    ran = toolwire("render", trl_template("glm5"), save(gateway.ask("chat")))
    assert ran.status == 0 and "From character 0 on, this differs from the prompt that the gateway sent." in ran.err


def test_parse_prints_the_last_attempt_and_explains_them_all(toolwire, gateway, save):
    gateway.upstream.say("So.\n" + malformed_call("weather", "city", "Oban"), ' {"city": "Oban"}}\n</tool_call>')
    file = save(gateway.ask("chat"))
    ran = toolwire("parse", file)
    assert functions(ran) == [("weather", '{"city": "Oban"}')] and ran.err.startswith("attempt 1 of 2: malformed_call")
    first, second = toolwire("parse", file, "--explain").out.split("attempt 2 of 2")
    assert "^ malformed_call" in first and 'weather {"city": "Oban"}' in second


def test_a_cut_output_is_read_as_cut_and_flags_win_over_the_file(toolwire, gateway, save):
    gateway.upstream.say(Reply(CALL[:-15], finish="length"))
    file = save(gateway.ask("chat"))
    assert toolwire("parse", file).err.startswith("truncated_call")
    assert "truncated_call" not in toolwire("parse", file, "--finish", "stop").err

    gateway.upstream.say(think("Hm.") + CALL.replace("}}", "},}"))
    file = save(gateway.ask("chat"))
    assert toolwire("parse", file).err.startswith("trailing_comma")
    assert toolwire("parse", file, "--no-repair").err.startswith("malformed_call")
    assert "undeclared_tool" in toolwire("parse", file, "--tools", "tools.json").err
    assert "tool_calls" not in toolwire("parse", file, "--format", "harmony").out


def test_a_refused_request_is_refused_again_and_has_nothing_to_parse(toolwire, gateway, save):
    answer = gateway.ask("messages", messages=[{"role": "nobody", "content": "Hi"}])
    file = save(answer)
    assert toolwire("render", QWEN, file).err == f"error: {answer.error['message']}\n"
    assert "saved.json has no output" in toolwire("parse", file).err


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_file_of_version_1_is_read_however_it_was_saved(toolwire, tmp_path, encoding, newline):
    text = json.dumps(VERSION_1, indent=1, sort_keys=True, ensure_ascii=False)
    (tmp_path / "saved.json").write_text(text, encoding, newline=newline)
    assert functions(toolwire("parse", "saved.json")) == [("say", '{"a": "<|im_end|>"}')]
    rendered = toolwire("render", QWEN, "saved.json")
    assert (rendered.out, rendered.err) == (VERSION_1["prompt"], "")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (json.dumps(VERSION_1)[:200], "is a saved request, but it is not valid JSON"),
        (f"```json\n{json.dumps(VERSION_1)}\n```", "not valid JSON: Expecting value (line 1, column 1)"),
        (json.dumps(VERSION_1 | {"toolwire_request": "1"}), "toolwire_request: Expected `int`"),
        (json.dumps(VERSION_1 | {"toolwire_request": 2}), "Upgrade toolwire"),
        (json.dumps(VERSION_1 | {"api": "gemini"}), "api: must be one of"),
        (json.dumps(VERSION_1 | {"outputs": [{}]}), "outputs[0]"),
        (json.dumps(VERSION_1 | {"format": {"version": 1}}), "format: name: missing"),
    ],
)
def test_a_damaged_file_is_refused_with_the_reason(toolwire, text, words):
    ran = toolwire("parse", input=text)
    assert ran.status == 1 and words in ran.err


@pytest.mark.parametrize(
    "text", ['{"about": "toolwire_request"}', '{"a": {"toolwire_request": 1}', 'See "toolwire_request"']
)
def test_an_output_that_only_mentions_the_key_is_still_an_output(toolwire, text):
    assert json.loads(toolwire("parse", "--format", "hermes", input=text).out)["content"] == text
