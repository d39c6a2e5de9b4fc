"""The tools that OpenAI defines and the client runs, and those that only OpenAI can run."""

import json

import pytest
from openai.types.responses import Response

from tests.support.gateway import COMMAND, LONG, call, gateway_for, malformed_call, tool
from tests.support.responses import EVENT, items_of, said
from tests.support.upstream import Reply

TOOLS = [{"type": "shell"}, {"type": "local_shell"}, {"type": "apply_patch"}]
DIFF = '@@\n-old\n+"new" \\ text\n'
EXITED = {"stdout": "a.txt\n", "stderr": "", "outcome": {"type": "exit", "exit_code": 0}}
TIMED_OUT = {"stdout": "", "stderr": "Still busy\n", "outcome": {"type": "timeout"}}

# What the model writes, the item that it becomes, a result, and how the model reads that.
ROUNDS = {
    "shell": (
        call("shell", commands=["ls", "make"], timeout_ms=500),
        {"type": "shell_call", "action": {"commands": ["ls", "make"], "timeout_ms": 500}},
        {"output": [EXITED, TIMED_OUT]},
        "a.txt\n[exit code 0]\n\n[stderr]\nStill busy\n[timed out]",
    ),
    "local_shell": (
        call("local_shell", command=["ls", "-l"], working_directory="src"),
        {
            "type": "local_shell_call",
            "action": {"type": "exec", "command": ["ls", "-l"], "working_directory": "src", "env": {}},
        },
        {"output": "total 0"},
        "total 0",
    ),
    "update": (
        call("apply_patch", operation="update_file", path="a.txt", diff=DIFF),
        {"type": "apply_patch_call", "operation": {"type": "update_file", "path": "a.txt", "diff": DIFF}},
        {"status": "failed", "output": "No such line."},
        "Error: No such line.",
    ),
    "delete": (
        call("apply_patch", path="a.txt", operation="delete_file"),
        {"type": "apply_patch_call", "operation": {"type": "delete_file", "path": "a.txt"}},
        {"status": "completed"},
        "The patch was applied.",
    ),
}


@pytest.fixture(scope="module")
def unthinking():
    with gateway_for("qwen3_instruct_2507") as client:
        yield client


@pytest.mark.parametrize("name", ROUNDS)
def test_a_call_has_its_own_item_and_returns_to_the_prompt_as_it_was_written(unthinking, stream, name):
    written, expected, result, read = ROUNDS[name]
    unthinking.upstream.say(written, "Done.")
    answer = unthinking.ask("responses", tools=TOOLS, stream=stream)
    first = unthinking.sent["prompt"]
    (item,) = items_of(answer)
    assert item.items() >= {**expected, "status": "completed"}.items() and answer.extension is None
    assert all(map(EVENT.validate_python, answer.events)) if stream else Response.model_validate(answer.json())
    output = {"type": f"{item['type']}_output", "call_id": item["call_id"], **result}
    assert unthinking.ask("responses", [said("user", "Hello"), item, output], tools=TOOLS).content == "Done."
    assert unthinking.sent["prompt"].startswith(first + written)
    assert f"<tool_response>\n{read}\n</tool_response>" in unthinking.sent["prompt"]


def test_the_sdks_stream_helper_gets_the_calls(gateway):
    gateway.upstream.say("\n".join(written for written, *_ in ROUNDS.values()))
    with gateway.openai().responses.stream(model="any", input="Hi", tools=TOOLS) as stream:
        shell, local_shell, update, delete = stream.get_final_response().output
    assert (shell.action.commands, local_shell.action.command) == (["ls", "make"], ["ls", "-l"])
    assert (update.operation.diff, delete.operation.type) == (DIFF, "delete_file")


UNFIT = {
    "an unknown argument": (call("shell", commands=["rm -r *"], cwd="build"), "cwd"),
    "a string for a list": (call("local_shell", command="rm -r build"), "command"),
    "no command": (call("shell", commands=[]), "commands"),
    "no diff": (call("apply_patch", operation="create_file", path="a"), "diff"),
    "a diff for a deletion": (call("apply_patch", operation="delete_file", path="a", diff="-b"), "whole file"),
    "two files": (call("apply_patch", operation="update_file", path="a", diff=DIFF + "*** Add File: b"), "each file"),
    "a huge number": (call("shell", commands=["ls"], timeout_ms=1).replace("1", "1" * 5000), "shell"),
    "half a character": (call("shell", commands=["rm \ud83d"]), "shell"),
    "malformed": (malformed_call("apply_patch", "diff", LONG * 2), "apply_patch"),
}


@pytest.mark.parametrize("name", UNFIT)
def test_a_call_that_does_not_fit_is_handed_back_with_the_reason(gateway, stream, name):
    written, reason = UNFIT[name]
    gateway.upstream.say(written)
    answer = gateway.ask("responses", tools=TOOLS, stream=stream)
    (item,) = items_of(answer)
    assert (item["type"], item["name"]) == ("function_call", "malformed_tool_call") and reason in item["arguments"]
    assert "handed_back_call" in answer.problems
    assert {event["item"]["type"] for event in answer.events if "item" in event} <= {"function_call"}


def test_nothing_of_a_cut_call_is_sent(gateway, stream):
    gateway.upstream.say(Reply(call("shell", commands=[LONG, "rm -r build/cache"])[:-24], finish="length"))
    answer = gateway.ask("responses", tools=TOOLS, stream=stream)
    assert answer.finish == "length" and items_of(answer) == []
    assert not [event for event in answer.events if "item" in event or "delta" in event]


@pytest.mark.parametrize(
    "choice",
    [{"type": "shell"}, {"type": "allowed_tools", "tools": [{"type": "shell"}, {"type": "web_search"}]}],
    ids=["named", "allowed"],
)
def test_tool_choice_picks_one_by_its_type(constrained, choice):
    constrained.upstream.say(call("shell", commands=["ls"]))
    answer = constrained.ask("responses", tools=[*TOOLS, {"type": "web_search"}], tool_choice=choice)
    grammar = json.dumps({key: value for key, value in constrained.sent.items() if key != "prompt"})
    assert items_of(answer)[0]["type"] == "shell_call" and "commands" in grammar and "apply_patch" not in grammar


def test_a_shells_skills_are_shown(gateway):
    skill = {"name": "tables", "description": "Sums up CSV files.", "path": "skills/tables"}
    gateway.ask("responses", tools=[{"type": "shell", "environment": {"type": "local", "skills": [skill]}}])
    assert "tables, in skills/tables: Sums up CSV files." in gateway.sent["prompt"]


@pytest.mark.parametrize(
    "hosted",
    [{"type": "web_search"}, {"type": "shell", "environment": {"type": "container_auto"}}, {"type": "tool_search"}],
    ids=lambda hosted: hosted["type"],
)
def test_a_hosted_tool_is_refused_alone_and_noted_beside_another(gateway, hosted):
    alone = gateway.ask("responses", tools=[hosted])
    assert alone.status == 400 and repr(hosted["type"]) in alone.error["message"]
    assert gateway.ask("responses", tools=[hosted], tool_choice="none").status == 200
    (note,) = gateway.ask("responses", tools=[hosted, tool("responses", "run", COMMAND)]).extension["notes"]
    assert repr(hosted["type"]) in note and hosted["type"] not in gateway.sent["prompt"]
