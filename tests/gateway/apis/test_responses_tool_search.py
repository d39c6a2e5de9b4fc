"""Tools that arrive in mid-conversation."""

import json
from itertools import pairwise

import pytest

from tests.support.gateway import call, gateway_for
from tests.support.responses import QUERY, items_of, said
from tests.support.templates import trl_template
from toolwire import Model
from toolwire.gateway.apis.responses.request import read_request
from toolwire.generation.prompt import render_prompt

SEARCH = {"type": "tool_search", "execution": "client", "description": "Find tools.", "parameters": QUERY}
DAYS = {"type": "object", "properties": {"days": {"type": "integer"}}, "required": ["days"]}
FORECAST = {"type": "function", "name": "forecast", "description": "Sun?", "parameters": DAYS, "defer_loading": True}
MAIL = {"type": "namespace", "name": "mail", "tools": [{"type": "function", "name": "send", "parameters": QUERY}]}
NOTE = {"type": "custom", "name": "note", "description": "Jot it down."}
ASKED = said("user", "Plan my week.")


def search(id, *found):
    return [
        {"type": "tool_search_call", "call_id": id, "execution": "client", "arguments": {"query": "plans"}},
        {"type": "tool_search_output", "call_id": id, "execution": "client", "tools": list(found)},
    ]


def added(*tools):
    return {"type": "additional_tools", "role": "developer", "tools": list(tools)}


@pytest.mark.parametrize(
    "template",
    [
        "qwen2_5",
        "qwen3_instruct_2507",
        "qwen3_coder",
        "llama3_1",
        "mistral_medium_3_5",
        "gptoss",
        "glm4_7",
        "gemma4",
        "lfm2_2_5",
        "olmo3_instruct",
    ],
)
def test_each_prompt_starts_with_the_last(template):
    model = Model.load(str(trl_template(template)))
    steps = [
        [said("developer", "Be brief."), ASKED],
        search("a", FORECAST),
        search("b"),
        search("c", MAIL, FORECAST),
        [added(NOTE, SEARCH)],
    ]
    histories = [[item for step in steps[: count + 1] for item in step] for count in range(len(steps))]
    requests = [read_request({"input": items, "tools": [SEARCH, FORECAST]}).generation for items in histories]
    prompts = [render_prompt(request, model).text for request in requests]
    # A prompt's last words open the model's turn, which a template may spell otherwise once it is past.
    ends = ["Plan my week.", '"required": ["days"]}}', "No tool was found.", '"required": ["days"]}}']
    for (last, prompt), end in zip(pairwise(prompts), ends, strict=True):
        kept = last.replace('\\"', '"').rindex(end) + len(end)
        assert prompt.startswith(last[:kept])
    assert "Sun?" not in prompts[0] and "Sun?" in prompts[1]
    assert "mail__send" in prompts[3] and "Jot it down." in prompts[4]


def test_a_loaded_tools_arguments_take_their_types_from_its_schema():
    with gateway_for("qwen3_coder") as gateway:
        written = "<tool_call>\n<function=mail__send>\n<parameter=query>\n3\n</parameter>\n</function>\n</tool_call>"
        gateway.upstream.say(written)
        answer = gateway.ask("responses", [ASKED, *search("a", MAIL)], tools=[SEARCH])
    (item,) = items_of(answer)
    assert (item["namespace"], item["name"], json.loads(item["arguments"])) == ("mail", "send", {"query": "3"})
    assert answer.extension is None


def test_a_loaded_tool_is_in_the_grammar_and_a_waiting_one_is_not(constrained):
    constrained.upstream.say(call("note", input="Buy milk."))
    items = [ASKED, *search("a", MAIL), added(NOTE)]
    answer = constrained.ask("responses", items, tools=[SEARCH, FORECAST], tool_choice="required")
    grammar = json.dumps({key: value for key, value in constrained.sent.items() if key != "prompt"})
    assert "mail__send" in grammar and "forecast" not in grammar
    assert [(item["type"], item["input"]) for item in items_of(answer)] == [("custom_tool_call", "Buy milk.")]


def test_the_search_names_the_tools_that_wait(gateway):
    gateway.ask("responses", tools=[FORECAST, SEARCH])
    assert "it can find: forecast" in gateway.sent["prompt"] and "Sun?" not in gateway.sent["prompt"]


@pytest.mark.parametrize(
    "fields",
    [
        {"tools": [FORECAST, NOTE]},
        {"tools": [FORECAST, {"type": "tool_search"}]},
        {"tools": [FORECAST, SEARCH], "tool_choice": {"type": "function", "name": "forecast"}},
    ],
    ids=["no search", "hosted search", "demanded"],
)
def test_a_deferred_tool_that_could_not_be_found_is_listed(gateway, fields):
    gateway.upstream.say(call("forecast", days=3))
    assert gateway.ask("responses", **fields).finish == "tool_calls"
    assert "Sun?" in gateway.sent["prompt"].partition("</tools>\n\n")[0]


def test_a_waiting_tool_that_is_allowed_beside_the_search_goes_on_waiting(gateway):
    choice = {"type": "allowed_tools", "mode": "auto", "tools": [{"type": "tool_search"}, FORECAST]}
    assert gateway.ask("responses", tools=[FORECAST, SEARCH], tool_choice=choice).status == 200
    assert "Sun?" not in gateway.sent["prompt"]


@pytest.mark.parametrize("items", [[added(SEARCH, FORECAST), ASKED], [ASKED, added(SEARCH, FORECAST)]])
def test_the_first_tools_are_listed_wherever_they_stand(gateway, items):
    gateway.ask("responses", [ASKED], tools=[SEARCH, FORECAST])
    listed = gateway.sent["prompt"]
    gateway.ask("responses", items, tools=[])
    assert gateway.sent["prompt"] == listed
