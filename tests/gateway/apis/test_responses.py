import json

import pytest
from openai.types.responses import Response

from tests.support.gateway import CITY, COMMAND, LONG, call, gateway_for, malformed_call, think
from tests.support.responses import EVENT, QUERY, items_of, said
from tests.support.upstream import Reply

PATCH = '*** Begin Patch\n*** Add File: a.txt\n+"quoted" \\ text\n*** End Patch\n'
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


def test_what_cannot_be_honoured_is_reported(gateway):
    items = [{"type": "web_search_call", "id": "w"}, said("user", "Hi")]
    notes = gateway.ask("responses", input=items, truncation="auto", max_tool_calls=2).extension["notes"]
    assert all(any(name in note for note in notes) for name in ("truncation", "max_tool_calls", "web_search"))


def test_a_refusal_and_a_result_with_a_null_name_are_read_from_history(gateway):
    items = [
        said("user", "Hi"),
        {"type": "message", "role": "assistant", "content": [{"type": "refusal", "refusal": "I will not."}]},
        {"type": "function_call", "call_id": "a", "name": "weather", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "a", "name": None, "namespace": None, "output": "Sunny."},
    ]
    assert gateway.ask("responses", items).extension is None
    assert "I will not." in gateway.sent["prompt"] and "Sunny." in gateway.sent["prompt"]


@pytest.mark.parametrize("template", ["qwen3", "qwen3_5_think", "gptoss", "llama3_1", "gemma3", "mistral"])
def test_instructions_need_no_input(template):
    with gateway_for(template) as gateway:
        assert gateway.post("responses", {"instructions": "Write a haiku."}).status == 200
        assert "Write a haiku." in gateway.sent["prompt"]


def test_a_request_with_nothing_to_answer_is_refused(gateway):
    assert "`input` or `instructions`" in gateway.post("responses", {}).error["message"]


def test_a_formats_description_is_shown_and_a_lenient_one_may_be_missed(gateway, stream):
    shape = {"type": "json_schema", "name": "a", "description": "Where it is warm.", "schema": CITY}
    gateway.upstream.say('{"town": "Oslo"}')
    assert gateway.ask("responses", text={"format": shape}, stream=stream).error["code"] == "unmet_demand"
    answer = gateway.ask("responses", text={"format": shape | {"strict": False}}, stream=stream)
    assert answer.content == '{"town": "Oslo"}' and answer.extension
    assert "Where it is warm." in gateway.sent["prompt"]


def test_a_thinking_budget_closes_the_reasoning(gateway):
    gateway.upstream.say(think("Hm. " * 200) + "Never.", "Yes.")
    assert gateway.ask("responses", thinking_budget=10).content == "Yes."


def test_the_latest_update_in_the_history_sets_the_effort_and_the_format(gateway):
    def update(**fields):
        return {"type": "configuration_update", **fields}

    items = [update(reasoning={"effort": "none"}), said("user", "Hi"), update(text={"format": {"type": "text"}})]
    answer = gateway.ask("responses", items, reasoning={"effort": "high"}, text={"format": {"type": "json_object"}})
    assert answer.content == "Fine." and gateway.sent["prompt"].endswith("</think>\n\n")


def test_a_namespace_cannot_multiply_a_request_past_the_limit(gateway):
    tools = [{"type": "function", "name": f"f{number}"} for number in range(400)]
    group = {"type": "namespace", "name": "a", "description": "x" * 100_000, "tools": tools}
    assert "repeats the description" in gateway.ask("responses", tools=[group]).error["message"]
