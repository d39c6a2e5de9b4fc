import json

import pytest
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import TypeAdapter

from tests.support.gateway import COMMAND, LONG, call, gateway_for, malformed_call, think
from tests.support.upstream import Reply

EVENT = TypeAdapter(ResponseStreamEvent)
PATCH = '*** Begin Patch\n*** Add File: a.txt\n+"quoted" \\ text\n*** End Patch\n'
QUERY = {"type": "object", "properties": {"query": {"type": "string"}}}
CODEX_TOOLS = [
    {"type": "function", "name": "shell", "description": "Run a command.", "parameters": COMMAND, "strict": False},
    {
        "type": "custom",
        "name": "apply_patch",
        "description": "Edit files.",
        "format": {"type": "grammar", "syntax": "lark", "definition": 'start: "*** Begin Patch" /(.|\\n)*/'},
    },
    {
        "type": "namespace",
        "name": "mcp__docs__",
        "description": "The manual.",
        "tools": [{"type": "function", "name": "lookup", "parameters": QUERY}],
    },
    {"type": "tool_search", "execution": "client", "description": "Find tools.", "parameters": QUERY},
    {"type": "web_search"},
    {"type": "image_generation"},
]


def said(role, text):
    return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}


OPENING = [said("developer", "Sandbox: read-only."), said("user", "Add a file."), said("developer", "Ask first.")]


def codex(items, **fields):
    return {
        "model": "gpt-5-codex",
        "instructions": "You are a coding agent.",
        "input": items,
        "tools": CODEX_TOOLS,
        "tool_choice": "auto",
        "parallel_tool_calls": True,
        "reasoning": {"summary": "auto"},
        "store": False,
        "stream": True,
        "include": ["reasoning.encrypted_content"],
        "prompt_cache_key": "conversation",
        **fields,
    }


def items_of(answer):
    """Where Codex takes them from."""
    if not answer.events:
        return answer.json()["output"]
    return [event["item"] for event in answer.events if event["type"] == "response.output_item.done"]


def test_a_stream_is_the_full_sequence_of_events_with_indexes(gateway):
    gateway.upstream.say(Reply(think("Hm.") + "Looking.\n" + call("weather", city="Oslo"), cached_tokens=8))
    answer = gateway.ask("responses", stream=True)
    events = [EVENT.validate_python(event) for event in answer.events]
    steps = [(event.type.removeprefix("response."), getattr(event, "output_index", None)) for event in events]
    thought = ["reasoning_summary_" + step for step in ("part.added", "text.delta", "text.done", "part.done")]
    text = ["content_part.added", "output_text.delta", "output_text.done", "content_part.done"]
    arguments = ["function_call_arguments.delta", "function_call_arguments.done"]
    expected = [
        (step, index)
        for index, inner in enumerate([thought, text, arguments])
        for step in ("output_item.added", *inner, "output_item.done")
    ]
    assert list(dict.fromkeys(steps)) == [("created", None), ("in_progress", None), *expected, ("completed", None)]
    assert [event.sequence_number for event in events] == list(range(len(events)))
    assert all(f"event: {kind}\ndata: " in answer.text for kind in answer.types)
    final = events[-1].response
    assert final.id == events[0].response.id
    assert all(event.item_id == final.output[event.output_index].id for event in events if hasattr(event, "item_id"))
    assert answer.events[-1]["response"]["output"] == items_of(answer)
    assert (final.usage.input_tokens_details.cached_tokens, final.output[2].status) == (8, "completed")


def test_a_whole_reply_fits_the_sdks_types(gateway):
    gateway.upstream.say(think("Hm.") + "Looking.\n" + call("weather", city="Oslo"))
    response = Response.model_validate(gateway.ask("responses").json())
    assert [item.type for item in response.output] == ["reasoning", "message", "function_call"]
    assert (response.output[0].summary[0].text, response.output[2].name) == ("Hm.", "weather")


def test_calls_come_back_as_the_kind_of_tool_that_codex_sent(gateway, stream):
    calls = [call("apply_patch", input=PATCH), call("mcp__docs__lookup", query="a"), call("lookup", query="b")]
    gateway.upstream.say("\n".join([*calls, call("tool_search", query="c")]))
    answer = gateway.post("responses", codex(OPENING, stream=stream))
    patch, qualified, bare, search = items_of(answer)
    assert (patch["type"], patch["name"], patch["input"]) == ("custom_tool_call", "apply_patch", PATCH)
    for item in (qualified, bare):
        assert (item["type"], item["name"], item["namespace"]) == ("function_call", "lookup", "mcp__docs__")
    assert (search["type"], search["execution"], search["arguments"]) == ("tool_search_call", "client", {"query": "c"})
    assert all(map(EVENT.validate_python, answer.events))
    assert "*** Begin Patch" in gateway.sent["prompt"] and "web_search" not in gateway.sent["prompt"]
    notes = " ".join(answer.extension["notes"])
    assert "'web_search'" in notes and "'image_generation'" in notes and "'apply_patch'" in notes


@pytest.mark.parametrize("template", ["qwen3_instruct_2507", "qwen2_5"])
def test_the_second_prompt_of_a_codex_turn_starts_with_the_first(template):
    written = call("apply_patch", input=PATCH) + "\n" + call("mcp__docs__lookup", query="a")
    with gateway_for(template) as gateway:
        gateway.upstream.say(written, "Done.")
        patch, lookup = items_of(gateway.post("responses", codex(OPENING)))
        first = gateway.sent["prompt"]
        picture = [{"type": "input_text", "text": "Page 3"}, {"type": "input_image", "image_url": "data:,AAAA"}]
        results = [
            {"type": "custom_tool_call_output", "call_id": patch["call_id"], "output": "Applied"},
            {"type": "function_call_output", "call_id": lookup["call_id"], "output": picture},
        ]
        items = [*OPENING, patch, lookup, *results, said("developer", "Sandbox: now writable.")]
        assert gateway.post("responses", codex(items)).content == "Done."
        second = gateway.sent["prompt"]
    assert second.startswith(first + written)
    assert second.index("Applied") < second.index("Page 3\n[image omitted") < second.index("now writable")


@pytest.mark.parametrize("kept", ["summary", "encrypted_content"])
def test_reasoning_returns_to_the_prompt_from_either_form(gateway, kept):
    written = think("List it first.") + call("shell", command="ls")
    gateway.upstream.say(written)
    thought, made = items_of(gateway.post("responses", codex(OPENING[:2])))
    first = gateway.sent["prompt"]
    result = {"type": "function_call_output", "call_id": made["call_id"], "output": "a.txt"}
    gateway.post("responses", codex([*OPENING[:2], {"type": "reasoning", kept: thought[kept]}, made, result]))
    assert gateway.sent["prompt"].startswith(first + written)


def test_tools_that_arrive_in_history_can_be_called(gateway):
    found = {"type": "namespace", "name": "mail", "tools": [{"type": "function", "name": "send", "parameters": QUERY}]}
    items = [
        *OPENING,
        {"type": "tool_search_call", "call_id": "s", "execution": "client", "arguments": {"query": "mail"}},
        {"type": "tool_search_output", "call_id": "s", "execution": "client", "tools": [found]},
        {"type": "additional_tools", "role": "developer", "tools": [{"type": "custom", "name": "note"}]},
    ]
    gateway.upstream.say(call("mail__send", query="hi") + "\n" + call("note", text="sent"))
    sent, note = items_of(gateway.post("responses", codex(items)))
    assert (sent["namespace"], sent["name"], note["input"]) == ("mail", "send", "sent")
    assert "now available: mail__send" in gateway.sent["prompt"]


@pytest.mark.parametrize(
    "written",
    [call("apply_patch", lines=[1]), malformed_call("apply_patch", "input", PATCH + LONG)],
    ids=["without text", "malformed"],
)
def test_a_custom_call_that_cannot_be_passed_on_comes_as_a_call_to_no_tool(gateway, stream, written):
    gateway.upstream.say(written)
    answer = gateway.post("responses", codex(OPENING, stream=stream))
    (item,) = items_of(answer)
    assert (answer.finish, item["type"], item["name"]) == ("tool_calls", "function_call", "malformed_tool_call")
    assert "apply_patch" in item["arguments"] and "custom_tool_call" not in json.dumps(answer.events)
    result = {"type": "function_call_output", "call_id": item["call_id"], "output": "No such tool."}
    gateway.upstream.say("Sorry.")
    assert gateway.post("responses", codex([*OPENING, item, result])).content == "Sorry."


def test_no_tools_with_auto_is_a_plain_request(gateway):
    assert gateway.post("responses", codex(OPENING, tools=[])).content == "Fine."


def test_codex_is_never_handed_a_cut_call(gateway):
    gateway.upstream.say(
        Reply(call("shell", command="ls") + "\n" + call("shell", command="rm -rf b")[:-20], finish="length")
    )
    answer = gateway.post("responses", codex(OPENING))
    final = answer.events[-1]["response"]
    assert (answer.types[-1], final["incomplete_details"]) == ("response.incomplete", {"reason": "max_output_tokens"})
    assert [json.loads(item["arguments"]) for item in items_of(answer)] == [{"command": "ls"}]
    assert final["output"] == items_of(answer)


@pytest.mark.parametrize(
    "fields",
    [
        {"previous_response_id": "resp_1"},
        {"conversation": "conv_1"},
        {"input": [{"type": "item_reference", "id": "msg_1"}]},
        {"input": [{"id": "msg_1"}]},
    ],
)
def test_stored_state_is_refused_with_the_way_to_turn_it_off(gateway, fields):
    answer = gateway.ask("responses", **fields)
    assert answer.status == 400 and "Set `store` to false" in answer.error["message"]


def test_what_cannot_be_honoured_is_reported(gateway):
    items = [{"type": "web_search_call", "id": "w"}, said("user", "Hi")]
    notes = gateway.ask("responses", input=items, truncation="auto", store=True, max_tool_calls=2).extension["notes"]
    assert all(any(name in note for note in notes) for name in ("truncation", "store", "max_tool_calls", "web_search"))


def test_an_image_from_the_user_is_refused(gateway):
    answer = gateway.ask("responses", [{"role": "user", "content": [{"type": "input_image", "image_url": "data:,"}]}])
    assert answer.status == 400 and "'image'" in answer.error["message"]
