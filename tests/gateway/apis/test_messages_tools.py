"""Tools that the client runs, that the vendor runs, and that the history loads."""

import json

import pytest

from tests.support.gateway import CITY, COMMAND, call, gateway_for, tool

BASH = {"type": "bash_20250124", "name": "bash"}
EDITOR = {"type": "text_editor_20250728", "name": "str_replace_based_edit_tool"}
WEB_SEARCH = {"type": "web_search_20250305", "name": "web_search"}
SEARCH = tool("messages", "find_tools", COMMAND)
DAYS = {"type": "object", "properties": {"days": {"type": "integer"}}, "required": ["days"]}
DEFERRED = [
    tool("messages", "forecast", DAYS, description="Tells what is to come.", defer_loading=True),
    tool("messages", "tides", CITY, description="Tells of the sea.", defer_loading=True),
]
ASKED = {"role": "user", "content": "Hello"}


def used(name, result, **arguments):
    return [
        {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": name, "input": arguments}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": result}]},
    ]


def found(*names):
    return used("find_tools", [{"type": "tool_reference", "tool_name": name} for name in names], command="weather")


def listed(gateway):
    lines = gateway.sent["prompt"].partition("<tools>\n")[2].partition("\n</tools>")[0].splitlines()
    return {each["name"]: each for each in (json.loads(line)["function"] for line in lines)}


def test_a_tool_that_the_client_runs_is_offered_called_and_read_back(gateway, stream):
    gateway.upstream.say(call("bash", command="ls"))
    answer = gateway.ask("messages", tools=[BASH, EDITOR], stream=stream)
    assert (json.loads(answer.arguments), answer.extension) == ({"command": "ls"}, None)
    assert list(listed(gateway)) == ["bash", "str_replace_based_edit_tool"]
    gateway.ask("messages", tools=[BASH, EDITOR], messages=[ASKED, *used("bash", "a.txt", command="ls")])
    assert call("bash", command="ls") in gateway.sent["prompt"] and "\na.txt\n" in gateway.sent["prompt"]


@pytest.mark.parametrize(
    ("version", "undoes", "has_insert_text"),
    [("20241022", True, False), ("20250124", True, False), ("20250429", False, False), ("20250728", False, True)],
)
def test_each_version_of_the_editor_has_its_own_commands(gateway, version, undoes, has_insert_text):
    gateway.ask("messages", tools=[{"type": f"text_editor_{version}", "name": "edit"}])
    fields = listed(gateway)["edit"]["parameters"]["properties"]
    assert ("undo_edit" in fields["command"]["enum"], "insert_text" in fields) == (undoes, has_insert_text)


def test_the_editors_values_get_their_types_in_a_format_that_has_none():
    values = {"command": "view", "path": "17", "view_range": "[1, 20]"}
    written = "".join(f"<parameter={name}>\n{value}\n</parameter>\n" for name, value in values.items())
    with gateway_for("qwen3_coder") as gateway:
        gateway.upstream.say(f"<tool_call>\n<function={EDITOR['name']}>\n{written}</function>\n</tool_call>")
        answer = gateway.ask("messages", tools=[EDITOR])
    assert json.loads(answer.arguments) == {"command": "view", "path": "17", "view_range": [1, 20]}


def test_a_request_for_a_hosted_tool_alone_is_refused(gateway):
    answer = gateway.ask("messages", tools=[WEB_SEARCH])
    assert (answer.status, gateway.upstream.exchanges) == (400, [])
    assert "web_search_20250305" in answer.error["message"]


@pytest.mark.parametrize(
    "fields",
    [{"tools": [WEB_SEARCH, BASH]}, {"tools": [WEB_SEARCH], "tool_choice": {"type": "none"}}],
    ids=["beside another", "not to be called"],
)
def test_a_hosted_tool_is_otherwise_left_out_with_a_note(gateway, fields):
    answer = gateway.ask("messages", **fields)
    assert "web_search" in answer.extension["notes"][0] and "web_search" not in gateway.sent["prompt"]


def test_examples_are_shown_with_the_description(gateway):
    gateway.ask("messages", tools=[tool("messages", "weather", CITY, input_examples=[{"city": "釜山"}])])
    assert '{"city": "釜山"}' in listed(gateway)["weather"]["description"]


@pytest.mark.parametrize("template", ["qwen3_instruct_2507", "qwen3_coder", "llama3_1", "gptoss"])
def test_each_prompt_starts_with_the_last_while_tools_are_loaded(template):
    histories = [[ASKED], [ASKED, *found("forecast")], [ASKED, *found("forecast"), *found("tides")]]
    with gateway_for(template) as gateway:
        # Claude Code sends a deferred tool only once it has been found.
        for count, messages in enumerate(histories):
            gateway.ask("messages", tools=[*DEFERRED[:count], SEARCH], messages=messages)
        first, second, third = (exchange.prompt for exchange in gateway.upstream.exchanges[-3:])
    assert second.startswith(first) and third.startswith(second)
    assert "what is to come" in second.removeprefix(first) and "of the sea" in third.removeprefix(second)


def test_a_tool_that_is_found_again_is_shown_once(gateway):
    gateway.ask("messages", tools=[SEARCH, *DEFERRED], messages=[ASKED, *found("tides", "tides"), *found("tides")])
    assert gateway.sent["prompt"].count("Tells of the sea.") == 1


def test_only_a_loaded_tool_is_shown_and_can_be_called(gateway):
    fields = {"tools": [SEARCH, *DEFERRED], "messages": [ASKED, *found("forecast")]}
    gateway.upstream.say(call("forecast", days=2), call("tides", city="Oslo"))
    assert [gateway.ask("messages", **fields).problems for _ in range(2)] == [[], ["undeclared_tool"]]
    assert list(listed(gateway)) == ["find_tools"] and "tides" not in gateway.sent["prompt"]


@pytest.mark.parametrize(
    ("fields", "names"),
    [
        ({"tools": DEFERRED}, ["forecast", "tides"]),
        ({"tools": [BASH, *DEFERRED, {"type": "tool_search_tool_regex_20251119"}]}, ["bash", "forecast", "tides"]),
        ({"tools": [BASH, *DEFERRED], "tool_choice": {"type": "tool", "name": "tides"}}, ["bash", "tides"]),
    ],
    ids=["no other tool", "the vendor's search", "named"],
)
def test_a_deferred_tool_is_listed_if_it_could_not_be_reached_otherwise(gateway, fields, names):
    gateway.ask("messages", **fields)
    assert list(listed(gateway)) == names


def test_a_reference_to_a_tool_that_is_gone_does_not_end_the_conversation(gateway):
    answer = gateway.ask("messages", tools=[SEARCH], messages=[ASKED, *found("forecast")])
    assert "forecast is not available" in gateway.sent["prompt"] and "'forecast'" in answer.extension["notes"][0]


def test_a_system_message_adds_and_withdraws_tools_at_its_place(gateway):
    added = {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": DEFERRED[0]}}
    removed = {"type": "tool_removal", "tool": {"type": "tool_reference", "name": "forecast"}}
    gateway.upstream.say(call("forecast", days=2))
    problems = []
    for changes in ([], [added], [added, removed]):
        system = [{"role": "system", "content": [change]} for change in changes]
        problems.append(gateway.ask("messages", tools=[BASH], messages=[ASKED, *system]).problems)
        assert list(listed(gateway)) == ["bash"]
    assert problems == [["undeclared_tool"], [], ["undeclared_tool"]]
    prompt = gateway.sent["prompt"]
    assert prompt.index("Hello") < prompt.index("what is to come") < prompt.index("can no longer be called")
