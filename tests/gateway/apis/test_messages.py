import json

import pytest
from anthropic.types import Message, RawMessageStreamEvent
from pydantic import TypeAdapter

from tests.support.gateway import COMMAND, call, gateway_for, question, think
from tests.support.upstream import Reply

EVENT = TypeAdapter(RawMessageStreamEvent)
TURN = think("Hm.") + "Looking.\n" + call("weather", city="Oslo")
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}
CACHED = {"cache_control": {"type": "ephemeral"}}


def claude_code(gateway, messages, attribution):
    body = {
        "model": "claude-sonnet-4-5",
        "max_tokens": 32000,
        "stream": True,
        "system": [
            {"type": "text", "text": f"x-anthropic-billing-header: cc_version=2.1.160; cch={attribution};"},
            {"type": "text", "text": "You are a coding agent.", **CACHED},
        ],
        "messages": messages,
        "tools": [
            {"name": "Bash", "input_schema": COMMAND, "strict": False, "defer_loading": True, **CACHED},
            {"type": "web_search_20250305", "name": "web_search"},
        ],
        "thinking": {"type": "adaptive"},
        "context_management": {"edits": [{"type": "clear_thinking_20251015", "keep": "all"}]},
        "output_config": {"effort": "high"},
        "metadata": {"user_id": "someone"},
    }
    headers = {"anthropic-version": "2023-06-01", "anthropic-beta": "claude-code-20250219,something-new"}
    return gateway.post("/v1/messages?beta=true", body, headers)


def test_a_stream_is_blocks_in_order_and_thinking_is_signed(gateway):
    gateway.upstream.say(Reply(TURN, prompt_tokens=90, cached_tokens=64))
    answer = gateway.ask("messages", stream=True)
    events = [EVENT.validate_python(event) for event in answer.events]
    steps = [
        (event.index, event.delta.type if hasattr(event, "delta") else event.type.removeprefix("content_block_"))
        for event in events[1:-2]
    ]
    inner = [["thinking_delta", "signature_delta"], ["text_delta"], ["input_json_delta"]]
    expected = [(index, step) for index, deltas in enumerate(inner) for step in ("start", *deltas, "stop")]
    assert list(dict.fromkeys(steps)) == expected
    assert [answer.types[0], *answer.types[-2:]] == ["message_start", "message_delta", "message_stop"]
    assert answer.text.count("event: ") == len(events)
    assert (events[-2].usage.input_tokens, events[-2].usage.cache_read_input_tokens) == (26, 64)


def test_a_whole_reply_fits_the_sdks_types(gateway):
    gateway.upstream.say(TURN)
    message = Message.model_validate(gateway.ask("messages").json())
    thinking, text, use = message.content
    assert (thinking.thinking, text.text.strip(), use.input) == ("Hm.", "Looking.", {"city": "Oslo"})
    assert thinking.signature and message.stop_reason == "tool_use"


@pytest.mark.parametrize("template", ["qwen3_instruct_2507", "qwen3_coder", "llama3_1", "gptoss"])
def test_the_second_prompt_of_a_claude_code_turn_starts_with_the_first(template):
    opening = [{"role": "user", "content": [{"type": "text", "text": "List the files.", **CACHED}]}]
    used = {"type": "tool_use", "id": "toolu_1", "name": "Bash", "input": {"command": "ls"}}
    result = {"type": "tool_result", "tool_use_id": "toolu_1", "content": [{"type": "text", "text": "a.png"}, IMAGE]}
    rest = [
        {"role": "assistant", "content": [used]},
        {"role": "user", "content": [result, {"type": "text", "text": "Go on."}]},
        {"role": "system", "content": "The date has changed."},
    ]
    with gateway_for(template) as gateway:
        answer = claude_code(gateway, opening, "aaaaa")
        assert claude_code(gateway, opening + rest, "bbbbb").finish == "stop"
        first, second = (exchange.prompt for exchange in gateway.upstream.exchanges[-2:])
    assert second.startswith(first)
    assert second.index("a.png") < second.index("[image omitted") < second.index("Go on.") < second.index("has changed")
    notes = " ".join(answer.extension["notes"])
    assert all(word in notes for word in ("context_management", "web_search", "attribution"))


def test_thinking_and_failed_results_return_to_the_prompt(gateway):
    gateway.upstream.say(think("Ask.") + call("weather", city="Oslo"))
    blocks = gateway.ask("messages").json()["content"]
    first = gateway.sent["prompt"]
    result = {"type": "tool_result", "tool_use_id": blocks[1]["id"], "content": "No such city", "is_error": True}
    turns = [("user", "Hello"), ("assistant", blocks), ("user", [result])]
    gateway.ask("messages", messages=[{"role": role, "content": content} for role, content in turns])
    assert gateway.sent["prompt"].startswith(first + think("Ask.") + call("weather", city="Oslo"))
    assert "<tool_response>\nError: No such city" in gateway.sent["prompt"]


def test_thinking_can_be_turned_off(gateway):
    gateway.ask("messages", thinking={"type": "disabled"})
    assert gateway.sent["prompt"].endswith("<think>\n\n</think>\n\n")


def test_tokens_are_counted_by_the_engine_or_else_estimated(gateway, constrained):
    body = question("messages")
    del body["max_tokens"]
    constrained.upstream.routes["/tokenize"] = lambda asked: {"tokens": [0] * len(asked["prompt"].split())}
    counted = constrained.anthropic().messages.count_tokens(**body).input_tokens
    constrained.ask("messages")
    assert counted == len(constrained.sent["prompt"].split())
    estimated = gateway.post("/v1/messages/count_tokens?beta=true", body)
    assert estimated.json()["input_tokens"] > 100 and "estimated" in estimated.extension["notes"][0]
    assert not gateway.upstream.exchanges


def test_a_call_cut_right_after_its_name_does_not_pass_for_one_without_arguments(gateway):
    gateway.upstream.say(Reply('<tool_call>\n{"name": "shell", "arguments": ', finish="length"))
    answer = gateway.ask("messages", stream=True)
    assert answer.finish == "length"
    assert ("tool_use" in answer.text) == bool(answer.arguments)
    with pytest.raises(json.JSONDecodeError):
        json.loads(answer.arguments)


def test_a_last_message_from_the_assistant_is_continued(gateway):
    gateway.upstream.say(" is Oslo.")
    messages = [{"role": "user", "content": "Norway?"}, {"role": "assistant", "content": "The capital"}]
    assert gateway.ask("messages", messages=messages).content == " is Oslo."
    assert gateway.sent["prompt"].endswith("The capital")


def test_a_stored_thread_is_refused_so_that_no_history_is_lost(gateway):
    answer = gateway.ask("messages", thread={"type": "create"})
    assert (answer.status, answer.error["details"]) == (400, {"error_code": "thread_unsupported_request"})


def test_text_inside_documents_and_search_results_reaches_the_model(gateway):
    found = {"type": "search_result", "source": "wiki/7", "title": "Rain", "content": [{"type": "text", "text": "Wet"}]}
    document = {"type": "document", "source": {"type": "content", "content": [{"type": "text", "text": "Dry"}]}}
    messages = [
        {"role": "user", "content": [document]},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "weather", "input": {}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": [found, document]}]},
    ]
    assert gateway.ask("messages", messages=messages).status == 200
    assert "user\nDry<|im_end|>" in gateway.sent["prompt"] and "Rain\nwiki/7\nWet\nDry" in gateway.sent["prompt"]


def test_a_conversation_that_began_with_a_vendors_own_tools_can_go_on(gateway):
    searched = {"type": "server_tool_use", "id": "a", "name": "web_search", "input": {"query": "rain"}}
    answered = {"role": "assistant", "content": [searched, {"type": "text", "text": "It rains."}]}
    asked = {"role": "user", "content": "And now?"}
    answer = gateway.ask("messages", messages=[asked, answered, asked])
    assert "It rains." in gateway.sent["prompt"] and "'server_tool_use'" in answer.extension["notes"][0]


def test_a_last_message_with_a_call_is_not_continued_and_keeps_its_call(gateway):
    made = {"type": "tool_use", "id": "a", "name": "weather", "input": {"city": "Oslo"}}
    gateway.ask("messages", messages=[{"role": "user", "content": "Oslo?"}, {"role": "assistant", "content": [made]}])
    assert gateway.sent["prompt"].endswith('"Oslo"}}\n</tool_call><|im_end|>\n<|im_start|>assistant\n')


def test_a_limit_of_no_tokens_only_fills_the_engines_cache(gateway, stream):
    gateway.upstream.say(Reply("Hello there", prompt_tokens=90))
    answer = gateway.ask("messages", max_tokens=0, stream=stream)
    usage = (answer.events[-2] if stream else answer.json())["usage"]
    assert (answer.finish, answer.content, gateway.sent["max_tokens"]) == ("length", "", 1)
    assert (usage["input_tokens"], usage["output_tokens"]) == (90, 0)


@pytest.mark.parametrize(
    ("prompt_tokens", "limit", "reason"),
    [(32765, 100, "model_context_window_exceeded"), (32765, 3, "max_tokens"), (90, 100, "max_tokens")],
    ids=["the context", "both", "the engine's own limit"],
)
def test_a_full_context_has_a_stop_reason_of_its_own(constrained, stream, prompt_tokens, limit, reason):
    constrained.upstream.say(Reply(["a", "b", "c"], finish="length", prompt_tokens=prompt_tokens))
    answer = constrained.ask("messages", max_tokens=limit, stream=stream)
    assert (answer.events[-2]["delta"] if stream else answer.json())["stop_reason"] == reason


def test_a_system_message_that_clears_is_shown_only_until_the_next_question(gateway):
    asked = {"role": "user", "content": "Hello"}
    reminder = {"role": "system", "content": "Be brief.", "clear_at": "next_user_message"}
    gateway.ask("messages", messages=[asked, reminder])
    assert "Be brief." in gateway.sent["prompt"]
    gateway.ask("messages", messages=[asked, reminder, {"role": "assistant", "content": "Hi."}, asked])
    assert "Be brief." not in gateway.sent["prompt"]


def test_a_system_message_may_only_change_the_effort():
    messages = [{"role": "user", "content": "Hello"}, {"role": "system", "output_config": {"effort": "low"}}]
    with gateway_for("gptoss") as gateway:
        gateway.ask("messages", messages=messages, output_config={"effort": "high"})
        assert "Reasoning: low" in gateway.sent["prompt"]


def test_the_summary_of_a_compacted_conversation_reaches_the_model(gateway):
    compacted = {"role": "assistant", "content": [{"type": "compaction", "content": "We chose Oslo."}]}
    gateway.ask("messages", messages=[compacted, {"role": "user", "content": "Go on."}])
    assert "We chose Oslo." in gateway.sent["prompt"]


@pytest.mark.parametrize(("status", "shown"), [("failed", "Error: 7"), ("running", "Still running: 7")])
def test_the_state_of_a_result_is_shown(gateway, status, shown):
    messages = [
        {"role": "user", "content": "Hello"},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "weather", "input": {}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "7", "status": status}]},
    ]
    gateway.ask("messages", messages=messages)
    assert f"<tool_response>\n{shown}\n" in gateway.sent["prompt"]
